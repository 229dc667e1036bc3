"""A progress bar for long work, drawn only where a person at a terminal asked for the work."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Advance = Callable[[int], None]

wanted: ContextVar[bool] = ContextVar("wanted", default=False)


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Advance]:
    """Yield a function that adds finished steps. Work nested inside the block draws no bar of its own."""
    if not (wanted.get() and sys.stderr.isatty()):
        yield lambda steps: None
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    outer = wanted.set(False)
    try:
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(escape(description), total=total)
            yield lambda steps: bar.advance(task, steps)
    finally:
        wanted.reset(outer)
