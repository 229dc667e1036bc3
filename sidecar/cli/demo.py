"""`sidecar demo`"""

import shlex
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import click
from click import secho

from sidecar.cli.options import HELP, flag, option, path
from sidecar.cli.output import emit


@click.command(
    params=[
        path(
            "--dir folder",
            "Where to leave the settings, the sample data and the report.",
            "DIR",
            default="sidecar-demo",
        ),
        flag("--keep", "Keep the engine running until Ctrl-C."),
        option("--url", "Use this engine in place of a throwaway one."),
        option("--index", "Name of the new index.", default="sidecar-demo"),
        flag("--replace", "Delete an index of that name first."),
        HELP,
    ]
)
def demo(folder: Path, keep: bool, url: str | None, index: str, replace: bool) -> None:
    """Show the whole product on a throwaway engine and sample data."""
    from sidecar.sandbox.engine import throwaway_engine
    from sidecar.sandbox.shop import require_own_folder
    from sidecar.sandbox.tour import Demo

    require_own_folder(folder)
    with throwaway_engine(url) as engine:
        tour = Demo(engine.url, index, folder.resolve())
        count = tour.set_up(replace_index=replace)
        secho(f"Engine: {engine.description}")
        secho(f"Loaded {count} products of an outdoor shop (model-written and model-labelled) into {index}.")
        for number, step in enumerate(tour.steps(), 1):
            secho(f"\n{number}. {step.title}", bold=True)
            secho(f"$ sidecar {step.command}\n", fg="cyan")
            emit(step.report)

        secho(f"\nSettings and data are in {tour.folder}.")
        if keep or engine.given:
            secho(f"Go on from there: cd {shlex.quote(str(tour.folder))} && {_own_command()} serve")
        else:
            secho(f"To go on from there, keep the engine running: {_own_command()} demo --keep")
        secho(f"Report: {tour.page}", bold=True)
        if keep and not engine.given:
            secho(f"The engine is at {engine.url} until Ctrl-C.", err=True)
            _wait_for_ctrl_c()


def _own_command() -> str:
    """`make demo` installs into an environment that is not on the PATH."""
    return "sidecar" if shutil.which("sidecar") else f"{shlex.quote(sys.executable)} -m sidecar"


def _wait_for_ctrl_c() -> None:
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(3600)
