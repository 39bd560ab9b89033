"""Files in git that may be too large to hold in memory."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path

from covey.errors import Pruned
from covey.protocol.snapshot import FOLDER, TreeEntry
from covey.store.git.command import PIECE_BYTES, STREAMED_FROM, GitFailed
from covey.store.git.objects import GITLINK, Objects

START_BYTES = 8000
"""git calls a file binary if it has a NUL among so many bytes."""
REACH = 32 * 1024
"""How far a search looks from one piece into the next. A private key has a few thousand bytes."""
_KEPT_BYTES = 32 * 1024
_READING = {"core.bigFileThreshold": "512k", "core.packedGitWindowSize": "4m", "core.packedGitLimit": "16m"}


class Blob:
    """A file's content, which is read only when it is asked for. One that is gone then raises `Pruned`."""

    def __init__(self, objects: Objects, oid: str) -> None:
        self.objects = objects
        self.oid = oid

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Blob) and other.oid == self.oid

    def __hash__(self) -> int:
        return hash(self.oid)

    @cached_property
    def size(self) -> int:
        return self.objects.size(self.oid)

    @cached_property
    def start(self) -> bytes:
        """Enough to tell text from binary."""
        if self.size <= PIECE_BYTES:
            return self.whole()[:START_BYTES]
        return next(self._streamed())[:START_BYTES]

    @property
    def is_binary(self) -> bool:
        return b"\0" in self.start

    def whole(self) -> bytes:
        return self._kept if self.size <= _KEPT_BYTES else self._read()

    def pieces(self) -> Iterator[bytes]:
        """Each but the last has `PIECE_BYTES`."""
        return iter([self.whole()]) if self.size <= PIECE_BYTES else self._streamed()

    @cached_property
    def _kept(self) -> bytes:
        return self._read()

    def _read(self) -> bytes:
        data = self.objects.read(self.oid)
        if data is None:
            raise Pruned(self.oid)
        return data

    def _streamed(self) -> Iterator[bytes]:
        """From a git of its own, so that other threads need not wait."""
        try:
            yield from self.objects.git.configured(_READING).stream("cat-file", "blob", self.oid)
        except GitFailed:
            if self.objects.has(self.oid):
                raise
            raise Pruned(self.oid) from None


def of_entry(objects: Objects, entry: TreeEntry | None) -> Blob | None:
    """Nothing for a folder, a submodule or no file."""
    return Blob(objects, entry.oid) if entry and entry.mode not in (FOLDER, GITLINK) else None


def any_binary(objects: Objects, entries: Iterable[TreeEntry | None]) -> bool:
    """Whether one of these versions of a file rules out a merge."""
    versions = (of_entry(objects, entry) for entry in entries)
    return any(version and version.is_binary for version in versions)


@contextmanager
def as_file(objects: Objects, pieces: Iterable[bytes]) -> Iterator[Path]:
    """A temporary file with these bytes, on the repository's disk."""
    objects.repo.state.mkdir(exist_ok=True)
    path = objects.repo.state / f"tmp-{os.urandom(6).hex()}"
    try:
        with path.open("xb") as file:
            file.writelines(pieces)
        yield path
    finally:
        path.unlink(missing_ok=True)


def write(objects: Objects, pieces: Iterable[bytes], *, is_compressed: bool = False) -> str:
    """Store a blob, and return its id. git spends no time on compressing what `is_compressed` already."""
    rest = iter(pieces)
    start = b""
    for piece in rest:
        start += piece
        if len(start) > PIECE_BYTES:
            break
    else:
        return objects.write("blob", start)
    level = "0" if is_compressed else "1"
    git = objects.git.configured(
        {"core.bigFileThreshold": STREAMED_FROM, "core.looseCompression": level, "pack.compression": level}
    )
    with as_file(objects, chain([start], rest)) as path:
        return git.line("hash-object", "-w", "--no-filters", "--", str(path))
