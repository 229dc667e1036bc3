"""Exit 1 means a regression and nothing else, and no report outlives a run that failed."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

REPORTS = ["--report", "gate.html", "--report", "gate.xml", "--report", "gate.md", "-o", "gate.json"]


@pytest.fixture(autouse=True)
def files(write):
    write("j.qrels", "".join(f"{query} 0 a 1\n" for query in range(30)))
    write("good.run", "".join(f"{query} Q0 a 1 1 r\n" for query in range(30)))
    write("bad.run", "".join(f"{query} Q0 b 1 2 r\n{query} Q0 a 2 1 r\n" for query in range(30)))


def gate(candidate, *more):
    return ["gate", "good.run", candidate, "--judgments", "j.qrels", *more]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("candidate", "streams", "code"),
    [
        ("good.run", ["stdout", "stderr"], 2),
        ("good.run", ["stdout"], 2),
        ("bad.run", ["stdout", "stderr"], 1),
    ],
)
def test_a_full_disk_is_no_regression_and_hides_none(spawn, candidate, streams, code):
    with Path("/dev/full").open("w") as full:
        process = spawn(*gate(candidate), **dict.fromkeys(streams, full))
        _, errors = process.communicate(timeout=60)
    assert process.returncode == code
    assert errors is None or errors.splitlines()[-1].startswith("error: cannot write to standard output")


@pytest.mark.parametrize("option", ["--report", "--unjudged", "-o"])
def test_a_regression_outlives_a_file_that_cannot_be_written(cli, write, option):
    write("blocked", "a file, not a folder")
    path = "blocked/sheet.csv" if option == "--unjudged" else "blocked/gate.md"
    outcome = cli(*gate("bad.run", option, path, "--report", "gate.xml"))
    assert (outcome.code, "error: cannot write" in outcome.err) == (1, True)
    assert "regression" in Path("gate.xml").read_text()
    assert cli(*gate("good.run", option, path)).code == 2


def test_an_exit_in_other_code_is_no_regression(cli, monkeypatch):
    monkeypatch.setattr("sidecar.experiments.gate.job.gate", lambda *_: sys.exit(1))
    assert cli(*gate("good.run")).code == 2


@pytest.mark.parametrize(
    ("failing", "cause"),
    [
        (gate("absent.run"), "absent.run"),
        (gate("good.run", "--margin", "wide"), "--margin"),
        (gate("good.run", "--no-such-option"), "no-such-option"),
        (gate("good.run", "-c", "absent.toml"), "absent.toml"),
    ],
    ids=["input", "value", "option", "settings"],
)
def test_a_failed_run_replaces_the_earlier_reports(cli, failing, cause):
    assert cli(*gate("good.run", *REPORTS)).code == 0
    assert cli(*failing, *REPORTS).code == 2
    saved = json.loads(Path("gate.json").read_text())
    assert (saved["verdict"], cause in saved["error"]) == ("failed", True)
    assert cause in ElementTree.parse("gate.xml").find("*/*/error").get("message")
    for name in ("gate.html", "gate.md"):
        assert "could not run" in Path(name).read_text() and "may ship" not in Path(name).read_text()


def test_a_failed_night_replaces_the_page_even_if_it_never_started(cli, write):
    page = write("report/index.html", "Search held steady.")
    cli("nightly").assert_refused("judgments")
    assert "could not run" in page.read_text()


def test_a_failure_never_takes_the_place_of_an_input(cli, write):
    kept = write("judgments.json", '{"kettle": {"a": 1}}')
    before = Path("good.run").read_text()
    assert cli("gate", "absent.run", "good.run", "-o", "good.run").code == 2
    write("sidecar.toml", 'judgments = "judgments.json"\nmisspelt = 1')
    assert cli("evaluate", "-o", kept).code == 2
    assert (Path("good.run").read_text(), kept.read_text()) == (before, '{"kettle": {"a": 1}}')
