"""Lending out private work trees, and rescuing what a dead runner left in one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count, takewhile

from covey import process
from covey.engine.workspace import Workspace
from covey.protocol.layout import HISTORY
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Edit
from covey.store import kept
from covey.store.private_tree import PrivateTree

TURN_VARIABLE = "COVEY_TURN"


def hidden(role: Role | None) -> list[str]:
    named = {pattern.lstrip("/").partition("/")[0] for pattern in (role.writes if role else ())}
    return [folder for folder in HISTORY if folder not in named]


def _all(workspace: Workspace) -> Iterator[PrivateTree]:
    return (PrivateTree(workspace.site, workspace.store.objects, str(number)) for number in count())


@contextmanager
def borrow(workspace: Workspace) -> Iterator[PrivateTree]:
    for tree in _all(workspace):
        if lock := tree.lock():
            with lock:
                _rescue(workspace, tree)
                yield tree
            return


def keep(
    workspace: Workspace, tree: PrivateTree, turn: str, base: str, edits: Sequence[Edit], ignored: list[str]
) -> str:
    files = {edit.path: edit.after for edit in edits} | {path: e for path, e in tree.stored(ignored).items() if e}
    return kept.keep(workspace.store.objects, turn, base, files, workspace.now())


def _rescue(workspace: Workspace, tree: PrivateTree) -> None:
    if left := tree.abandoned():
        process.end_marked(TURN_VARIABLE, left[0])
        keep(workspace, tree, *left, *tree.collect())
        tree.release()


def rescue(workspace: Workspace, turn: str) -> str:
    """End what is left of a dead runner's turn, and return the ref with its work, if it made any."""
    process.end_marked(TURN_VARIABLE, turn)
    for tree in takewhile(PrivateTree.exists, _all(workspace)):
        if lock := tree.lock():
            with lock:
                _rescue(workspace, tree)
    ref = f"{kept.KEPT}/{turn}"
    return ref if workspace.store.objects.resolve(ref) else ""
