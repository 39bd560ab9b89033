"""The work tree as a model may name it: nothing outside it, and nothing of git's."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from covey.errors import BadInput
from covey.protocol.formats.text import MAX_FILE_BYTES, decode, suggest, tidy
from covey.protocol.settings.role import Role
from covey.protocol.team.permissions import is_plain, may_write

_MAX_PATH = 1024


def _child(folder: Path, name: str) -> Path:
    """The file or folder called `name`, in whichever Unicode form its name was saved."""
    if os.path.lexists(folder / name):
        return folder / name
    alike = (found for found in sorted(os.listdir(folder) if folder.is_dir() else ()) if tidy(found) == tidy(name))
    return folder / next(alike, unicodedata.normalize("NFC", name))


class RoleFiles:
    def __init__(self, root: Path, role: Role) -> None:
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
        if not os.path.lexists(path):
            beside = map(self.name, self._children(path.parent)) if path.parent.is_dir() else ()
            raise BadInput(f"`{name}` does not exist.", suggest(self.name(path), beside))
        return path

    def writable(self, path: Path) -> Path:
        if not may_write(self._role, self.name(path)):
            raise BadInput(f"You may not write `{self.name(path)}`.", f"You write: {', '.join(self._role.writes)}.")
        if path.exists() and not (path.is_file() or path.is_symlink()):
            raise BadInput(f"`{self.name(path)}` is not a file.")
        return path

    def read(self, path: Path) -> str:
        if not path.is_file():  # opening a pipe would wait for ever
            raise BadInput(f"`{self.name(path)}` is not a file.")
        with path.open("rb") as file:
            return decode(file.read(MAX_FILE_BYTES + 1), self.name(path))

    def walk(self, path: Path) -> Iterator[Path]:
        """Everything but folders at or under `path`, in order. Links are not followed."""
        pending = [path]
        while pending:
            path = pending.pop()
            if path.is_dir() and not path.is_symlink():
                pending += reversed(self._children(path))
            else:
                yield path

    @staticmethod
    def _children(folder: Path) -> list[Path]:
        return [folder / name for name in sorted(os.listdir(folder)) if is_plain(name)]
