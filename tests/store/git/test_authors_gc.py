"""`git gc --prune=now` harms nothing, whenever it runs."""

import os
import subprocess
import threading

import pytest

from covey.errors import Pruned
from covey.protocol.offline_queue import NewTask
from covey.protocol.snapshot import PLAIN, TreeEntry
from covey.protocol.tasks.task import Task
from covey.store.git import anchors, running
from covey.store.git.command import Pipe
from tests.support.store import WORK, Gate, put, set_online, titles
from tests.support.team import until

SETTLED = f"{WORK}; touch -t 200001010000 out/done.md"
"""git hashes a file again only if it looks new."""


def gc(team):
    team.git("gc", "-q", "--prune=now")


def assert_whole(team):
    team.git("fsck", "--full", "--no-dangling")


def gc_before(team, monkeypatch, words):
    """Runs one just before the first request to a git process that holds these words."""
    ask, waiting = Pipe.ask, [words]

    def asking(pipe, request):
        if waiting and words.encode() in request:
            waiting.clear()
            team.git("prune", "--expire=now")
        return ask(pipe, request)

    monkeypatch.setattr(Pipe, "ask", asking)
    return waiting


@pytest.mark.parametrize("words", ["update refs/covey/held/commit", "update refs/heads/main"])
def test_a_commit_is_published_whole(make_team, monkeypatch, words):
    team = make_team({})
    team.git("switch", "-qc", "other")
    waiting = gc_before(team, monkeypatch, words)
    put(team, {"deep/file": "text\n"})
    assert not waiting and team.git("show", "main:deep/file") == "text"
    assert_whole(team)


@pytest.mark.parametrize("remote", [False, True])
def test_a_saved_edit_is_stored_again(make_team, monkeypatch, remote):
    team = make_team({"a": WORK}, remote=remote)
    team.append("SKRZYNKA.md", "- @a Typed\n")
    waiting = gc_before(team, monkeypatch, "update refs/covey/held/edits")
    team.ws.catch_up()
    assert not waiting and titles(team) == ["Typed"] and team.git("status", "--porcelain") == ""


def test_the_queue_is_written_again(make_team, monkeypatch):
    team = make_team({"a": WORK}, remote=True)
    set_online(team, False)
    waiting = gc_before(team, monkeypatch, "update refs/covey/pending")
    team.add("Queued")
    gc(team)
    assert not waiting and titles(team) == ["Queued"]


def test_a_commit_with_a_file_that_is_gone_is_not_published(make_team):
    team = make_team({})
    team.git("switch", "-qc", "other")
    entry = TreeEntry(PLAIN, team.ws.store.objects.write("blob", b"text\n"))
    gc(team)
    with pytest.raises(Pruned, match=entry.oid):
        team.ws.store.transact(lambda draft: draft.place("file", entry))
    assert team.subjects() == ["Start"]
    assert_whole(team)


def test_an_object_from_a_deleted_pack_is_written_again(make_team):
    team = make_team({})
    objects = team.ws.store.objects
    oid = objects.write("blob", b"text\n")
    team.git("update-ref", "refs/tags/for-now", oid)
    gc(team)
    objects.close()
    assert objects.write("blob", b"text\n") == objects.resolve(oid)  # both processes now have the pack open
    team.git("tag", "-d", "for-now")
    gc(team)
    assert not objects.has(oid)
    put(team, {"file": "text\n"})
    assert team.git("show", "main:file") == "text"


def test_a_prune_that_listed_the_refs_before_the_commit_takes_none_of_it(make_team):
    team = make_team({})
    objects = team.root / ".git/objects"
    team.write(".git/gc.pid", "1 elsewhere")
    earlier = set(objects.glob("??/*"))
    put(team, {"deep/file": "text\n"})
    for file in set(objects.glob("??/*")) - earlier:
        file.unlink()
    assert team.git("show", "main:deep/file") == "text"
    assert_whole(team)


def test_a_prune_is_seen_without_a_gc(make_team):
    team = make_team({})
    os.mkfifo(settings := team.root.parent / "settings")  # git stops at reading it
    with subprocess.Popen(
        ["git", "prune"], cwd=team.root, env=os.environ | {"GIT_CONFIG_GLOBAL": str(settings)}
    ) as prune:
        try:
            until(lambda: prune.pid in [command.pid for command in running.commands("prune")])
            assert anchors.is_collecting(team.ws.store.objects)
        finally:
            prune.kill()


@pytest.mark.heavy
@pytest.mark.parametrize("elsewhere", [False, True])
@pytest.mark.parametrize("moment", ["work", "checks"])
def test_a_turn_lands(make_team, tmp_path, moment, elsewhere):
    gate = Gate(tmp_path)
    role = {"command": f"{SETTLED}; {gate.wait}" if moment == "work" else SETTLED, "sandbox": False}
    files = {"scripts/checks/slow": f"#!/bin/sh\n{gate.wait}\n"} if moment == "checks" else {}
    team = make_team({"a": role}, files=files)
    id = team.add()
    if elsewhere:
        team.git("switch", "-qc", "other")
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        until(gate.arrivals)
        gc(team)
        gate.open()
        until(lambda: not dispatcher.pool.active)
    assert [turn.state for turn in team.turns()] == ["done"] and team.git("show", "main:out/done.md") == id
    assert_whole(team)


@pytest.mark.heavy
@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize("command", [("gc", "-q", "--prune=now"), ("prune", "--expire=now")])
def test_forty_turns_beside_one_gc_after_another(make_team, remote, command):
    team, over = make_team({"a": WORK}, remote=remote), threading.Event()
    ids = [f"t{number}" for number in range(40)]
    team.ws.file([NewTask(Task(id=id, title=id)) for id in ids])
    team.git("switch", "-qc", "other")
    team.git("config", "gc.autoDetach", "false")  # or the dispatcher's last gc would still run beside `git fsck`

    def collect():
        while not over.wait(0.02):
            team.git(*command, check=False)

    collecting = threading.Thread(target=collect)
    collecting.start()
    try:
        team.dispatch()
    finally:
        over.set()
        collecting.join()
    assert [turn.state for turn in team.turns()] == ["done"] * len(ids), "\n".join(team.said)
    assert team.git("show", "main:out/done.md").split() == ids
    assert_whole(team)


def test_a_ref_is_read_anew_when_packed_refs_changes_within_a_second(make_team):
    team = make_team({"a": WORK})
    first = team.head()
    team.add()
    second = team.head()
    team.git("pack-refs", "--all")
    packed = team.root / ".git/packed-refs"
    objects = team.ws.store.objects
    assert objects.resolve("refs/heads/main") == second
    written = packed.stat().st_mtime_ns
    packed.write_text(packed.read_text().replace(second, first))  # as when the inode is used again
    os.utime(packed, ns=(written, written ^ 1))
    assert objects.resolve("refs/heads/main") == first
