"""What covey put into a private work tree, byte for byte.

git cannot say this. It compares files through attributes and filters, and it does not see modes, empty folders or a
nested `.git`.
"""

import hashlib
import os
import stat
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from covey.protocol.snapshot import TreeEntry
from covey.store.repo_paths import overwrite, peek


class FileStatus(msgspec.Struct, array_like=True, gc=False):
    mode: int
    size: int
    inode: int
    changed: int
    """The ctime, which no program can set."""


class RecordedFile(msgspec.Struct, array_like=True, gc=False):
    status: FileStatus
    digest: bytes
    """Of its content."""


def parent_of(path: bytes) -> bytes:
    folder, _, _ = path.rpartition(b"/")
    return folder


class Scan(NamedTuple):
    """Paths are relative to the tree, and bytes because a name need not be UTF-8."""

    files: dict[bytes, FileStatus]
    folders: dict[bytes, int]
    """Their modes. A folder comes before those in it."""
    skipped: frozenset[bytes]
    """Files and folders that were not looked at."""


def scan(root: Path, skipped: frozenset[bytes] = frozenset()) -> Scan:
    """Everything but the tree's own `.git` and the `skipped`. Folders that a role has locked are opened."""
    found = Scan({}, {}, skipped)
    _walk(os.fsencode(root) + b"/", [b""], found)
    return found


def scan_unignored(root: Path, expected: frozenset[bytes], ask_git: Callable[[], frozenset[bytes]]) -> Scan:
    """The same, skipping what git says that it ignores. git looks meanwhile, since that is mostly the `expected`."""
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(ask_git)
        found = scan(root, expected)
        ignored = answer.result()
    if any(os.path.lexists(os.fsencode(root) + b"/" + path) for path in expected - ignored):
        return scan(root, ignored)
    further = tuple(path + b"/" for path in ignored - expected)
    if not further:
        return found._replace(skipped=ignored)
    files = {path: status for path, status in found.files.items() if not (path + b"/").startswith(further)}
    folders = {path: mode for path, mode in found.folders.items() if not (path + b"/").startswith(further)}
    return Scan(files, folders, ignored)


def rescan(root: Path, earlier: Scan, since: int) -> Scan:
    """The same, for a tree in which only git has written. It replaces a file, which changes the folder's ctime."""
    top = os.fsencode(root) + b"/"
    remaining = {}
    waiting = []
    for folder, mode in earlier.folders.items():
        with suppress(FileNotFoundError, NotADirectoryError):
            seen = os.lstat(top + folder)
            is_still_inside = not folder or parent_of(folder) in remaining
            if stat.S_ISDIR(seen.st_mode) and is_still_inside:
                remaining[folder] = mode
                if seen.st_ctime_ns >= since:
                    waiting.append(folder)
    stale = (earlier.folders.keys() - remaining.keys()).union(waiting)
    files = {path: status for path, status in earlier.files.items() if parent_of(path) not in stale}
    found = Scan(files, remaining, earlier.skipped)
    _walk(top, waiting, found)
    return found


def _walk(top: bytes, waiting: list[bytes], found: Scan) -> None:
    """Add what is in the `waiting` folders, and in the folders below that `found` lacks."""
    while waiting:
        folder = waiting.pop()
        # A role's processes may be deleting files meanwhile.
        with suppress(FileNotFoundError, NotADirectoryError):
            mode = found.folders[folder] = os.lstat(top + folder).st_mode
            if mode & stat.S_IRWXU != stat.S_IRWXU:
                os.chmod(top + folder, mode | stat.S_IRWXU)
            prefix = folder + b"/" if folder else b""
            for name, seen in listing(top + folder):
                path = prefix + name
                if path == b".git" or path in found.folders or path in found.skipped:
                    continue
                if stat.S_ISDIR(seen.st_mode):
                    waiting.append(path)
                else:
                    found.files[path] = FileStatus(seen.st_mode, seen.st_size, seen.st_ino, seen.st_ctime_ns)


def listing(folder: bytes) -> Iterator[tuple[bytes, os.stat_result]]:
    """The folder is held open, so that the system need not look up its whole path for each file."""
    opened = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in os.listdir(folder):
            try:
                yield name, os.lstat(name, dir_fd=opened)
            except FileNotFoundError:
                continue
    finally:
        os.close(opened)


