"""The permissions check: where a change may be, and what kind of file it may make."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from covey.checks import rights
from covey.checks.changes import SUBMODULE, SYMLINK, Change, Finding, whole
from covey.protocol.settings.role import Role
from covey.protocol.team.permissions import disk_name, is_plain, may_write
from covey.protocol.turns import terms

PERMISSIONS = "permissions"

_UNPORTABLE = re.compile(
    r'[\x00-\x1f<>:"\\|?*\ud800-\udfff]|[. ]$|^(?:con|prn|aux|nul|com[1-9¹²³]|lpt[1-9¹²³]) *(?:\.|$)', re.IGNORECASE
)


def check_paths(changes: Sequence[Change], role: Role | None, tree: Path) -> Iterator[Finding]:
    for change in changes:
        refusal = _refusal(change, role, tree) if role else ""
        problem = refusal or _bad_name(change)
        if problem:
            yield Finding(PERMISSIONS, f"{change.path}: {problem}")
    added = [change.path for change in changes if change.before is None and is_plain(change.path)]
    for path, twin in _collisions(added, tree):
        yield Finding(PERMISSIONS, f"{path}: on macOS and Windows this collides with `{twin}`. Use that spelling.")


def leaves_tree(change: Change, tree: Path) -> bool:
    if change.mode != SYMLINK:
        return False
    target = os.fsdecode(whole(change.after))
    if os.path.isabs(target):
        return True
    written = os.path.join(os.path.dirname(change.path), target)
    followed = os.path.relpath(os.path.realpath(tree / written), os.path.realpath(tree))
    return not all(path == "." or is_plain(path) for path in (os.path.normpath(written), followed))


def _refusal(change: Change, role: Role, tree: Path) -> str:
    if not may_write(role, change.path):
        if change.after is None:
            verb = "delete or rename"
        elif change.before is None:
            verb = "create"
        else:
            verb = "change"
        return f"{role.name} may not {verb} this file. {terms.why_not_writable(role, change.path)} Undo the change."
    if change.mode == SUBMODULE:
        return "a role may not add or move a submodule. Remove the `.git` in that folder, or the folder."
    if leaves_tree(change, tree):
        return "the symbolic link leads out of the work tree. Remove it."
    return rights.refusal(change, role)


def _bad_name(change: Change) -> str:
    if change.before is None:
        for part in change.path.split("/"):
            if _UNPORTABLE.search(part) or len(os.fsencode(part)) > 255:
                return (
                    "the name is not valid on every system. Rename it: no control characters or "
                    '< > : " \\ | ? *, no dot or space at the end, no device name such as `aux`.'
                )
    return ""


def _parts(path: str) -> list[tuple[str, str]]:
    """Each name in the path, with the folder that holds it."""
    names = path.split("/")
    return [("/".join(names[:n]), name) for n, name in enumerate(names)]


def _collisions(added: Sequence[str], tree: Path) -> Iterator[tuple[str, str]]:
    """Added paths with a part that differs from a neighbour only in letter case or Unicode form."""
    parts_of = {path: _parts(path) for path in added}
    ours: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    on_disk: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for folder, name in {part for parts in parts_of.values() for part in parts}:
        ours[folder, disk_name(name)].add(name)
    for folder in {folder for folder, _ in ours}:
        with suppress(FileNotFoundError, NotADirectoryError):
            for name in os.listdir(tree / folder):
                on_disk[folder, disk_name(name)].add(name)
    for path, parts in parts_of.items():
        for folder, name in parts:
            # A disk that folds names lists one spelling, which need not be git's, so the two are not mixed.
            twins = max(ours[folder, disk_name(name)], on_disk[folder, disk_name(name)], key=len)
            if len(twins) > 1:
                yield path, os.path.join(folder, min(twins - {name}))
                break
