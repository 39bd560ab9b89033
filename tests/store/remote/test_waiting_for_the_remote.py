"""A slow or dead remote holds up only what needs it, and covey says so."""

import os
import signal
import threading
from contextlib import suppress

import psutil
import pytest

from covey.engine import workspace
from covey.engine.dispatch.change_watcher import POLL_SECONDS
from covey.errors import Offline, Stalled
from covey.operations import author, status, tasks
from covey.protocol.offline_queue import NewTask
from covey.protocol.tasks.task import Task
from covey.protocol.team.holds import Hold
from covey.store import offline_queue, patience
from covey.store.git import running
from covey.store.remote import network
from covey.store.remote.pace import Pace
from covey.store.repo_paths import try_lock
from tests.support.link import Link
from tests.support.store import WORK, Gate, age, put, set_online, titles
from tests.support.team import Team, git, settle, until


@pytest.fixture
def link():
    with Link() as link:
        yield link


@pytest.fixture
def team(make_team, link):
    team = make_team({"a": WORK}, remote=True)
    link.connect(team)
    team.add("Before")
    yield team
    link.recover()
    until(lambda: try_lock(team.ws.repo.state / "background")).close()


def on_remote(team):
    return git(team.remote, "log", "--format=%s", "main")


def hang_a_push(team, link):
    def push():
        with suppress(Offline):
            put(team, {"file": "text\n"})

    link.hangs = "receive-pack"
    pushing = threading.Thread(target=push)
    pushing.start()
    assert link.hanging.wait(30)
    age(team.ws.repo.state / "lock")
    return pushing


@pytest.mark.heavy
@pytest.mark.parametrize("own_process", [False, True])
def test_behind_a_push_that_hangs_reads_answer_and_orders_are_queued(team, link, own_process, monkeypatch):
    monkeypatch.setattr("covey.engine.background_transfer.start", lambda repo: None)
    pushing = hang_a_push(team, link)
    other = Team(team.root, team._opened) if own_process else team
    assert titles(other) == ["Before"] and "pushing to origin. This is the state last seen" in other.said[-1]
    other.add("Meanwhile")
    assert "pushing to origin. It is kept here" in other.said[-1]
    assert titles(other) == ["Before", "Meanwhile"] and pushing.is_alive()
    link.recover()
    pushing.join()
    team.dispatch()
    assert len(team.read("out/done.md").split()) == 2


def test_a_write_that_cannot_be_queued_says_what_it_waits_for(team, link, monkeypatch):
    monkeypatch.setattr(patience, "TELL_SECONDS", 0)
    hang_a_push(team, link)
    other = Team(team.root, team._opened)
    pausing = threading.Thread(target=author.pause, args=(other.ws,))
    pausing.start()
    until(lambda: "Waiting for another covey in this clone, which is pushing to origin." in other.said)
    link.recover()
    pausing.join()
    assert "pause" in on_remote(team)


@pytest.mark.heavy
def test_with_a_dead_remote_commands_end_and_the_order_is_kept(team, link):
    link.hangs = ""
    said = team.covey("task", "add", "Meanwhile").stderr
    assert "Waiting for the remote: covey is pushing to origin." in said and "It is kept here" in said
    assert "state last seen" in team.covey("status", code=None).stderr
    link.recover()
    team.ws.catch_up(patient=True)
    assert on_remote(team).count("Meanwhile") == 1


@pytest.mark.heavy
def test_a_read_does_not_wait_to_learn_whether_a_saved_edit_got_through(team, link):
    team.append("SKRZYNKA.md", "- @a Typed\n")
    link.hangs = ""
    team.ws.catch_up()
    assert "state last seen" in team.start("status").communicate(timeout=30)[0]
    link.recover()
    team.ws.catch_up(patient=True)
    assert titles(team) == ["Before", "Typed"]


@pytest.mark.heavy
def test_a_remote_too_slow_for_a_command_is_reached_in_the_background(team, link):
    team.clone("other").add("Theirs")
    link.latency = 2.2
    assert "Theirs" not in team.covey("task", "list").stdout
    team.covey("task", "add", "Ours")
    until(lambda: not offline_queue.waiting(team.ws.store), 120)
    assert "Ours" in on_remote(team) and "Theirs" in team.covey("task", "list").stdout


@pytest.mark.heavy
def test_a_push_that_moves_is_left_alone(team, link):
    """The system's buffers take most of it at once, so git reports nothing for far longer than the limit."""
    link.rate = 50_000
    with team.ws.store.patience.limited(patience.PATIENT._replace(silence=3)):
        put(team, {"big": os.urandom(500_000).hex()})
    assert "big" in on_remote(team)


@pytest.mark.heavy
def test_a_push_that_hangs_is_given_up_and_the_next_gets_longer(team, link, monkeypatch):
    brief = patience.PATIENT._replace(silence=1)
    monkeypatch.setattr(network, "PATIENT", brief)
    link.latency = 1
    with team.ws.store.patience.limited(brief):
        with pytest.raises(Stalled, match="no answer in time while pushing to origin"):
            put(team, {"file": "text\n"})
        for _ in range(3):
            with suppress(Stalled):
                put(team, {"file": "text\n"})
    assert on_remote(team).count("file") == 1


