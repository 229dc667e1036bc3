"""The command, the Python API and the service give the same JSON for the same job."""

import pytest

import sidecar

TIMES = {"p50_ms", "p95_ms", "p99_ms", "extra_ms", "took_ms"}


def untimed(value):
    if isinstance(value, dict):
        return {key: untimed(item) for key, item in value.items() if key not in TIMES}
    return value


@pytest.fixture
def config(service):
    return service.folder / "sidecar.toml"


@pytest.mark.parametrize(
    ("arguments", "call", "work"),
    [
        ("evaluate", lambda shop: shop().evaluate(), {"kind": "evaluate"}),
        (
            "evaluate production marked --simulate-marks 3 --depth 20 -m AP",
            lambda shop: shop(depth=20, metrics=["AP"]).evaluate("production", "marked", simulate_marks=3),
            {"kind": "evaluate", "systems": ["production", "marked"], "simulate_marks": 3}
            | {"depth": 20, "metrics": ["AP"]},
        ),
        (
            "gate expanded production",
            lambda shop: shop().gate("expanded", "production"),
            {"kind": "gate", "baseline": "expanded", "candidate": "production"},
        ),
    ],
    ids=["evaluate", "evaluate with options", "gate"],
)
def test_a_job(cli, service, config, arguments, call, work):
    printed = cli(*arguments.split(), "-c", config, "--format", "json").json
    returned = call(lambda **settings: sidecar.Sidecar(config, **settings))
    started = service.http.post("/_sidecar/jobs", json=work)
    job = service.finished(started.json())
    assert (started.status_code, job["status"]) == (202, "done")
    assert untimed(printed) == untimed(returned.to_dict()) == untimed(job["result"])
    assert len(printed["systems"]) == 2

    metrics = service.http.get("/_sidecar/metrics").text
    assert 'sidecar_request_seconds_count{route="start_job",status="202"}' in metrics
    if arguments == "evaluate":
        mean = printed["systems"]["production"]["mean"]["AP"]
        assert f'sidecar_score{{metric="AP",source="job",system="production"}} {mean}' in metrics


def test_a_search_with_marks(cli, service, config, shop):
    printed = cli(
        "search", "tent", "-s", "marked", "--relevant", "TE03", "-c", config, "--format", "json"
    ).json
    returned = sidecar.Sidecar(config).search("tent", "marked", relevant=["TE03"]).to_dict()
    assert untimed(printed) == untimed(returned)

    page = service.http.get("/_sidecar/search", params={"q": "tent", "system": "marked", "relevant": "TE03"})
    query = {"multi_match": {"query": "tent", "fields": ["title^2", "text"], "_name": "feedback"}}
    request = {"query": query, "ext": {"feedback": {"relevant": ["TE03"]}}}
    proxied = service.http.post(f"/{shop}/_search", json=request).json()
    assert printed["added_terms"] == page.json()["added_terms"] == proxied["ext"]["feedback"]["added_terms"]
    ids = [hit["id"] for hit in printed["hits"]]
    assert (
        ids == [hit["id"] for hit in page.json()["hits"]] == [hit["_id"] for hit in proxied["hits"]["hits"]]
    )
