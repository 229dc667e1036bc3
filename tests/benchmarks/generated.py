"""A seeded collection of any size, whose words follow Zipf's law."""

import json

import numpy as np

VOCABULARY = 50_000
JUDGED_PER_QUERY = 10


def write_collection(folder, documents, queries):
    """Write a BEIR folder. Each query is two to four words of a document, which is relevant to it."""
    random = np.random.default_rng(0)
    words = np.array([f"w{number}x" for number in range(VOCABULARY)], dtype=object)
    frequency = 1 / np.arange(10, VOCABULARY + 10)
    texts = words[random.choice(VOCABULARY, (documents, 66), p=frequency / frequency.sum())]
    (folder / "qrels").mkdir(parents=True)
    with (folder / "corpus.jsonl").open("w") as corpus:
        for number, text in enumerate(texts):
            document = {"_id": f"d{number}", "title": " ".join(text[:6]), "text": " ".join(text[6:])}
            print(json.dumps(document), file=corpus)
    with (folder / "queries.jsonl").open("w") as listed, (folder / "qrels" / "test.tsv").open("w") as grades:
        print("query-id\tcorpus-id\tscore", file=grades)
        for number in range(queries):
            judged = random.choice(documents, JUDGED_PER_QUERY, replace=False)
            text = " ".join(random.choice(texts[judged[0]], random.integers(2, 5), replace=False))
            print(json.dumps({"_id": f"q{number}", "text": text}), file=listed)
            for position, document in enumerate(judged):
                print(f"q{number}\td{document}\t{int(position < 3)}", file=grades)
    return folder
