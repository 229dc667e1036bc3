"""Runs the benchmarks, or those named, and prints their figures."""

import argparse
import compileall
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import sidecar
from tests.benchmarks.harness import Bench, NoDataError

TOPICS = sorted(
    path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if "def measure(" in path.read_text()
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(TOPICS))
parser.add_argument(
    "--scale", type=float, default=1, help="size of the inputs, relative to the documented one"
)
parser.add_argument("--repeats", type=int, default=3, help="timed rounds, of which the median counts")
options = parser.parse_args()

compileall.compile_dir(sidecar.__path__[0], quiet=1)
with ExitStack() as stack:
    scratch = Path(stack.enter_context(TemporaryDirectory()))
    bench = Bench(scratch, options.scale, options.repeats, stack)
    for topic in options.topics or TOPICS:
        bench.folder = scratch / topic
        bench.folder.mkdir()
        print(f"\n{topic}")
        try:
            for figure in import_module(f"tests.benchmarks.{topic}").measure(bench):
                print(f"  {figure.name:<88} {figure.value:>10.4g} {figure.unit}", flush=True)
        except NoDataError as reason:
            print(f"  skipped: {reason}")