def _digest(file: bytes, status: FileStatus) -> bytes:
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
    work: dict[bytes, TreeEntry | None] = {}
    """What was laid out on top of the commit."""
    files: dict[bytes, RecordedFile] = {}
    taken: int = 0
    """When this was recorded, by the file system's clock. A file as new as that can change and keep its status."""
    submodules: dict[bytes, str] = {}
    """The commit of each."""
    missing: dict[bytes, str] = {}
    """Those of them that are empty, because this machine lacks the commit."""
    lent: list[bytes] = []
    """Folders with the author's installed packages. Nothing in them is work."""
    shown: str = ""
    """The git tree that the index holds."""
    is_project: bool = False
    keeps_ignored: bool = False
    """Whether what git ignores stays in the tree, unread."""
    ignored: frozenset[bytes] = frozenset()
    """If so, the files and whole folders that it ignored when this was recorded."""

    @classmethod
    def load(cls, file: Path) -> "Manifest | None":
        try:
            return msgspec.msgpack.decode(peek(file), type=cls)
        except msgspec.DecodeError:
            return None

    def save(self, file: Path) -> None:
        overwrite(file, msgspec.msgpack.encode(self))

    def _doubtful(self, files: dict[bytes, FileStatus]) -> dict[bytes, FileStatus]:
        """The files whose status does not prove them to be as recorded."""
        known = self.files
        taken = self.taken
        return {
            path: status
            for path, status in files.items()
            if path not in known or known[path].status != status or status.changed >= taken
        }

    def record(self, root: Path, files: dict[bytes, FileStatus], now: int) -> None:
        """Only files that are new since the last time are read."""
        for path, status in self._doubtful(files).items():
            self.files[path] = RecordedFile(status, _digest(os.fsencode(root) + b"/" + path, status))
        for path in self.files.keys() - files.keys():
            del self.files[path]
        self.taken = now

    def _has_recorded_content(self, root: Path, path: bytes, status: FileStatus) -> bool:
        """Compares the bytes, the kind of file and the executable bit."""
        if path not in self.files:
            return False
        recorded = self.files[path].status
        differing = status.mode ^ recorded.mode
        if status.size != recorded.size or stat.S_IFMT(differing) or differing & stat.S_IXUSR:
            return False
        try:
            return _digest(os.fsencode(root) + b"/" + path, status) == self.files[path].digest
        except FileNotFoundError:
            return False

    def is_untouched(self, root: Path, path: bytes) -> bool:
        """For one file, with no scan."""
        try:
            seen = os.lstat(os.fsencode(root) + b"/" + path)
        except OSError:
            return False
        status = FileStatus(seen.st_mode, seen.st_size, seen.st_ino, seen.st_ctime_ns)
        return not self._doubtful({path: status}) or self._has_recorded_content(root, path, status)

    def changes(self, root: Path, found: Scan) -> list[bytes]:
        """The paths that were added, deleted or changed in a way that git can record."""
        doubtful = self._doubtful(found.files)
        written = [path for path, status in doubtful.items() if not self._has_recorded_content(root, path, status)]
        lent = tuple(folder + b"/" for folder in self.lent)
        written = [path for path in written if not path.startswith(lent)]
        return sorted([*written, *(self.files.keys() - found.files.keys())])

    def sweep(self, root: Path, found: Scan, sparing: Collection[bytes] = ()) -> Scan:
        """Delete whatever was found and is not as recorded, and empty folders. Returns what is left."""
        top = os.fsencode(root) + b"/"
        for path, status in self._doubtful(found.files).items():
            has_recorded_status = path in self.files and self.files[path].status == status
            if path not in sparing and not (has_recorded_status and self._has_recorded_content(root, path, status)):
                os.unlink(top + path)
                del found.files[path]
        in_use = {b""} | {parent_of(path) for path in (*found.files, *found.skipped)}
        for folder, mode in reversed(list(found.folders.items())):
            if folder not in in_use:
                os.rmdir(top + folder)
                del found.folders[folder]
                continue
            in_use.add(parent_of(folder))
            if mode != self.folder_mode:
                os.chmod(top + folder, stat.S_IMODE(self.folder_mode))
        return found
