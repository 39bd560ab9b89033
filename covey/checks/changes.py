"""What a turn changed, and what a check finds in it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from covey.protocol.formats.text import tidy
from covey.protocol.snapshot import Edit, TreeEntry
from covey.store.git import blobs
from covey.store.git.blobs import START_BYTES, Blob
from covey.store.git.command import PIECE_BYTES
from covey.store.git.objects import Objects

SYMLINK = "120000"
SUBMODULE = "160000"
_JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")

Content = bytes | Blob


class Change(Struct, frozen=True):
    """One changed path. A rename is a deletion and an addition, and a symlink's content is its target."""

    path: str
    mode: str
    """The git mode of the new side; `000000` if the path was deleted."""
    before: Content | None
    after: Content | None


class Finding(Struct, frozen=True):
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


def of_edits(objects: Objects, edits: Iterable[Edit]) -> list[Change]:
    """It reads nothing. A submodule is empty."""

    def content(entry: TreeEntry | None) -> Content | None:
        return (blobs.of_entry(objects, entry) or b"") if entry else None

    return [
        Change(path, after.mode if after else "000000", content(before), content(after))
        for path, before, after in edits
    ]


def whole(content: Content | None) -> bytes:
    """For a file that has to be parsed. What may be a recording or a data set is read with `pieces_of`."""
    return content.whole() if isinstance(content, Blob) else content or b""


def pieces_of(content: Content) -> Iterator[bytes]:
    if isinstance(content, Blob):
        return content.pieces()
    return (content[start : start + PIECE_BYTES] for start in range(0, len(content), PIECE_BYTES))


def size_of(content: Content | None) -> int:
    return content.size if isinstance(content, Blob) else len(content or b"")


def start_of(content: Content | None) -> bytes:
    return content.start if isinstance(content, Blob) else (content or b"")[:START_BYTES]


def is_named_as_text(path: str) -> bool:
    return path.lower().endswith((".md", ".markdown", ".txt", ".srt", ".vtt"))


def is_json(path: str) -> bool:
    return path.lower().endswith(".json")


def is_binary(content: Content | None, path: str = "") -> bool:
    """Git's own rule, except that a stray NUL does not take a manuscript out of the checks."""
    return not is_named_as_text(path) and b"\0" in start_of(content)


def as_text(content: Content | None) -> str:
    return tidy(whole(content).decode("utf-8", "replace")).replace("\r", "\n")


def to_scan(path: str, data: bytes | None) -> str:
    """The text with its letters spelt out, which JSON often gives as escapes. Its lines keep their numbers."""

    def letter(escape: re.Match[str]) -> str:
        character = chr(int(escape[1], 16))
        return character if character.isprintable() else " "

    text = as_text(data)
    return _JSON_ESCAPE.sub(letter, text) if is_json(path) else text


def locate(path: str, text: str, hits: Iterable[Hit]) -> Iterator[Located]:
    line = 1
    position = 0
    for hit in sorted(hits):
        line += text.count("\n", position, hit.start)
        position = hit.start
        yield Located(path, line, hit)
