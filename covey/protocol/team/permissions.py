"""Which paths a role may write."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from covey.protocol.layout import FILES, FOLDERS, LEDGER, PROBES
from covey.protocol.projects import lanes

if TYPE_CHECKING:
    from covey.protocol.settings.role import Role

_UNSEEN = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_GIT = re.compile(r"(?:\.git|git~1)[. ]*(?::.*)?", re.DOTALL)


def disk_name(path: str) -> str:
    """Paths with the same disk name are one file on macOS or Windows."""
    return unicodedata.normalize("NFC", _UNSEEN.sub("", path).casefold())


_GUARDED = [disk_name(path).split("/") for path in (*FILES, *FOLDERS, LEDGER, PROBES, "scripts")]


@cache
def _matcher(pattern: str) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines([unicodedata.normalize("NFC", pattern)]).match_file


def selects(patterns: Sequence[str], path: str) -> bool:
    """Whether gitignore-style patterns select a path. The last match wins, and a `!` holds in any letter case."""
    path = unicodedata.normalize("NFC", path)
    for pattern in reversed(patterns):
        if pattern.startswith("!"):
            if _matcher(disk_name(pattern[1:]))(disk_name(path)):
                return False
        elif _matcher(pattern)(path):
            return True
    return False


def is_plain(path: str) -> bool:
    """Whether a path stays inside a work tree and out of git's own folder."""
    return not any(part in ("", ".", "..") or _GIT.fullmatch(part) for part in re.split(r"[/\\]", disk_name(path)))


def is_in_project(role: "Role") -> bool:
    """Whether the role's `writes` apply to a project, where the names of the team's own files mean nothing."""
    return bool(lanes.change_in(role.lane))


def guarded(path: str, *, in_project: bool = False) -> str:
    """The leading part of a path that a pattern has to spell out, or nothing if a wildcard may grant it."""
    parts = [part.rstrip(". ") for part in disk_name(path).split("/")]
    hidden_depth = 1 if parts[0].startswith(".") else 0
    own = [] if in_project else _GUARDED
    depth = max((len(known) for known in own if parts[: len(known)] == known), default=hidden_depth)
    return unicodedata.normalize("NFC", "/".join(path.split("/")[:depth]))


def may_write(role: "Role", path: str) -> bool:
    if not is_plain(path):
        return False
    patterns = role.writes
    name = guarded(path, in_project=is_in_project(role))
    if name:
        patterns = tuple(
            pattern
            for pattern in patterns
            if pattern.startswith("!") or f"{pattern.removeprefix('**').lstrip('/')}/".startswith(f"{name}/")
        )
    return selects(patterns, path)


def may_write_within(role: "Role", name: str) -> bool:
    """Whether the role may write this entry of the root, or perhaps something below it."""
    return any(_reaches(pattern, name) for pattern in role.writes if not pattern.startswith("!"))


def _reaches(pattern: str, name: str) -> bool:
    first = disk_name(pattern.removeprefix("**").lstrip("/").partition("/")[0])
    if guarded(name):
        return first == disk_name(name)
    holds_at_any_depth = pattern.startswith("**") or "/" not in pattern.rstrip("/")
    return holds_at_any_depth or selects([f"/{first}"], disk_name(name))
