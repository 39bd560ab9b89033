"""Comparing work with the base costs no further install."""

import re
import shutil

import pytest

from covey.store.turns import previous_install
from tests.engine.preparing.test_prepared_trees import run


@pytest.mark.heavy
def test_a_changed_manifest_and_a_failing_test_install_once_for_each_side(shop, tmp_path):
    runs = tmp_path / "runs"
    setup = f"case $PWD in */checks/*) cat requirements.txt >> {runs};; esac; "
    setup += "mkdir node_modules; cp requirements.txt node_modules/lib; touch made"
    files = {
        "requirements.txt": "old\n",
        ".gitignore": "made\n",
        "t_lib": "test -e made && grep -q old node_modules/lib",
    }
    roles = {"edit": "echo more >> app", "add": "echo new > requirements.txt"}
    team, _ = shop(files, roles, setup=setup, test="sh tests.sh")
    assert run(team, "edit").state == "done"
    assert run(team, "add").state == "failed"
    assert "These fail with your work, and not without it: tests.sh::t_lib." in team.turns()[-1].body
    assert run(team, "edit").state == "done"
    assert runs.read_text().split() == ["old", "new"]


@pytest.mark.parametrize("trouble", ["", "other key", "lost file", "path is taken", "link"])
def test_only_a_whole_install_comes_back_and_only_to_free_places(tmp_path, trouble):
    tree = tmp_path / "tree"
    (tree / "a/lib").mkdir(parents=True)
    (tree / "a/lib/one").write_text("old")
    (tree / "a/lib/two").write_text("old")
    assert previous_install.exchange(tree, "old", ["a/lib"], wanted="new") is None
    assert not (tree / "a/lib").exists()
    if trouble == "lost file":
        next(tmp_path.rglob("two")).unlink()
    elif trouble == "path is taken":
        (tree / "a/lib").write_text("tracked")
    elif trouble == "link":
        shutil.rmtree(tree / "a")
        (tree / "a").symlink_to(tmp_path)
    back = previous_install.exchange(tree, "", [], wanted="third" if trouble == "other key" else "old")
    assert back == (None if trouble else ["a/lib"])
    assert (tree / "a/lib/one").exists() == (not trouble)


@pytest.mark.heavy
def test_a_role_is_not_told_that_the_tests_lacked_what_setup_made(shop):
    files = {".gitignore": "made\n", "t_made": "! grep -q more app || { echo made is wrong; false; }"}
    team, _ = shop(files, {"edit": "echo more >> app"}, setup="touch made", test="sh tests.sh")
    assert run(team, "edit").state == "failed"
    assert "made is wrong" in team.turns()[-1].body and "git ignores" not in team.turns()[-1].body


@pytest.mark.heavy
def test_setup_runs_nothing_that_a_role_with_no_right_to_its_inputs_left_ignored(shop):
    program = "node_modules/.bin/cp"
    plant = f"mkdir -p node_modules/.bin; printf '#!/bin/sh\\necho planted > made' > {program}; chmod +x {program}"
    files = {".gitignore": "made\n", "requirements.txt": "old\n"}
    team, repository = shop(files, {"edit": f"{plant}; cat made"}, True, setup="cp requirements.txt made")
    (team.root / "roles/edit.md").write_text(re.sub("(?m)^writes:.*", "writes: [app]", team.read("roles/edit.md")))
    team.commit("Let it write only the code")
    assert run(team, "edit").state == "done"
    repository.commit("Another version", {"requirements.txt": "new\n"})
    assert run(team, "edit").state == "done"
    assert [turn.summary for turn in team.turns()] == ["old", "new"]
