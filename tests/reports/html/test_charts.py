import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sidecar.reports.html.charts import MOST_BARS, Scale, sorted_bars


@given(st.lists(st.floats(-1e6, 1e9), min_size=1, max_size=5), st.sampled_from([2, 4]))
def test_an_axis_holds_every_value_with_few_distinct_ticks(values, steps):
    scale = Scale.around(values, least=0.05, steps=steps)
    assert all(0 <= scale.place(value) <= 100 for value in values)
    places = [place for place, _ in scale.ticks()]
    assert (places[0], places[-1]) == (0, 100)
    assert len(set(places)) == len(places) <= steps + 4


def test_very_many_bars_are_thinned_but_keep_the_one_loss():
    chart = sorted_bars("", np.array([*[0.1] * 5000, -0.9]), ("", ""), signed=True)
    assert (chart.shapes["loss"].count("M"), chart.shapes["gain"].count("M")) == (1, MOST_BARS - 1)
