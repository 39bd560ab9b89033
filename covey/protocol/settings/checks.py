"""Settings of the shipped checks."""

from enum import Enum
from typing import Annotated

from msgspec import Meta

from covey.protocol.formats.text import tidy
from covey.protocol.formats.validation import Shape

CHAPTERS = "/rozdzialy/"
PARATEXT = "/paratekst/"
EVERY_EDITION = (CHAPTERS, PARATEXT, "!README.md")
ORIGINAL_EDITION = (*EVERY_EDITION, "!en/", "!*.en.*", "!*[-_]en.*")
"""Not the English translation, whose quotations differ from the transcripts by design."""


class Mark(Enum):
    """A way of marking a quotation, named by how it opens."""

    LOW = "„"
    ANGLE = "«"
    STRAIGHT = '"'
    SINGLE = "‘"
    BLOCK = ">"


def _mark(text: str) -> Mark:
    try:
        return Mark(text.strip()[:1].translate(str.maketrans("»“'‚›‹", '«"‘‘‘‘')))
    except ValueError:
        raise ValueError(f"""`{text[:40]}` is not one of „”, «», '""', "‘’" and '>'""") from None


def _pattern(text: str) -> str:
    if ", " in text:
        raise ValueError(f"`{text[:40]}` looks like several patterns; write them as [one, two]")
    if set(text) & set("\\[") or text.strip() == "!":  # nothing else can be malformed, and pathspec is slow to import
        from pathspec import GitIgnoreSpec

        GitIgnoreSpec.from_lines([text])
    return tidy(text).removeprefix(".") if text.startswith("./") else tidy(text)


Patterns = tuple[Annotated[str, _pattern], ...]


class Names(Shape, frozen=True, kw_only=True):
    forbidden: tuple[str, ...] = ()
    forbidden_file: str = ""
    forbidden_version: str = ""
    forbidden_except: Patterns = ()
    canon: Patterns = ("/kanon/",)
    files: Patterns = EVERY_EDITION
    allow: tuple[str, ...] = ()


class Quotes(Shape, frozen=True, kw_only=True):
    sources: Patterns = ("/zapisy/", "!README.md")
    files: Patterns = ORIGINAL_EDITION
    marks: tuple[Annotated[Mark, _mark], ...] = tuple(Mark)
    min_words: Annotated[int, Meta(ge=1)] = 4
    allow: tuple[str, ...] = ()
