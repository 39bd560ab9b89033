"""A reused private tree against a fresh one, whatever was done in it before."""

import os
import random
import shutil
import sys

import pytest

from covey.engine.turns import tree_pool
from covey.protocol.snapshot import EXECUTABLE, PLAIN, TreeEntry
from covey.store.git import anchors
from covey.store.git.worktree import LINK
from covey.store.turns.tree_rules import TreeRules

PATHS = ("a", "a/a", "a/b", "a/a/a", "b", "b/a", "c/c/c", "ż ó")
RULES = TreeRules(hidden=(), size_limit=sys.maxsize, writable=lambda path: True)


def random_files(chance):
    files = {}
    for path in chance.sample(PATHS, 5):
        if not any(f"{path}/".startswith(f"{other}/") or other.startswith(f"{path}/") for other in files):
            files[path] = chance.choice([PLAIN, PLAIN, EXECUTABLE, LINK]), chance.choice([b"b", b"c"])
    return files


def on_disk(root):
    found = {}
    for folder, below, names in os.walk(root):
        below[:] = [name for name in below if name != ".git"]
        assert below or names, f"{folder} is empty"
        for file in (os.path.join(folder, name) for name in (*below, *names)):
            if os.path.islink(file):
                found[os.path.relpath(file, root)] = LINK, os.fsencode(os.readlink(file))
            elif os.path.isfile(file):
                with open(file, "rb") as opened:
                    mode = EXECUTABLE if os.stat(file).st_mode & 0o100 else PLAIN
                    found[os.path.relpath(file, root)] = mode, opened.read()
    return found


def turn_into(root, files):
    """Like a role, which writes ordinary files in place."""
    present = on_disk(root)
    for path, (mode, _) in present.items():
        if path not in files or LINK in (mode, files[path][0]):
            (root / path).unlink()
    for path, (mode, data) in files.items():
        file = root / path
        if file.is_dir():
            shutil.rmtree(file)
        file.parent.mkdir(parents=True, exist_ok=True)
        if mode == LINK:
            file.symlink_to(data.decode())
        elif present.get(path) != (mode, data):
            file.write_bytes(data)
            file.chmod(0o755 if mode == EXECUTABLE else 0o644)


@pytest.mark.heavy
def test_each_turn_sees_its_commit_and_is_credited_with_the_difference(make_team):
    team, chance = make_team({}), random.Random(1)
    objects = team.ws.store.objects
    nothing = dict.fromkeys(team.git("ls-files").split())

    def entries(files):
        return {path: TreeEntry(mode, objects.write("blob", data)) for path, (mode, data) in files.items()}

    for _ in range(30):
        before, after = random_files(chance), random_files(chance)
        commit = anchors.hold(objects, "refs/heads/trial", team.head(), nothing | entries(before))
        with tree_pool.borrow(team.ws) as tree:
            tree.reset("turn", commit, RULES)
            assert on_disk(tree.path) == before and tree.collect().edits == []
            turn_into(tree.path, after)
            old, new = entries(before), entries(after)
            differing = [path for path in sorted(old | new) if old.get(path) != new.get(path)]
            edits = tree.collect().edits
            assert edits == [(path, old.get(path), new.get(path)) for path in differing]
            tree.rebase("turn", commit, RULES, edits)
            assert on_disk(tree.path) == after and tree.collect().edits == edits
            turn_into(tree.path, random_files(chance))
            tree.release()


def test_work_is_rescued_from_a_tree_that_has_no_manifest(make_team):
    """As a killed covey 0.1.0 leaves it."""
    team = make_team({}, files={"changed": "old\n", "deleted": "old\n", "same": "old\n"})
    with tree_pool.borrow(team.ws) as tree:
        tree.reset("dead", team.head(), RULES)
        (tree.path / "changed").write_text("new\n")
        (tree.path / "deleted").rename(tree.path / "moved")
        os.unlink(f"{tree.path}.manifest")
    ref = tree_pool.rescue(team.ws, "dead")
    assert team.git("diff", "--name-only", "--no-renames", "main", ref).split() == ["changed", "deleted", "moved"]
    with tree_pool.borrow(team.ws) as tree:
        tree.reset("next", team.head(), RULES)
        assert (tree.path / "changed").read_text() == "old\n" and not (tree.path / "moved").exists()
