import subprocess
import sys

import pytest

HEAVY = {"elasticsearch", "fastapi", "jinja2", "numpy", "optuna", "polars"}


@pytest.fixture
def files(write):
    return write("j.qrels", "1 0 a 1\n"), write("r.run", "1 Q0 a 1 1.0 r\n")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "sidecar", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and not imported & HEAVY


@pytest.mark.parametrize("bug", [ZeroDivisionError, BaseException, BrokenPipeError(32, "closed")])
def test_a_bug_is_not_a_regression(cli, files, monkeypatch, bug):
    def fail(*arguments, **options):
        raise bug

    monkeypatch.setattr("sidecar.workflows.score.score_files", fail)
    monkeypatch.setattr(sys, "stdout", sys.stdout)
    monkeypatch.setattr(sys, "stderr", sys.stderr)
    assert cli("score", *files).code == 2


def test_a_closed_pipe_leaves_the_exit_code_alone(spawn, files):
    process = spawn("gate", files[1], files[1], "--judgments", files[0], stdout=subprocess.PIPE)
    process.stdout.close()
    assert process.wait() == 3
    process.stdout = None
