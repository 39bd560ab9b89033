"""What a turn changed, and which of the things in it are new."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from covey.protocol.formats.text import tidy

SYMLINK = "120000"
SUBMODULE = "160000"
_JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")


@dataclass(frozen=True)
class Change:
    """One changed path. A rename is a deletion and an addition, and a symlink's content is its target."""

    path: str
    mode: str
    """The git mode of the new side; `000000` if the path was deleted."""
    before: bytes | None
    after: bytes | None


@dataclass(frozen=True)
class Finding:
    check: str
    text: str


class Hit(NamedTuple):
    """Something that a scan found in a text. Hits with equal keys are the same thing in different places."""

    start: int
    end: int
    key: str
    what: str


class Located(NamedTuple):
    path: str
    line: int
    hit: Hit


def is_binary(data: bytes, path: str = "") -> bool:
    """Git's own rule, except that a stray NUL does not take a manuscript out of the checks."""
    return b"\0" in data[:8000] and not path.lower().endswith((".md", ".markdown", ".txt", ".srt", ".vtt"))


def as_text(data: bytes | None) -> str:
    return tidy((data or b"").decode("utf-8", "replace")).replace("\r", "\n")


def to_scan(path: str, data: bytes | None) -> str:
    """The text with its letters spelt out, which JSON often gives as escapes. Its lines keep their numbers."""

    def letter(escape: re.Match[str]) -> str:
        character = chr(int(escape[1], 16))
        return character if character.isprintable() else " "

    text = as_text(data)
    return _JSON_ESCAPE.sub(letter, text) if path.lower().endswith(".json") else text


def locate(path: str, text: str, hits: Iterable[Hit]) -> Iterator[Located]:
    line = 1
    position = 0
    for hit in sorted(hits):
        line += text.count("\n", position, hit.start)
        position = hit.start
        yield Located(path, line, hit)


def introduced(changes: Sequence[Change], scan: Callable[[str], Iterable[Hit]]) -> list[Located]:
    """The hits that the changes added. One that was only moved, rewrapped or renamed with its file is not new."""
    found: list[tuple[Located, str]] = []  # each with the text of its line
    for change in changes:
        text = to_scan(change.path, change.after)
        hits = list(scan(text))
        if hits:
            lines = text.split("\n")
            found += [(place, lines[place.line - 1]) for place in locate(change.path, text, hits)]
    if not found:
        return []
    earlier: Counter[str] = Counter()
    old_lines: set[tuple[str, str]] = set()
    for change in changes:
        text = to_scan(change.path, change.before)
        earlier.update(hit.key for hit in scan(text))
        old_lines.update((change.path, line) for line in text.split("\n"))
    on_old_lines = [place for place, line in found if (place.path, line) in old_lines]
    on_new_lines = [place for place, line in found if (place.path, line) not in old_lines]
    new = []
    # Hits on unchanged lines use up the earlier ones first, so that a finding points at the line that was added.
    for place in on_old_lines + on_new_lines:
        earlier[place.hit.key] -= 1
        if earlier[place.hit.key] < 0:
            new.append(place)
    return sorted(new)
