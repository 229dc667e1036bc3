"""Feedback on public collections, against what Anserini 1.1.1 and Terrier's formula give there."""

import pytest

from sidecar.formats.documents import read_documents

REFERENCE = {
    "cranfield": {"plain": 0.3053, "rm3": 8.8, "rocchio": 7.9, "bo1": 11.5},
    "npl": {"plain": 0.2855, "rm3": -3.5, "rocchio": -0.8, "bo1": -0.3},
    "cisi": {"plain": 0.2083, "rm3": 14.9, "rocchio": 16.7, "bo1": 10.6},
    "med": {"plain": 0.5264, "rm3": 15.7, "rocchio": 17.1, "bo1": 11.4},
    "cacm": {"plain": 0.3407, "rm3": -12.9, "rocchio": -11.8, "bo1": 5.1},
    "scifact": {"plain": 0.6398, "rm3": -5.6, "rocchio": -11.2, "bo1": -5.9},
}
CLASSIC = ("rm3", "rocchio", "bo1")


@pytest.mark.parametrize(
    "name", [name if name == "med" else pytest.param(name, marks=pytest.mark.slow) for name in REFERENCE]
)
def test_the_classic_methods_are_faithful_and_the_default_beats_them(
    cli, write, data, engine_url, make_index, name
):
    folder = data / "collections" / name
    index = make_index(read_documents(folder))
    systems = "".join(
        f'{method} = {{ extends = "plain", feedback.method = "{method}" }}\n' for method in CLASSIC
    )
    write(
        "sidecar.toml",
        f'[systems]\nplain = {{ index = "{index}", fields = ["all"] }}\n'
        f'default = {{ extends = "plain", feedback.source = "top" }}\n{systems}',
    )
    files = ("--judgments", folder / "qrels" / "test.tsv", "--queries", folder / "queries.jsonl")
    result = cli(
        "evaluate", "--url", engine_url, *files, "-m", "AP", "--depth", 1000, "--format", "json"
    ).json
    found = {system: scores["mean"]["AP"] for system, scores in result["systems"].items()}

    reference = REFERENCE[name]
    for method in CLASSIC:
        assert found[method] == pytest.approx(reference["plain"] * (1 + reference[method] / 100), abs=0.01)
    assert max(found, key=found.get) == "default"
