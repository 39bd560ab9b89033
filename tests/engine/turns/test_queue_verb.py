"""The lead queues one chain an order, and they run one after the other."""

import pytest

from covey.operations import chains
from covey.protocol.alerts import attention
from covey.protocol.blame.orders import first_order
from covey.protocol.tasks import chain_queue
from covey.protocol.tasks.chain_plans import ChainOrder
from covey.protocol.tasks.chains import Cause, Chain, ChainState
from covey.protocol.turns.outcome import Effects
from covey.protocol.turns.turn import Result
from tests.support.model_server import ModelServer, call
from tests.support.night import api_role, play

CONFIG = "chains: {chapter: 'writer, critic'}\n"
ORDERS = ["Chapter 3", "Chapter 4", "Chapter 5"]


def ordered(make_team, *steps, config=CONFIG, first=lambda team: team.add("Write them tonight", role="lead")):
    with ModelServer(*steps) as server:
        team = make_team({"lead": api_role(server), "writer": "date +%N >> out.md", "critic": "true"}, config)
        team.write("roles/writer.md", team.read("roles/writer.md").replace("out/**", "out.md"))
        team.commit("Let the writer write")
        first(team)
        team.dispatch()
    return team, str(server.requests[-1].body["messages"][-1])


def queued(make_team, config=CONFIG):
    team = make_team({"lead": "true", "writer": "true", "critic": "true"}, config)
    order(team, *ORDERS)
    return team


def order(team, *mandates):
    team.add("Write them tonight", role="lead")
    play(team, effects=Effects(chains=tuple(ChainOrder(name="chapter", mandate=text) for text in mandates)))


def working_on(team):
    return [chain.body for chain in team.records(Chain, state=ChainState.RUNNING) if chain.task]


def needs(team):
    with team.ws.look() as snapshot:
        return "\n".join(map(str, attention.needs(snapshot)))


def test_each_order_gets_a_chain_and_they_run_in_order(make_team):
    queue = call("queue", chain="chapter", orders=ORDERS)
    team, _ = ordered(make_team, queue, queue, call("done", summary="Queued"))
    assert [(turn.role, turn.title) for turn in team.turns()[1:]] == [
        (role, title) for title in ORDERS for role in ("writer", "critic")
    ]
    assert [chain.state for chain in team.records(Chain)] == [ChainState.FINISHED] * 3
    last = team.turns()[-1]
    with team.ws.look() as snapshot:
        assert first_order(snapshot, last.task).text == "Write them tonight"


def test_a_turn_that_fails_starts_nothing(make_team):
    team, _ = ordered(make_team, call("queue", chain="chapter", orders=ORDERS), call("fail", reason="No"))
    assert team.records(Chain) == []


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"chain": "chaptre", "orders": ORDERS}, "The chains are: chapter"),
        ({"chain": "chapter", "orders": [" "]}, "is empty"),
        ({"chain": "chapter", "orders": [str(n) for n in range(chain_queue.MAX_QUEUED + 1)]}, "at most"),
    ],
)
def test_a_bad_call_is_refused_whole(make_team, arguments, said):
    team, reply = ordered(make_team, call("queue", **arguments), call("done", summary="Refused"))
    assert said in reply
    assert team.records(Chain) == []


def test_a_chain_cannot_start_chains(make_team):
    steps = call("queue", chain="chapter", orders=ORDERS), call("done", summary="Refused")
    team, reply = ordered(make_team, *steps, first=lambda team: chains.start(team.ws, "lead", "Go"))
    assert "only on the author's order" in reply
    assert len(team.records(Chain)) == 1


def test_a_chain_that_fails_or_asks_the_author_holds_up_no_other(make_team):
    team = queued(make_team)
    play(team, Result.FAILED, summary="No sources")
    assert working_on(team) == ["Chapter 4"]
    play(team, Result.BLOCKED, wait="autor", summary="Which year?")
    assert working_on(team) == ["Chapter 4", "Chapter 5"]


def test_stopping_one_holds_the_rest_and_says_so_until_it_goes_on(make_team):
    team = queued(make_team)
    third, fourth, _ = team.records(Chain)
    assert f"after chain {third.id}" in chains.show(team.ws, fourth.id).reason
    chains.stop(team.ws, third.id)
    team.clock.advance(days=30)
    assert working_on(team) == []
    assert f"2 chains wait behind chain {third.id}" in needs(team)
    chains.resume(team.ws, third.id)
    play(team)
    play(team)
    assert working_on(team) == ["Chapter 4"]
    assert "behind" not in needs(team)


def test_the_author_can_go_on_without_the_stopped_one_and_drop_a_waiting_one(make_team):
    team = queued(make_team)
    third, fourth, _ = team.records(Chain)
    chains.stop(team.ws, fourth.id)
    assert working_on(team) == ["Chapter 3"]
    chains.stop(team.ws, third.id)
    chains.resume(team.ws, fourth.id)
    assert working_on(team) == ["Chapter 4"]
    play(team)
    play(team)
    assert working_on(team) == ["Chapter 5"]


def test_a_new_order_does_not_wait_behind_a_stopped_chain(make_team):
    team = queued(make_team)
    chains.stop(team.ws, team.records(Chain)[0].id)
    order(team, "Chapter 9")
    assert working_on(team) == ["Chapter 9"]


def test_the_days_cap_holds_the_rest(make_team):
    config = "chains: {chapter: lead}\nbudgets: {day: {turns: 2}}\n"
    done = call("done", summary="Done")
    team, _ = ordered(make_team, call("queue", chain="chapter", orders=ORDERS), done, done, config=config)
    assert [chain.cause for chain in team.records(Chain)] == [Cause.ROUNDS, Cause.BUDGET, None]
    assert "1 chain waits behind" in needs(team)


def test_a_chains_own_cap_stops_only_that_chain(make_team):
    team = queued(make_team, "chains: {chapter: {steps: [writer, critic], budget: {turns: 1}}}\n")
    play(team)
    assert team.records(Chain)[0].cause is Cause.BUDGET
    assert working_on(team) == ["Chapter 4"]
