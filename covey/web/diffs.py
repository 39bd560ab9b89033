"""A diff as the page shows it. In prose a line is a paragraph, so the words that changed are marked."""

import re
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import Indel

_KINDS = {"+": "added", "-": "removed", "@": "hunk"}
_WORD = re.compile(r"\w+\s*|\W\s*")
_LONGEST_COMPARED = 20_000
_ALIKE = 0.4


class DiffLine(NamedTuple):
    kind: str
    pieces: list[str]
    """Its text, in pieces that alternate between unchanged and changed. The first is unchanged."""


class FileDiff(NamedTuple):
    path: str
    lines: list[DiffLine]
    added: int
    removed: int


def changes(diff: str) -> list[FileDiff]:
    """One for each file. No line of content is left out: the author may be about to approve it."""
    return [_change(part) for part in re.split(r"(?m)^diff --git ", diff) if part.strip()]


def _change(part: str) -> FileDiff:
    head, first_hunk, body = part.replace("\r\n", "\n").rstrip("\n").partition("\n@@")
    names, *notes = head.split("\n")
    lines = [DiffLine("hunk", [note]) for note in notes if not note.startswith(("index ", "--- ", "+++ "))]
    if first_hunk:
        lines += _hunk_lines(f"@@{body}".split("\n"))
    kinds = [line.kind for line in lines]
    unrenamed = re.fullmatch(r"a/(?P<path>.*) b/(?P=path)", names)
    return FileDiff(unrenamed["path"] if unrenamed else names, lines, kinds.count("added"), kinds.count("removed"))


def _hunk_lines(texts: list[str]) -> list[DiffLine]:
    """Added lines are compared, one by one, with the removed lines just above them."""
    lines: list[DiffLine] = []
    removed: list[DiffLine] = []
    for kind, group in groupby(texts, key=lambda text: _KINDS.get(text[:1], "same")):
        block = [DiffLine(kind, [text]) for text in group]
        if kind == "added":
            for old, new in zip(removed, block, strict=False):
                old.pieces[:], new.pieces[:] = _marked("".join(old.pieces), "".join(new.pieces))
        removed = block if kind == "removed" else []
        lines += block
    return lines


def _marked(old: str, new: str) -> tuple[list[str], list[str]]:
    """The pieces of both lines. Lines that are very long, or have little in common, stay in one piece."""
    old_words = _WORD.findall(old.removeprefix("-"))
    new_words = _WORD.findall(new.removeprefix("+"))
    if max(len(old), len(new)) > _LONGEST_COMPARED or Indel.normalized_similarity(old_words, new_words) < _ALIKE:
        return [old], [new]
    old_pieces = ["-"]
    new_pieces = ["+"]
    for step in Indel.opcodes(old_words, new_words):
        has_changed = step.tag != "equal"
        _extend(old_pieces, old_words[step.src_start : step.src_end], has_changed)
        _extend(new_pieces, new_words[step.dest_start : step.dest_end], has_changed)
    return old_pieces, new_pieces


def _extend(pieces: list[str], words: list[str], has_changed: bool) -> None:
    last_has_changed = len(pieces) % 2 == 0
    if words and has_changed != last_has_changed:
        pieces.append("")
    pieces[-1] += "".join(words)
