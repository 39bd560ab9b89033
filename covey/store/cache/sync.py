"""Keeping the disposable cache in step with the branch, and building it again when it is gone or damaged."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from covey.errors import Busy
from covey.protocol.tasks import earlier_files
from covey.store.cache.database import NAME, PATHS, Cache, CacheHead, is_cached
from covey.store.git.objects import GITLINK, Objects
from covey.store.repo_paths import lstat

_MANY_FILES = 2000


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    return type(error) is sqlite3.DatabaseError or "no such table" in str(error)


@contextmanager
def transaction(cache: Cache, begin: str) -> Iterator[None]:
    cache.db.execute(begin)
    try:
        yield
    finally:
        if cache.db.in_transaction:
            cache.db.execute("ROLLBACK")


class CacheSync:
    def __init__(self, folder: Path, objects: Objects, progress: Callable[[str], None]) -> None:
        self._path = folder / NAME
        self._objects = objects
        self._progress = progress
        self._cache: Cache | None = None
        self._inode: int | None = None

    def close(self) -> None:
        if self._cache:
            self._cache.db.close()
            self._cache = None

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """Turns SQLite's errors into covey's."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            if _is_damage(error):
                self._path.unlink(missing_ok=True)
                raise Busy(
                    f"The cache in {self._path.parent} was damaged, and is built again.", "Try again."
                ) from error
            if not isinstance(error, sqlite3.OperationalError):
                raise
            raise Busy(
                f"The cache in {self._path.parent} cannot be written: {error}.",
                "Check that the disk has room and that you may write there.",
            ) from error

    def _inode_on_disk(self) -> int | None:
        found = lstat(self._path)
        return found.st_ino if found else None

    def _head(self) -> CacheHead | None:
        """`None` if the cache is missing or damaged."""
        inode = self._inode_on_disk()
        if inode != self._inode:  # the file was deleted or replaced
            self.close()
        try:
            if inode is not None:
                if self._cache is None:
                    self._cache = Cache(self._path.parent)
                self._inode = inode
                return self._cache.head()
        except sqlite3.DatabaseError as error:
            self.close()
            if not _is_damage(error):
                raise
        return None

    def at(self, stamp: str) -> Cache | None:
        """The cache, if it is up to date. Needs no lock and no process."""
        head = self._head()
        return self._cache if head and head.stamp == stamp else None

    def bring_to(self, tip: str, stamp: str) -> Cache:
        """Called with the cache's lock held."""
        try:
            return self._update(tip, stamp)
        except sqlite3.DatabaseError as error:
            if not _is_damage(error):
                raise
            self._path.unlink(missing_ok=True)
            return self._update(tip, stamp)

    def _update(self, tip: str, stamp: str) -> Cache:
        head = self._head()
        if head is None:
            for suffix in ("", "-wal", "-shm"):
                Path(f"{self._path}{suffix}").unlink(missing_ok=True)
            self._cache = Cache(self._path.parent)
            self._cache.create()
            self._inode = self._inode_on_disk()
        cache = self._cache
        cached = head.commit if head else ""
        assert cache
        with transaction(cache, "BEGIN IMMEDIATE"):
            if tip != cached:
                self._apply(cache, cached, tip)
            cache.set_head(tip, stamp)
            cache.db.execute("COMMIT")
        return cache

    def _apply(self, cache: Cache, cached: str, tip: str) -> None:
        objects = self._objects
        changed = objects.diff(cached, tip, *PATHS) if cached and objects.resolve(f"{cached}^{{tree}}") else None
        # The list of earlier files decides what the others mean, so all are read again, and it is read first.
        if changed is None or any(edit.path == earlier_files.LIST for edit in changed):
            cache.clear()
            changed = objects.diff(objects.write("tree", b""), tip, *PATHS)
        edits = sorted(
            (edit for edit in changed if is_cached(edit.path)), key=lambda edit: edit.path != earlier_files.LIST
        )
        present = {path: entry for path, _, entry in edits if entry and entry.mode != GITLINK}
        added = {edit.path for edit in edits if edit.before is None}
        if len(present) > _MANY_FILES:
            self._progress(f"Reading {len(present):,} files into the cache…")
        for path in {edit.path for edit in edits} - present.keys():
            cache.apply(path, "", None)
        contents = objects.read_all([entry.oid for entry in present.values()])
        with cache.with_more_memory():
            for (path, entry), data in zip(present.items(), contents, strict=True):
                cache.apply(path, entry.mode, data, new=path in added)
