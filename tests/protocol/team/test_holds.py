from datetime import timedelta

from covey.protocol.team import holds


def test_a_limit_with_no_reset_time_backs_off_from_15_minutes_to_hourly(make_team):
    with make_team({"a": "true"}).ws.store.draft() as draft:
        waits = [holds.impose(draft, "a", holds.HoldReason.LIMITED, "Limit.").until - draft.now for _ in range(5)]
    assert waits == [timedelta(minutes=minutes) for minutes in (15, 30, 60, 60, 60)]


def test_a_reset_that_is_always_a_second_away_is_tried_less_and_less_often(make_team):
    with make_team({"a": "true"}).ws.store.draft() as draft:
        soon = draft.now + timedelta(seconds=1)
        waits = [holds.impose(draft, "a", holds.HoldReason.LIMITED, "Limit.", soon).until - draft.now for _ in range(8)]
    assert [wait.seconds for wait in waits] == [1, 30, 60, 120, 240, 480, 900, 900]
