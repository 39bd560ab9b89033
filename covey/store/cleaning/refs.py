"""Listing covey's local refs, and getting back the space that only they held."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from covey.errors import Pruned
from covey.store.git.anchors import HELD
from covey.store.git.objects import Objects
from covey.store.git.trees import parse_row
from covey.store.repo_paths import peek
from covey.store.turns.kept import KEPT

_HELD_FOR_A_TURN = ("result", "attached", "without")
_DATE_OF_HELD = re.compile(rb"(?m)^committer .* 946684800 \+0000$")
"""`anchors.hold` gives every such commit this date."""
_LONG_AGO = datetime(1975, 1, 1, tzinfo=UTC).timestamp()
_SOON_AFTER = "1976-01-01"


class TurnRef(NamedTuple):
    """A ref with work of one turn."""

    name: str
    commit: str
    made: datetime
    turn: str


def _may_have_any(objects: Objects) -> bool:
    """Costs no process."""
    common = objects.repo.common
    loose = [*(common / KEPT).glob("*"), *(common / HELD).glob("*-*")]
    return bool(loose) or b" refs/covey/" in peek(common / "packed-refs") or (common / "reftable").exists()


def of_turns(objects: Objects) -> list[TurnRef]:
    """Kept work, and what a crash left held for a turn."""
    if not _may_have_any(objects):
        return []
    patterns = [KEPT, *(f"{HELD}/{purpose}-*" for purpose in _HELD_FOR_A_TURN)]
    listed = objects.git.line("for-each-ref", "--format=%(refname) %(objectname) %(committerdate:unix)", *patterns)
    found = []
    for line in listed.splitlines():
        match line.split():
            case [name, commit, seconds]:
                words = name.rpartition("/")[2].split("-")
                turn = words[0] if name.startswith(KEPT) else words[1]
                found.append(TurnRef(name, commit, datetime.fromtimestamp(int(seconds), UTC), turn))
    return found


def _added_by(objects: Objects, commits: Iterable[str], *options: str) -> str:
    """`git rev-list` for the objects that these commits added."""
    revisions = "".join(f"{commit}^!\n" for commit in commits)
    asked = ("--objects", "--missing=allow-any", "--ignore-missing", *options, "--stdin")
    return objects.git.line("rev-list", *asked, stdin=revisions.encode())


def _objects_of(objects: Objects, commits: Sequence[str]) -> set[str]:
    """`rev-list` leaves out a commit that is another's parent."""
    return {*commits, *_added_by(objects, commits, "--no-object-names").split()}


def _unused(objects: Objects) -> dict[str, str]:
    """The type of each loose object that no ref, reflog or index leads to."""
    lines = (line.split() for line in objects.git.line("prune", "--dry-run", "--expire=now").splitlines())
    return {words[0]: words[1] for words in lines if len(words) == 2}


def _with_holders(objects: Objects, work: set[str]) -> set[str]:
    """What is unused of `work`, and covey's other unused objects for whose sake git would keep it.

    Those are the commits that held a turn's files while it ran, and the trees that were made to show its diff.
    """
    unused = _unused(objects)
    commits = [oid for oid, kind in unused.items() if kind == "commit"]
    released = [oid for oid in commits if _DATE_OF_HELD.search(objects.read(oid) or b"")]
    found = (work | _objects_of(objects, released)) & unused.keys()
    entries = {}
    for oid in (oid for oid, kind in unused.items() if kind == "tree" and oid not in found):
        with suppress(Pruned):
            entries[oid] = {parse_row(row)[1].oid for row in objects.tree(oid).rows}
    while True:
        holders = {tree for tree, oids in entries.items() if tree not in found and not found.isdisjoint(oids)}
        if not holders:
            return found
        found |= holders


def disk_size(objects: Objects, refs: Sequence[TurnRef]) -> int:
    return int(_added_by(objects, (ref.commit for ref in refs), "--disk-usage"))


def delete(objects: Objects, refs: Sequence[TurnRef], *, repack: bool) -> None:
    """Delete the refs, and the objects that nothing else leads to. Packed objects go only with `repack`.

    `git gc --prune=now` would also take what the author may still want back, such as a dropped stash. So these
    objects alone are dated far back, and git prunes what is both that old and out of use.
    """
    work = _objects_of(objects, [ref.commit for ref in refs])
    for ref in refs:
        objects.set_ref(ref.name, None)
    if repack and any(objects.folder.glob("pack/*.pack")):
        objects.git.run("repack", "-A", "-d", "-l", "-q")  # this unpacks what is out of use
    if any(objects.folder.glob("info/commit-graph*")):  # `git fsck` fails if it names a commit that is gone
        objects.git.run("commit-graph", "write", "--reachable", "--no-progress")
    for oid in _with_holders(objects, work):
        with suppress(OSError):
            os.utime(objects.folder / oid[:2] / oid[2:], (_LONG_AGO, _LONG_AGO))
    objects.git.run("prune", f"--expire={_SOON_AFTER}")


def commit_at(objects: Objects, tip: str, moment: datetime) -> str:
    """What the branch was at then. Empty if its history, or this clone's part of it, is younger."""
    return objects.git.line("rev-list", "-1", "--first-parent", f"--min-age={int(moment.timestamp())}", tip, "--")
