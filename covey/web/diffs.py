"""A diff as the page shows it. In prose a line is a paragraph, so the words that changed are marked."""

import re
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import Indel

_KINDS = {"+": "added", "-": "removed", "@": "hunk"}
_LONGEST_COMPARED = 20_000
_ALIKE = 0.4


class DiffLine(NamedTuple):
    kind: str
    pieces: list[str]
    """Its text. Every second piece has changed."""


class FileDiff(NamedTuple):
    path: str
    lines: list[DiffLine]
    added: int
    removed: int


def changes(diff: str) -> list[FileDiff]:
    """One for each file. No line of content is left out: the author may be about to approve it."""
    return [_change(part) for part in re.split(r"(?m)^diff --git ", diff) if part.strip()]


def _change(part: str) -> FileDiff:
    head, mark, body = part.replace("\r\n", "\n").rstrip("\n").partition("\n@@")
    names, *notes = head.split("\n")
    lines = [DiffLine("hunk", [note]) for note in notes if not note.startswith(("index ", "--- ", "+++ "))]
    before: list[DiffLine] = []
    for kind, texts in groupby((mark + body).split("\n")[1:], key=lambda text: _KINDS.get(text[:1], "same")):
        run = [DiffLine(kind, [text]) for text in texts]
        if kind == "added":
            for old, new in zip(before, run, strict=False):
                old.pieces[:], new.pieces[:] = _marked(old.pieces[0], new.pieces[0])
        before = run if kind == "removed" else []
        lines += run
    kinds, same = [line.kind for line in lines], re.fullmatch(r"a/(.*) b/\1", names)
    return FileDiff(same[1] if same else names, lines, kinds.count("added"), kinds.count("removed"))


def _marked(old: str, new: str) -> tuple[list[str], list[str]]:
    before, after = (re.findall(r"\w+\s*|\W\s*", line[1:]) for line in (old, new))
    if max(len(old), len(new)) > _LONGEST_COMPARED or Indel.normalized_similarity(before, after) < _ALIKE:
        return [old], [new]
    gone, come = [old[0]], [new[0]]
    for step in Indel.opcodes(before, after):
        sides = (gone, before[step.src_start : step.src_end]), (come, after[step.dest_start : step.dest_end])
        for pieces, words in sides:
            if words and (step.tag == "equal") == (len(pieces) % 2 == 0):
                pieces.append("")
            pieces[-1] += "".join(words)
    return gone, come
