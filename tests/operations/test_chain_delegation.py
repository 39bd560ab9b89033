import pytest

from covey.operations import chains, tasks
from covey.protocol.formats.text import new_id
from covey.protocol.tasks.chains import Cause, ChainState
from covey.protocol.tasks.task import State, Task
from covey.protocol.team.usage import Usage
from covey.protocol.turns.outcome import Effects
from covey.protocol.turns.turn import Result
from tests.support.night import play

ROLES = dict.fromkeys("acd", "true") | {"b": 'mkdir -p out; cat > "out/$COVEY_TURN"'}


def begin(team, **limits):
    return chains.start(team.ws, "a,b", "Write chapter 3", **limits).chain.id


def delegating(roles):
    return Effects(tasks=tuple(Task(id=new_id(), title=f"A part for {role}", role=role) for role in roles))


def order(team):
    return "".join(turn.role for turn in team.turns())


def test_the_next_step_waits_for_delegated_work_at_any_depth_and_the_command_runs_only_that(make_team):
    team = make_team(ROLES)
    unrelated = team.add(role="d")
    id = begin(team)
    play(team, effects=delegating("c"), summary="My plan")
    play(team, effects=Effects(entries=("@d Look it up",)))
    team.dispatch(chain=id)
    assert order(team) == "acdb" and team.task(unrelated).state is State.OPEN
    assert (chains.show(team.ws, id).cause, chains.show(team.ws, id).turns) == (Cause.ROUNDS, 4)
    assert "My plan" in team.read(f"out/{team.turns()[-1].id}")


@pytest.mark.parametrize("by_retry", [False, True])
def test_a_failure_there_stops_the_chain_with_its_cause_until_it_is_tried_again(make_team, by_retry):
    team = make_team(ROLES)
    id = begin(team)
    play(team, effects=delegating("c"))
    play(team, effects=delegating("dc"))
    failed = play(team, Result.FAILED, summary="No such transcript")
    stopped = chains.show(team.ws, id)
    assert stopped.cause is Cause.FAILED and failed.task in stopped.reason and "No such transcript" in stopped.reason
    assert not team.records(Task, state=State.OPEN)
    if by_retry:
        tasks.retry(team.ws, failed.task)
    else:
        chains.resume(team.ws, id)
    team.dispatch(chain=id)
    assert order(team) == "acddcb" and chains.show(team.ws, id).cause is Cause.ROUNDS


def test_a_failure_that_the_author_dismisses_is_not_tried_again(make_team):
    team = make_team(ROLES)
    id = begin(team)
    play(team, effects=delegating("c"))
    tasks.cancel(team.ws, play(team, Result.FAILED).task)
    assert chains.show(team.ws, id).state is ChainState.STOPPED
    chains.resume(team.ws, id)
    assert play(team).role == "b"


def test_a_failure_that_the_step_waited_for_and_dealt_with_stops_nothing(make_team):
    team = make_team(ROLES)
    begin(team)
    effects = delegating("c")
    play(team, Result.BLOCKED, effects=effects, wait=f"task:{effects.tasks[0].id}")
    play(team, Result.FAILED)
    assert [play(team).role, play(team).role] == ["a", "b"]


def test_a_wait_is_named_and_stopping_reaches_delegated_work(make_team):
    team = make_team(ROLES)
    id = begin(team)
    play(team, effects=delegating("c"))
    asked = play(team, Result.BLOCKED, wait="autor", summary="Which year?")
    assert asked.task in chains.show(team.ws, id).reason
    chains.stop(team.ws, id)
    assert team.task(asked.task).state is State.CANCELLED
    chains.resume(team.ws, id)
    assert [play(team).role, play(team).role] == ["c", "b"]


def test_delegated_work_counts_towards_the_budget_and_as_the_rounds_progress(make_team):
    team = make_team(ROLES)
    id = begin(team, budget="$1", rounds=2)
    play(team, writes=False, effects=delegating("cd"))
    play(team, usage=Usage(usd=1.5))
    assert chains.show(team.ws, id).cause is Cause.BUDGET and not team.records(Task, state=State.OPEN)
    chains.resume(team.ws, id, budget="$5")
    assert [play(team, writes=False).role for _ in range(3)] == ["d", "b", "a"]
