"""Every task that is not running has a cause, and the command in its remedy gets it moving."""

import json
import os

import pytest

from covey.engine.dispatch import readiness
from covey.operations import author, doctor, report, tasks
from covey.operations.status import status
from covey.protocol.alerts import notifications
from covey.protocol.alerts.stalls import SURVEYED, Stalls
from covey.protocol.formats.text import MAX_TEXT_CHARS
from covey.protocol.team import holds
from covey.protocol.turns import claiming
from tests.support.page import visitor
from tests.support.remedies import follow, run, stall, task_file
from tests.support.team import settle
from tests.support.waiting import ATTACHED, act, begin, parked

pytestmark = pytest.mark.slow

MODEL = {"runtime": "anthropic", "model": "claude-sonnet-5-6"}


def ring(size):
    links = {f"t{n:03}": f"t{(n + 1) % size:03}" for n in range(size)}
    return {path: text for id, other in links.items() for path, text in task_file(id, after=other).items()}


HAND_WRITTEN = {
    "cycle of one": ("cycle", ring(1)),
    "cycle of three": ("cycle", ring(3)),
    "cycle through a wait": (
        "cycle",
        task_file("t000", state="blocked", wait="task:t001") | task_file("t001", after="t000"),
    ),
    "in progress": ("no_turn", task_file("t000", state="in_progress")),
    "blocked on nothing": ("no_wait", task_file("t000", state="blocked")),
    "approval of nothing": ("no_wait", task_file("t000", state="blocked", wait="approval")),
    "deleted role": ("no_role", task_file("t000", role="gone")),
    "missing dependency": ("dead_dependency", task_file("t000", after="nope")),
    "cancelled dependency": ("dead_dependency", task_file("t000", after="x1") | task_file("x1", state="cancelled")),
    "ambiguous dependency": ("dead_dependency", task_file("t000", after="x") | task_file("x1") | task_file("x2")),
    "failed": ("failed", task_file("t000", state="failed")),
    "question": ("question", task_file("t000", state="blocked", wait="autor")),
    "author's keyboard": ("author_has_keyboard", task_file("t000") | {"STAN.md": "Klawiatura: autor\n"}),
    "unknown holder": ("unknown_holder", task_file("t000") | {"STAN.md": "Klawiatura: Marek\n"}),
    "broken holder": (
        "unknown_holder",
        task_file("t000") | {"STAN.md": "Klawiatura: b\n", "roles/b.md": "---\nruntime: x\n---\n"},
    ),
}


@pytest.mark.heavy
@pytest.mark.parametrize(("cause", "files"), HAND_WRITTEN.values(), ids=HAND_WRITTEN)
def test_a_stall_is_named_and_its_remedy_works(make_team, cause, files):
    team = make_team({"a": "true"}, files=files)
    team.dispatch()
    why = stall(team, "t000")
    assert why.cause == cause
    assert [need.action for need in status(team.ws).needs if need.text == why.text] == [why.remedy]
    follow(team, why.remedy)
    team.dispatch()
    assert team.task("t000").state == "done"


@pytest.mark.parametrize("why", ["paused", "rejected", "absent"])
def test_a_hold_is_named_and_its_remedy_works(make_team, why):
    team = make_team({"a": "true"})
    id = team.add()
    team.ws.write(lambda draft: holds.impose(draft, "a", holds.HoldReason(why), "The key was refused."))
    assert stall(team, id).cause == why
    assert run(team, "dispatch", "--until-idle")[0] == (1 if why == "rejected" else 0)
    follow(team, stall(team, id).remedy)
    team.dispatch()
    assert team.task(id).state == "done"


def test_a_cycle_longer_than_any_survey_is_named_once(make_team):
    team = make_team({"a": "true"}, files=ring(300))
    (need,) = status(team.ws).needs
    assert "t000 → t001 → t002" in need.text and "294 more" in need.text
    follow(team, need.action)
    assert status(team.ws).needs == [] and stall(team, "t299").cause == "dependency"


def test_a_remedy_removes_only_the_dead_link(make_team):
    team = make_team({"a": "true"}, files=task_file("t000", after="[x1, nope, gone]") | task_file("x1"))
    follow(team, stall(team, "t000").remedy)
    follow(team, stall(team, "t000").remedy)
    assert team.task("t000").after == ("x1",) and stall(team, "t000").cause == "dependency"


