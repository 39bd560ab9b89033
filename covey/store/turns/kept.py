"""Work that did not land: on a local ref that is never pushed, and fitted to a later commit when it is resumed."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from covey.protocol.snapshot import EXECUTABLE, FOLDER, PLAIN, Edit, TreeEntry
from covey.store.git import anchors, blobs, history
from covey.store.git.objects import Objects

KEPT = "refs/covey/kept"


def keep(objects: Objects, turn: str, base: str, files: Mapping[str, TreeEntry | None], now: datetime) -> str:
    """Returns the ref, or nothing if there is no work."""
    if not files:
        return ""
    ref = f"{KEPT}/{turn}"
    anchors.hold(objects, ref, base, files, f"Work of turn {turn} that did not land\n", now)
    return ref


def load(objects: Objects, ref: str) -> list[Edit]:
    """Nothing, if the ref is on another machine."""
    commit = objects.resolve(ref) if ref.startswith(KEPT) and "\n" not in ref else None
    return history.edits_of(objects.git, commit) if commit else []


def content(objects: Objects, entry: TreeEntry | None) -> bytes:
    """Nothing for a folder, a submodule or no file. A blob that is gone is an error, never an empty file."""
    blob = blobs.of_entry(objects, entry)
    return blob.whole() if blob else b""


def rebase(objects: Objects, edits: Iterable[Edit], commit: str) -> tuple[list[Edit], list[str]]:
    """The same work on top of `commit`, and the paths that conflict. Those hold markers, or the commit's version."""
    root = objects.root(commit)
    fitted = []
    conflicts = []
    for path, before, after in edits:
        here = objects.entry(root, path)
        if here == after or (here and here.mode == FOLDER and after is None):
            continue
        if here == before:
            fitted.append(Edit(path, here, after))
            continue
        clean = False
        if here and after and {here.mode, after.mode} <= {PLAIN, EXECUTABLE}:
            oid = here.oid
            if not blobs.any_binary(objects, (before, after, here)):
                base, ours, theirs = (content(objects, entry) for entry in (before, after, here))
                merged, clean = objects.merge(base, ours, theirs)
                oid = objects.write("blob", merged)
            mode = here.mode if before and before.mode == after.mode else after.mode
            fitted.append(Edit(path, here, TreeEntry(mode, oid)))
        if not clean:
            conflicts.append(path)
    return fitted, conflicts
