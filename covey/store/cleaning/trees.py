"""What lies in the folder of one workspace's private trees, as this version or 0.1.0 arranged it."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from covey.store.cleaning import folders, in_use
from covey.store.repo_paths import digest, peek, try_lock

_PART_OF_TREE = re.compile(r"(\d+)\.(?:lock|start|index|manifest)")
_SET_ASIDE = re.compile(r"(?:\d+|kept)-(\w+)")
_NAMED_BY_USERS = ("projects", "roles")
"""The folders in these have the names of projects and roles, which may look like anything."""


class StoredTree(NamedTuple):
    path: Path
    parts: list[Path]
    """The tree and the files beside it, in an order in which deleting them can be interrupted. Its lock is not one."""

    def unsaved_turn(self) -> str:
        """The turn whose work may be here and nowhere else: it is running, or its runner died."""
        match peek(f"{self.path}.start").decode(errors="replace").split():
            case [turn, _, _] if folders.is_folder(self.path):
                return turn
        return ""

    def take(self, locks: ExitStack) -> bool:
        """Whether no turn has it. 0.1.0 takes this lock alone, and not that of the whole folder."""
        path = Path(f"{self.path}.lock")
        if path.is_symlink() or not path.is_file():
            return True
        lock = try_lock(path)
        if lock:
            locks.enter_context(lock)
        return lock is not None


@dataclass
class TreeFolder:
    trees: list[StoredTree] = field(default_factory=list)
    histories: list[Path] = field(default_factory=list)
    """Each copy of a history serves the trees beside and below it."""
    set_aside: list[Path] = field(default_factory=list)


def turn_of(set_aside: Path) -> str:
    """Empty if the folder is not named like one that covey set aside."""
    named = _SET_ASIDE.fullmatch(set_aside.name)
    return named[1] if named else ""


def survey(home: Path) -> TreeFolder:
    found = TreeFolder()
    waiting = [home]
    while waiting:
        folder = waiting.pop()
        paths = folders.inside(folder)
        trees = list(_trees_among(paths))
        found.trees += trees
        parts = {part for tree in trees for part in tree.parts}
        has_covey_names = bool(trees) or folder.name not in _NAMED_BY_USERS
        for path in paths:
            if path in parts or not folders.is_folder(path):
                continue
            if has_covey_names and turn_of(path):
                found.set_aside.append(path)
            elif has_covey_names and path.name == "history":
                found.histories.append(path)
            else:
                waiting.append(path)
    return found


def _trees_among(paths: list[Path]) -> Iterator[StoredTree]:
    matches = (_PART_OF_TREE.fullmatch(path.name) for path in paths if not folders.is_folder(path))
    for name in sorted({match[1] for match in matches if match}):
        parts = [path for path in paths if path.name.partition(".")[0] == name and path.name != f"{name}.lock"]
        # Without its `.start`, a tree is laid out afresh, whatever else is left of it.
        yield StoredTree(paths[0].with_name(name), sorted(parts, key=lambda path: path.name != f"{name}.start"))


def owner(home: Path) -> Path | None:
    """The git folder of the workspace. 0.1.0 left no note, but a tree's own git points there."""
    borrowed = [] if (home / "0").is_symlink() else peek(home / "0/.git/objects/info/alternates").splitlines()
    for common in (in_use.owner(home), *(Path(os.fsdecode(line)).parent for line in borrowed)):
        if common and digest(str(common)) == home.name:
            return common
    return None
