import json
import os
import threading
from contextlib import contextmanager
from datetime import datetime, timedelta

import pytest

from covey.engine.heartbeats import probing, service
from covey.errors import BadInput
from covey.operations import author, tasks
from covey.operations.wake import wake as wake_role
from covey.protocol.alerts.notice import Notice
from covey.protocol.heartbeats import beats
from covey.protocol.tasks.task import Task
from tests.support.model_server import ModelServer, call
from tests.support.team import Clock, settle, until

pytestmark = pytest.mark.slow

PROBE = "probes:\n  look: 'echo \"$1\" >> ../looks; test -f ../found && cat ../found'\n"


@pytest.fixture
def beating(make_team):
    """A team whose HEARTBEAT.md was committed at `start`, where its clock stands."""

    def make(lines, role="true", start="2027-03-26T12:00Z", files=None, **more):
        start = datetime.fromisoformat(start)
        os.environ["GIT_COMMITTER_DATE"] = start.isoformat()
        team = make_team({"a": role, "b": "true"}, files={"HEARTBEAT.md": lines} | (files or {}), **more)
        team.clock = Clock(start)
        return team

    return make


@contextmanager
def running(team):
    """A function that lets time pass under a dispatcher, and returns how many tasks there are then."""
    with team.dispatcher() as dispatcher:

        def after(**time):
            team.clock.advance(**time)
            settle(dispatcher)
            return len(team.records(Task))

        yield after


def clone(team, name, *options):
    other = team.clone(name, *options)
    other.clock = team.clock
    return other


def outlook(team):
    with team.ws.read() as snapshot:
        coming, problems = beats.outlook(snapshot, service.local(team.ws, snapshot))
    return [(f"{at:%d %H:%M}", role, title) for at, role, title in coming], problems


def test_a_beat_fires_after_its_interval_and_catches_up_once_after_sleep(beating):
    team = beating("- every: 30m title: Inbox task: Sort it role: B\n")
    with running(team) as after:
        assert [after(minutes=0), after(minutes=29), after(minutes=1), after(minutes=29)] == [0, 0, 1, 1]
        assert [after(hours=9), after(minutes=29), after(minutes=1)] == [2, 2, 3]
    assert {(t.title, t.body, t.role, t.state) for t in team.records(Task)} == {("Inbox", "Sort it", "b", "done")}


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("start", "fired"),
    [
        ("2027-03-26T12:00Z", ["27 01:30", "28 01:30", "29 00:30"]),
        ("2027-10-29T12:00Z", ["30 00:30", "31 00:30", "01 01:30"]),
    ],
)
def test_a_daily_beat_fires_once_a_day_when_the_clocks_change(beating, start, fired):
    team = beating("- daily: 02:30 title: Report\n", start=start, config="timezone: Europe/Warsaw\n")
    with running(team) as after:
        for _ in range(3 * 48):
            after(minutes=30)
    assert [f"{task.created:%d %H:%M}" for task in team.records(Task)] == fired


def test_a_beat_waits_for_its_window_and_the_outlook_says_so(beating):
    team = beating("- every: 2h only-between: 08:00-16:00 Europe/Berlin title: Mail\n")
    with running(team) as after:
        assert after(hours=1) == 0
        assert outlook(team) == ([("26 14:00", "a", "Mail")], [])
        assert after(hours=2) == 0  # it was due while the window was open, but nobody looked until it had closed
        assert outlook(team) == ([("27 07:00", "a", "Mail")], [])
        assert after(hours=16) == 1


def test_nothing_fires_while_the_last_task_is_unfinished(beating):
    team = beating("- every: 1h title: Inbox\n")
    author.pause(team.ws)
    with running(team) as after:
        assert [after(hours=1), after(hours=5)] == [1, 1]
        assert "has ended" in outlook(team)[0][0][2]
        author.resume(team.ws)
        assert [after(), after(minutes=59), after(minutes=1)] == [1, 1, 2]


def test_dispatchers_in_two_clones_fire_a_beat_once(beating):
    team = beating("- every: 1h title: Inbox\n", remote=True)
    services = []
    team.clock.advance(hours=1)
    for each in (team, clone(team, "other")):
        with each.ws.read() as snapshot:
            services += service.Heartbeats(each.ws).plan(snapshot).jobs.values()
    threads = [threading.Thread(target=job) for job in services * 2]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(threads), len(team.records(Task))) == (4, 1)


