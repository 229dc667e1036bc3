"""The API under /_sidecar/, and the life of the process."""

import logging
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx
import psutil
import pytest

from sidecar.judgments.files import read_judgments
from sidecar.judgments.marks import MarkStore
from sidecar.masking import keep_secret
from sidecar.service.jobs.processes import _NoteSender, _report
from tests.proxy import Reply
from tests.service_process import eventually, running_service


def grades(reply):
    return {mark["doc_id"]: mark["grade"] for mark in reply.json()}


def ids(service, **params):
    return [hit["id"] for hit in service.http.get("/_sidecar/search", params=params).json()["hits"]]


def test_marks_are_recorded_listed_and_undone(service):
    http = service.http
    http.post("/_sidecar/marks", json={"query": "Gas Stove", "relevant": ["a", "b"]})
    clicks = {"query": "gas  stove", "shown": ["b", "c", "d"], "clicked": ["c"]}
    assert grades(http.post("/_sidecar/marks", json=clicks)) == {"a": 1, "b": 0, "c": 1}
    assert grades(http.delete("/_sidecar/marks?q=gas stove&doc_id=a")) == {"b": 0, "c": 1}
    assert {mark["query"] for mark in http.get("/_sidecar/marks?q=GAS STOVE").json()} == {"Gas Stove"}
    assert http.delete("/_sidecar/marks?q=gas stove").json() == []


def test_stored_marks_steer_the_systems_that_use_marks(service, cli):
    plain = ids(service, q="lantern")
    service.http.post("/_sidecar/marks", json={"query": "lantern", "not_relevant": plain[:1]})
    refined = service.http.get("/_sidecar/search?q=lantern&system=marked").json()
    assert (refined["hits"][0]["id"], refined["hits"][0]["rank_before"]) == (plain[1], 2)
    assert ids(service, q="lantern") == ids(service, q="lantern", system="marked", stored=False) == plain
    assert ids(service, q="lantern", system="marked", relevant=plain[0])[0] == plain[0]

    shown = cli(
        "search", "Lantern", "-s", "marked", "-c", service.folder / "sidecar.toml", "--format", "json"
    )
    assert [hit["id"] for hit in shown.json["hits"]] == [hit["id"] for hit in refined["hits"]]


def test_clicks_of_a_request_and_of_the_log_count_as_marks(service):
    marked = ids(service, q="dome tent", relevant="TE02", not_relevant="SH04")
    assert marked != ids(service, q="dome tent")
    assert marked == ids(service, q="dome tent", shown=["SH04", "TE02"], clicked="TE02")
    assert marked == ids(service, q="dome tent", logged=True)


def test_a_mark_that_cannot_be_stored_is_not_acknowledged(service):
    history, aside = service.folder / ".sidecar", service.folder / "aside"
    history.mkdir(exist_ok=True)
    history.rename(aside)
    history.touch()
    reply = service.http.post("/_sidecar/marks", json={"query": "q", "relevant": ["a"]})
    history.unlink()
    aside.rename(history)
    assert reply.status_code == 503
    assert "cannot write the history" in reply.json()["error"]["reason"]


def test_exported_marks_are_safe_in_a_spreadsheet_and_read_back(service, write):
    service.http.post("/_sidecar/marks", json={"query": "=1+1", "relevant": ["@a"], "not_relevant": ["007"]})
    text = service.http.get("/_sidecar/judgments").text
    assert "'=1+1,'@a," in text
    rows = read_judgments(write("marks.csv", text)).grades.select("query_id", "doc_id", "grade").rows()
    assert {("=1+1", "@a", 1), ("=1+1", "007", 0)} <= set(rows)


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("GET", "search?q=a&system=producton", None, 400, "did you mean 'production'"),
        ("GET", "search?q=a&size=0", None, 400, "size"),
        ("POST", "marks", {"query": " ", "relevant": ["a"]}, 400, "query"),
        ("POST", "marks", {"query": "a", "relevant": list(map(str, range(101)))}, 400, "max_batch"),
        ("POST", "jobs", {"kind": "gate", "baseline": "judgments.csv", "candidate": "a"}, 400, "no system"),
        ("POST", "jobs", {"kind": "evaluate", "metrics": ["nDGC@10"]}, 400, "nDCG"),
        ("GET", "jobs/1", None, 404, "no job"),
        ("PUT", "marks", None, 405, "Not Allowed"),
    ],
)
def test_bad_input_is_refused(service, method, path, body, status, words):
    reply = service.http.request(method, f"/_sidecar/{path}", json=body)
    assert reply.status_code == reply.json()["status"] == status
    assert words in reply.json()["error"]["reason"]


