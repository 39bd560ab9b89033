"""A `git commit` of the author's never undoes a commit of covey's."""

import os
import subprocess

import pytest

from covey.protocol.offline_queue import NewTask
from covey.protocol.tasks.task import Task
from covey.store.checkout import commit_race
from tests.support.store import WORK, put
from tests.support.team import IDENTITY, until

MANY = int(os.environ.get("COVEY_TEST_COMMITS", "200"))
STEP = {"STAN.md": "Klawiatura: autor\n", "new": "text\n"}


def commit_across_a_step(team):
    """git asks a file monitor between reading the index and locking it. This one answers once covey has committed."""
    monitor = "#!/bin/sh\ntouch ../read\nuntil git cat-file -e main:new; do sleep 0.01; done\nsleep 0.1\nexit 1\n"
    team.write("../monitor", monitor)
    team.write("chapter", "prose\n")
    team.git("add", "chapter")
    command = ["git", *IDENTITY, "-c", "core.fsmonitor=../monitor", "commit", "-m", "Mine"]
    with subprocess.Popen(command, cwd=team.root, stderr=subprocess.DEVNULL) as commit:
        until((team.root.parent / "read").exists)
        put(team, STEP)
    assert commit.returncode != 0


@pytest.fixture
def stale(make_team, monkeypatch):
    """git has written back an index from before covey's commit, as one that covey cannot see may."""
    monkeypatch.setattr(commit_race, "outwait", lambda *_: None)
    commit_across_a_step(team := make_team({}))
    assert team.git("diff", "--cached", "--name-only").split() == ["STAN.md", "chapter", "new"]
    return team


def test_a_commit_that_read_the_index_before_a_step_cannot_write_it_back(make_team):
    commit_across_a_step(team := make_team({}))
    team.git("commit", "-m", "Mine")
    assert team.git("show", "--format=", "--name-only") == "chapter" and team.git("status", "--porcelain") == ""


@pytest.mark.parametrize("then", [lambda team: team.ws.store.mend(), lambda team: put(team, {"new": "more\n"})])
def test_a_stale_index_is_put_right(stale, then):
    then(stale)
    assert stale.git("status", "--porcelain") == "A  chapter"


def test_what_a_commit_from_a_stale_index_undid_is_restored_before_anything_is_decided(stale):
    stale.git("commit", "-m", "Mine")
    assert stale.ws.store.transact(lambda draft: draft.read("new")) == b"text\n"
    assert "restore" in stale.subjects()[-1] and stale.git("status", "--porcelain") == ""
    assert stale.git("show", "main:chapter") == "prose"


@pytest.mark.parametrize("undo", [["revert", "--no-edit", "HEAD"], ["reset", "--hard", "HEAD~"], ["reset", "HEAD~"]])
def test_an_undo_that_the_author_means_stands(make_team, undo):
    team = make_team({})
    put(team, STEP)
    team.git(*undo)
    before = team.head(), team.git("status", "--porcelain")
    team.ws.store.mend()
    assert (team.head(), team.git("status", "--porcelain")) == before


# Each of the author's commits follows one of covey's after a different pause, and is repeated until git takes it.
_AUTHOR = """
for n in $(seq "$1"); do
    while git log -1 --format=%s | grep -q ^Mine; do sleep 0.005; done
    sleep "0.0$((n % 3))$((n % 7))"
    echo "$n" >> chapter
    case $((n % 4)) in
        0) until git commit -qam "Mine $n"; do :; done ;;
        1) until git commit -qm "Mine $n" chapter; do :; done ;;
        *) until git add chapter; do :; done; until git commit -qm "Mine $n"; do :; done ;;
    esac
done
"""


@pytest.mark.heavy
@pytest.mark.parametrize("commits", [8, pytest.param(MANY, marks=[pytest.mark.heavy, pytest.mark.timeout(1200)])])
def test_the_author_commits_beside_a_busy_dispatcher(make_team, commits):
    team = make_team({"a": WORK}, files={"chapter": ""})
    for name, value in {"user.name": "Author", "user.email": "author@example.org", "gc.auto": "0"}.items():
        team.git("config", name, value)
    ids = []

    def keep_busy():
        with team.ws.read() as snapshot:
            waiting = snapshot.count(Task, state="open")
        if waiting < 2:
            ids.extend(new := [f"t{len(ids) + number}" for number in range(4)])
            team.ws.file([NewTask(Task(id=id, title=id)) for id in new])

    keep_busy()
    with (team.root.parent / "log").open("w") as log:
        dispatcher = subprocess.Popen(["covey", "dispatch"], cwd=team.root, stdout=log, stderr=log)
    try:
        until((team.root / "out").exists)
        with subprocess.Popen(["sh", "-c", _AUTHOR, "-", str(commits)], cwd=team.root, stderr=subprocess.DEVNULL) as sh:
            try:
                until(lambda: keep_busy() or sh.poll() is not None, 60 + commits / 2)
            finally:
                sh.kill()
        until(lambda: team.task(ids[-1]).state == "done")
    finally:
        dispatcher.terminate()
        dispatcher.wait()
    assert [s for s in team.subjects() if s.startswith("Mine")] == [f"Mine {n}" for n in range(1, commits + 1)]
    assert set(team.git("log", "--grep=^Mine", "--format=", "--name-only").split()) == {"chapter"}
    assert team.read("out/done.md").split() == ids and len(team.turns()) == len(ids)
    assert team.git("status", "--porcelain") == ""
    print(f"{commits} commits of the author's beside {len(team.subjects()) - commits - 1} of covey's")
