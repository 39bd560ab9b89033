"""The ignored files that stay in a tree never change how the next commit is laid out."""

import os
import subprocess

import pytest

from covey.store.turns.installed import Installed
from covey.store.turns.removing import remove
from tests.store.turns.test_surveying import RULES, tree_of
from tests.support.team import git

FILES = {".gitignore": "vendor\n.gitattributes\n", "doc/a": "one\n"}


def leave(tree, commit, deed):
    """After a turn that ran `deed`, and one more that found its ignored files."""
    tree.reset("turn", commit, RULES)
    subprocess.run(["sh", "-ec", deed], cwd=tree.path, check=True)
    tree.reset("turn", commit, RULES)


def commit_files(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    git(folder, "add", "-f", ".")
    git(folder, "-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "-qm", "More")
    return git(folder, "rev-parse", "HEAD")


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@pytest.mark.parametrize("folder", ["doc", pytest.param("vendor", marks=pytest.mark.heavy)])
def test_ignored_attributes_convert_no_later_file(tmp_path, folder):
    with tree_of(tmp_path / "repository", FILES) as (tree, commit):
        leave(tree, commit, f"mkdir -p {folder}; echo '* text eol=crlf' > {folder}/.gitattributes")
        tree.reset("turn", commit_files(tmp_path / "repository", {f"{folder}/b": "two\n"}), RULES)
        assert (tree.path / folder / "b").read_bytes() == b"two\n"
        assert not (tree.path / folder / ".gitattributes").exists()


@pytest.mark.heavy
def test_an_ignored_link_does_not_stand_in_for_a_folder(tmp_path):
    with tree_of(tmp_path / "repository", FILES) as (tree, _):
        commit = commit_files(tmp_path / "repository", {"vendor/a": "kept\n"})
        leave(tree, commit, "rm -r vendor; ln -s doc vendor")
        assert (tree.path / "vendor/a").read_text() == "kept\n"


@pytest.mark.heavy
@pytest.mark.parametrize(
    "deed",
    [
        "mkfifo pipe",
        "git init -q",
        "echo '*' > .gitignore; touch hidden",
        "echo hidden > .gitignore; touch hidden",
    ],
)
def test_nothing_stays_in_a_folder_that_is_no_longer_ignored_but_what_still_is(tmp_path, deed):
    with tree_of(tmp_path / "repository", FILES) as (tree, commit):
        leave(tree, commit, f"mkdir vendor; cd vendor; touch a.log; {deed}")
        later = commit_files(tmp_path / "repository", {".gitignore": "*.log\n", "vendor/a": "kept\n"})
        tree.reset("turn", later, RULES)
        assert files_in(tree.path / "vendor") == ["a", "a.log"]


@pytest.mark.heavy
def test_a_submodule_takes_the_place_of_an_ignored_folder(tmp_path):
    folder = tmp_path / "repository"
    with tree_of(folder, FILES) as (tree, commit):
        leave(tree, commit, "mkdir -p vendor/library; touch vendor/library/stale")
        (folder / "vendor/library").mkdir(parents=True)
        git(folder / "vendor/library", "init", "-q")
        commit_files(folder / "vendor/library", {"code": "text"})
        tree.reset("turn", commit_files(folder, {}), RULES)
        assert sorted(os.listdir(tree.path / "vendor/library")) == [".git", "code"]


@pytest.mark.heavy
def test_an_ignored_folder_gives_way_to_lent_packages(tmp_path):
    with tree_of(tmp_path / "repository", FILES) as (tree, commit):
        leave(tree, commit, "mkdir vendor; touch vendor/cache")
        assert tree.reserve(["vendor", "doc"]) == ["vendor"]
        assert not (tree.path / "vendor").exists() and not tree.ignored_paths


def dig(folder):
    """Make a path that is longer than the system takes, as a folder that is copied into itself does."""
    subprocess.run(["bash", "-ec", f"for n in $(seq 22); do mkdir {'d' * 200}; cd d*; done; touch f"], cwd=folder)


def test_a_pipe_and_a_very_deep_folder_can_be_deleted(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "deep").mkdir()
    dig(tmp_path / "deep")
    for name in ("deep", "pipe"):
        remove(tmp_path / name)
        assert not os.path.lexists(tmp_path / name)


def test_an_install_that_holds_a_very_deep_folder_is_put_back(tmp_path):
    tree = tmp_path / "tree"
    (tree / "vendor").mkdir(parents=True)
    (tree / "vendor/package").touch()
    record = Installed(key="made")
    record.record(tree, ["vendor"], {})
    dig(tree / "vendor")
    record.restore(tree, ["vendor"])
    assert files_in(tree) == ["vendor", "vendor/package"] and record.key == "made"


@pytest.mark.heavy
def test_what_a_submodule_ignores_stays_while_it_is_at_that_commit(tmp_path):
    folder = tmp_path / "repository"
    with tree_of(folder, FILES) as (tree, _):
        (folder / "library").mkdir()
        git(folder / "library", "init", "-q")
        commit_files(folder / "library", {".gitignore": "*.o\nbuild\n", "shipped.o": "old"})
        commit = commit_files(folder, {})
        hiding = "mkdir new; touch new/work a.c; printf '.gitignore\\na.c' > new/.gitignore; cp a.c new"
        leave(tree, commit, f"cd library; mkdir build; touch a.o build/b; {hiding}")
        assert tree.ignored_paths == tree.ignored_now() == ["library/a.o", "library/build"]
        assert sorted(os.listdir(tree.path / "library")) == [".git", ".gitignore", "a.o", "build", "shipped.o"]
        assert not tree.collect().refused
        (tree.path / "library/shipped.o").write_text("new")
        assert list(tree.collect().refused) == ["library/shipped.o"]

        tree.reset("turn", commit, RULES)
        (tree.path / "library/b.o").touch()
        tree.reset("turn", commit_files(folder, {".gitattributes": "*.bat text\n"}), RULES)
        assert (tree.path / "library/.gitignore").exists()

        (tree.path / "library/c.o").touch()
        commit_files(folder / "library", {"more": ""})
        tree.reset("turn", commit_files(folder, {}), RULES)
        assert sorted(os.listdir(tree.path / "library")) == [".git", ".gitignore", "more", "shipped.o"]