def test_a_gate_gives_its_verdict(service):
    work = {"kind": "gate", "baseline": "production", "candidate": "production"}
    job = service.finished(service.http.post("/_sidecar/jobs", json=work).json())
    assert job["result"]["verdict"] == "pass"


def test_a_jobs_notes_are_masked():
    keep_secret("a-secret-in-a-note")
    ours, theirs = multiprocessing.Pipe()
    with ours, theirs:
        _NoteSender(theirs).emit(logging.makeLogRecord({"msg": "sent %s", "args": ("a-secret-in-a-note",)}))
        assert ours.recv() == "sent ***"


def test_a_job_that_crashes_logs_no_secret(capsys):
    keep_secret("a-secret-in-a-crash")
    _report(lambda: int("a-secret-in-a-crash"), multiprocessing.Pipe()[0])
    logged = capsys.readouterr().err
    assert "ValueError" in logged and "a-secret-in-a-crash" not in logged


def test_a_job_that_cannot_run_says_why(service):
    work = {"kind": "evaluate", "systems": ["marked"]}
    job = service.finished(service.http.post("/_sidecar/jobs", json=work).json())
    assert (job["status"], job["result"]) == ("failed", None)
    assert "uses marks" in job["error"]


def test_a_stuck_job_holds_up_no_search_and_can_be_cancelled(service, gateway):
    release = threading.Event()
    gateway.fault = lambda sent: len(sent.searches) > 5 and release.wait(60) and Reply(503)
    job = service.http.post("/_sidecar/jobs", json={"kind": "evaluate"}).json()
    eventually(lambda: any(len(sent.searches) > 5 for sent in gateway.requests))
    assert len(ids(service, q="tent", system="expanded")) == 10
    assert service.http.post("/_sidecar/jobs", json={"kind": "evaluate"}).status_code == 429
    assert service.http.delete(f"/_sidecar/jobs/{job['id']}").json()["status"] == "cancelled"
    release.set()
    assert service.http.get("/_sidecar/jobs").json()[0]["status"] == "cancelled"


def test_it_is_not_ready_while_the_cluster_is_away_and_recovers(service, gateway, shop):
    def statuses():
        paths = ["/_sidecar/health", "/_sidecar/ready", f"/{shop}/_search", "/_sidecar/search?q=tent"]
        return [service.http.get(path).status_code for path in paths]

    gateway.fault = lambda _: Reply(200, b"{}", cut=1)
    assert statuses() == [200, 503, 502, 502]
    gateway.fault = None
    assert statuses() == [200] * 4


def test_sigterm_lets_a_request_finish_and_ends_the_jobs(gateway, new_project, own_secrets):
    release = threading.Event()
    gateway.fault = lambda _: release.wait(60) and Reply(200, {})
    with running_service(new_project(), **own_secrets) as service, ThreadPoolExecutor(1) as pool:
        service.http.post("/_sidecar/jobs", json={"kind": "evaluate"})
        children = psutil.Process(service.process.pid).children()
        reply = pool.submit(service.http.get, "/slow/_search")
        eventually(lambda: gateway.sent_to("slow"))
        service.process.terminate()
        eventually(
            lambda: (
                not any(c.status == "LISTEN" for c in psutil.Process(service.process.pid).net_connections())
            )
        )
        release.set()
        assert (reply.result().status_code, service.process.wait(60)) == (200, 0)
        eventually(lambda: not any(map(is_running, children)))
        assert "Traceback" not in service.log.read_text()


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_kill_9_loses_no_acknowledged_mark(engine_url, tmp_path):
    acknowledged, numbers = [], count()

    def keep_marking(service):
        with suppress(httpx.TransportError):
            for doc_id in map(str, numbers):
                service.http.post(
                    "/_sidecar/marks", json={"query": "q", "relevant": [doc_id]}
                ).raise_for_status()
                acknowledged.append(doc_id)

    with ThreadPoolExecutor(4) as pool, running_service(tmp_path, "--url", engine_url) as service:
        writers = [pool.submit(keep_marking, service) for _ in range(4)]
        eventually(lambda: len(acknowledged) > 40)
        service.process.kill()
        assert [writer.result() for writer in writers] == [None] * 4
    assert set(acknowledged) <= {mark.doc_id for mark in MarkStore(tmp_path / ".sidecar").marks("q")}
