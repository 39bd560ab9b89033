"""Compared files as the page shows them. `diff.html` draws them."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from rapidfuzz.distance import Indel

from covey.operations.comparing import ComparedFile
from covey.protocol.history import matching
from covey.store.git.diffs import Difference
from covey.web import folding
from covey.web.folding import ParagraphRun

_KINDS = {"+": "added", "-": "removed", " ": "same", "@": "hunk", "\\": "unended"}
_HUNK = re.compile(r"@@ -(?P<old>\d+)\S* \+(?P<new>\d+)\S* @@ ?(?P<heading>.*)", re.DOTALL)
_WORD = re.compile(r"\w+|\s+|\W")
_LONGEST_COMPARED = 20_000


class DiffLine(NamedTuple):
    kind: str
    old: int
    new: int
    """Its number in the new file. A removed line has that of the line which follows it there."""
    pieces: list[str]
    """Its text, in pieces that alternate between unchanged and changed. The first is unchanged."""


class FileDiff(NamedTuple):
    difference: Difference
    runs: list[ParagraphRun]
    lines: list[DiffLine]

    @property
    def is_only_respaced(self) -> bool:
        _path, _old_path, before, after = self.difference.edit
        is_edited = bool(before and after and before.oid != after.oid)
        return is_edited and self.difference.unit == "word" and all(run.is_folded for run in self.runs)


def shown(files: Sequence[ComparedFile]) -> list[FileDiff]:
    """No content is left out: the author may be about to approve it."""
    return [FileDiff(difference, folding.folded(text), numbered(difference.hunks)) for difference, text in files]


def numbered(hunks: str) -> list[DiffLine]:
    lines = []
    old = new = 0
    for text in filter(None, hunks.replace("\r\n", "\n").split("\n")):
        kind = _KINDS[text[0]]
        hunk = _HUNK.match(text)
        if hunk:
            old, new = int(hunk["old"]), int(hunk["new"])
        lines.append(DiffLine(kind, old, new, [hunk["heading"] if hunk else text[1:]]))
        if kind in ("same", "removed"):
            old += 1
        if kind in ("same", "added"):
            new += 1
    _mark_changed_words(lines)
    return lines


def _mark_changed_words(lines: list[DiffLine]) -> None:
    """An added line is compared with the one most like it among those that were removed just above."""
    for has_changed, group in groupby(lines, key=lambda line: line.kind not in ("same", "hunk")):
        block = [line for line in group if has_changed and len(line.pieces[0]) <= _LONGEST_COMPARED]
        removed, added = ([line.pieces for line in block if line.kind == kind] for kind in ("removed", "added"))
        for one, other in matching.pairs([each[0].strip() for each in removed], [each[0].strip() for each in added]):
            removed[one][:], added[other][:] = _marked(removed[one][0], added[other][0])


def _marked(old: str, new: str) -> tuple[list[str], list[str]]:
    old_words, new_words = _WORD.findall(old), _WORD.findall(new)
    old_pieces, new_pieces = [""], [""]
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
