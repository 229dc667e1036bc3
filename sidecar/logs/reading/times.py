"""Times as logs write them. Those without an offset are taken to be UTC."""

import re
from datetime import UTC, datetime, timedelta

import polars as pl

from sidecar.errors import InputError
from sidecar.logs.sessions.log import TIME

# 01/02/2024 is absent on purpose: only the user knows which is the month.
DATES = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y")
CLOCKS = (" %H:%M:%S%.f", " %H:%M:%S%.f%#z", " %H:%M", " %H:%M%#z", "")
FORMATS = (
    "%+",
    "%Y-%m-%dT%H:%M:%S%.f",
    "%Y-%m-%dT%H:%M:%S%.f%#z",
    "%Y-%m-%dT%H:%M",
    *(date + clock for date in DATES for clock in CLOCKS),
    "%Y%m%d",
    "%Y%m%d%H%M",
    "%Y%m%d%H%M%S",
    "%d/%b/%Y:%H:%M:%S %z",
    "%a, %d %b %Y %H:%M:%S %z",
    "%b %d, %Y @ %H:%M:%S%.f",
)
# Numbers of 8, 12 or 14 digits are dates without separators.
EPOCH = r"^(\d{1,7}|\d{9,11}|\d{13}|\d{15,19})(\.\d+)?$"
PLAUSIBLE = (datetime(1970, 1, 1), datetime(2200, 1, 1))
SPANS = {"h": "hours", "d": "days", "w": "weeks"}


def parse_times(texts: pl.Series, format: str | None = None) -> pl.Series:
    """Each text as a time: in `format` if that fits it, or else in a known form. Null where none fits."""
    # The rows of one search share a time, so this parses a tenth of them.
    runs = texts.rle().struct.field("value").str.strip_chars().str.replace(r" (UTC|GMT)$", " +0000")
    if format:
        times = _parsed(runs, format)
        times = times.fill_null(_in_known_forms(runs.set(times.is_not_null(), None)))
    else:
        times = _in_known_forms(runs)
    return times.gather(texts.rle_id())


def _in_known_forms(texts: pl.Series) -> pl.Series:
    is_epoch = texts.str.contains(EPOCH).fill_null(False)
    times = _from_epoch(texts.set(~is_epoch, None).cast(pl.Float64, strict=False))
    waiting = (~is_epoch & (texts != "")).arg_true()
    first = texts.gather(waiting[:1])
    likeliest = next((form for form in FORMATS if _parsed(first, form).is_not_null().all()), FORMATS[0])
    for form in dict.fromkeys([likeliest, *FORMATS]):
        if waiting.is_empty():
            break
        parsed = _parsed(texts.gather(waiting), form)
        times.scatter(waiting, parsed)
        waiting = waiting.filter(parsed.is_null())
    return times


def _parsed(texts: pl.Series, form: str) -> pl.Series:
    try:
        times = texts.str.to_datetime(form, strict=False, time_unit="ms", time_zone="UTC", cache=False)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{form!r} is not a time format: write it like '%d/%m/%Y %H:%M'") from error
    time = pl.lit(times.dt.replace_time_zone(None))
    return pl.select(pl.when(time.is_between(*PLAUSIBLE)).then(time)).to_series()


def _from_epoch(numbers: pl.Series) -> pl.Series:
    """Times from seconds, milli-, micro- or nanoseconds since 1970. A number's size shows its unit."""
    number = pl.lit(numbers)
    units = [pl.when(number < 7e9 * 1000**power).then(number * 1000.0 ** (1 - power)) for power in range(4)]
    return pl.select(pl.coalesce(units).round().cast(pl.Int64).cast(TIME)).to_series()


def parse_moment(text: str) -> datetime:
    """A date or time, or a span before now such as 30d."""
    if span := re.fullmatch(r"(\d{1,4})([hdw])", text):
        return datetime.now(UTC).replace(tzinfo=None) - timedelta(**{SPANS[span[2]]: int(span[1])})
    moment: datetime | None = parse_times(pl.Series([text])).item()
    if moment is None or (text.isdecimal() and len(text) < 8):
        raise InputError(f"{text!r} is not a time: write a date such as 2026-01-31, or a span such as 30d")
    return moment
