from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from covey.operations.report import ReportedTurn
from covey.web.diffs import numbered
from covey.web.timeline import chart

WARSAW = ZoneInfo("Europe/Warsaw")


def test_lines_are_numbered_and_compared_with_the_one_most_like_them():
    hunk = "@@ -7,2 +9,3 @@ def ferry():\n pass\r\n-leave(at=6)\r\n+# early\r\n+leave(at=5)\r\n"
    heading, same, removed, inserted, edited = numbered(hunk)
    assert (heading.pieces, same.old, same.new, removed.old, edited.new) == (["def ferry():"], 7, 9, 8, 11)
    assert [line.pieces[1::2] for line in (removed, inserted, edited)] == [["6"], [], ["5"]]


@given(st.lists(st.builds(str.__add__, st.sampled_from("+- "), st.text("ab +-@\t,ż", max_size=12)), min_size=1))
def test_a_diff_keeps_every_line_whole(lines):
    shown = numbered("@@ -1 +1 @@\n" + "\n".join(lines) + "\n")
    assert ["".join(line.pieces) for line in shown[1:]] == [line[1:] for line in lines]


def entry(at, seconds):
    fields = {"role": "a", "result": "done", "summary": "", "files": 0, "turn": "", "task": "", "path": ""}
    return ReportedTurn(at=at, seconds=seconds, refusals=(), **fields)


def test_the_chart_follows_the_clocks_when_they_change():
    drawn = chart([entry(datetime(2027, 3, 28, 0, tzinfo=UTC), 3.5 * 3600)], WARSAW)
    assert drawn.ticks == [(0, "01:00"), (25, "03:00"), (50, "04:00"), (75, "05:00")]
    assert drawn.bars[0][1:] == (0, 87.5)


@given(st.lists(st.tuples(st.integers(0, 10**7), st.integers(0, 10**5)), min_size=1, max_size=4))
def test_every_turn_is_visible_on_the_chart(turns):
    start = datetime(2027, 10, 30, 20, tzinfo=UTC)
    drawn = chart([entry(start + timedelta(seconds=at), seconds) for at, seconds in turns], WARSAW)
    assert all(bar.left >= 0 and bar.width > 0 and bar.left + bar.width <= 100.01 for bar in drawn.bars)
    assert 1 <= len(drawn.ticks) <= 8
