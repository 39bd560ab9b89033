"""What covey put into a private work tree, byte for byte.

git cannot say this. It compares files through attributes and filters, and it does not see modes, empty folders or a
nested `.git`.
"""

import hashlib
import os
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from covey.protocol.snapshot import Entry
from covey.store.site import overwrite, peek


class Status(NamedTuple):
    mode: int
    size: int
    inode: int
    changed: int
    """The ctime, which no program can set."""


class Scan(NamedTuple):
    """Paths are relative to the tree, and bytes because a name need not be UTF-8."""

    files: dict[bytes, Status]
    folders: dict[bytes, int]
    """Their modes. A folder comes before those in it."""


def scan(root: Path) -> Scan:
    """Everything but the tree's own `.git`. Folders that a role has locked are opened."""
    found, top = Scan({}, {}), os.fsencode(root) + b"/"
    waiting = [b""]
    while waiting:
        folder = waiting.pop()
        # A role's processes may be deleting files meanwhile.
        with suppress(FileNotFoundError, NotADirectoryError):
            mode = found.folders[folder] = os.lstat(top + folder).st_mode
            if mode & stat.S_IRWXU != stat.S_IRWXU:
                os.chmod(top + folder, mode | stat.S_IRWXU)
            for entry in list(os.scandir(top + folder)):
                path = entry.path[len(top) :]
                if path == b".git":
                    continue
                try:
                    seen = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
                if stat.S_ISDIR(seen.st_mode):
                    waiting.append(path)
                else:
                    found.files[path] = Status(seen.st_mode, seen.st_size, seen.st_ino, seen.st_ctime_ns)
    return found


def _digest(file: bytes, status: Status) -> bytes:
    if stat.S_ISLNK(status.mode):
        return os.readlink(file)
    if not status.mode & stat.S_IRUSR:
        os.chmod(file, status.mode | stat.S_IRUSR)
    with open(file, "rb") as opened:
        return hashlib.file_digest(opened, "sha256").digest()


class Manifest(msgspec.Struct):
    turn: str = ""
    folder_mode: int = 0
    conversions: str = ""
    """A digest of the settings by which git converted the files."""
    size_limit: int = 0
    hidden: list[str] = []
    work: dict[bytes, Entry | None] = {}
    """What was laid out on top of the commit."""
    files: dict[bytes, tuple[Status, bytes]] = {}
    """Each with the digest of its content."""
    taken: int = 0
    """The file system's time. A file that is not older may be written again with no change of its status."""
    submodules: dict[bytes, str] = {}
    """The commit of each."""
    missing: dict[bytes, str] = {}
    """Those of them that are empty, because this machine lacks the commit."""

    @classmethod
    def load(cls, file: Path) -> "Manifest | None":
        try:
            return msgspec.msgpack.decode(peek(file), type=cls)
        except msgspec.DecodeError:
            return None

    def save(self, file: Path) -> None:
        overwrite(file, msgspec.msgpack.encode(self))

    def record(self, root: Path, files: dict[bytes, Status], now: int) -> None:
        """Only files that are new since the last time are read."""
        top, recorded = os.fsencode(root) + b"/", {}
        for path, status in files.items():
            known = self.files.get(path)
            is_current = known is not None and known[0] == status and status.changed < self.taken
            recorded[path] = known if known and is_current else (status, _digest(top + path, status))
        self.files, self.taken = recorded, now

    def is_untouched(self, root: Path, path: bytes, status: Status, mode_bits: int) -> bool:
        """Whether a file has the recorded bytes, kind and `mode_bits`."""
        if path not in self.files:
            return False
        recorded, digest = self.files[path]
        if status == recorded and status.changed < self.taken:
            return True
        differing = status.mode ^ recorded.mode
        if status.size != recorded.size or stat.S_IFMT(differing) or differing & mode_bits:
            return False
        try:
            return _digest(os.fsencode(root) + b"/" + path, status) == digest
        except FileNotFoundError:
            return False

    def changes(self, root: Path, found: Scan) -> list[bytes]:
        """The paths that were added, deleted or changed in a way that git can record."""
        written = [
            path for path, status in found.files.items() if not self.is_untouched(root, path, status, stat.S_IXUSR)
        ]
        return sorted([*written, *(self.files.keys() - found.files.keys())])

    def sweep(self, root: Path, sparing: Collection[bytes]) -> set[bytes]:
        """Delete whatever is not as recorded. Returns the paths of the files that are deleted or missing."""
        found, top = scan(root), os.fsencode(root) + b"/"
        gone = self.files.keys() - found.files.keys()
        for path, status in found.files.items():
            is_same_file = path in self.files and self.files[path][0] == status
            if path not in sparing and not (is_same_file and self.is_untouched(root, path, status, 0)):
                os.unlink(top + path)
                gone.add(path)
        in_use = {b"", *(path.rpartition(b"/")[0] for path in found.files.keys() - gone)}
        for folder, mode in reversed(found.folders.items()):
            if folder not in in_use:
                os.rmdir(top + folder)
                continue
            in_use.add(folder.rpartition(b"/")[0])
            if mode != self.folder_mode:
                os.chmod(top + folder, stat.S_IMODE(self.folder_mode))
        return gone
