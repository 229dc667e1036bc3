import subprocess
import sys

import pytest

from sidecar.cli.app import app

HEAVY = {"elasticsearch", "fastapi", "jinja2", "numpy", "optuna", "polars"}


@pytest.fixture
def files(write):
    return write("j.qrels", "1 0 a 1\n"), write("r.run", "1 Q0 a 1 1.0 r\n")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "sidecar", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported and not imported & HEAVY


@pytest.mark.parametrize("bug", [ZeroDivisionError, BaseException, BrokenPipeError(32, "closed")])
def test_a_bug_is_not_a_regression(cli, files, monkeypatch, bug):
    def fail(*arguments, **options):
        raise bug

    monkeypatch.setattr("sidecar.experiments.evaluate.score", fail)
    monkeypatch.setattr(sys, "stdout", sys.stdout)
    monkeypatch.setattr(sys, "stderr", sys.stderr)
    assert cli("score", *files).code == 2


def test_an_output_never_replaces_an_input(cli, files):
    before = files[0].read_text()
    cli("score", *files, "-o", "./j.qrels").assert_refused("is an input")
    cli("gate", files[1], files[1], "--judgments", files[0], "-o", files[1]).assert_refused("is an input")
    assert files[0].read_text() == before
    assert [cli("score", *files, "-o", "scores.txt").code for _ in range(2)] == [0, 0]


def test_merged_files_that_do_not_fit_together_are_pointed_out(cli, write):
    graded = write("graded.csv", "query,docid,rating\nmug,a,3\n")
    marked = write("marked.csv", "query,docid,rating\nMug,a,1\n")
    run = write("r.csv", "query,docid,rank\nmug,a,1\n")
    warnings = cli("compare", run, run, "--judgments", graded, "--judgments", marked).err
    assert "'mug' and 'Mug' are two queries" in warnings and "one scale" in warnings


def test_a_closed_pipe_leaves_the_exit_code_alone(spawn, files):
    process = spawn("gate", files[1], files[1], "--judgments", files[0], stdout=subprocess.PIPE)
    process.stdout.close()
    assert process.wait() == 3
    process.stdout = None


@pytest.mark.parametrize("asked", ["-h", "--help"])
@pytest.mark.parametrize("name", app.commands)
def test_each_command_shows_its_help(cli, name, asked):
    done = cli(name, asked)
    assert (done.code, done.err) == (0, "")
    assert done.out.startswith(f"Usage: sidecar {name} ")


def test_wrong_usage_is_one_line_that_points_to_the_help(cli):
    cli("evaluate", "--metrik", "AP").assert_refused("--metrik", "--metric", "`sidecar evaluate --help`")
    cli("evaluat").assert_refused("'evaluat'", "`sidecar --help`")


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["score", "-h"]])
def test_help_into_a_closed_pipe_is_no_failure(spawn, arguments):
    process = spawn(*arguments)
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (0, "")
    process.stdout = None
