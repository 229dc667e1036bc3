"""`tune` with boosts searched offline, beside the same command with a live run for each trial."""

import time
from unittest.mock import patch

import numpy as np

from sidecar.cluster.transport.client import Cluster
from sidecar.judgments.files import read_judgments
from sidecar.project.project import Inputs, Project
from sidecar.tuning.search import tune
from sidecar.tuning.trials import OfflineTrials
from tests.benchmarks.harness import Figure

FIELDS = {
    "movies": ["title^2", "text", "all"],
    "cranfield": ["title^2", "text"],
    "scifact": ["title^2", "text"],
}
QUERIES = 2000
SEEDS = range(3)


def measure(bench):
    for collection, fields in FIELDS.items():
        settings = {
            "cluster": {"url": bench.url},
            "systems": {"s": {"index": bench.index(collection), "fields": fields}},
        }
        project = Project(
            settings, None, Inputs(judgments=read_judgments(bench.data / "collections" / collection))
        )
        for label, prepare in {"offline": OfflineTrials.prepare, "live": lambda _: None}.items():
            with patch.object(OfflineTrials, "prepare", prepare):
                yield from _figures(f"tune {collection}, {label}", project, bench.scaled(QUERIES))


def _figures(label, project, queries):
    """Means over the seeds, which choose the queries, the folds and the trials."""
    searches, gain, seconds = np.mean([_tune(project, queries, seed) for seed in SEEDS], axis=0)
    yield Figure(f"{label}: searches a query", searches, "")
    yield Figure(f"{label}: held-out gain in nDCG@10, times 1,000", 1000 * gain, "")
    yield Figure(label, seconds, "s")


def _tune(project, queries, seed):
    with patch.object(Cluster, "send", autospec=True, side_effect=Cluster.send) as send:
        started = time.perf_counter()
        tuned = tune(project, "s", max_queries=queries, seed=seed)
        seconds = time.perf_counter() - started
    bodies = [call.args[3] or b"" for call in send.call_args_list if len(call.args) > 3]
    searches = sum(b"multi_match" in line for body in bodies for line in body.splitlines())
    return searches / len(tuned.before), tuned.gain.mean, seconds
