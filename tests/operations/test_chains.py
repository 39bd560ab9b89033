import pytest

from covey.errors import BadInput, CoveyError, Offline, RemoteRefused
from covey.operations import chains, ja, tasks
from covey.protocol.settings.budgets import Cap
from covey.protocol.settings.chains import parse_cap
from covey.protocol.tasks import backlog
from covey.protocol.tasks.chains import Cause, Chain, ChainState
from covey.protocol.tasks.task import State, Task
from covey.protocol.team.usage import Usage
from covey.protocol.turns.turn import Result
from tests.support.model_server import ModelServer, call
from tests.support.night import api_role, play
from tests.support.team import settle

WRITER = 'mkdir -p out; cat > "out/$COVEY_TURN"; echo "$COVEY_ROLE reports"'
ROLES = {"a": WRITER, "b": WRITER, "c": WRITER}
MODEL = {"runtime": "anthropic", "model": "claude-sonnet-5-6"}
ATTACHED = {"runtime": "attached"}


def begin(team, roles="a,b,c", **limits):
    return chains.start(team.ws, roles, "Write chapter 3", **limits).chain.id


def order(team):
    return "".join(turn.role for turn in team.turns())


def test_each_role_gets_the_mandate_and_the_previous_report_for_every_round(make_team):
    team = make_team(ROLES)
    id = begin(team, "A, b", rounds=2)
    team.dispatch(chain=id)
    briefs = [team.read(f"out/{turn.id}") for turn in team.turns()]
    assert order(team) == "abab"
    assert all("Write chapter 3" in brief for brief in briefs)
    assert "a reports" in briefs[1] and "b reports" in briefs[2]
    assert "--end-chain" in briefs[1] and "--end-chain" not in briefs[0]
    ended = chains.show(team.ws, id)
    assert (ended.state, ended.cause, ended.turns, ended.round) == (ChainState.FINISHED, Cause.ROUNDS, 4, 2)


def test_a_named_chain_gives_each_step_its_order_and_demands_its_files(make_team):
    config = (
        "chains:\n  Rozdział:\n    steps:\n      - {role: a, order: Draft it}\n      - {role: b, expect: out/r.md}\n"
    )
    team = make_team(ROLES, config)
    id = begin(team, "rozdzial")
    team.dispatch(chain=id)
    assert "Your step: Draft it" in team.read(f"out/{team.turns()[0].id}")
    assert chains.show(team.ws, id).cause is Cause.REFUSED
    assert "out/r.md" in chains.show(team.ws, id).reason


def test_work_goes_back_to_the_nearest_earlier_step_and_costs_a_round(make_team):
    team = make_team(ROLES)
    id = begin(team, "a,b,a,c", rounds=2)
    for next in ("", "a", "", "a", "", "a"):
        play(team, next=next)
    assert order(team) == "abacac"
    assert chains.show(team.ws, id).cause is Cause.SENT_BACK
    assert chains.resume(team.ws, id).chain.rounds == 3
    assert play(team).role == "a"


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ({"end_chain": True}, Cause.FULFILLED),
        ({"next": "autor"}, Cause.HANDED_OVER),
        ({"result": Result.FAILED}, Cause.FAILED),
        ({"result": Result.REJECTED}, Cause.FAILED),
    ],
)
def test_a_step_can_end_the_chain_and_a_resume_goes_on_from_there(make_team, ending, cause):
    team = make_team(ROLES)
    id = begin(team, rounds=3)
    play(team, summary="My reason", **ending)
    ended = chains.show(team.ws, id)
    assert ended.cause is cause and "My reason" in ended.reason
    assert not team.records(Task, state=State.OPEN)
    chains.resume(team.ws, id[:4])
    assert play(team).role == ("a" if cause is Cause.FAILED else "b")


def test_a_round_that_changes_only_bookkeeping_stops_the_chain(make_team):
    busy = {"command": 'echo "$COVEY_TURN" >> STAN.md', "writes": ["STAN.md"]}
    team = make_team({"a": busy, "b": "true"})
    id = begin(team, "a,b", rounds=3)
    team.dispatch()
    assert order(team) == "ab"
    assert chains.show(team.ws, id).reason == "Round 1 changed nothing."


