"""A fault that is not the task's stops the role instead of failing its whole queue."""

from covey.operations import author, tasks
from covey.protocol.alerts import notifications
from covey.protocol.team.holds import Hold

BROKEN = 'echo "$COVEY_TURN: the database is down" >&2; exit 1'


def states(team, ids):
    return [team.task(id).state for id in ids]


def test_three_tasks_that_fail_alike_stop_the_role_until_it_is_resumed(make_team):
    team = make_team({"a": BROKEN, "b": "true"})
    ids, other = [team.add(f"Job {n}") for n in range(7)], team.add(role="b")
    team.dispatch()
    assert states(team, [*ids, other]) == ["failed"] * 3 + ["open"] * 4 + ["done"]
    with team.ws.look() as snapshot:
        (told,) = [each.text for each in notifications.occasions(snapshot) if "same cause" in each.text]
    assert "the database is down" in told and "covey resume a" in told
    author.resume(team.ws, "a")
    team.dispatch()
    assert states(team, ids) == ["failed"] * 6 + ["open"]


def test_other_causes_and_successes_break_the_row(make_team):
    team = make_team({"a": 'exit $(grep -m1 -o "code [0-9]" | head -1 | cut -c6)'})
    ids = [team.add(f"End with code {code}") for code in (1, 1, 2, 1, 1, 0, 1)]
    team.dispatch()
    assert states(team, ids) == ["failed"] * 5 + ["done", "failed"] and not team.records(Hold)


def test_one_task_that_fails_again_and_again_does_not_stop_the_role(make_team):
    team = make_team({"a": BROKEN})
    id = team.add()
    for _ in range(3):
        team.dispatch()
        tasks.retry(team.ws, id)
    assert len(team.turns()) == 3 and not team.records(Hold)


def test_a_command_that_does_not_exist_stops_the_role_and_fails_no_task(make_team):
    team = make_team({"a": "no-such-program --now"})
    ids = [team.add(), team.add()]
    team.dispatch()
    (hold,) = team.records(Hold)
    assert states(team, ids) == ["open", "open"] and "no-such-program" in hold.body