@pytest.mark.heavy
@pytest.mark.parametrize("options", [(), ("--depth=1",)])
def test_a_fresh_clone_each_time_fires_beats_while_the_author_commits(beating, options):
    team = beating("- every: 2h title: Inbox\n", remote=True)
    counts = []
    for n, minutes in enumerate((61, 60, 119.5)):
        team.clock.advance(minutes=minutes)
        clone(team, f"cron{n}", *options).dispatch()
        counts.append(len(team.records(Task)))
        os.environ["GIT_COMMITTER_DATE"] = team.clock().isoformat()
        team.git("pull", "-q", "--ff-only")
        team.append("HEARTBEAT.md", "More prose.\n")
        team.commit("Edit", push=True)
    assert counts == [0, 1, 2]


def test_an_entry_that_is_added_later_counts_from_then(beating):
    team = beating("- every: 7d title: Old\n")
    team.clock.advance(days=6)
    os.environ["GIT_COMMITTER_DATE"] = team.clock().isoformat()
    team.append("HEARTBEAT.md", "- every: 2d title: New\n")
    team.dispatch()
    assert outlook(team)[0] == [("02 12:00", "a", "Old"), ("03 12:00", "a", "New")]


@pytest.mark.heavy
def test_a_probe_that_says_no_costs_no_commit_and_no_model_call_in_two_days(beating):
    with ModelServer(call("done", summary="Read")) as server:
        os.environ["OPENAI_API_KEY"] = "invented"
        role = {"runtime": "openai", "model": "m", "api": "chat", "base_url": server.url + "/v1"}
        team = beating("- every: 1h only-if: look:$(id);x title: Mail\n", role, config=PROBE)
        head = team.head()
        with running(team) as after:
            assert {after(minutes=30) for _ in range(96)} == {0}
        team.dispatch()
    assert (team.head(), server.requests) == (head, [])
    assert team.read("../looks").splitlines() == ["$(id);x"] * 48


def test_a_signature_wakes_once_until_no_work_or_a_failed_run_clears_it(beating):
    team = beating("- every: 1h only-if: look title: Mail\n", config=PROBE)
    work = team.root / "../found"
    with running(team) as after:
        work.write_text("one")
        assert after(hours=1) == 1
        head = team.head()
        assert (after(hours=1), team.head()) == (1, head)
        work.unlink()
        assert (after(hours=1), team.head()) == (1, head)
        work.write_text("one")
        assert [after(hours=1), after(hours=1)] == [2, 2]
        team.write("roles/a.md", team.read("roles/a.md").replace("true", "false"))
        team.commit("Break the role")
        work.write_text("two")
        assert [after(hours=1), after(hours=1)] == [3, 4]


def test_a_probe_without_output_fires_every_time(beating):
    team = beating(
        "- every: 1h only-if: Yes title: A\n", files={"scripts/probes/yes.sh": "\ufeff#!/bin/sh\r\ntrue\r\n"}
    )
    with running(team) as after:
        assert [after(hours=1), after(hours=1)] == [1, 2]


def test_a_broken_probe_fires_once_is_reported_and_backs_off(beating):
    script = "echo >> ../looks; test -f ../mended && exit 1; echo no route >&2; exit 3"
    team = beating("- every: 1h only-if: p title: A\n", files={"scripts/probes/p": script})
    with running(team) as after:
        assert {after(hours=1) for _ in range(13)} == {1}
        assert team.read("../looks") == "\n" * 4  # after 1, 3, 7 and 13 hours
        assert "HEARTBEAT.md:1: the probe `p` ended with code 3. no route" in outlook(team)[1][0]
        assert sum("no route" in text for text in team.said if "less often" in text) == 1
        assert len(team.records(Notice)) == 1
        team.write("../mended", "")
        assert (after(hours=6), outlook(team)[1]) == (1, [])
        (team.root / "../mended").unlink()
        assert after(hours=1) == 2


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("sleep 60", "took more than"),
        ("#!/no/such/shell\n", "could not start"),
        ('"$COVEY_PYTHON" -S -c 1/0', "ZeroDivisionError"),
        ('"$COVEY_PYTHON" -S -m gone.module', "No module named"),
    ],
)
def test_what_counts_as_a_probe_s_failure(tmp_path, monkeypatch, script, said):
    monkeypatch.setattr(probing, "SECONDS", 0.1 if "sleep" in script else 15)
    reading = probing.read(beats.Probe(script="p"), "", {"p": ("100644", script.encode())}, tmp_path)
    assert reading.found is probing.ProbeResult.FAILURE and said in reading.error


