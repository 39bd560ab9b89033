"""The git-ignored files that `setup` left in a work tree. They stay for later turns if nothing changes them."""

import os
import shutil
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from covey.store.repo_paths import digest, overwrite, peek
from covey.store.turns.removing import remove
from covey.store.turns.scanning import listing

_MOST_SPARED_FILES = 2000
"""A smaller part gets a spare copy. Tests often build anew what `setup` built, and copying is far quicker than it."""

Stamps = dict[bytes, int]
"""The ctime of each file, which no program can set, by its path in the tree."""


def is_reached_directly(tree: Path, path: str) -> bool:
    """Whether no folder on the way is a link, which a role could have pointed out of the tree."""
    return not any(os.path.islink(tree / folder) for folder in Path(path).parents[:-1])


def stamps(tree: Path, paths: Iterable[str]) -> Stamps:
    """Of these files, and of all in these folders."""
    top = os.fsencode(tree) + b"/"
    found: Stamps = {}
    folders = []
    for path in paths:
        if is_reached_directly(tree, path) and os.path.lexists(tree / path):
            seen = os.lstat(tree / path)
            if stat.S_ISDIR(seen.st_mode):
                folders.append(os.fsencode(path))
            else:
                found[os.fsencode(path)] = seen.st_ctime_ns
    while folders:
        folder = folders.pop()
        if not os.access(top + folder, os.R_OK | os.W_OK | os.X_OK):
            os.chmod(top + folder, 0o700)
        for name, seen in listing(top + folder):
            if stat.S_ISDIR(seen.st_mode):
                folders.append(folder + b"/" + name)
            else:
                found[folder + b"/" + name] = seen.st_ctime_ns
    return found


def _delete_added(tree: Path, part: str, recorded: Stamps) -> bool:
    """Returns whether the part is then as recorded."""
    with suppress(OSError):  # a role can make a path that is too long to name
        found = stamps(tree, [part])
        if recorded.items() <= found.items():
            for added in found.keys() - recorded.keys():
                os.unlink(os.fsencode(tree) + b"/" + added)
            return True
    return False


class _KeyAlone(msgspec.Struct):
    key: str = ""


class Installed(msgspec.Struct):
    key: str = ""
    """A digest of all that `setup` depended on. Empty until it has succeeded."""
    parts: dict[str, Stamps] = {}
    """By the top-most ignored file or folder."""

    @classmethod
    def load(cls, tree: Path) -> "Installed":
        try:
            return msgspec.msgpack.decode(peek(f"{tree}.installed"), type=cls)
        except msgspec.DecodeError:
            return cls()

    @staticmethod
    def key_of(tree: Path) -> str:
        """Far quicker than `load`."""
        with suppress(msgspec.DecodeError):
            return msgspec.msgpack.decode(peek(f"{tree}.installed"), type=_KeyAlone).key
        return ""

    def save(self, tree: Path) -> None:
        overwrite(Path(f"{tree}.installed"), msgspec.msgpack.encode(self))

    def restore(self, tree: Path, ignored: Collection[str]) -> None:
        """Delete what was added to a part. A changed part is put back, or else `key` is reset."""
        for part, recorded in list(self.parts.items()):
            if _delete_added(tree, part, recorded):
                continue
            was_there = is_reached_directly(tree, part) and os.path.lexists(tree / part)
            self._drop(tree, part, ignored)
            was_removed = was_there and not os.path.lexists(tree / part)
            if was_removed and _copy(_spare(tree, part), tree / part):
                self.parts[part] = stamps(tree, [part])
            else:
                self.key = ""
            self.save(tree)

    def delete_foreign(self, tree: Path, path: str) -> None:
        """Delete an ignored file or folder, but for what `setup` made in it."""
        if any(f"{path}/".startswith(f"{part}/") for part in self.parts) or not is_reached_directly(tree, path):
            return
        if any(part.startswith(f"{path}/") for part in self.parts):
            for name in os.listdir(tree / path):
                self.delete_foreign(tree, f"{path}/{name}")
        else:
            remove(tree / path)

    def clear(self, tree: Path, ignored: Collection[str]) -> None:
        self.key = ""
        for part in list(self.parts):
            self._drop(tree, part, ignored)

    def _drop(self, tree: Path, part: str, ignored: Collection[str]) -> None:
        """What is no longer ignored has become part of the commit or the work, and stays."""
        del self.parts[part]
        if is_reached_directly(tree, part) and any(f"{part}/".startswith(f"{path}/") for path in ignored):
            remove(tree / part)

    def record(self, tree: Path, ignored: Iterable[str], foreign: Stamps) -> None:
        """`foreign` has the ignored files that were there before `setup`, and that it had not made."""
        parts = {part: stamps(tree, [part]) for part in ignored}
        own = {part: dict(found.items() - foreign.items()) if foreign else found for part, found in parts.items()}
        self.parts = {part: found for part, found in own.items() if found}
        remove(_spares(tree))
        _spares(tree).mkdir()
        for part, found in self.parts.items():
            if len(found) <= _MOST_SPARED_FILES and found == parts[part]:
                _copy(tree / part, _spare(tree, part))


def _spares(tree: Path) -> Path:
    return Path(f"{tree}.spares")


def _spare(tree: Path, part: str) -> Path:
    return _spares(tree) / digest(part)


def _copy(source: Path, target: Path) -> bool:
    """All or nothing, and following no link."""
    with suppress(OSError):
        if source.is_dir() and not source.is_symlink():
            shutil.copytree(source, target, symlinks=True)
        else:
            shutil.copy2(source, target, follow_symlinks=False)
        return True
    remove(target)
    return False
