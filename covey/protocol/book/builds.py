"""What a build leaves in `build/`: the book's files, and a record of what each was made from."""

from datetime import datetime
from typing import Literal

import msgspec

BUILD = "build"
RECORD = f"{BUILD}/.built.json"

BookFormat = Literal["epub", "pdf", "docx"]
FORMATS: tuple[BookFormat, ...] = ("epub", "pdf", "docx")


class BuiltFile(msgspec.Struct, frozen=True):
    path: str
    """From the workspace's root."""
    edition: str
    format: BookFormat
    commit: str
    built: datetime
    sources: dict[str, str]
    """The blob of each file that went into it, by path. The build is out of date where one differs."""


def built_path(edition: str, format: BookFormat) -> str:
    return f"{BUILD}/book-{edition}.{format}" if edition else f"{BUILD}/book.{format}"


def parse_record(data: bytes) -> list[BuiltFile]:
    """A damaged record counts as no build, since the next build writes it again."""
    try:
        return msgspec.json.decode(data, type=list[BuiltFile])
    except msgspec.DecodeError:
        return []


def render_record(files: list[BuiltFile]) -> bytes:
    return msgspec.json.encode(files)
