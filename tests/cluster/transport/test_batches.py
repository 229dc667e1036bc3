import pytest

from sidecar.cluster.transport import batches
from sidecar.cluster.transport.settings import Access
from sidecar.cluster.transport.throttle import Throttle
from sidecar.errors import ClusterError


@pytest.fixture
def sizes_sent(monkeypatch):
    """The size of each batch of 1,000 items, where `answer` gives a batch's seconds and its outcome."""

    def run(answer, **options):
        clock, sizes = [0.0], []
        monkeypatch.setattr(batches, "monotonic", lambda: clock[0])

        def send(items, at_once):
            sizes.append(len(items))
            seconds, error = answer(len(sizes))
            clock[0] += seconds
            return [error or item for item in items]

        outcomes = list(
            batches.run_batches(Throttle(Access()), range(1000), send, 50, in_order=True, **options)
        )
        assert len(outcomes) == 1000
        assert all(outcome == at or isinstance(outcome, ClusterError) for at, outcome in enumerate(outcomes))
        return sizes

    return run


def test_batches_grow_only_while_replies_are_quick_and_good(sizes_sent):
    answers = {4: (1.0, None), 6: (0.01, ClusterError("bad query"))}
    sizes = sizes_sent(lambda number: answers.get(number, (0.01, None)), largest=200)
    assert sizes == [50, 100, 200, 200, 50, 100, 50, 100, 150]


def test_batches_without_a_largest_size_never_grow(sizes_sent):
    assert sizes_sent(lambda _: (0.01, None)) == [50] * 20
