"""With `remote:` set, the remote's branch is the shared state."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from covey.errors import BadInput, Offline, RemoteRefused
from covey.operations import author, status, tasks
from covey.protocol.inbox.receipt import Receipt
from covey.protocol.offline_queue import NewTask
from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import Task
from tests.support.store import WORK, Gate, age, hook, put, set_online, titles
from tests.support.team import git, settle, until


@pytest.fixture
def team(make_team):
    return make_team({"a": WORK}, remote=True)


def remote_subjects(team):
    return git(team.remote, "log", "--reverse", "--format=%s", "main").splitlines()


def needs(team):
    return " ".join(map(str, status.status(team.ws).needs))


def test_an_origin_alone_is_no_consent_to_push(team):
    team.write("covey.yaml", team.read("covey.yaml").replace("remote: origin", ""))
    team.commit("Work alone")
    team.add()
    assert remote_subjects(team) == ["Start"]


def test_the_authors_own_commits_are_never_pushed_and_status_says_what_to_run(team):
    team.write("chapter", "text\n")
    team.commit("Mine")
    mine, id = team.head(), team.add()
    team.dispatch()
    assert team.task(id).state == "done" and "Mine" not in remote_subjects(team) and team.head() == mine
    why = team.ws.store.follow()
    assert why in needs(team)
    for command in why.split("`")[1].split(" && "):
        team.git(*command.split()[1:])
    assert remote_subjects(team)[-1] == "Mine" and needs(team) == "" and id in team.read("out/done.md")


def test_the_checkout_follows_unless_an_edit_is_in_the_way(team):
    other = team.clone("other")
    team.write("chapter", "the author's\n")
    put(other, {"chapter": "theirs\n"})
    assert "behind origin/main" in needs(team) and "chapter" in needs(team)
    team.add("Goes on")
    assert team.read("chapter") == "the author's\n" and titles(other) == ["Goes on"]
    (team.root / "chapter").unlink()
    assert needs(team) == "" and team.head() == other.head() and team.read("chapter") == "theirs\n"


def test_a_foreign_lock_holds_up_the_checkout_and_not_the_team(team):
    team.write(".git/index.lock", "")
    age(team.root / ".git/index.lock")
    id = team.add()
    team.dispatch()
    assert team.task(id).state == "done" and "index.lock" in needs(team) and team.subjects() == ["Start"]


def test_two_offline_clones_add_20_tasks_each(team):
    clones = [team, team.clone("other")]
    for clone in clones:
        set_online(clone, False)
        clone.add(f"{clone.root.name} 0")
        assert clone.ws.file([NewTask(Task(id=f"{clone.root.name}{n}", title=f"{n}")) for n in range(1, 20)]).queued
        assert len(titles(clone)) == 20 and "20 new tasks" in needs(clone)
    for clone in clones * 2:
        set_online(clone, True)
        clone.ws.catch_up()
    assert len(titles(team)) == 40 and len(remote_subjects(team)) == 3


def test_offline_nothing_is_claimed_and_what_was_filed_goes_out_once_each(team):
    team.add("Before")
    set_online(team, False)
    author.say(team.ws, "@a Said")
    for _ in range(2):
        author.event(team.ws, "mail:1", "Mail", delivery="one", role="a")
    with pytest.raises(Offline, match="cannot be reached"):
        team.dispatch()
    assert team.turns() == []
    set_online(team, True)
    team.dispatch()
    assert titles(team) == ["Before", "Mail", "Said"] and len(team.read("out/done.md").split()) == 3
    assert len(team.records(Receipt)) == len(team.records(Event)) == 1


def test_a_dispatcher_sends_what_was_filed_in_an_outage_that_it_never_saw(team):
    with team.dispatcher() as dispatcher:
        settle(dispatcher)
        set_online(team, False)
        id = team.add()
        set_online(team, True)
        team.clock.advance(seconds=20)
        settle(dispatcher)
    assert team.read("out/done.md") == f"{id}\n"


@pytest.mark.heavy
@pytest.mark.parametrize("stopped", [False, True])
def test_a_result_waits_out_a_network_loss_and_a_gc(make_team, tmp_path, stopped):
    gate = Gate(tmp_path)
    team = make_team({"a": f"{gate.wait}; {WORK}"}, remote=True)
    id = team.add()
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        until(gate.arrivals)
        set_online(team, False)
        gate.open()
        until(lambda: "the result waits" in " ".join(team.said))
        if stopped:
            dispatcher.close()
        team.git("gc", "-q", "--prune=now")
        set_online(team, True)
        until(lambda: not dispatcher.pool.active)
    team.dispatch()
    assert [turn.state for turn in team.turns()] == ["done"] and len(gate.arrivals()) == 1
    assert team.read("out/done.md") == f"{id}\n" and not team.git("for-each-ref", "refs/covey/kept")


def lose_the_next_reply(team, also=""):
    """The server dies just after it has moved the branch."""
    hook(team.remote, "reference-transaction", f'[ "$1" = committed ] || exit 0; rm "$0"; {also}\nkill -9 $PPID')


def test_a_push_whose_reply_was_lost_is_not_applied_twice(team):
    id = team.add()
    lose_the_next_reply(team)
    tasks.note(team.ws, id, "Once.")
    assert not (team.remote / "hooks/reference-transaction").exists()
    assert team.task(id).log.count("Once.") == 1 and len(remote_subjects(team)) == 3


def test_a_lost_reply_and_then_an_outage_files_nothing_twice(team):
    team.ws.refresh()
    for file in (lambda: team.add("Filed"), lambda: team.write("tasks/mine.md", "# Typed\n") or team.ws.catch_up()):
        lose_the_next_reply(team, f"git config -f {team.root}/.git/config remote.origin.url {team.root}/nowhere")
        file()
        set_online(team, True)
        team.ws.catch_up()
    assert titles(team) == ["Filed", "Typed"] and len(remote_subjects(team)) == 3
    assert needs(team) == "" and team.git("status", "--porcelain") == ""


def test_a_stale_clone_does_not_run_a_finished_task(team):
    id, stale = team.add(), team.clone("stale")
    stale.ws.refresh()
    team.dispatch()
    with stale.dispatcher() as dispatcher:
        assert dispatcher.pool.claim(dispatcher.pool.choose) is None
    assert stale.task(id).state == "done" and len(stale.turns()) == 1


def test_a_refused_claim_launches_nothing_and_is_not_tried_again(make_team, tmp_path):
    team = make_team({"a": f"touch {tmp_path}/ran"}, remote=True)
    team.add()
    hook(team.remote, "pre-receive", f"echo >> {tmp_path}/tries; echo Not here >&2; exit 1")
    with pytest.raises(RemoteRefused, match=r"refuses pushes to main.*Not here.*protected"):
        team.dispatch(until_idle=False)
    assert (tmp_path / "tries").read_text() == "\n" and not (tmp_path / "ran").exists() and team.turns() == []


class Unauthorized(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="git"')
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("login", ["", "me:invented-token@"])
def test_a_rejected_login_stops_dispatch_without_a_prompt_or_the_token(team, login):
    team.add()
    with HTTPServer(("127.0.0.1", 0), Unauthorized) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        team.git("config", "remote.origin.url", f"http://{login}127.0.0.1:{server.server_port}/book.git")
        try:
            with pytest.raises(RemoteRefused, match="rejected the login") as refusal:
                team.dispatch(until_idle=False)
        finally:
            server.shutdown()
    assert "invented-token" not in str(refusal.value)


@pytest.mark.parametrize(("remedy", "left"), [(1, ["Lost"]), (3, [])])
def test_a_rewound_remote_stops_dispatch_and_both_remedies_work(team, remedy, left):
    start = team.head()
    team.add("Lost")
    git(team.remote, "update-ref", "refs/heads/main", start)
    team.git("fetch", "-q")
    for action in (team.add, lambda: team.dispatch(until_idle=False)):
        with pytest.raises(RemoteRefused, match="rewound or force-pushed") as refusal:
            action()
    assert remote_subjects(team) == ["Start"]
    team.git(*refusal.value.hint.split("`")[remedy].split()[1:])
    assert titles(team) == left


def test_a_missing_remote_or_branch_is_named(team):
    git(team.remote, "update-ref", "-d", "refs/heads/main")
    with pytest.raises(RemoteRefused, match="git push -u origin main"):
        team.add()
    team.git("remote", "remove", "origin")
    with pytest.raises(BadInput, match="git remote add origin"):
        team.add()


def test_order_comes_from_history_and_not_from_clocks(team):
    late = team.clone("late")
    team.clock.advance(days=400)
    late.clock.advance(days=-400)
    ids = [team.add(), late.add(), team.add()]
    late.dispatch()
    assert late.read("out/done.md").split() == ids and needs(team) == "" and team.head() == late.head()
