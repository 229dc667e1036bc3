"""Feedback as a script does it: for each query a search, the term vectors of its hits, and a second search.

Usage: feedback_loop.py URL INDEX FIELD QUERIES.jsonl DEPTH
"""

import json
import math
import sys
from collections import Counter
from pathlib import Path

import urllib3

DOCUMENTS, TERMS = 20, 40
VECTORS = "term_statistics=true&positions=false&offsets=false&payloads=false"


def post(path, body):
    reply = connection.request("POST", f"/{index}/{path}", json=body)
    assert reply.status == 200, reply.data
    return reply.json()


def search(query, size):
    body = {"query": query, "size": size, "_source": False, "track_total_hits": False}
    return post("_search", body)["hits"]["hits"]


def expansion(hits):
    documents = post(f"_mtermvectors?{VECTORS}&fields={field}", {"ids": [hit["_id"] for hit in hits]})["docs"]
    centroid = Counter()
    for hit, document in zip(hits, documents, strict=True):
        vector = document["term_vectors"][field]
        size = vector["field_statistics"]["doc_count"]
        weights = {
            term: n["term_freq"] / (n["term_freq"] + 1.2) * math.log(size / n["doc_freq"])
            for term, n in vector["terms"].items()
            if n["doc_freq"] > 1
        }
        scale = math.exp((hit["_score"] / hits[0]["_score"] - 1) / 0.1) / (math.hypot(*weights.values()) or 1)
        for term, weight in weights.items():
            centroid[term] += scale * weight
    return dict(centroid.most_common(TERMS))


def rank(text):
    match = {"match": {field: text}}
    if not (hits := search(match, DOCUMENTS)):
        return []
    terms = expansion(hits)
    scale = len(text.split()) / (sum(terms.values()) or 1)
    added = [{"term": {field: {"value": term, "boost": scale * weight}}} for term, weight in terms.items()]
    return [hit["_id"] for hit in search({"bool": {"should": [match, *added]}}, int(depth))]


if __name__ == "__main__":
    url, index, field, queries, depth = sys.argv[1:]
    connection = urllib3.connection_from_url(url)
    print(len([rank(json.loads(line)["text"]) for line in Path(queries).read_bytes().splitlines()]))
