"""What `setup` made for a tree's previous inputs. It is kept beside the tree, since checks go back and forth."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import msgspec

from covey.store.repo_paths import digest, overwrite, peek
from covey.store.turns.installed import is_reached_directly, stamps
from covey.store.turns.removing import remove


class _Contents(msgspec.Struct):
    key: str
    parts: list[str]
    stamp: str
    """It shows whether the system has cleaned files away since."""


def exchange(tree: Path, key: str, parts: Collection[str], *, wanted: str) -> list[str] | None:
    """Move the `parts` that were made for `key` out of the tree. If those for `wanted` were kept, move them in.

    Returns the parts that were moved in, or `None`. Without a `key` nothing is moved out.
    """
    previous = Path(f"{tree}.previous")
    leaving = Path(f"{tree}.leaving")
    remove(leaving)
    if key:
        _move_out(tree, key, sorted(parts), leaving)
    moved_in = _move_in(tree, wanted, previous)
    if key or moved_in is not None:
        remove(previous)
    if key:
        leaving.rename(previous)
    return moved_in


def _stamp(folder: Path, parts: list[str]) -> str:
    return digest(sorted(stamps(folder / "files", parts).items()))


def _move(parts: list[str], source: Path, target: Path) -> None:
    for part in parts:
        (target / part).parent.mkdir(parents=True, exist_ok=True)
        (source / part).rename(target / part)


def _move_out(tree: Path, key: str, parts: list[str], folder: Path) -> None:
    folder.mkdir()
    with suppress(OSError):  # without its list of contents, the folder is never used
        _move(parts, tree, folder / "files")
        overwrite(folder / "contents", msgspec.json.encode(_Contents(key, parts, _stamp(folder, parts))))


def _move_in(tree: Path, key: str, folder: Path) -> list[str] | None:
    with suppress(msgspec.DecodeError, OSError):
        contents = msgspec.json.decode(peek(folder / "contents"), type=_Contents)
        has_room = all(is_reached_directly(tree, part) and not os.path.lexists(tree / part) for part in contents.parts)
        if contents.key == key and has_room and contents.stamp == _stamp(folder, contents.parts):
            _move(contents.parts, folder / "files", tree)
            return contents.parts
    return None
