"""A covey that is killed at any step of a transaction leaves nothing half done for long."""

import os
import signal
from itertools import count

import pytest

from covey.engine.workspace import Workspace
from covey.store.checkout import locks
from covey.store.checkout.journal import Journal
from tests.faults.steps import Fuse
from tests.support.store import WORK, age, put, set_online, titles

FILES = {"changed": "old\n", "removed": "old\n"}
STEP = {"changed": "new\n" * 1000, "removed": None, "deep/added": "new\n"}


def is_killed(action):
    """Do it in a process of its own."""
    if not (child := os.fork()):
        code = 1
        try:
            action()
            code = 0
        finally:
            os._exit(code)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


def at_each_step(prepare, action):
    """Yields a team for each step at which `action` can be killed."""
    for step in count(1):
        team = prepare()

        def doomed(team=team, step=step):
            Fuse().left = step
            action(team)

        if not is_killed(doomed):
            assert step > 6
            return
        yield team


@pytest.mark.heavy
@pytest.mark.parametrize("remote", [False, pytest.param(True, marks=pytest.mark.heavy)])
def test_a_commit_is_all_there_or_not_at_all(make_team, remote):
    outcomes = set()
    for team in at_each_step(lambda: make_team({}, files=FILES, remote=remote), lambda team: put(team, STEP)):
        put(team, {"next": "text\n"})
        outcomes.add(landed := len(team.subjects()) == 3)
        assert team.read("changed") == (STEP if landed else FILES)["changed"]
        assert team.git("status", "--porcelain") == "" and not list(team.root.glob(".git/**/*.lock"))
    assert outcomes == {False, True}


@pytest.mark.heavy
@pytest.mark.parametrize("remote", [False, True])
def test_a_saved_edit_is_taken_in_once(make_team, remote):
    def prepare():
        team = make_team({"a": WORK}, remote=remote)
        team.append("SKRZYNKA.md", "- @a Typed\n")
        team.write("tasks/mine.md", "# By hand\n")
        return team

    for team in at_each_step(prepare, lambda team: team.ws.catch_up()):
        team.ws.catch_up()
        assert team.ws.store.follow() == "" and team.git("status", "--porcelain") == ""
        assert titles(team) == ["By hand", "Typed"] and team.read("SKRZYNKA.md").count("Typed") == 1


@pytest.fixture
def halfway(make_team):
    """The files have changed, and the index and the branch have not."""
    team = make_team({}, files=FILES)

    def doomed():
        locks.install = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
        put(team, STEP)

    assert is_killed(doomed) and team.read("changed") == STEP["changed"]
    return team


def test_a_line_of_the_journal_that_was_cut_off_is_passed_over(halfway):
    halfway.append(".git/covey/journal.json", '\n[null, false, [{"cha')
    halfway.ws.store.mend()
    assert len(halfway.subjects()) == 2 and halfway.git("status", "--porcelain") == ""


def test_a_file_that_was_cut_off_is_written_again(halfway):
    halfway.write("changed", STEP["changed"][:1024])
    halfway.ws.store.mend()
    assert halfway.read("changed") == STEP["changed"] and halfway.git("status", "--porcelain") == ""


@pytest.mark.parametrize("text", ["the author's\n", "new\n" * 999])
def test_an_edit_made_after_the_crash_stays_and_the_step_is_undone(halfway, text):
    halfway.write("changed", text)
    halfway.ws.store.mend()
    assert halfway.read("changed") == text and halfway.git("status", "--porcelain") == "M changed"
    assert halfway.subjects() == ["Start"]


def test_a_commit_made_after_the_crash_stays(halfway):
    (halfway.root / ".git/index.lock").unlink()
    halfway.write("mine", "text\n")
    halfway.git("add", "mine")
    halfway.git("commit", "-m", "Mine")
    halfway.ws.store.mend()
    assert halfway.subjects() == ["Start", "Mine"] and halfway.git("status", "--porcelain") == ""


def test_the_locks_of_a_git_that_went_down_too_are_cleared(halfway):
    new, gitdir = Journal.load(halfway.ws.repo).move.new, halfway.root / ".git"
    locks._wait_until_gone(gitdir / "refs/heads/main.lock")
    for name, text in {"refs/heads/main.lock": f"{new}\n", "HEAD.lock": ""}.items():
        (gitdir / name).write_text(text)
        age(gitdir / name)
    halfway.ws.store.mend()
    assert halfway.head() == new and not list(gitdir.glob("**/*.lock"))


def test_a_lock_left_on_a_private_ref_does_not_stop_fetching(make_team):
    team = make_team({"a": WORK}, remote=True)
    team.ws.refresh()
    for ref in (team.ws.store.ref, "refs/covey/incoming"):
        team.write(f".git/{ref}.lock", "")
        age(team.root / f".git/{ref}.lock")
    team.clone("other").add("New")
    assert titles(team) == ["New"]


@pytest.mark.heavy
def test_what_was_filed_offline_is_replayed_once(make_team):
    def prepare():
        team = make_team({"a": WORK}, remote=True)
        set_online(team, False)
        assert not is_killed(lambda: team.add("Offline"))
        set_online(team, True)
        return team

    for team in at_each_step(prepare, lambda team: Workspace(team.root).replay()):
        team.ws.replay()
        assert titles(team) == ["Offline"] and not team.git("for-each-ref", "refs/covey/pending")
