"""Work that goes on in a thread while the caller does other work."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextvars import copy_context
from functools import partial
from typing import TypeVar

T = TypeVar("T")


def in_background(work: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()

    def complete() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    # A pool's threads would hold up Ctrl-C until their requests had ended.
    threading.Thread(target=copy_context().run, args=[complete], daemon=True).start()
    return future


def result_of(future: Future[T]) -> T:
    """Polars' signal handler restarts an endless wait, which Ctrl-C could then not interrupt."""
    while not future.done():
        wait([future], timeout=0.1)
    return future.result()


def results_in_order(jobs: Iterable[Callable[[], T]], ahead: int) -> Iterator[T]:
    """The result of each job, while up to `ahead` later ones are already running."""
    running: deque[Future[T]] = deque()
    for job in jobs:
        running.append(in_background(job))
        if len(running) > ahead:
            yield result_of(running.popleft())
    while running:
        yield result_of(running.popleft())


def one_ahead(items: Iterator[T]) -> Iterator[T]:
    """The same items, each made while the one before is being used. None of them may be None.

    The first is begun at once.
    """
    take = partial(next, items, None)

    def taken(coming: Future[T | None]) -> Iterator[T]:
        while (item := result_of(coming)) is not None:
            coming = in_background(take)
            yield item

    return taken(in_background(take))
