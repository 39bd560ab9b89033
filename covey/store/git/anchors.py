"""Keeping objects from `git gc --prune=now`, which deletes whatever no ref leads to.

A ref alone is not enough: a gc that is running may have listed the refs already. It does spare a pack that is newer
than that list. So the ref is set first, then the objects are packed if a gc is running, and then covey checks
that all of them are still there.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import TypeVar

from covey.errors import Pruned
from covey.protocol.snapshot import FOLDER, TreeEntry
from covey.store.git import running
from covey.store.git.command import GitFailed
from covey.store.git.objects import GITLINK, Objects
from covey.store.git.trees import Tree, parse_row

T = TypeVar("T")

HELD = "refs/covey/held"
"""Below it is what covey is working with. These refs can be deleted while covey is not running."""
ATTEMPTS = 5
_NO_TIME = datetime(2000, 1, 1, tzinfo=UTC)


def is_collecting(objects: Objects) -> bool:
    """Whether git may be deleting objects now."""
    if (objects.repo.common / "gc.pid").exists():
        return True
    return any(running.DROPS_NOTHING not in command.arguments for command in running.commands("prune", "repack"))


def _added(objects: Objects, tree: str, earlier: str | None) -> Iterator[str]:
    """The tree, and what it leads to that `earlier` does not have in the same place."""
    yield tree
    old = objects.tree(earlier) if earlier else Tree([], [])
    for row in set(objects.tree(tree).rows).difference(old.rows):
        name, entry = parse_row(row)
        if entry.mode == FOLDER:
            was = old.entry(name)
            yield from _added(objects, entry.oid, was.oid if was and was.mode == FOLDER else None)
        elif entry.mode != GITLINK:
            yield entry.oid


def _require(objects: Objects, oids: list[str]) -> None:
    for oid in oids:
        if not objects.has(oid):
            raise Pruned(oid)


def pack(objects: Objects, names: list[str], *options: str) -> bool:
    """Copy objects into a new pack. Returns whether all of them were still there."""
    listed = "".join(f"{name}\n" for name in names).encode()
    target = str(objects.folder / "pack" / "pack")
    return objects.git.attempt("pack-objects", "--quiet", "--window=0", *options, target, stdin=listed).code == 0


def anchor(objects: Objects, ref: str, commit: str, parent: str) -> None:
    """Point a private ref at a new commit, whose parent has a ref. After this, no gc can take any part of it.

    Raises `Pruned` if a part is gone already, and leaves the ref as it was.
    """
    _require(objects, [commit])
    oids = [commit, *_added(objects, objects.root(commit), objects.root(parent))]
    _require(objects, oids)
    earlier = objects.resolve(ref)
    try:
        objects.set_ref(ref, commit)
    except GitFailed:
        _require(objects, oids)
        raise
    try:
        if is_collecting(objects) and not pack(objects, oids):
            raise Pruned(commit)
        _require(objects, oids)
    except Pruned:
        _put_back(objects, ref, earlier)
        raise


def _put_back(objects: Objects, ref: str, earlier: str | None) -> None:
    try:
        objects.set_ref(ref, earlier)
    except GitFailed:  # it lost its ref for a moment, and is gone too
        objects.set_ref(ref, None)


def hold(
    objects: Objects,
    ref: str,
    parent: str,
    files: Mapping[str, TreeEntry | None],
    message: str = "What covey is working with\n",
    now: datetime = _NO_TIME,
) -> str:
    """Commit `files` on top of `parent`, anchor that commit on `ref`, and return it.

    Raises `Pruned` if the content of one of the files is gone: store the files again, and call this again.
    """

    def attempt() -> str:
        tree = objects.edit(objects.root(parent), files)
        commit = objects.commit(tree, parent, message, now, signed=False)
        anchor(objects, ref, commit, parent)
        return commit

    return persist(attempt)


def persist(write: Callable[[], T]) -> T:
    """Call `write` again if a gc took what it wrote."""
    for _ in range(ATTEMPTS - 1):
        with suppress(Pruned):
            return write()
    return write()


def release(objects: Objects, ref: str) -> None:
    if objects.resolve(ref):
        objects.set_ref(ref, None)
