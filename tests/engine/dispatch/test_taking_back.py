"""Fencing, and taking a turn back from a runner that is gone."""

import psutil
import pytest

from covey.engine.dispatch import supervision
from covey.engine.dispatch.liveness import Liveness
from covey.engine.turns import landing
from covey.operations import author, tasks
from covey.protocol.snapshot import PLAIN, Edit, TreeEntry
from covey.protocol.turns import claiming
from covey.protocol.turns.closing import TakenBack, Unread
from covey.protocol.turns.outcome import TurnOutcome
from covey.protocol.turns.turn import Result
from tests.support.store import WORK, Gate, set_online
from tests.support.team import settle, until

ROLE = {"command": WORK, "timeout": "10m"}


def claim(team, runner="elsewhere-1"):
    return team.ws.transact(lambda draft: claiming.claim(draft, claiming.first(draft), runner))


def finish(team, turn):
    work = Edit("out/work", None, TreeEntry(PLAIN, team.ws.store.objects.write("blob", b"text\n")))
    ending = TurnOutcome(result=Result.DONE, work=(work,))
    return team.ws.transact(lambda draft: landing.land(draft, turn, ending, gated=True))


def states(team):
    return [str(turn.state) for turn in team.turns()]


def supervise(team, **later):
    team.clock.advance(**later)
    supervision.supervise(team.ws, team.said.append)
    return states(team)


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def change_the_line(team, _):
    team.write("STAN.md", team.read("STAN.md").replace("Klawiatura: a", "Klawiatura: autor"))
    team.commit("Stop", push=True)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("meanwhile", "refusal"),
    [
        (change_the_line, TakenBack),
        (lambda team, id: tasks.cancel(team.ws, id), TakenBack),
        (lambda team, id: (author.release(team.ws), tasks.retry(team.ws, id), claim(team)), TakenBack),
        (lambda team, id: author.say(team.ws, "@a One more thing"), Unread),
    ],
    ids=["line changed", "task cancelled", "same role in a new turn", "entry unread"],
)
def test_the_fence_is_tested_again_after_a_lost_race(make_team, meanwhile, refusal):
    team = make_team({"a": ROLE}, remote=True)
    id, turn = team.add(), claim(team)
    meanwhile(team.clone("other"), id)
    with pytest.raises(refusal):
        finish(team, turn)
    assert team.task(id).state != "done" and not (team.root / "out").exists()


def test_a_result_that_is_sent_again_lands_once(make_team):
    team = make_team({"a": ROLE})
    team.add()
    turn = claim(team)
    first, head = finish(team, turn), team.head()
    lost = TurnOutcome(result=Result.LOST, kept="refs/covey/kept/late")
    assert finish(team, turn) == team.ws.transact(lambda draft: landing.give_up(draft, turn, lost)) == first
    assert team.head() == head


@pytest.mark.heavy
@pytest.mark.parametrize("remote", [False, True])
def test_two_dispatchers_that_start_together_launch_once(make_team, tmp_path, remote):
    team = make_team({"a": f"echo >> {tmp_path}/launches"}, remote=remote)
    team.add()
    both = [clone.start("dispatch", "--until-idle") for clone in (team, team.clone("other") if remote else team)]
    said = [dispatcher.communicate(timeout=60)[0] for dispatcher in both]
    assert [dispatcher.returncode for dispatcher in both] == [0, 0], said
    assert (tmp_path / "launches").read_text() == "\n" and states(team) == ["done"]


def test_in_its_own_clone_a_killed_runner_is_replaced_at_once_and_its_processes_are_ended(make_team, tmp_path):
    gate = Gate(tmp_path)
    team = make_team({"a": ROLE | {"command": f"{WORK}; {gate.wait}"}})
    id, dispatcher = team.add(), team.start("dispatch")
    ((_, pid),) = until(gate.arrivals)
    assert supervise(team, days=1) == ["open"]
    dispatcher.kill()
    dispatcher.wait()
    assert not is_gone(pid) and supervise(team) == ["lost"]
    until(lambda: is_gone(pid))
    assert team.git("show", f"{team.task(id).kept}:out/done.md") == id and not (team.root / "out").exists()
    gate.open()
    team.dispatch()
    assert states(team) == ["lost", "done"] and team.read("out/done.md") == f"{id}\n"


@pytest.mark.parametrize("skew", [-3, 3])
def test_another_machine_waits_for_the_deadline_and_the_grace_by_its_own_clock(make_team, skew):
    team = make_team({"a": ROLE}, "grace: 2m\n")
    team.add()
    claim(team)
    assert supervise(team, days=skew) == supervise(team, minutes=11) == ["open"]
    assert supervise(team, minutes=1) == ["lost"] and team.holder() == "dyspozytor"


def test_a_clock_that_is_set_back_does_not_put_off_a_take_back(make_team):
    team = make_team({"a": ROLE}, "grace: 2m\n")
    team.add()
    claim(team)
    with team.dispatcher() as dispatcher:
        for minutes in (0, -24 * 60, 12):
            team.clock.advance(minutes=minutes)
            settle(dispatcher)
    assert states(team) == ["lost", "done"]


@pytest.mark.heavy
def test_a_late_result_is_kept_aside_and_does_not_land(make_team, tmp_path):
    gate = Gate(tmp_path)
    command = f'[ -e {tmp_path}/arrived ] || {{ {gate.wait}; }}; mkdir -p out; echo "$COVEY_TURN" >> out/done.md'
    team = make_team({"a": ROLE | {"command": command}}, remote=True)
    team.add()
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        until(gate.arrivals)
        set_online(team, False)
        supervise(other := team.clone("other"))
        other.clock.advance(hours=1)
        other.dispatch()
        gate.open()
        until(lambda: "the result waits" in " ".join(team.said))
        set_online(team, True)
        until(lambda: not dispatcher.pool.active)
    late, second = team.turns()
    assert states(team) == ["lost", "done"] and team.read("out/done.md") == f"{second.id}\n"
    assert team.git("show", f"{late.kept}:out/done.md") == late.id


def test_five_losses_in_a_row_fail_the_task_and_a_retry_starts_the_count_again(make_team):
    team = make_team({"a": ROLE})
    id = team.add()

    def lose():
        claim(team, (runner := Liveness(team.ws)).id)
        runner.close()
        supervise(team)
        return team.task(id).state

    assert [lose() for _ in range(5)] == ["open"] * 4 + ["failed"] and "lost 5 times" in team.task(id).reason
    tasks.retry(team.ws, id)
    assert lose() == "open"


def test_an_attached_turn_outlives_its_dispatcher_and_ends_at_its_deadline(make_team):
    team = make_team({"a": {"runtime": "attached", "timeout": "10m"}})
    id = team.add()
    team.dispatch()
    assert supervise(team, minutes=9) == ["open"]
    assert supervise(team, minutes=2) == ["absent"] and (team.task(id).state, team.holder()) == ("open", "dyspozytor")


def test_a_keyboard_that_no_machine_takes_goes_back_after_the_grace(make_team):
    team = make_team({"a": ROLE, "b": ROLE}, "grace: 2m\n")
    id = team.add(role="b")
    team.write("STAN.md", "Klawiatura: a\n")
    team.commit("Hand it to a")
    team.dispatch(roles=frozenset({"b"}))
    assert team.holder() == "a"
    team.clock.advance(minutes=2)
    team.dispatch(roles=frozenset({"b"}))
    assert team.task(id).state == "done"