@pytest.mark.heavy
def test_sigterm_ends_a_dispatcher_in_a_transfer_and_its_result_lands_later(make_team, link, tmp_path):
    gate = Gate(tmp_path)
    team = make_team({"a": f"{gate.wait}; {WORK}"}, remote=True)
    link.connect(team)
    id, dispatcher = team.add(), team.start("dispatch")
    until(gate.arrivals)
    link.hangs = "receive-pack"
    gate.open()
    assert link.hanging.wait(30)
    dispatcher.send_signal(signal.SIGTERM)
    assert "Traceback" not in dispatcher.communicate(timeout=30)[0]
    link.recover()
    team.dispatch()
    assert team.read("out/done.md") == f"{id}\n" and len(gate.arrivals()) == 1


@pytest.mark.heavy
def test_a_busy_dispatcher_lets_another_clone_in(team, link):
    team.ws.file([NewTask(Task(id=f"t{number}", title="More")) for number in range(60)])
    other = team.clone("other")
    link.connect(other)
    other.ws.refresh()
    link.latency = 0.3
    team.start("dispatch")
    until(lambda: "done" in on_remote(team) or (team.root / "out").exists())
    assert "kept here" not in other.covey("say", "@a Hello").stderr
    other.covey("pause")
    with other.ws.read() as snapshot:
        assert list(snapshot.find(Hold)) and snapshot.count(Task, state="open") > 30


@pytest.mark.heavy
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_command_that_is_ended_leaves_no_transfer_behind(team, link, number):
    link.hangs = "receive-pack"
    pausing = team.start("pause")
    assert link.hanging.wait(30)
    (push,) = [child for child in psutil.Process(pausing.pid).children() if "push" in child.cmdline()]
    pausing.send_signal(number)
    assert pausing.wait(30) == -number
    until(lambda: not running.is_alive(running.RunningGit(push.pid, "push", [])), 10)


def test_a_write_that_cannot_be_queued_tries_a_dead_remote_once(team, monkeypatch):
    tried = []

    def hang(*_, doing, **__):
        tried.append(doing)
        raise Stalled("No answer.")

    monkeypatch.setattr("covey.engine.background_transfer.start", lambda repo: None)
    monkeypatch.setattr(team.ws.store.network, "run", hang)
    team.add("Meanwhile")
    tried.clear()
    with pytest.raises(Stalled, match="not kept for later"):
        author.pause(team.ws)
    assert tried == ["pushing to origin"]


@pytest.mark.heavy
def test_a_remote_that_is_known_to_hang_is_given_up_sooner(team, link, monkeypatch):
    monkeypatch.setattr(workspace, "FILING", patience.FILING._replace(silence=3600))
    link.hangs = ""
    with try_lock(team.ws.repo.state / "background"):
        team.add("Meanwhile")
    assert offline_queue.waiting(team.ws.store)


def test_an_entry_that_waits_is_shown_as_it_will_land(make_team):
    team = make_team({"a": WORK, "b": WORK}, remote=True)
    set_online(team, False)
    author.say(team.ws, "@a @b Hello")
    shown = [task.id for task in team.records(Task)]
    needs = str(status.status(team.ws))
    assert "1 new task, entry or event waits here for the remote." in needs and "Your edit" not in needs
    set_online(team, True)
    team.ws.catch_up(patient=True)
    assert not offline_queue.waiting(team.ws.store)
    assert len(shown) == 2 and [task.id for task in team.records(Task)] == shown


def test_pushes_without_a_break_are_followed_by_a_gap_and_others_are_not():
    busy, calm = Pace(), Pace()
    for second in (0, 1):
        busy.pushed(second, second + 1)
        calm.pushed(second * 10, second * 10 + 1)
    assert busy.gap_ends == 5 and calm.gap_ends < 0
    busy.pushed(5, 6)
    assert busy.gap_ends == 5


def test_an_order_waits_out_the_authors_merge(make_team):
    team = make_team({"a": WORK})
    team.write(".git/MERGE_HEAD", team.head())
    with team.dispatcher() as dispatcher, pytest.MonkeyPatch.context() as patch:
        settle(dispatcher)
        patch.setitem(type(team.ws).transact.__kwdefaults__, "patience", 0)
        id = tasks.add(team.ws, "Meanwhile").id
        assert "A merge is in progress" in team.said[-1] and "It is kept here" in team.said[-1]
        (team.root / ".git/MERGE_HEAD").unlink()
        settle(dispatcher)
    assert team.read("out/done.md") == f"{id}\n"


def test_an_idle_dispatcher_sleeps_while_its_remote_is_away(make_team):
    team, naps = make_team({"a": WORK}, remote=True), []
    team.clock.start = team.clock()

    def nap(seconds):
        naps.append(seconds)
        set_online(team, False)
        team.clock.advance(seconds=POLL_SECONDS)
        if len(naps) == 40:
            dispatcher.stop()

    with team.dispatcher() as dispatcher:
        dispatcher.watcher.sleep = nap
        dispatcher.run(events=False)
    assert "cannot be reached" in " ".join(team.said) and min(naps) >= POLL_SECONDS
