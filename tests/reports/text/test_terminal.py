import pytest

from sidecar.reports.blocks import Line
from sidecar.reports.text.terminal import draw


@pytest.mark.parametrize("separator", ["\n", "\r", "\x85", "\u2028", "\u2029"])
def test_a_query_cannot_start_a_line_of_the_log(separator):
    assert draw([Line(f"kettle{separator}::error::")]).count("\n") == 1
