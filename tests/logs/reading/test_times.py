from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from sidecar.errors import InputError
from sidecar.logs.reading.times import parse_moment, parse_times

MOMENT = datetime(2026, 2, 1, 12, 30)


def test_one_column_may_mix_formats():
    texts = [
        "2026-02-01T12:30:00Z",
        "2026-02-01T12:30:00.000+0000",
        "2026-02-01T13:30:00+01:00",
        "2026-02-01T12:30:00",
        "2026-02-01 12:30",
        "2026-02-01 07:30:00-05",
        "2026-02-01 12:30:00 UTC",
        "01.02.2026 12:30",
        "01/Feb/2026:12:30:00 +0000",
        "Sun, 01 Feb 2026 12:30:00 GMT",
        "Feb 1, 2026 @ 12:30:00.000",
        "202602011230",
        "20260201123000",
        "1769949000",
        "1769949000.0",
        "1769949000000",
        "1769949000000000000",
    ]
    assert dict(zip(texts, parse_times(pl.Series(texts)), strict=True)) == dict.fromkeys(texts, MOMENT)


def test_an_ambiguous_date_is_read_only_with_its_format():
    texts = pl.Series(["01/02/2026 12:30", "01/02/26", "soon", None])
    assert parse_times(texts).to_list() == [None] * 4
    assert parse_times(texts, "%d/%m/%Y %H:%M")[0] == MOMENT


def test_a_format_of_digits_alone_is_not_read_as_seconds_since_1970():
    texts = pl.Series(["2602011230", "2602011230", "2026-02-01 12:30", None])
    assert parse_times(texts, "%y%m%d%H%M").to_list() == [MOMENT, MOMENT, MOMENT, None]


def test_a_moment_is_a_time_or_a_span_before_now():
    now = datetime.now(UTC).replace(tzinfo=None)
    assert parse_moment("2026-02-01") == datetime(2026, 2, 1)
    assert parse_moment("2w") + timedelta(days=14) == pytest.approx(now, abs=timedelta(hours=1))


@pytest.mark.parametrize("text", ["30", "last week", "2026-13-01"])
def test_other_moments_are_refused(text):
    with pytest.raises(InputError, match="is not a time"):
        parse_moment(text)