def test_an_edit_cannot_close_a_cycle_through_a_wait(make_team):
    team = make_team({"a": "true"}, files=task_file("t000", state="blocked", wait="task:t001") | task_file("t001"))
    code, said = run(team, "task", "edit", "t001", "--after", "t000")
    assert code == 2 and "would wait for itself" in said


def test_waits_that_pass_by_themselves_have_a_cause_and_need_nobody(make_team):
    team = make_team({"a": ATTACHED, "b": "true"})
    waiting = parked(team, "mail:1")
    called, first, second = team.add(role="a", priority=1), team.add(role="b"), team.add(role="b")
    later = team.add(role="b", after=[second])

    def causes():
        found = status(team.ws)
        assert found.needs == []
        return {each.task: each.cause for each in found.stalls}

    idle = {waiting: "event", later: "dependency", first: "no_dispatcher", second: "no_dispatcher"}
    assert causes() == idle | {called: "attached"}
    follow(team, stall(team, called).remedy)
    assert causes() == idle | {first: "behind", second: "behind"}
    act(team, "done")
    follow(team, stall(team, first).remedy)
    follow(team, stall(team, waiting).remedy)
    assert (team.task(first).state, team.task(waiting).state) == ("done", "open")


def test_work_that_awaits_approval_is_landed_by_its_remedy(make_team):
    team = make_team({"a": "mkdir -p out; echo x > out/x"})
    id = team.add(approval=True)
    team.dispatch()
    follow(team, stall(team, id).remedy, 0)
    follow(team, stall(team, id).remedy, 2)
    team.dispatch()
    follow(team, stall(team, id).remedy, 1)
    assert team.read("out/x") == "x\n"


def test_a_cap_and_a_broken_role_are_named(make_team):
    files = task_file("t1", role="b") | task_file("t2", role="m") | {"roles/b.md": "---\nruntime: x\n---\n"}
    team = make_team({"m": MODEL}, "budgets: {day: {turns: 0}}", files)
    assert (stall(team, "t1").cause, stall(team, "t2").cause) == ("broken_role", "cap")
    assert sorted(need.kind for need in status(team.ws).needs) == ["budget", "file"]
    assert run(team, "dispatch", "--until-idle")[0] == 1


@pytest.mark.parametrize(
    "broken", [{"STAN.md": "Klawiatura: a\nKlawiatura: a\n"}, {"covey.yaml": "format: 1\nlead: [a\n"}]
)
def test_a_file_that_stops_the_team_is_named_on_its_tasks(make_team, broken):
    team = make_team({"a": "true"}, files=task_file("t000", role="a"))
    assert stall(team, "t000").cause == "no_dispatcher"
    ((path, text),) = broken.items()
    team.write(path, text)
    team.commit("Break it")
    assert stall(team, "t000").cause == "broken_file" and stall(team, "t000").text.startswith(f"{path}:2")


def test_a_missing_key_is_named_at_every_door(make_team):
    team = make_team({"a": "true", "m": MODEL})
    id, key = team.add(role="m"), "ANTHROPIC_API_KEY is not set"
    assert key in run(team, "status")[1] and key in run(team, "task", "show", id)[1]
    assert json.loads(run(team, "task", "show", id, "--json")[1])["stall"]["cause"] == "machine"
    (listed,) = json.loads(run(team, "status", "--json")[1])["stalls"]
    assert (listed["task"], listed["cause"]) == (id, "machine")
    assert key in str(report.report(team.ws).needs) and key in str(doctor.examine(team.root))
    with visitor(team) as client:
        assert key in client.get("/").text and key in client.get(f"/tasks/{id}").text


def test_until_idle_fails_for_a_missing_key_unless_the_role_is_left_to_another_machine(make_team):
    team = make_team({"a": "true", "m": MODEL}, "standby: 1h")
    assert run(team, "dispatch", "--until-idle")[0] == 0
    team.add(role="m", priority=1)
    other = team.add(role="a")
    code, said = run(team, "dispatch", "--until-idle")
    assert code == 1 and "ANTHROPIC_API_KEY" in said and team.task(other).state == "done"
    assert run(team, "dispatch", "--until-idle", "--role", "a")[0] == 0
    assert run(team, "dispatch", "--until-idle", "--standby")[0] == 0


