"""The system cleans the work trees' folder, so nothing is left there that cannot be made again."""

import shutil
from pathlib import Path

import pytest

from covey.store.turns import tree_home
from tests.support.projects import Repository, coder, projects

COMMON = Path("/repo/.git")


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    monkeypatch.setattr(tree_home, "_LASTING_TEMPORARY", tmp_path)
    monkeypatch.delenv("XDG_STATE_HOME")
    return tree_home.trees_home()


def test_files_that_are_set_aside_outlast_the_trees(temporary):
    folder = tree_home.home_of(COMMON) / "0-abcd2345"
    folder.mkdir(parents=True)
    (folder / "draft").write_text("the only copy")
    kept = tree_home.keep_for_author(folder)
    shutil.rmtree(temporary)
    assert (kept / "draft").read_text() == "the only copy"


def test_what_an_earlier_version_set_aside_stays_in_place(temporary, monkeypatch):
    with monkeypatch.context() as before:
        before.setattr(tree_home, "_LASTING_TEMPORARY", Path("/dev/null"))
        earlier = tree_home.home_of(Path("/other/.git"))
    for name in ("0", "0-abcd2345"):
        (earlier / name).mkdir(parents=True)
    home = tree_home.home_of(Path("/other/.git"))
    assert [path.name for path in home.iterdir()] == ["0"] and (earlier / "0-abcd2345").is_dir()


@pytest.mark.heavy
@pytest.mark.parametrize("on_project", [True, False])
def test_a_history_that_has_lost_its_old_files_is_copied_again(tmp_path, make_team, on_project):
    settings = projects(shop=Repository(tmp_path)) if on_project else ""
    team = make_team({"reader": coder("git log --stat > /dev/null", sandbox=True)}, settings)
    for _ in range(2):
        id = team.add(role="reader")
        team.dispatch()
        assert team.task(id).state == "done"
        packs = list(tree_home.trees_home().rglob("history/objects/pack/*.pack"))
        assert packs
        for pack in packs:
            pack.unlink()
