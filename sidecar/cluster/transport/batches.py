"""Many small requests, sent in batches under the throttle. Only the items that failed are sent again."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from itertools import islice
from random import uniform
from time import monotonic
from typing import Generic, TypeVar

from sidecar.background import results_in_order
from sidecar.cluster.transport.failures import TransientError
from sidecar.cluster.transport.throttle import Throttle
from sidecar.errors import ClusterError

Item = TypeVar("Item")
Result = TypeVar("Result")

Send = Callable[[Sequence[Item], int], Sequence[Result | ClusterError]]
"""Sends a batch once, running no more than the given number of its items at a time."""

# A cluster refuses a whole batch for one bad item, and does not say which.
REFUSED_WHOLE = (400, 413)
# Below this, much of a batch's time goes to the request itself and not to its items.
QUICK_SECONDS = 0.2


def run_batches(
    throttle: Throttle,
    items: Iterable[Item],
    send: Send[Item, Result],
    batch_size: int,
    *,
    largest: int | None = None,
    in_order: bool = False,
) -> Iterator[Result | ClusterError]:
    """Yield each item's result or lasting failure, in order. A failure that is no item's own is raised.

    Batches grow to `largest` while replies are quick. With `in_order`, each ends before the next is sent.
    """
    ahead = 0 if in_order else throttle.access.max_concurrent_searches
    work = _Work(throttle, send, batch_size, largest or batch_size)
    remaining = iter(items)
    batches = iter(lambda: list(islice(remaining, work.batch_size)), [])
    try:
        for outcomes in results_in_order((partial(work.complete, batch) for batch in batches), ahead):
            yield from outcomes
    finally:
        work.abandoned.set()


def unwrap(outcome: Result | ClusterError, subject: str) -> Result:
    """An item's result; or its failure, raised under the item's name."""
    if isinstance(outcome, ClusterError):
        raise ClusterError(f"{subject}: {outcome}", outcome.status, outcome.reply)
    return outcome


class _Work(Generic[Item, Result]):
    def __init__(self, throttle: Throttle, send: Send[Item, Result], usual_size: int, largest: int) -> None:
        self.throttle, self.send = throttle, send
        self.batch_size = self._usual_size = usual_size
        self._largest = largest
        self.abandoned = threading.Event()

    def complete(self, batch: list[Item]) -> list[Result | ClusterError]:
        outcomes: dict[int, Result | ClusterError] = {}
        pending = list(range(len(batch)))

        def advance() -> None:
            """Settle at least one pending item, or raise."""
            chosen = pending[: self.throttle.batch_size(self.batch_size)]
            outcomes.update(zip(chosen, self._send([batch[at] for at in chosen]), strict=True))
            failed = {at: error for at in chosen if isinstance(error := outcomes[at], TransientError)}
            self.throttle.record(pushed_back=bool(failed))
            pending[: len(chosen)] = failed
            if len(failed) == len(chosen):
                raise _ItemsFailedError(str(failed[chosen[0]]))
            if failed:
                self._sleep(uniform(0.02, 0.2))

        try:
            while pending:
                self.throttle.retry(advance, self._sleep)
        except _ItemsFailedError:
            untried = ClusterError("not sent, because the searches before it kept failing")
            return [outcomes.get(at, untried) for at in range(len(batch))]
        return [outcomes[at] for at in range(len(batch))]

    def _send(self, items: list[Item]) -> Sequence[Result | ClusterError]:
        try:
            with self.throttle.admit(len(items)) as at_once:
                if self.abandoned.is_set():
                    raise CancelledError
                return self._send_timed(items, at_once)
        except TransientError:
            self.throttle.record(pushed_back=True)
            raise
        except ClusterError as error:
            if error.status not in REFUSED_WHOLE:
                raise
            if len(items) == 1:
                return [error]
        half = len(items) // 2
        return [*self._send(items[:half]), *self._send(items[half:])]

    def _send_timed(self, items: list[Item], at_once: int) -> Sequence[Result | ClusterError]:
        started, is_quick = monotonic(), False
        try:
            outcomes = self.send(items, at_once)
            is_served = not any(isinstance(outcome, ClusterError) for outcome in outcomes)
            is_quick = is_served and monotonic() - started < QUICK_SECONDS
            return outcomes
        finally:
            self.batch_size = min(2 * self.batch_size, self._largest) if is_quick else self._usual_size

    def _sleep(self, seconds: float) -> None:
        if self.abandoned.wait(seconds):
            raise CancelledError


class _ItemsFailedError(TransientError):
    """The batch was answered, but each of its items with a transient failure."""
