"""Work that did not land: on a local ref that is never pushed, and fitted to a later commit when it is resumed."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from covey.protocol.snapshot import EXECUTABLE, FOLDER, PLAIN, Edit, Entry
from covey.store import history
from covey.store.objects import Objects

KEPT = "refs/covey/kept"


def keep(objects: Objects, turn: str, base: str, files: Mapping[str, Entry | None], now: datetime) -> str:
    """Returns the ref, or nothing if there is no work."""
    if not files:
        return ""
    tree = objects.edit(objects.root(base), files)
    objects.set_ref(
        ref := f"{KEPT}/{turn}",
        objects.commit(tree, base, f"Work of turn {turn} that did not land\n", now, signed=False),
    )
    return ref


def load(objects: Objects, ref: str) -> list[Edit]:
    """Nothing, if the ref is on another machine."""
    commit = objects.resolve(ref) if ref.startswith(KEPT) and "\n" not in ref else None
    return history.edits_of(objects.git, commit) if commit else []


def rebase(objects: Objects, edits: Iterable[Edit], commit: str) -> tuple[list[Edit], list[str]]:
    """The same work on top of `commit`, and the paths that conflict. Those hold markers, or the commit's version."""
    root, fitted, conflicts = objects.root(commit), [], []
    for path, before, after in edits:
        here = objects.entry(root, path)
        if here == after or (here and here.mode == FOLDER and after is None):
            continue
        if here == before:
            fitted.append(Edit(path, here, after))
            continue
        clean = False
        if here and after and {here.mode, after.mode} <= {PLAIN, EXECUTABLE}:
            base, ours, theirs = ((entry and objects.read(entry.oid)) or b"" for entry in (before, after, here))
            merged, clean = objects.merge(base, ours, theirs)
            mode = here.mode if before and before.mode == after.mode else after.mode
            fitted.append(Edit(path, here, Entry(mode, objects.write("blob", merged))))
        conflicts += [] if clean else [path]
    return fitted, conflicts
