"""The main job on a classic collection, against published and independent figures."""

import pytest
import pytrec_eval

ANSERINI_BM25_AP = 0.3053


def test_cranfield(cli, write, data, cluster, engine_url, request, tmp_path):
    folder = data / "collections" / "cranfield"
    assert cli("load", folder, "--index", "sidecar-test-cranfield", "--url", engine_url).code == 0
    request.addfinalizer(lambda: cluster.request("DELETE", "/sidecar-test-cranfield"))
    settings = f"""judgments = "{folder}/qrels/test.tsv"
        queries = "{folder}/queries.jsonl"
        depth = 1000
        cluster.url = "{engine_url}"
        systems.bm25 = {{ index = "sidecar-test-cranfield", fields = ["all"] }}
        systems.expanded = {{ extends = "bm25", feedback = {{ source = "top", fields = ["all"] }} }}
    """
    write("sidecar.toml", settings)
    systems = cli("evaluate", "--format", "json", "--save-runs", "runs").json["systems"]
    assert systems["bm25"]["mean"]["AP"] == pytest.approx(ANSERINI_BM25_AP, abs=0.003)
    assert systems["expanded"]["mean"]["AP"] >= 1.1 * systems["bm25"]["mean"]["AP"]

    qrels = {}
    for line in (folder / "qrels" / "test.tsv").read_text().splitlines()[1:]:
        query, document, grade = line.split()
        qrels.setdefault(query, {})[document] = int(grade)
    names = {"AP": "map", "MRR": "recip_rank", "nDCG@10": "ndcg_cut_10"}
    for name, system in systems.items():
        run = tmp_path / f"{name}.run"
        assert cli("convert", f"runs/{name}.jsonl", run).code == 0
        with run.open() as lines:
            oracle = pytrec_eval.RelevanceEvaluator(qrels, set(names.values())).evaluate(
                pytrec_eval.parse_run(lines)
            )
        assert len(oracle) == len(system["per_query"]) == 225
        for query, scores in system["per_query"].items():
            assert scores == pytest.approx(
                {ours: oracle[query][theirs] for ours, theirs in names.items()}, abs=1e-9
            )