def test_roles_that_hand_over_without_progress_are_stopped_outside_a_chain_too(make_team):
    team = make_team(ROLES)
    team.add()
    for next in "bab":
        play(team, writes=False, next=next)
    team.dispatch()
    assert order(team) == "aba"
    assert any("without progress" in text for text in team.said)


def test_no_step_starts_after_its_time_and_a_resume_lets_the_time_lapse(make_team):
    team = make_team(ROLES)
    id = begin(team, until="1h")
    play(team, minutes=61)
    assert chains.show(team.ws, id).cause is Cause.TIME
    assert chains.resume(team.ws, id).chain.until is None
    assert play(team).role == "b"


def test_the_budget_stops_it_until_it_is_raised(make_team):
    team = make_team(ROLES)
    id = begin(team, budget="$1")
    play(team, usage=Usage(usd=1.5))
    assert chains.show(team.ws, id).cause is Cause.BUDGET
    head = team.head()
    with pytest.raises(BadInput, match=r"\$1 for the chain"):
        chains.resume(team.ws, id)
    assert team.head() == head
    assert chains.resume(team.ws, id, budget="2,50").chain.state is ChainState.RUNNING


def test_the_days_cap_stops_it_rather_than_spending_tomorrows(make_team):
    team = make_team({"a": MODEL}, "budgets: {day: 1}")
    id = begin(team, "a", rounds=2)
    play(team, usage=Usage(usd=1.5))
    assert "budgets.day" in chains.show(team.ws, id).reason


def test_budgets_are_read_as_people_type_them():
    assert parse_cap("5 USD, 200k Tokens;12\xa0turns", Cap()) == Cap(usd=5, tokens=200_000, turns=12)
    assert parse_cap("1,000 tokens", Cap(usd=1)) == Cap(usd=1, tokens=1000)
    for bad in ("five", "-1", "5 eur", "turns", "5;"):
        with pytest.raises(BadInput, match="not a budget"):
            parse_cap(bad, Cap())


def test_a_blocked_step_and_a_usage_limit_are_waited_for_and_said(make_team):
    team = make_team(ROLES)
    id = begin(team, "a,b")
    asked = play(team, Result.BLOCKED, wait="desk:4711")
    with team.dispatcher(chain=id) as dispatcher:
        settle(dispatcher)
        assert any("blocked on desk:4711" in text for text in team.said)
        tasks.retry(team.ws, asked.task)
        play(team, Result.LIMITED)
        settle(dispatcher)
        assert any(text.startswith("The chain waits: a ") and "by itself" in text for text in team.said)
        assert order(team) == "aa" and not dispatcher.pool.closed
        team.clock.advance(minutes=16)
        settle(dispatcher)
    assert order(team) == "aaab" and chains.show(team.ws, id).cause is Cause.ROUNDS


def test_it_runs_what_stands_in_its_way_and_nothing_else(make_team):
    team = make_team(ROLES)
    child = team.add(role="b")
    team.ws.transact(lambda draft: backlog.order(draft, "a", "An older urgent task", urgent=True))
    id = begin(team, "a")
    team.dispatch(chain=id)
    assert order(team) == "aa" and team.task(child).state is State.OPEN
    id = begin(team, "a")
    play(team, Result.BLOCKED, wait=f"task:{child}")
    team.dispatch(chain=id)
    assert order(team) == "aaaba" and chains.show(team.ws, id).cause is Cause.ROUNDS


def test_the_dispatch_budget_ends_the_command_and_leaves_the_chain_queued(make_team):
    team = make_team(ROLES, "budgets: {dispatch: {turns: 1}}")
    id = begin(team)
    with team.dispatcher(chain=id) as dispatcher:
        settle(dispatcher)
        assert dispatcher.pool.closed
    assert order(team) == "a" and chains.show(team.ws, id).state is ChainState.RUNNING


