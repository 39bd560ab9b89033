"""The work tree as a model may name it: nothing outside it, and nothing of git's."""

import os
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from covey.errors import BadInput
from covey.protocol.formats.text import MAX_FILE_BYTES, decode, suggest, tidy
from covey.protocol.settings.role import Role
from covey.protocol.team.permissions import is_in_project, is_plain, may_write, selects
from covey.protocol.turns import terms
from covey.runtimes.api import ignored_folders

_MAX_PATH = 1024


def _child(folder: Path, name: str) -> Path:
    """The file or folder called `name`, in whichever Unicode form its name was saved."""
    if os.path.lexists(folder / name):
        return folder / name
    alike = (found for found in sorted(os.listdir(folder) if folder.is_dir() else ()) if tidy(found) == tidy(name))
    return folder / next(alike, unicodedata.normalize("NFC", name))


class RoleFiles:
    def __init__(self, root: Path, role: Role, hidden: Collection[str] = ()) -> None:
        """The files in `hidden` are treated as absent."""
        self._hidden = hidden
        self._given = root
        self._role = role
        self.root = root.resolve()

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def find(self, name: str, *, follow: bool = True) -> Path:
        """The real path, which need not exist. Without `follow`, a symbolic link at its end stands for itself."""
        if len(name) > _MAX_PATH or "\0" in name:
            raise BadInput("That is not a path.")
        wanted = PurePosixPath(name)
        for root in (self.root, self._given):
            wanted = wanted.relative_to(root) if wanted.is_relative_to(root) else wanted
        path = self.root
        for depth, part in enumerate(wanted.parts, 1):
            path = _child(path, part)
            if follow or depth < len(wanted.parts) or part == "..":
                path = Path(os.path.realpath(path))
            if path != self.root and not (path.is_relative_to(self.root) and is_plain(self.name(path))):
                raise BadInput(f"`{name}` is outside the work tree.", "Give a path from its root.")
        return path

    def existing(self, name: str, *, follow: bool = True) -> Path:
        path = self.find(name, follow=follow)
        if not os.path.lexists(path) or self.name(path) in self._hidden:
            beside = map(self.name, self._children(path.parent)) if path.parent.is_dir() else ()
            raise BadInput(f"`{name}` does not exist.", suggest(self.name(path), beside))
        return path

    def writable(self, path: Path) -> Path:
        if not may_write(self._role, self.name(path)):
            hint = terms.why_not_writable(self._role, self.name(path))
            raise BadInput(f"You may not write `{self.name(path)}`.", hint)
        if path.exists() and not (path.is_file() or path.is_symlink()):
            raise BadInput(f"`{self.name(path)}` is not a file.")
        return path

    def read(self, path: Path) -> str:
        return decode(self.read_bytes(path, MAX_FILE_BYTES + 1), self.name(path))

    def read_bytes(self, path: Path, most: int) -> bytes:
        """Follows no link, since a role's process may have put one in the path after it was checked."""
        if not path.is_file():  # opening a pipe would wait for ever
            raise BadInput(f"`{self.name(path)}` is not a file.")
        descriptor = os.open(self.root, os.O_RDONLY)
        try:
            for part in path.relative_to(self.root).parts:
                inner = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
                os.close(descriptor)
                descriptor = inner
            with open(descriptor, "rb", closefd=False) as file:
                return file.read(most) or b""
        finally:
            os.close(descriptor)

    def selected(self, name: str) -> Iterator[Path]:
        """The file, the files in the folder, or those that a pattern as in .gitignore matches."""
        if os.path.lexists(self.find(name)) or not any(mark in name for mark in "*?["):
            return self.walk(self.existing(name))
        found = [path for path in self.walk(self.root) if selects([name.removeprefix("./")], self.name(path))]
        if not found:
            raise BadInput(f"No file matches `{name}`.")
        return iter(found)

    def walk(self, path: Path) -> Iterator[Path]:
        """Everything but folders at or under `path`, in order. Links are not followed.

        In a project, a folder that git ignores is entered only if `path` is that folder, or lies in it.
        """
        start = path
        is_ignored = ignored_folders.finder(self.root, self.read)
        skips_ignored = is_in_project(self._role) and (start == self.root or not is_ignored(start))
        pending = [start]
        while pending:
            path = pending.pop()
            if path.is_dir() and not path.is_symlink():
                if not (skips_ignored and path != start and is_ignored(path)):
                    pending += reversed(self._children(path))
            else:
                yield path

    def _children(self, folder: Path) -> list[Path]:
        found = [folder / name for name in sorted(os.listdir(folder)) if is_plain(name)]
        return [path for path in found if self.name(path) not in self._hidden] if self._hidden else found
