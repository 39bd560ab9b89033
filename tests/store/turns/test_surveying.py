"""Whatever a role does to its tree, covey finds what git would, also where it lets git do the looking."""

import os
import random
import shutil
import subprocess
import time
from contextlib import closing, contextmanager

import pytest

from covey.store.git.objects import Objects
from covey.store.repo_paths import find_repo
from covey.store.turns import manifest, moves, scanning, surveying
from covey.store.turns.private_tree import PrivateTree
from covey.store.turns.tree_rules import TreeRules
from tests.support.team import git

RULES = TreeRules(hidden=(), size_limit=10_000, writable=lambda path: True, keeps_ignored=True)
FILES = {f"{top}/{inner}/{name}": f"{top}{inner}{name}" for top in "abc" for inner in "xy" for name in "12"}


@contextmanager
def tree_of(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "-qm", "Start")
    repo = find_repo(folder)
    with closing(Objects(repo)) as objects:
        tree = PrivateTree(repo, objects, "0")
        with tree.lock():
            yield tree, git(folder, "rev-parse", "HEAD")


def settle(tree, commit):
    """Lay it out in a later second than its files are from, so that git's word is taken for them."""
    tree.reset("turn", commit, RULES)
    time.sleep(1.02 - time.time() % 1)
    tree.reset("turn", commit, RULES)


def forge(file, text):
    before = file.stat()
    file.write_text(text)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def do_something(root, rng):
    paths = sorted(path for path in root.rglob("*") if ".git" not in path.relative_to(root).parts[0])
    files = [path for path in paths if path.is_file() and not path.is_symlink()]
    folders = [path for path in paths if path.is_dir() and not path.is_symlink()]
    file, folder, other, name = rng.choice(files), rng.choice(folders), rng.choice(folders), f"n{rng.randrange(10**6)}"
    match rng.randrange(11):
        case 0:
            forge(file, "z" * file.stat().st_size)
        case 1:
            file.unlink()
        case 2:
            (folder / name).write_text(name)
        case 3:
            (folder / name / "deep").mkdir(parents=True)
            (folder / name / "deep" / rng.choice(["a", "a.log"])).write_text(name)
        case 4:
            file.chmod(0o755)
        case 5 if folder.parent == other.parent and folder != other:
            folder.rename(root / name)
            other.rename(folder)
            (root / name).rename(other)
        case 6:
            folder.rename(root / name)
            folder.symlink_to(root / name)
        case 7:
            os.link(file, root / name)
            forge(root / name, "l" * file.stat().st_size)
            (root / name).unlink()
        case 8:
            (folder / f"{name}.log").write_text(name)
        case 9:
            file.unlink()
            file.mkdir()
            (file / "inner").write_text(name)
        case _:
            file.touch()


def by_git(tree, tmp_path):
    """The git tree of all that is there and not ignored, from an empty index."""
    (tmp_path / "index").unlink(missing_ok=True)
    fresh = tree.objects.git.using(GIT_WORK_TREE=str(tree.path), GIT_INDEX_FILE=str(tmp_path / "index"))
    fresh.run("-C", str(tree.path), "add", "-A")
    return fresh.line("write-tree")


@pytest.mark.parametrize(
    ("few", "rounds", "settled"),
    [(0, 6, False), *(pytest.param(*case, marks=pytest.mark.heavy) for case in [(0, 12, True), (500, 60, False)])],
)
def test_random_deeds_are_collected_as_git_sees_them_and_then_undone(tmp_path, monkeypatch, few, rounds, settled):
    monkeypatch.setattr(surveying, "FEW_FILES", few)
    rng = random.Random(rounds)
    with tree_of(tmp_path / "repository", FILES | {".gitignore": "*.log\n"}) as (tree, commit):
        root = tree.objects.root(commit)
        tree.reset("turn", commit, RULES)
        for _ in range(rounds):
            if settled:
                settle(tree, commit)
            for _ in range(5):
                do_something(tree.path, rng)
            edits = tree.collect().edits
            assert tree.objects.edit(root, {edit.path: edit.after for edit in edits}) == by_git(tree, tmp_path)
            tree.release(is_as_collected=rng.random() < 0.5)
            tree.reset("turn", commit, RULES)
            assert by_git(tree, tmp_path) == root
            assert not [path for path in tree.path.glob("[!.]*/**") if ".log" not in str(path) and not os.listdir(path)]


