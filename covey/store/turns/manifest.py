"""What covey put into a private work tree, byte for byte.

git cannot say this. It compares files through attributes and filters, and it does not see modes, empty folders or a
nested `.git`.
"""

import hashlib
import os
import stat
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

import msgspec

from covey.protocol.snapshot import TreeEntry
from covey.store.repo_paths import overwrite, peek
from covey.store.turns.removing import remove_if_empty
from covey.store.turns.scanning import FileStatus, FolderStatus, Scan, parent_of


class RecordedFile(msgspec.Struct, array_like=True, gc=False):
    status: FileStatus
    digest: bytes
    """Of its content."""


class RecordedFolder(msgspec.Struct, array_like=True, gc=False):
    status: FolderStatus
    newest: int
    """The latest ctime of the folder and its files."""
    count: int
    files: msgspec.Raw
    """Left encoded, since a turn looks into few folders."""

    @classmethod
    def of(cls, status: FolderStatus, files: Mapping[bytes, RecordedFile]) -> "RecordedFolder":
        newest = max([status.changed, *(file.status.changed for file in files.values())])
        return cls(status, newest, len(files), msgspec.Raw(msgspec.msgpack.encode(files)))


def _digest(file: bytes, status: FileStatus) -> bytes:
    if stat.S_ISLNK(status.mode):
        return os.readlink(file)
    if not status.mode & stat.S_IRUSR:
        os.chmod(file, status.mode | stat.S_IRUSR)
    with open(file, "rb") as opened:
        return hashlib.file_digest(opened, "sha256").digest()


class LastSurvey(msgspec.Struct):
    """What collecting the work found, in a tree in which nothing has run since."""

    folders: list[bytes]
    """No other has changed."""
    at: float


class Manifest(msgspec.Struct, dict=True, forbid_unknown_fields=True):
    turn: str = ""
    owner: str = ""
    """What ran here. Its ignored files are for nothing else."""
    folder_mode: int = 0
    conversions: str = ""
    """A digest of the settings by which git converted the files."""
    attributes: dict[bytes, bytes] = {}
    """The digest of each `.gitattributes`."""
    size_limit: int = 0
    hidden: list[str] = []
    work: dict[bytes, TreeEntry | None] = {}
    """What was laid out on top of the commit."""
    folders: dict[bytes, RecordedFolder] = {}
    """A folder comes before those in it."""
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
    last_survey: LastSurvey | None = None

    @classmethod
    def load(cls, file: Path) -> "Manifest | None":
        try:
            return msgspec.msgpack.decode(peek(file), type=cls)
        except msgspec.DecodeError:
            return None

    def save(self, file: Path) -> None:
        overwrite(file, msgspec.msgpack.encode(self))

    @cached_property
    def _decoded(self) -> dict[bytes, dict[bytes, RecordedFile]]:
        return {}

    def files_in(self, folder: bytes) -> Mapping[bytes, RecordedFile]:
        if folder not in self.folders:
            return {}
        if folder not in self._decoded:
            self._decoded[folder] = msgspec.msgpack.decode(self.folders[folder].files, type=dict[bytes, RecordedFile])
        return self._decoded[folder]

    def file(self, path: bytes) -> RecordedFile | None:
        return self.files_in(parent_of(path)).get(path)

    def paths(self) -> Iterator[bytes]:
        names_alone = msgspec.msgpack.Decoder(dict[bytes, msgspec.Raw])
        for folder in self.folders.values():
            yield from names_alone.decode(folder.files)

    def forget_files(self) -> None:
        self.folders = {}
        self.attributes = {}
        self._decoded.clear()

    def _is_doubtful(self, path: bytes, status: FileStatus) -> bool:
        """Whether its status does not prove the file to be as recorded."""
        recorded = self.file(path)
        return recorded is None or recorded.status != status or status.changed >= self.taken

    def record(self, found: Scan, now: int) -> None:
        """Only files that are new since the last time are read."""
        listed = {
            folder: {path: self._recorded(found.top, path, status) for path, status in files.items()}
            for folder, files in found.listed.items()
        }
        self.folders = {
            folder: RecordedFolder.of(status, listed[folder]) if folder in listed else self.folders[folder]
            for folder, status in found.folders.items()
        }
        self._decoded.clear()
        new_attributes = (path for files in listed.values() for path in files if path.endswith(b".gitattributes"))
        current = ((path, self.file(path)) for path in {*self.attributes, *new_attributes})
        self.attributes = {path: file.digest for path, file in current if file}
        self.ignored = found.skipped
        self.taken = now
        self.last_survey = None

    def _recorded(self, top: bytes, path: bytes, status: FileStatus) -> RecordedFile:
        known = self.file(path)
        if known and not self._is_doubtful(path, status):
            return known
        return RecordedFile(status, _digest(top + path, status))

    def _has_recorded_content(self, top: bytes, path: bytes, status: FileStatus) -> bool:
        """Compares the bytes, the kind of file and the executable bit."""
        recorded = self.file(path)
        if recorded is None:
            return False
        if not self._is_doubtful(path, status):
            return True
        differing = status.mode ^ recorded.status.mode
        if status.size != recorded.status.size or stat.S_IFMT(differing) or differing & stat.S_IXUSR:
            return False
        try:
            return _digest(top + path, status) == recorded.digest
        except FileNotFoundError:
            return False

    def is_untouched(self, root: Path, path: bytes) -> bool:
        """For one file, with no scan."""
        top = os.fsencode(root) + b"/"
        try:
            seen = os.lstat(top + path)
        except OSError:
            return False
        return self._has_recorded_content(top, path, FileStatus.of(seen))

    def gone(self, found: Scan) -> list[bytes]:
        """The recorded files that were not found."""
        folders = [*found.listed, *(self.folders.keys() - found.folders.keys())]
        return [
            path for folder in folders for path in self.files_in(folder) if path not in found.listed.get(folder, ())
        ]

    def changes(self, found: Scan) -> list[bytes]:
        """The paths that were added, deleted or changed in a way that git can record."""
        lent = tuple(folder + b"/" for folder in self.lent)
        own = ((path, status) for path, status in found.files.items() if not path.startswith(lent))
        written = [path for path, status in own if not self._has_recorded_content(found.top, path, status)]
        return sorted([*written, *self.gone(found)])

    def sweep(self, found: Scan) -> None:
        """Delete whatever was found and is not as recorded, and empty folders. They are taken out of `found` too."""
        for files in found.listed.values():
            for path, status in list(files.items()):
                recorded = self.file(path)
                if not (recorded and recorded.status == status and self._has_recorded_content(found.top, path, status)):
                    os.unlink(found.top + path)
                    del files[path]
        perhaps_empty = {folder for folder, files in found.listed.items() if not files}
        for folder, seen in reversed(list(found.folders.items())):
            if folder and folder in perhaps_empty and remove_if_empty(found.top + folder):
                found.forget(folder)
                perhaps_empty.add(parent_of(folder))
            elif seen.mode != self.folder_mode:
                os.chmod(found.top + folder, stat.S_IMODE(self.folder_mode))
