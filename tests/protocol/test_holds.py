from datetime import timedelta

from covey.protocol import holds


def test_a_limit_with_no_reset_time_backs_off_from_15_minutes_to_hourly(make_team):
    with make_team({"a": "true"}).ws.store.draft() as draft:
        waits = [holds.impose(draft, "a", holds.Why.LIMITED, "Limit.").until - draft.now for _ in range(5)]
    assert waits == [timedelta(minutes=minutes) for minutes in (15, 30, 60, 60, 60)]
