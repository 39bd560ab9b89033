"""Private trees and downloaded packages go when they are not used, and never with the only copy of some work."""

import os
import shutil
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from covey.actor import THE_AUTHOR
from covey.engine.cleaning import lifetimes
from covey.engine.cleaning.holdings import Cleaner, Worth
from covey.operations import clean
from covey.sandbox.package_caches import packages_home
from covey.store.cleaning import folders, in_use
from covey.store.repo_paths import digest, try_lock
from covey.store.turns.tree_home import home_of, trees_home
from tests.support.team import Team, until

WORK = "mkdir -p out; echo line >> out/a"


def lay_out(folder, state="clean", name="0"):
    """A tree with the files beside it."""
    (folder / name).mkdir(parents=True)
    (folder / name / "chapter.md").write_text("Text")
    (folder / f"{name}.start").write_text(state)
    (folder / f"{name}.lock").touch()
    return folder / name


def used_by(common, top):
    folder = top / digest(str(common))
    with in_use.using(folder, common):
        return folder


def expire(days):
    lifetimes.clean(None, Cleaner(datetime.now(UTC) + timedelta(days=days), Worth.EXPIRED, reports=False))


def free_all(**options):
    return clean.clean(THE_AUTHOR, None, everything=True, **options)


@pytest.mark.parametrize(("is_there", "days"), [(True, 30), (False, 1)])
def test_they_last_thirty_days_or_one_without_their_workspace(tmp_path, is_there, days):
    common = tmp_path / ".git"
    if is_there:
        common.mkdir()
    home, packages = used_by(common, trees_home()), used_by(common, packages_home())
    paths = [lay_out(home), lay_out(home / "projects/0-ab/roles/kept-x"), home / "history", packages / "uv"]
    for path in paths:
        path.mkdir(exist_ok=True)
    expire(days - 0.1)
    assert all(path.exists() for path in paths)
    expire(days + 0.1)
    assert os.listdir(trees_home()) == os.listdir(packages_home()) == []


def test_an_unused_tree_goes_from_among_used_ones(tmp_path):
    home = used_by(tmp_path, trees_home())
    old, new = lay_out(home), lay_out(home, name="1")
    for path in (old, home / "0.start"):
        os.utime(path, (0, 0))
    expire(0)
    assert not old.exists() and new.exists()
    assert (home / "0.lock").exists()  # a rescue looks at the trees up to the first that has no lock


def test_work_stays_when_its_workspace_is_missing(tmp_path):
    home = used_by(tmp_path / "unmounted/.git", trees_home())
    idle, broken_off = lay_out(home), lay_out(home / "roles/a", "k3abcdef 1111 2222")
    (home / "0-k3abcdef").mkdir()
    expire(4000)
    staying = {holding.place for holding in free_all() if not holding.goes}
    assert staying == {str(broken_off), str(home / "0-k3abcdef")}
    assert (broken_off / "chapter.md").exists() and (home / "0-k3abcdef").exists() and not idle.exists()


def test_what_is_in_use_stays(tmp_path):
    home, packages = used_by(tmp_path, trees_home()), used_by(tmp_path, packages_home())
    tree = lay_out(home)
    (packages / "uv").mkdir()
    with in_use.using(home, tmp_path), in_use.using(packages, tmp_path):
        assert [holding.goes for holding in free_all()] == [False, False]
    with try_lock(home / "0.lock"):  # as 0.1.0 does
        free_all()
    assert tree.exists()


def test_a_turn_that_waited_for_the_cleaning_gets_a_new_lock(tmp_path):
    home = used_by(tmp_path, trees_home())
    seen = []

    def turn():
        with in_use.using(home, tmp_path), in_use.alone(home, only_looks=False) as is_alone:
            seen.append((is_alone, in_use.owner(home)))

    thread = threading.Thread(target=turn)
    with in_use.alone(home, only_looks=False):
        thread.start()
        thread.join(0.05)
        folders.delete_with_lock(home)
    thread.join()
    assert seen == [(False, tmp_path)]


def test_no_link_is_followed_and_nothing_foreign_is_touched(tmp_path):
    private = lay_out(tmp_path / "private").parent
    home, packages = used_by(tmp_path, trees_home()), used_by(tmp_path, packages_home())
    tree = lay_out(home)
    links = [tree / "link", home / "0.spares", home / "history", home / "roles", packages / "uv"]
    for link in (*links, trees_home() / ("a" * 16), packages_home() / ("b" * 16)):
        link.symlink_to(private)
    (tree / "locked").mkdir(mode=0o500)
    notes = lay_out(trees_home() / "my notes")
    free_all()
    assert sorted(os.listdir(private)) == ["0", "0.lock", "0.start"] and (private / "0/chapter.md").exists()
    assert not home.exists() and not packages.exists() and notes.exists()


def test_a_folder_that_cannot_be_locked_stops_only_itself():
    odd, usual = (lay_out(trees_home() / (letter * 16)) for letter in "ab")
    (odd.parent / in_use.NOTE).mkdir()
    assert [holding.why for holding in free_all()] == ["Is a directory", ""]
    assert odd.exists() and not usual.exists()


def test_looking_changes_nothing(tmp_path):
    lay_out(trees_home() / ("a" * 16))
    before = sorted(Path.home().rglob("*"))
    assert [holding.goes for holding in free_all(only_looks=True)] == [True]
    assert sorted(Path.home().rglob("*")) == before


def test_a_dispatcher_frees_the_trees_of_a_deleted_workspace_once_a_day(make_team, monkeypatch):
    deleted, team = make_team({"a": WORK}), make_team({"a": WORK})
    deleted.add()
    deleted.dispatch()
    home = home_of(deleted.ws.repo.common)
    shutil.rmtree(deleted.root)
    team.clock.advance(days=2)
    team.add()
    team.dispatch()
    assert not home.exists() and list(home_of(team.ws.repo.common).rglob("STAN.md"))
    monkeypatch.setattr(lifetimes, "clean", lambda *_: pytest.fail("It cleaned twice in a day."))
    team.clock.advance(hours=23)
    lifetimes.free_expired(team.ws)


@pytest.mark.heavy
def test_a_running_turn_and_then_a_dead_runners_work_survive_in_a_workspace_that_moves(make_team, tmp_path):
    team = make_team({"a": f"[ -e {tmp_path}/began ] || {{ {WORK}; touch {tmp_path}/began; sleep 60; }}"})
    team.add()
    dispatcher = team.start("dispatch")
    until((tmp_path / "began").exists)
    assert "a turn is using it" in team.covey("clean", "--all").stdout
    dispatcher.kill()
    dispatcher.wait()
    team.covey("clean", "--all")
    moved = Team(team.root.rename(tmp_path / "moved"), team._opened)
    shown = moved.covey("clean", "--all", cwd=tmp_path).stdout
    assert "deleted, moved or not mounted" in shown and "broke off" in shown
    moved.dispatch()
    assert moved.git("show", f"{moved.turns()[0].kept}:out/a") == "line"


@pytest.mark.heavy
def test_turns_go_on_while_all_is_freed_again_and_again(make_team):
    team = make_team({"a": WORK})
    ids = [team.add() for _ in range(25)]
    dispatcher = team.start("dispatch", "--until-idle")

    def is_over():
        clean.clean(THE_AUTHOR, team.ws, everything=True)
        return dispatcher.poll() is not None

    until(is_over, 120)
    assert [turn.state for turn in team.turns()] == ["done"] * len(ids), dispatcher.stdout.read()
    assert team.read("out/a") == "line\n" * len(ids)