def test_stopping_ends_the_running_step_and_a_resume_repeats_it(make_team, tmp_path):
    team = make_team({"a": f"test -e {tmp_path}/go || sleep 60; {WRITER}"})
    id = begin(team, "a")
    with team.dispatcher(chain=id) as dispatcher:
        dispatcher.tick()
        assert chains.stop(team.ws, id).cause is Cause.CANCELLED
        dispatcher.tick()
        settle(dispatcher)
    (tmp_path / "go").touch()
    chains.resume(team.ws, id)
    team.dispatch(chain=id)
    assert [turn.state for turn in team.turns()] == [Result.STOPPED, Result.DONE]


@pytest.mark.heavy
def test_attached_roles_on_two_machines_pass_it_on_with_no_dispatcher(make_team):
    one = make_team({"a": ATTACHED, "b": ATTACHED}, remote=True)
    other = one.clone("other")
    started = chains.start(one.ws, "a,b", "Write chapter 3")
    assert "`covey ja b --wait`" in started.notes[1]
    assert "waits for a, which is attached" in started.chain.reason
    for team, role in ((one, "a"), (other, "b")):
        brief = ja.go(team.ws, role, wait=True, timeout=20).brief
        assert "Write chapter 3" in brief and ("a reports" in brief) == (role == "b")
        team.write(f"out/{role}", "work")
        team.covey("done", f"{role} reports")
    assert [each.cause for each in chains.listed(one.ws)] == [Cause.ROUNDS]


def test_nothing_is_filed_when_it_could_not_run(make_team):
    config = "chains: {book: [{role: a, expect: rozdzialy/1.md}]}"
    team = make_team(ROLES | {"m": MODEL, "n": MODEL | {"api_key_env": "OTHER_KEY"}}, config)
    head = team.head()
    with pytest.raises(CoveyError, match=r"(?s)m: .*ANTHROPIC_API_KEY.*n: .*OTHER_KEY"):
        begin(team, "a,m,n", here=True)
    with pytest.raises(CoveyError, match="`writes` in roles/a"):
        begin(team, "book")
    for roles, limits, message in [
        ("bok", {}, "Did you mean `book`"),
        ("a,z", {}, "no role `z`"),
        (",", {}, "needs roles"),
        ("a", {"until": "25:00"}, "time of day"),
        ("a", {"rounds": 0}, "at least 1"),
        ("a", {"budget": "0"}, "budget cap"),
    ]:
        with pytest.raises(BadInput, match=message):
            begin(team, roles, **limits)
    assert team.head() == head


def test_a_remote_that_refuses_pushes_or_is_away_shows_before_anything_is_filed(make_team):
    team = make_team(ROLES, remote=True)
    team.write("../remote.git/hooks/pre-receive", "#!/bin/sh\necho protected branch; exit 1\n")
    with pytest.raises(RemoteRefused):
        begin(team)
    team.remote.rename(team.remote.with_name("away"))
    with pytest.raises(Offline):
        begin(team)
    assert not team.records(Chain) and not team.records(Task)


def test_a_model_that_passes_the_chains_budget_mid_turn_makes_no_further_request(make_team):
    with ModelServer(call("list_files")) as server:
        team = make_team({"m": api_role(server)})
        id = begin(team, "m", budget="2000 tokens")
        team.dispatch(chain=id, until_idle=False)
    assert len(server.requests) == 2
    assert chains.show(team.ws, id).cause is Cause.BUDGET


def test_the_backlog_that_a_chain_goes_before_is_named(make_team):
    team = make_team(ROLES)
    assert len(chains.start(team.ws, "a", "Write chapter 2").notes) == 1
    team.add("Marta was born in 1951", role="c")
    assert "“Marta was born in 1951” (c)." in chains.start(team.ws, "a", "Write chapter 3").notes[0]


def test_a_finished_chain_shows_the_round_that_it_ended_in(make_team):
    team = make_team({"a": "true", "b": "true"})
    id = begin(team, "a,b", rounds=3)
    team.dispatch(chain=id)
    ended = chains.show(team.ws, id)
    assert (ended.cause, ended.round, ended.next_round) == (Cause.UNCHANGED, 1, 2)