@pytest.mark.heavy
def test_in_a_large_tree_only_folders_with_a_change_are_listed(tmp_path, monkeypatch):
    files = {f"part{number // 20}/{number}": "text" for number in range(2 * surveying.FEW_FILES)}
    with tree_of(tmp_path / "repository", files) as (tree, commit):
        settle(tree, commit)
        forge(tree.path / "part3/60", "same")
        (tree.path / "part4/80").chmod(0)
        (tree.path / "part4").chmod(0)
        shutil.rmtree(tree.path / "part5")
        listed = []
        real = scanning.listing
        monkeypatch.setattr(scanning, "listing", lambda folder: listed.append(os.path.basename(folder)) or real(folder))
        edits = tree.collect().edits
        assert [edit.path for edit in edits] == ["part3/60", *(f"part5/{number}" for number in range(100, 120))]
        assert sorted(listed) == [b"", b"part3", b"part4"]


@pytest.mark.parametrize(
    ("deed", "is_read"),
    [
        ("mkdir new; mv film new/film", False),
        ("mv film other; printf y | dd of=other conv=notrunc 2>/dev/null", True),
        ("mv film film.txt", True),
    ],
)
def test_a_large_file_that_is_only_moved_is_not_read(tmp_path, monkeypatch, deed, is_read):
    files = {"film": "x\r\n" * moves.LARGE, ".gitattributes": "*.txt text\n"}
    with tree_of(tmp_path / "repository", files) as (tree, commit):
        rules = RULES._replace(size_limit=10 * moves.LARGE if is_read else 10)
        for _ in range(2):
            tree.reset("turn", commit, rules)
        subprocess.run(deed, shell=True, cwd=tree.path, check=True)
        monkeypatch.setattr(manifest, "_digest", None)
        monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
        edits = tree.collect().edits
        assert ("update-index" in (tmp_path / "trace").read_text()) == is_read
        changed = tree.objects.edit(tree.objects.root(commit), {edit.path: edit.after for edit in edits})
        assert changed == by_git(tree, tmp_path)


@pytest.mark.heavy
def test_a_copy_of_a_file_as_large_and_as_old_is_not_taken_for_a_move(tmp_path):
    """git writes several files in one tick of the clock, and a new file often gets a deleted one's inode."""
    files = {"one": "1" * moves.LARGE, "other/two": "2" * moves.LARGE}
    rules = RULES._replace(size_limit=10 * moves.LARGE)
    with tree_of(tmp_path / "repository", files) as (tree, commit):
        tree.reset("turn", commit, rules)
        for path in files:
            os.utime(tree.path / path, (0, 0))
        tree._manifest.record(scanning.scan(tree.path), time.time_ns())
        subprocess.run("mv one copy; cp -p other/two copy", shell=True, cwd=tree.path, check=True)
        edits = {edit.path: edit.after for edit in tree.collect().edits}
        assert tree.objects.edit(tree.objects.root(commit), edits) == by_git(tree, tmp_path)


@pytest.mark.heavy
@pytest.mark.parametrize("follows_at_once", [True, False])
def test_only_a_turn_that_follows_at_once_goes_by_what_was_collected(tmp_path, monkeypatch, follows_at_once):
    monkeypatch.setattr(surveying, "FEW_FILES", 0)
    monkeypatch.setattr(surveying, "_LAST_SURVEY_SECONDS", 600 if follows_at_once else 0)
    with tree_of(tmp_path / "repository", FILES) as (tree, commit):
        settle(tree, commit)
        forge(tree.path / "a/x/1", "zzz")
        tree.collect()
        tree.release(is_as_collected=True)
        if not follows_at_once:
            forge(tree.path / "b/x/1", "zzz")
        monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
        tree.reset("next", commit, RULES)
        assert ("diff-files" in (tmp_path / "trace").read_text()) != follows_at_once
        assert by_git(tree, tmp_path) == tree.objects.root(commit)
        forge(tree.path / "c/x/1", "zzz")
        assert [edit.path for edit in tree.collect().edits] == ["c/x/1"]
