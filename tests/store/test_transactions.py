"""One transition is one commit, in every kind of repository."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

import psutil
import pytest

from covey.engine.workspace import Workspace
from covey.errors import BadInput, Busy
from covey.operations import tasks
from covey.store.cache.database import NAME
from covey.store.git.command import Git
from tests.support.store import WORK, put, titles
from tests.support.team import Clock, git, settle


def runs_a_turn(team):
    id = team.add()
    team.dispatch()
    assert team.task(id).state == "done" and id in team.read("out/done.md")
    assert team.git("status", "--porcelain") == ""
    team.git("fsck", "--strict")


@pytest.mark.parametrize("remote", [False, True])
def test_the_loser_of_a_race_reads_again_and_decides_again(make_team, remote):
    team, seen = make_team({}, files={"count": "0"}, remote=remote), []
    rival = team.clone("rival") if remote else team

    def count(draft):
        seen.append(number := int(draft.read("count")))
        if len(seen) == 1:
            rival.write("count", "10")
            rival.commit("First", push=remote)
        draft.write("count", b"%d" % (number + 1))

    team.ws.store.transact(count)
    assert seen == [0, 10] and team.read("count") == "11" and len(team.subjects()) == 3


def test_writers_in_one_clone_take_turns(make_team):
    team = make_team({"a": WORK})
    id = team.add()

    def note(number):
        with Workspace(team.root) as workspace:
            tasks.note(workspace, id, f"note {number}.")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(note, range(8)))
    assert [team.task(id).log.count(f"note {number}.") for number in range(8)] == [1] * 8


def test_a_change_that_raises_or_changes_nothing_leaves_no_trace(make_team):
    team = make_team({}, files={"same": "text"})

    def refuse(draft):
        draft.write("tasks/new.md", b"# New\n")
        raise BadInput("No.")

    with pytest.raises(BadInput):
        team.ws.store.transact(refuse)
    put(team, {"same": "text"})
    assert team.subjects() == ["Start"] and titles(team) == []


def test_the_same_change_in_the_same_second_wins_in_one_clone_only(make_team):
    team = make_team({}, remote=True)
    clones = [team, team.clone("other")]
    for clone in clones:
        clone.clock = Clock(datetime(2027, 1, 1, tzinfo=UTC))
        clone.ws.refresh()

    def take(draft):
        if free := draft.read("token") is None:
            draft.write("token", b"taken")
        return free

    won = [clone.ws.store.transact(take) for clone in clones]
    assert won == [True, False]


def test_from_a_subfolder(make_team):
    team = make_team({"a": WORK}, files={"book/part/one.md": "text\n"})
    with Workspace(team.root / "book/part") as workspace:
        tasks.add(workspace, "From below")
    assert titles(team) == ["From below"] and team.git("status", "--porcelain") == ""


@pytest.mark.parametrize("branch_is", ["linked", "main"])
def test_from_a_linked_work_tree(make_team, branch_is):
    team = make_team({"a": WORK})
    linked = type(team)(team.root.parent / "linked", team._opened)
    if branch_is == "linked":
        team.git("switch", "-qc", "side")
    team.git("worktree", "add", "-q", linked.root, *(["main"] if branch_is == "linked" else ["-b", "side"]))
    id = linked.add()
    linked.dispatch()
    on, off = (linked, team) if branch_is == "linked" else (team, linked)
    assert id in on.read("out/done.md") and not (off.root / "out").exists()
    assert on.git("status", "--porcelain") == off.git("status", "--porcelain") == ""


def test_with_no_identity_covey_uses_its_own_and_otherwise_the_users(make_team):
    team = make_team({"a": WORK}, remote=True)
    runs_a_turn(team)
    named = team.clone("named", "--config=user.name=Żaneta", "--config=user.email=z@example.org")
    named.add()
    assert named.git("log", "-2", "--format=%an <%ce>").splitlines() == [
        "Żaneta <z@example.org>",
        "covey <covey@localhost>",
    ]


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_commits_are_signed_when_the_user_signs(make_team, tmp_path):
    team, key = make_team({"a": WORK}), tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    (signers := tmp_path / "signers").write_text(f"* {key.with_suffix('.pub').read_text()}")
    settings = {"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": key}
    for name, value in (settings | {"gpg.ssh.allowedSignersFile": signers}).items():
        team.git("config", name, value)
    runs_a_turn(team)
    assert team.git("log", "--format=%G?").split() == ["G", "G", "G", "N"]


def test_sha256(make_team):
    os.environ["GIT_DEFAULT_HASH"] = "sha256"
    team = make_team({"a": WORK}, remote=True)
    runs_a_turn(team)
    assert len(team.head()) == 64


def test_other_forms_of_gits_index(make_team):
    team = make_team({"a": WORK})
    team.git("update-index", "--split-index", "--index-version=4", "--untracked-cache")
    runs_a_turn(team)


def test_autocrlf_gives_crlf_in_the_files_and_lf_in_the_commits(make_team):
    team = make_team({"a": WORK}, remote=True).clone("crlf", "-ccore.autocrlf=true", "-ccore.safecrlf=true")
    team.append("SKRZYNKA.md", "- @a with CRLF\r\n- @a with LF\n")
    runs_a_turn(team)
    assert titles(team) == ["A task", "with CRLF", "with LF"]
    assert team.read("out/done.md").count("\r\n") == 3 and team.read("STAN.md").endswith("\r\n")
    assert "i/crlf" not in (listed := team.git("ls-files", "--eol")) and "i/mixed" not in listed


def test_a_shallow_clone_loses_a_race_and_goes_on(make_team):
    team = make_team({"a": WORK}, remote=True)
    team.add("Before")
    shallow = team.clone("shallow", "--depth=1")
    shallow.ws.refresh()
    team.add("After")
    runs_a_turn(shallow)
    assert shallow.git("rev-parse", "--is-shallow-repository") == "true"
    assert shallow.head() == git(team.remote, "rev-parse", "main") and len(shallow.read("out/done.md").split()) == 3


def test_inside_a_hook_of_another_repository(make_team):
    team, other = make_team({"a": WORK}), make_team({})
    os.environ.update(GIT_DIR=str(other.root / ".git"), GIT_INDEX_FILE=str(other.root / ".git/index"))
    team.add()
    del os.environ["GIT_DIR"], os.environ["GIT_INDEX_FILE"]
    assert len(team.subjects()) == 2 and other.subjects() == ["Start"] and other.git("status", "--porcelain") == ""


def test_an_old_git_is_refused(make_team, tmp_path):
    team = make_team({})
    (old := tmp_path / "git").write_text("#!/bin/sh\necho git version 2.30.2\n")
    old.chmod(0o755)
    os.environ["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    with pytest.raises(BadInput, match=r"too old .*2\.30\.2.*2\.38 or newer"):
        team.add()


def test_another_users_repository_needs_gits_trust(make_team, monkeypatch):
    team = make_team({"a": WORK})
    monkeypatch.setattr(os, "geteuid", lambda: 4711)
    os.environ["GIT_TEST_ASSUME_DIFFERENT_OWNER"] = "1"
    with pytest.raises(BadInput, match="another user") as refusal:
        team.add()
    team.git(*refusal.value.hint.split("`")[1].split()[1:])
    assert team.task(team.add()).state == "open"


def test_a_commit_starts_one_git_process(make_team, monkeypatch):
    team, started, start = make_team({"a": WORK}), [], Git.start
    put(team, {"file": "one\n"})
    monkeypatch.setattr(Git, "start", lambda git, *args: started.append(args[0]) or start(git, *args))
    put(team, {"file": "two\n"})
    assert started == ["read-tree"]


def test_a_git_that_gives_no_answer_is_ended_with_its_children(make_team):
    done = make_team({}).ws.store.git.attempt("-c", "alias.hang=!sleep 600", "hang", timeout=0.05)
    assert done.code and "no answer" in done.errors


def overwrite(cache, start, end=None):
    with cache.open("r+b") as file:
        file.seek(start)
        file.write(b"\xa5" * ((end or cache.stat().st_size) - start))


DAMAGE = {
    "deleted": lambda cache: cache.unlink(),
    "deleted with its log": lambda cache: [file.unlink() for file in cache.parent.glob(f"{NAME}*")],
    "emptied": lambda cache: cache.write_bytes(b""),
    "overwritten": lambda cache: overwrite(cache, 0),
    "overwritten after its head": lambda cache: overwrite(cache, 8192),
    "deleted with all other local state": lambda cache: shutil.rmtree(cache.parent),
}


@pytest.mark.heavy
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_dispatcher_outlives_its_cache(make_team, damage):
    team = make_team({"a": WORK})
    with team.dispatcher() as dispatcher:
        first = team.add()
        settle(dispatcher)
        with team.ws.store._cache_sync._cache.db as db:  # so that it is all in the file, and none in memory
            db.executescript("PRAGMA wal_checkpoint(TRUNCATE); PRAGMA shrink_memory;")
        DAMAGE[damage](team.ws.repo.state / NAME)
        team.write("tasks/second.md", "---\nid: second\ntitle: Second\n---\n")
        team.commit("Add a task")
        for _ in range(3):
            team.clock.advance(seconds=2)
            settle(dispatcher)
    assert team.read("out/done.md").split() == [first, "second"]


def test_a_command_builds_a_damaged_cache_again(make_team):
    team = make_team({"a": WORK})
    team.add("Kept")
    team.ws.store.close()
    overwrite(team.ws.repo.state / NAME, 8192)
    with suppress(Busy):
        titles(team)
    assert titles(team) == ["Kept"]


@pytest.mark.heavy
def test_2000_ticks_leave_descriptors_processes_and_memory_flat(make_team):
    team, me = make_team({"a": WORK}), psutil.Process()

    def measure(ticks):
        for tick in range(ticks):
            team.clock.advance(seconds=5)
            dispatcher.tick()
            if tick % 250 == 0:
                team.add()
                settle(dispatcher)
        return me.num_fds(), len(me.children(recursive=True)), me.memory_info().rss

    with team.dispatcher() as dispatcher:
        before, after = measure(251), measure(2000)
    assert after[0] <= before[0] and after[1] <= before[1] and after[2] - before[2] < 8 << 20
    assert len(team.read("out/done.md").split()) == 10
