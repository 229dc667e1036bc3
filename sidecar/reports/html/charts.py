"""The geometry of charts, in percent of the plot, so that they fit any width without scaling their text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import ceil, floor, log10
from typing import Self

import numpy as np

from sidecar.evaluation.statistics.intervals import Estimate
from sidecar.model import Floats

MOST_BARS = 200
MOST_DOTS = 45


@dataclass(frozen=True)
class Scale:
    """A range that starts and ends on a round number."""

    low: float
    high: float
    step: float

    @classmethod
    def around(cls, values: Sequence[float], least: float, steps: int = 4) -> Self:
        """`least` is the narrowest range, which keeps noise from looking like a cliff."""
        low, high = min(values), max(values)
        spare = (least - (high - low)) / 2
        if spare > 0:
            low = max(low - spare, 0) if low >= 0 else low - spare
            high = low + least
        power = 10 ** floor(log10((high - low) / steps))
        step = next(size * power for size in (1, 2, 5, 10, 20) if size * power * steps >= (high - low) * 0.8)
        return cls(floor(round(low / step, 6)) * step, ceil(round(high / step, 6)) * step, step)

    def place(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    def ticks(self, label: Callable[[float], str] = "{:,g}".format) -> list[tuple[float, str]]:
        count = round((self.high - self.low) / self.step)
        # Adding 0.0 turns a negative zero into zero.
        values = (round(self.low + number * self.step, 10) + 0.0 for number in range(count + 1))
        return [(self.place(value), label(value)) for value in values]


@dataclass(frozen=True)
class Chart:
    """`shapes` are SVG paths by CSS class, with y upwards. A mark is x, y and a CSS class."""

    title: str
    shapes: Mapping[str, str]
    y_ticks: Sequence[tuple[float, str]]
    x_ticks: Sequence[tuple[float, str]] = ()
    figure: str = ""
    marks: Sequence[tuple[float, float, str]] = ()
    tips: Sequence[tuple[float, str]] = ()
    legend: Mapping[str, str] = field(default_factory=dict)


def centre(slot: int, slots: int) -> float:
    return round(100 * (slot + 0.5) / slots, 2)


def evenly_spaced(count: int, most: int) -> list[int]:
    """At most so many of the positions below `count`, with the first and the last."""
    return [round(place) for place in np.linspace(0, count - 1, min(count, most))]


def trend_shapes(values: Sequence[Estimate | None], scale: Scale) -> dict[str, str]:
    """A line in its band, both broken wherever a value is None."""
    points = [(centre(slot, len(values)), value) for slot, value in enumerate(values)]
    band = line = dots = whiskers = ""
    for _, group in groupby(points, lambda point: point[1] is None):
        stretch = [(x, value) for x, value in group if value]
        means = [(x, scale.place(value.mean)) for x, value in stretch]
        lows = [(x, scale.place(value.low)) for x, value in stretch if value.low is not None]
        highs = [(x, scale.place(value.high)) for x, value in stretch if value.high is not None]
        line += _path(means)
        if len(stretch) == 1:
            whiskers += _path(lows + highs)
        else:
            band += _path(lows + highs[::-1])
        if len(stretch) == 1 or len(values) <= MOST_DOTS:
            dots += _dots(means)
    return {"band": band, "whisker": whiskers, "line": line, "dots": dots}


def sorted_bars(title: str, values: Floats, ends: tuple[str, str], *, signed: bool) -> Chart:
    """One bar a value, lowest first; of very many, an even sample that keeps both ends."""
    shown = np.sort(values)[evenly_spaced(len(values), MOST_BARS)]
    scale = Scale.around([0, shown[0], shown[-1]], least=0.01)
    width = 100 / max(len(shown), 12)
    start, zero = (100 - width * len(shown)) / 2, scale.place(0)
    shapes = {"loss": "", "gain": "", "bars": "", "zero": f"M0 {zero}H100"}
    for number, value in enumerate(shown):
        kind = "bars" if not signed else "loss" if value < 0 else "gain"
        left = start + (number + 0.1) * width
        shapes[kind] += f"M{left:.2f} {zero}V{scale.place(value)}h{width * 0.8:.2f}V{zero}Z"
    return Chart(title, shapes, scale.ticks(), [(0, ends[0]), (100, ends[1])])


def precision_recall(curves: Mapping[str, tuple[str, Mapping[float, float]]], depth: int) -> Chart:
    """`curves` has a label and precision by recall, under the CSS class that draws them."""
    scale = Scale(0, 1, 0.25)
    points = {
        kind: [(scale.place(recall), scale.place(precision)) for recall, precision in curve.items()]
        for kind, (_, curve) in curves.items()
    }
    shapes = {kind: _path(line) for kind, line in points.items()} | {"dots": _dots(points["line"])}
    legend = {kind: label for kind, (label, _) in curves.items()}
    recalls = [(0.0, "0"), (50.0, "recall 0.5"), (100.0, "1")]
    return Chart(f"Precision by recall, to depth {depth:,}", shapes, scale.ticks(), recalls, legend=legend)


def _path(points: Sequence[tuple[float, float]]) -> str:
    return "M" + " ".join(f"{x:g} {y:g}" for x, y in points) if points else ""


def _dots(points: Iterable[tuple[float, float]]) -> str:
    return "".join(f"M{x:g} {y:g}h.001" for x, y in points)