def test_a_dispatcher_that_ends_takes_its_probe_along_and_blames_it_for_nothing(beating):
    team = beating("- every: 1h only-if: p title: A\n", files={"scripts/probes/p": "echo $$ > ../pid; exec sleep 60"})
    team.clock.advance(hours=1)
    file = team.root.parent / "pid"
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        pid = int(until(lambda: file.exists() and file.read_text()))
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    assert (team.records(Task), outlook(team)[1]) == ([], [])


def test_bad_lines_are_reported_while_the_others_run(beating):
    lines = ["every: soon title: A", "every: 1h title: B", "every: 1h title: b", "every: 1h title: C role: nobody"]
    team = beating("\n".join([*lines, "every: 1h title: D only-if: lok"]), config=PROBE)
    team.clock.advance(hours=1)
    team.dispatch()
    assert [task.title for task in team.records(Task)] == ["B"]
    problems = [text for text in team.said if text.startswith("HEARTBEAT.md:")]
    assert [text.split(":")[1] for text in problems] == ["1", "3", "4", "5"]
    assert "Did you mean `look`?" in problems[3]


def test_the_commands_fire_show_and_wake_a_beat(beating):
    team = beating("- co: 1d tytuł: Poranny raport\n- co: nigdy tytuł: B\n", start="2020-01-01T00:00Z")
    team.clock = Clock()
    team.covey("dispatch", "--until-idle")
    assert [task.state for task in team.records(Task)] == ["done"]
    status = json.loads(team.covey("status", "--json").stdout)
    (beat,), (need,) = status["heartbeats"], status["needs"]
    assert datetime.fromisoformat(beat["at"]) - team.records(Task)[0].created > timedelta(hours=23)
    assert beat["title"] == "Poranny raport" and "HEARTBEAT.md:2" in need["text"]
    task = team.task(team.covey("wake", "A", "poranny", "raport").stdout.strip())
    assert (task.title, task.state) == ("Poranny raport", "open")


def wake(workspace, *arguments):
    return wake_role(workspace, *arguments).task.id


def test_waking_by_hand_ignores_probe_and_window_and_adds_no_second_task(beating):
    team = beating("- every: 1h only-if: look only-between: 01:00-02:00 title: Mail\n", config=PROBE)
    first = wake(team.ws, "a", "mail")
    head = team.head()
    assert (wake(team.ws, "a", "Mail"), wake(team.ws, "a"), team.head()) == (first, first, head)
    waiting = team.add("Later", role="b", priority=9)
    assert wake(team.ws, "b") == waiting and team.task(waiting).urgent
    tasks.cancel(team.ws, waiting)
    assert wake(team.ws, "b") == wake(team.ws, "b") != waiting
    for role, title, said in (("a", "Mial", "Did you mean `Mail`"), ("b", "Mail", "none for it"), ("c", "", "no role")):
        with pytest.raises(BadInput, match=said):
            wake(team.ws, role, title)
    team.dispatch()
    assert [turn.role for turn in team.turns()] == ["a", "b"]


@pytest.mark.heavy
def test_advice_names_beats_that_are_too_frequent_or_never_find_work(beating):
    lines = "every: 5m title: Often\nevery: 5m title: Probed only-if: look\nevery: 1m title: Free role: b\n"

    def advice():
        with team.ws.read() as snapshot:
            return "\n".join(map(str, beats.advice(snapshot, service.local(team.ws, snapshot))))

    team = beating(lines, config=PROBE)
    wake(team.ws, "a", "Often")
    team.dispatch()
    assert advice() == ""
    for _ in range(9):
        wake(team.ws, "a", "Often")
        team.dispatch()
    team.write("roles/a.md", "---\nruntime: openai\nmodel: m\n---\n")
    team.commit("Use a model")
    assert "1: “Often” calls a model every 5m" in advice() and "1: the last 10 runs" in advice()
    assert "look" not in advice().replace("look for work", "")
    team.clock.advance(days=31)
    assert "2: the probe `look` has found no work in 31 days" in advice()