def test_status_asks_the_running_dispatcher_what_it_lacks(make_team):
    team = make_team({"a": "true", "m": MODEL})
    id = team.add(role="m")
    with team.dispatcher() as dispatcher:
        settle(dispatcher)
        os.environ["ANTHROPIC_API_KEY"] = "invented"  # in the author's shell only
        assert stall(team, id).cause == "machine"
        first, second = team.add(role="a"), team.add(role="a")
        assert (stall(team, first).cause, stall(team, second).cause) == ("next", "behind")
    assert stall(team, id).cause == "no_dispatcher"
    with team.dispatcher(roles=frozenset("a")) as dispatcher:
        settle(dispatcher)
        assert stall(team, id).cause == "no_dispatcher"


def test_stalls_are_occasions_for_a_notification(make_team):
    team = make_team({"m": MODEL}, files=ring(3) | task_file("x1"))
    with team.ws.read() as snapshot:
        told = [occasion.text for occasion in notifications.occasions(snapshot, readiness.machine(team.ws, snapshot))]
    assert len(told) == 2 and "cycle" in told[0] and "ANTHROPIC_API_KEY" in told[1]


def test_a_survey_is_bounded_and_the_doctor_sees_every_task(make_team):
    files = {path: text for n in range(300) for path, text in task_file(f"a{n:03}", after="w1").items()}
    team = make_team({"a": "true"}, files=files | ring(3) | task_file("w1", state="blocked", wait="mail:1"))
    with team.ws.read() as snapshot:
        assert len(Stalls(snapshot).survey()) <= 10 * SURVEYED
    assert "cycle" in str(doctor.examine(team.root)) and stall(team, "t001").cause == "cycle"


def test_a_released_task_waits_for_the_author_and_other_work_goes_first(make_team):
    team = make_team({"a": ATTACHED, "b": "true"})
    id = team.add()
    begin(team)
    other = team.add(role="b", priority=1)
    assert author.release(team.ws).tasks == [id]
    team.dispatch()
    assert (team.task(other).state, team.holder(), stall(team, id).cause) == ("done", "dyspozytor", "released")
    with visitor(team) as client:
        assert all(f"/tasks/{id}/{verb}" in client.get("/").text for verb in ("retry", "cancel"))
    follow(team, stall(team, id).remedy)
    team.dispatch()
    assert team.holder() == "a"


def test_a_failed_task_stays_in_view_until_it_is_dismissed(make_team):
    team = make_team({"a": "exit 1"})
    first, second = team.add(), team.add()
    team.dispatch()
    team.clock.advance(days=30)
    assert {need.task for need in status(team.ws).needs} == {first, second}
    with visitor(team) as client:
        assert f"/tasks/{first}/cancel" in client.get("/").text
    follow(team, stall(team, first).remedy, -1)
    tasks.cancel(team.ws, second)
    assert status(team.ws).needs == [] and team.task(first).state == "cancelled"


def test_old_failures_do_not_crowd_out_what_stops_the_team(make_team):
    failed = {path: text for n in range(60) for path, text in task_file(f"f{n:03}", state="failed").items()}
    team = make_team({"m": MODEL}, files=failed | ring(3) | task_file("x1"))
    said = run(team, "status")[1]
    assert "cycle" in said and "ANTHROPIC_API_KEY" in said
    assert "60 tasks have failed" in str(status(team.ws).needs)


def test_a_dead_runner_is_named_and_its_remedy_works(make_team):
    team = make_team({"a": "true"})
    id, runner = team.add(), f"{team.ws.clone}-dead"
    team.ws.transact(lambda draft: claiming.claim(draft, claiming.first(draft), runner))
    assert stall(team, id).cause == "runner_died"
    follow(team, stall(team, id).remedy.replace("covey dispatch", "covey dispatch --until-idle"))
    assert team.task(id).state == "done"


def test_a_task_that_cannot_be_woken_stops_only_itself(make_team):
    overdue = {"state": "blocked", "until": "2020-01-01T00:00:00Z"}
    files = task_file("t000", wait="x" * (MAX_TEXT_CHARS + 1), **overdue) | task_file("t001", wait="mail:1", **overdue)
    team = make_team({"a": "true"}, files=files)
    team.dispatch()
    assert team.task("t001").state == "done" and "tasks/t000.md" in str(status(team.ws).needs)
