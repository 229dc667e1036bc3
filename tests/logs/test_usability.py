from datetime import date

import polars as pl

from sidecar.logs.usability import usability
from tests.logs.simulation import log_of, page, table_of

DAY = 86_400


def test_figures_overall_by_day_and_by_query():
    table = table_of(
        page(1, "shoos", "", timestamp=0),
        page(1, "shoes", "abc", "c", timestamp=10, click_time=14, converted=0),
        page(2, "shoes", "abc", timestamp=DAY),
        page(2, "hats", "xy", "x", timestamp=DAY + 3600, click_time=DAY + 3608),
    )
    found = usability(log_of(table))
    assert found.overall == {
        "searches": 4,
        "click_through": 0.5,
        "abandonment": 0.25,
        "reformulation": 0.25,
        "zero_results": 0.25,
        "conversion": None,
        "first_click_rank": 2,
        "seconds_to_click": 6,
    }
    days = found.by_day.select("day", "reformulation", "abandonment").rows()
    assert days == [(date(1970, 1, 1), 0.5, 0), (date(1970, 1, 2), 0, 0.5)]
    assert found.by_query.select("query", "click_through").rows() == [
        ("shoes", 0.5),
        ("hats", 1),
        ("shoos", 0),
    ]


def test_without_times_the_order_of_rows_is_the_order_of_searches():
    found = usability(log_of(table_of(page(1, "z", "ab"), page(2, "m", "ab"), page(1, "a", "ab", "a"))))
    assert found.by_query.select("query", "reformulation").rows() == [("a", 0), ("m", 0), ("z", 1)]
    assert found.by_day.is_empty()


def test_failing_queries_are_frequent_and_worse_than_the_rest():
    outcomes = {"popular": (40, 4), "bad": (10, 9), "worse but rarer": (4, 4), "rare": (2, 2)}
    pages = (
        page(f"{query} {n}", query, "ab", "a" * (n >= failures))
        for query, (searches, failures) in outcomes.items()
        for n in range(searches)
    )
    assert usability(log_of(table_of(*pages))).failing["query"].to_list() == ["bad", "worse but rarer"]


def test_a_log_of_only_clicks_does_not_claim_that_every_search_succeeds():
    table = table_of(page(1, "q", "abc", "b"), page(2, "q", "abc", "c")).filter(pl.col("clicked") == 1)
    told = {name: figure for name, figure in usability(log_of(table)).overall.items() if figure is not None}
    assert told == {"searches": 2, "first_click_rank": 2.5}


def test_a_table_of_counts_does_not_claim_a_click_for_every_search():
    table = pl.DataFrame({"query": ["kettle", "mug"], "searches": [1000, 5], "clicks": [3, 0]})
    found = usability(log_of(table))
    assert (found.overall["searches"], found.overall["click_through"]) == (1005, None)
    assert found.failing.is_empty()
