"""The `sidecar` command: its subcommands and its exit codes."""

import atexit
import gc
import logging
import sys
from io import TextIOWrapper
from itertools import chain

import click

from sidecar import progress
from sidecar.cli import demo, judging, look, measure, options, prepare_data, set_up, watch
from sidecar.cli.command import Finished
from sidecar.cli.streams import say, say_traceback, show
from sidecar.errors import SidecarError
from sidecar.formats.io.guard import guarded

COULD_NOT_RUN = 2
INTERRUPTED = 130

SECTIONS = {
    "Set up": [demo.demo, set_up.init, set_up.doctor, set_up.load],
    "Look inside": [look.search, look.diagnose],
    "Measure": [measure.evaluate, measure.score, measure.compare, measure.gate, measure.tune],
    "Judge": [judging.judge, judging.ratings],
    "Watch": [watch.nightly, watch.report, watch.accept, watch.serve],
    "Prepare data": [prepare_data.clicks, prepare_data.sample, prepare_data.convert],
}


class _Sections(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(one.name or "", one.help or "") for one in commands])


def _show_version() -> None:
    from importlib.metadata import version

    show(version("relevance-sidecar") + "\n")


@click.group(
    cls=_Sections,
    commands=list(chain.from_iterable(SECTIONS.values())),
    params=[options.listing("--version", "Show the version.", _show_version), options.HELP],
    context_settings={"help_option_names": [], "max_content_width": 110},
)
def app() -> None:
    """Measure, gate and improve the relevance of Elasticsearch and OpenSearch results."""


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say("note" if record.levelno < logging.WARNING else record.levelname.lower(), record.getMessage())
        if record.exc_info:
            say_traceback(record.exc_info[1])


def main() -> None:
    prepare_process()
    run(sys.argv[1:])


def prepare_process() -> None:
    # Runs are millions of small objects without cycles, which the collector would scan again and again.
    # A service needs it at its usual pace: failed requests leave cycles behind.
    if sys.argv[1:2] != ["serve"]:
        gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")


def run(arguments: list[str]) -> None:
    logger = logging.getLogger("sidecar")
    logger.handlers = [_Notices()]
    logger.setLevel(logging.INFO)
    progress.wanted.set(True)
    try:
        # click's own `main` would exit with 1 on Ctrl-C and on a closed pipe.
        with guarded(), app.make_context("sidecar", list(arguments)) as context:
            app.invoke(context)
            context.exit()
    except Finished:
        raise
    except click.exceptions.Exit:
        sys.exit(0)
    except click.UsageError as error:
        _say_usage_error(error)
        sys.exit(COULD_NOT_RUN)
    except SystemExit as stop:
        # Only a verdict may exit with 1, but a user's own function may try to.
        sys.exit(stop.code if stop.code in (None, 0, INTERRUPTED) else COULD_NOT_RUN)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except SidecarError as error:
        say("error", str(error))
        sys.exit(COULD_NOT_RUN)
    except BaseException as error:
        # Python would exit with 1. A panic in polars is no Exception.
        say_traceback(error)
        sys.exit(COULD_NOT_RUN)


def _say_usage_error(error: click.UsageError) -> None:
    if isinstance(error, click.exceptions.NoArgsIsHelpError):
        error.show()
    else:
        command = error.ctx.command_path if error.ctx else "sidecar"
        say("error", f"{error.format_message()} See `{command} --help`.")
