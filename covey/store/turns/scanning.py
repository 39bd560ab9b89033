"""Looking at the files of a private work tree: all of them, or only those in folders that may have changed."""

import os
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec


class FileStatus(msgspec.Struct, array_like=True, gc=False):
    mode: int
    size: int
    inode: int
    changed: int
    """The ctime, which no program can set."""
    modified: int
    """The mtime, which a rename leaves alone."""

    @classmethod
    def of(cls, seen: os.stat_result) -> "FileStatus":
        return cls(seen.st_mode, seen.st_size, seen.st_ino, seen.st_ctime_ns, seen.st_mtime_ns)


class FolderStatus(msgspec.Struct, array_like=True, gc=False):
    """It changes when something is added to the folder or taken out, but not when a file is written in place."""

    mode: int
    inode: int
    changed: int


def parent_of(path: bytes) -> bytes:
    folder, _, _ = path.rpartition(b"/")
    return folder


def overlap(one: bytes, other: bytes) -> bool:
    """Whether the paths are the same, or one lies in the other."""
    return (one + b"/").startswith(other + b"/") or other.startswith(one + b"/")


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


class Scan:
    """What is in a tree, but for its own `.git`. Paths are relative, and bytes because a name need not be UTF-8.

    Folders that a role has locked are opened. A role's processes may be deleting files meanwhile.
    """

    def __init__(self, root: Path, skipped: frozenset[bytes] = frozenset()) -> None:
        self.top = os.fsencode(root) + b"/"
        self.skipped = skipped
        """Files and folders that are not looked at."""
        self.folders: dict[bytes, FolderStatus] = {}
        """A folder comes before those in it."""
        self.listed: dict[bytes, dict[bytes, FileStatus]] = {}
        """The files of those folders that were looked into. Nothing has changed in the others."""
        self.unvisited: set[bytes] = {b""}
        """Folders that a listing has shown, and that are not among `folders` yet."""

    @property
    def files(self) -> dict[bytes, FileStatus]:
        return {path: status for files in self.listed.values() for path, status in files.items()}

    def revisit(self, known: Mapping[bytes, FolderStatus], doubted: Collection[bytes]) -> None:
        """Find the `known` folders again, and list the `doubted` and the changed. New ones are not entered."""
        for folder, before in known.items():
            parent = parent_of(folder)
            is_where_it_was = parent in self.folders and parent not in self.listed and folder not in self.skipped
            if folder in self.unvisited or is_where_it_was:
                status = self._enter(folder)
                if status and (status != before or folder in doubted):
                    self._list(folder)

    def look_into(self, folders: Iterable[bytes]) -> None:
        """List those of these folders that are there and were passed over."""
        for folder in folders:
            if folder in self.folders and folder not in self.listed:
                self._list(folder)

    def finish(self) -> None:
        """List the new folders, and all in them."""
        while self.unvisited:
            folder = next(iter(self.unvisited))
            if self._enter(folder):
                self._list(folder)

    def skip(self, paths: frozenset[bytes]) -> None:
        """Skip these in place of the earlier ones."""
        earlier = self.skipped
        self.skipped = paths
        self.unvisited -= paths
        for path in paths - earlier:
            self.listed.get(parent_of(path), {}).pop(path, None)
        inside = tuple(path + b"/" for path in paths - earlier if path in self.folders)
        if inside:
            for folder in [folder for folder in self.folders if (folder + b"/").startswith(inside)]:
                self.forget(folder)
            self.unvisited = {folder for folder in self.unvisited if not folder.startswith(inside)}
        for folder in {parent_of(path) for path in earlier - paths} & self.folders.keys():
            self._list(folder)

    def forget(self, folder: bytes) -> None:
        del self.folders[folder]
        self.listed.pop(folder, None)

    def _enter(self, folder: bytes) -> FolderStatus | None:
        self.unvisited.discard(folder)
        try:
            seen = os.lstat(self.top + folder)
            if not stat.S_ISDIR(seen.st_mode):
                return None
            if seen.st_mode & stat.S_IRWXU != stat.S_IRWXU:
                os.chmod(self.top + folder, seen.st_mode | stat.S_IRWXU)
        except (FileNotFoundError, NotADirectoryError):
            return None
        status = self.folders[folder] = FolderStatus(seen.st_mode, seen.st_ino, seen.st_ctime_ns)
        return status

    def _list(self, folder: bytes) -> None:
        files = self.listed[folder] = {}
        prefix = folder + b"/" if folder else b""
        with suppress(FileNotFoundError, NotADirectoryError):
            for name, seen in listing(self.top + folder):
                path = prefix + name
                if path == b".git" or path in self.folders or path in self.skipped:
                    continue
                if stat.S_ISDIR(seen.st_mode):
                    self.unvisited.add(path)
                else:
                    files[path] = FileStatus.of(seen)


def scan(root: Path, skipped: frozenset[bytes] = frozenset()) -> Scan:
    """Everything but the `skipped`."""
    found = Scan(root, skipped)
    found.finish()
    return found


def rescan(root: Path, earlier: Scan, since: int) -> Scan:
    """For a tree in which only git has written. It replaces a file, which changes the folder's status."""
    found = Scan(root, earlier.skipped)
    found.revisit(earlier.folders, {folder for folder, status in earlier.folders.items() if status.changed >= since})
    found.finish()
    found.listed = {folder: files for folder, files in earlier.listed.items() if folder in found.folders} | found.listed
    return found
