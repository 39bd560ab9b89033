"""Keeping the disposable index in step with the branch, and building it again when it is gone or damaged."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from covey.errors import Busy
from covey.store.cache.database import NAME, PATHS, Cache, is_indexed
from covey.store.git.objects import GITLINK, Objects
from covey.store.repo_paths import identity

_MANY_FILES = 2000


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    return type(error) is sqlite3.DatabaseError or "no such table" in str(error)


@contextmanager
def transaction(index: Cache, begin: str) -> Iterator[None]:
    index.db.execute(begin)
    try:
        yield
    finally:
        if index.db.in_transaction:
            index.db.execute("ROLLBACK")


class CacheSync:
    def __init__(self, folder: Path, objects: Objects, progress: Callable[[str], None]) -> None:
        self._path, self._objects, self._progress = folder / NAME, objects, progress
        self._index: Cache | None = None
        self._file: tuple[int, ...] = ()

    def close(self) -> None:
        if self._index:
            self._index.db.close()
            self._index = None

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Turns SQLite's errors into covey's."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            if _is_damage(error):
                self._path.unlink(missing_ok=True)
                raise Busy(
                    f"The index in {self._path.parent} was damaged, and is built again.", "Try again."
                ) from error
            if not isinstance(error, sqlite3.OperationalError):
                raise
            raise Busy(f"The index in {self._path.parent} cannot be written: {error}.") from error

    def _head(self) -> tuple[str, str] | None:
        """Its commit and the stamp of that commit's ref, if there is a sound index."""
        if (file := identity(self._path)[:1]) != self._file:
            self.close()
        try:
            if file:
                self._index, self._file = self._index or Cache(self._path.parent), file
                return self._index.head()
        except sqlite3.DatabaseError as error:
            self.close()
            if not _is_damage(error):
                raise
        return None

    def at(self, stamp: str) -> Cache | None:
        """The index, if it is up to date. Needs no lock and no process."""
        return self._index if (head := self._head()) and head[1] == stamp else None

    def bring_to(self, tip: str, stamp: str) -> Cache:
        """Called with the index's lock held."""
        try:
            return self._update(tip, stamp)
        except sqlite3.DatabaseError as error:
            if not _is_damage(error):
                raise
            self._path.unlink(missing_ok=True)
            return self._update(tip, stamp)

    def _update(self, tip: str, stamp: str) -> Cache:
        if (head := self._head()) is None:
            for suffix in ("", "-wal", "-shm"):
                Path(f"{self._path}{suffix}").unlink(missing_ok=True)
            self._index = Cache(self._path.parent)
            self._index.create()
            self._file = identity(self._path)[:1]
        index, indexed = self._index, head[0] if head else ""
        assert index
        with transaction(index, "BEGIN IMMEDIATE"):
            if tip != indexed:
                self._apply(index, indexed, tip)
            index.set_head(tip, stamp)
            index.db.execute("COMMIT")
        return index

    def _apply(self, index: Cache, indexed: str, tip: str) -> None:
        objects = self._objects
        if not (indexed and objects.resolve(f"{indexed}^{{tree}}")):
            index.clear()
            indexed = objects.write("tree", b"")
        edits = [edit for edit in objects.diff(indexed, tip, *PATHS) if is_indexed(edit.path)]
        present = {path: entry for path, _, entry in edits if entry and entry.mode != GITLINK}
        added = {edit.path for edit in edits if edit.before is None}
        if len(present) > _MANY_FILES:
            self._progress(f"Indexing {len(present):,} files…")
        for path in {edit.path for edit in edits} - present.keys():
            index.apply(path, "", None)
        contents = objects.read_all([entry.oid for entry in present.values()])
        for (path, entry), data in zip(present.items(), contents, strict=True):
            index.apply(path, entry.mode, data, new=path in added)
