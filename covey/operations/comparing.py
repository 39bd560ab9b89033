"""Edits made ready to be read whole: prose as tracked changes, and other text by line."""

from collections.abc import Sequence
from typing import NamedTuple

from covey.protocol.history import tracking
from covey.protocol.history.tracking import TrackedParagraph
from covey.protocol.snapshot import Edit
from covey.store.git import diffs
from covey.store.git.diffs import Difference
from covey.store.git.objects import Objects

_LONGEST_TRACKED = 2_000_000
"""Characters. A longer text is compared by line, which git does faster."""


class ComparedFile(NamedTuple):
    difference: Difference
    paragraphs: Sequence[TrackedParagraph] = ()
    """All of the text, if it is compared by word."""


def files(objects: Objects, edits: Sequence[Edit], *, by_line: bool = False) -> list[ComparedFile]:
    """With each renamed file as one."""
    paired = diffs.paired(objects, edits)
    found = {}
    for edit in paired:
        if by_line or not edit.is_prose:
            continue
        before, after = diffs.text_of(objects, edit.before), diffs.text_of(objects, edit.after)
        if before is not None and after is not None and max(len(before), len(after)) <= _LONGEST_TRACKED:
            paragraphs = tracking.track(before, after)
            added, removed = tracking.count(paragraphs, "added"), tracking.count(paragraphs, "removed")
            found[edit] = ComparedFile(Difference(edit, "word", added, removed), paragraphs)
    for difference in diffs.compare(objects, [edit for edit in paired if edit not in found], by_word=False):
        found[difference.edit] = ComparedFile(difference)
    return [found[edit] for edit in paired]
