"""covey packs what it writes, and loses nothing by it."""

import os
import time

import pytest

from covey.store import housekeeping
from covey.store.git import anchors, running
from covey.store.git.running import RunningGit
from covey.store.projects.clone import ProjectClone
from covey.store.projects.history import ProjectHistory
from covey.store.turns import inventory
from tests.support.store import WORK, put

DAY = 86400


@pytest.fixture(autouse=True)
def little_room(monkeypatch):
    monkeypatch.setattr(housekeeping, "_LEAST_LOOSE_BYTES", 10_000)


def counts(team):
    lines = (line.split(": ") for line in team.git("count-objects", "-v").splitlines())
    return {name: int(value) for name, value in lines if value.isdigit()}


def unreachable(team, text, days):
    """An object of the author's that nothing leads to, such as a dropped stash."""
    oid = team.ws.store.objects.write("blob", text.encode())
    then = time.time() - days * DAY
    os.utime(team.root / ".git/objects" / oid[:2] / oid[2:], (then, then))
    return oid


def has(team, oid):
    return team.git("cat-file", "-t", oid, check=False) == "blob"


def test_a_short_dispatch_packs_even_when_git_has_given_up(make_team):
    team = make_team({"a": WORK})
    team.write(".git/gc.log", "warning: There are too many unreachable loose objects\n")
    dropped = unreachable(team, "dropped", days=100)
    team.add()
    team.dispatch()
    assert counts(team)["count"] == 0 and has(team, dropped)
    team.add()
    team.dispatch()
    assert len(team.read("out/done.md").split()) == 2
    team.git("fsck", "--full", "--no-dangling")


@pytest.mark.parametrize("setting", [("gc.auto", "0"), ("maintenance.auto", "off")])
def test_the_author_can_switch_it_off(make_team, setting):
    team = make_team({})
    team.git("config", *setting)
    assert housekeeping.needs_packing(team.ws.repo)
    assert not housekeeping.pack(team.ws.repo, time.time()) and counts(team)["packs"] == 0


@pytest.mark.parametrize(("expiry", "is_kept"), [("", False), ("never", True), ("60.days.ago", True)])
def test_the_weekly_collection_expires_only_what_git_would(make_team, expiry, is_kept):
    team = make_team({})
    if expiry:
        team.git("config", "gc.pruneExpire", expiry)
    assert housekeeping.pack(team.ws.repo, time.time() - 8 * DAY)
    old = unreachable(team, "old", days=15)
    recent = unreachable(team, "recent", days=13)
    assert housekeeping.pack(team.ws.repo, time.time())
    assert has(team, old) == is_kept and has(team, recent)
    assert counts(team)["count"] == 0 and (team.root / ".git/refs/heads/main").exists()


def test_nothing_is_packed_beside_the_authors_gc(make_team):
    team = make_team({})
    team.write(".git/gc.pid", "1 elsewhere")
    assert not housekeeping.pack(team.ws.repo, time.time()) and counts(team)["packs"] == 0


@pytest.mark.parametrize(("option", "is_collecting"), [(running.DROPS_NOTHING, False), ("-a", True)])
def test_commits_take_no_extra_care_beside_a_repack_that_drops_nothing(make_team, monkeypatch, option, is_collecting):
    team = make_team({})
    monkeypatch.setattr(running, "commands", lambda *names: [RunningGit(1, "repack", ["-d", option])])
    assert anchors.is_collecting(team.ws.store.objects) == is_collecting


@pytest.mark.heavy
@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none", "--reference=lender.git"])
def test_an_unusual_clone_stays_whole(make_team, option):
    first = make_team({"a": WORK}, remote=True)
    first.git("-C", first.remote, "config", "uploadpack.allowFilter", "true")
    put(first, {"file": "text\n"})
    first.git("-C", first.remote, "repack", "-qad")
    first.git("clone", "-q", "--bare", first.remote.as_uri(), first.remote.with_name("lender.git"))
    team = first.clone("second", option)
    team.git("config", "gc.autoDetach", "false")
    for _ in range(3):
        team.add()
        team.dispatch()
        team.clock.advance(days=4)
    team.git("fsck", "--full", "--no-dangling")
    assert len(team.read("out/done.md").split()) == 3 and counts(team)["count"] == 0


@pytest.mark.heavy
def test_a_projects_clone_and_its_copy_are_packed(make_team, tmp_path):
    team = make_team({})
    clone = ProjectClone(team.ws.repo, "shop", team.ws.store.network)
    team.ws.store.other_objects.append(clone.objects)
    copy = ProjectHistory(tmp_path / "copy", clone.objects)
    clone.git.run("fetch", "--quiet", str(team.root), "main:base")
    head = clone.objects.resolve("base")
    for number in range(25):
        head = clone.commit(clone.objects.root(head), [head], f"Step {number}\n", team.clock())
        clone.hold("change", head)
        copy.update(head, "tree")
    team.dispatch()
    assert clone.git.line("count-objects").startswith("0 objects") and clone.has(head)
    assert clone.objects.resolve(clone.head_ref("change")) == head
    assert not (clone.repo.common / clone.head_ref("change")).exists()
    assert len(list(copy.objects.glob("pack/*.pack"))) < 10 and inventory.is_whole(tmp_path / "copy")
    assert team.git("--git-dir", tmp_path / "copy", "rev-list", "--count", head) == "26"
