"""Undoing commits that others may have built on since."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from covey.protocol.snapshot import EXECUTABLE, PLAIN, Edit, TreeEntry
from covey.store.git.objects import Objects


class Reverted(NamedTuple):
    edits: list[Edit]
    entangled: list[str]
    """Paths in which others rewrote the very lines, so that some of the change may be left."""


def revert(objects: Objects, steps: Sequence[Edit], tip: str) -> Reverted:
    """The edits on top of `tip` that undo `steps`, which are in the order of their making, and nothing else."""
    root = objects.root(tip)
    at_tip = {step.path: objects.entry(root, step.path) for step in steps}
    files = dict(at_tip)
    entangled = set[str]()
    for step in reversed(steps):
        files[step.path], whole = _undo(objects, step, files[step.path])
        if not whole:
            entangled.add(step.path)
    edits = [Edit(path, at_tip[path], entry) for path, entry in files.items() if entry != at_tip[path]]
    return Reverted(edits, sorted(entangled))


def _content(objects: Objects, entry: TreeEntry | None) -> bytes:
    return (objects.read(entry.oid) or b"") if entry else b""


def _undo(objects: Objects, step: Edit, here: TreeEntry | None) -> tuple[TreeEntry | None, bool]:
    """The file without the step, and whether all of the step is gone from it."""
    _, before, after = step
    if here in (before, after):
        return before, True
    if here is None or after is None:  # somebody has deleted it since, or made it anew
        return here, True
    if any(entry and entry.mode not in (PLAIN, EXECUTABLE) for entry in (before, after, here)):
        return here, False
    old, new, present = (_content(objects, entry) for entry in (before, after, here))
    if b"\0" in old + new + present:
        return here, False
    text, whole = objects.merge(new, old, present)
    if not whole:
        text, whole = _undo_lines(old, new, present)
    if before is None and not text.strip():
        return None, whole
    mode = before.mode if before and here.mode == after.mode else here.mode
    return TreeEntry(mode, objects.write("blob", text)), whole


def _undo_lines(old: bytes, new: bytes, present: bytes) -> tuple[bytes, bool]:
    """git calls changes to neighbouring lines a conflict. This takes out the lines that still stand as written."""
    old_lines, new_lines, lines = (text.splitlines(keepends=True) for text in (old, new, present))
    place = {
        block.a + offset: block.b + offset
        for block in _compare(new_lines, lines).get_matching_blocks()
        for offset in range(block.size)
    }
    dropped = set[int]()
    restored = dict[int, list[bytes]]()
    whole = True
    for kind, old_start, old_end, start, end in _compare(old_lines, new_lines).get_opcodes():
        if kind == "equal":
            continue
        standing = [place[number] for number in range(start, end) if number in place]
        dropped.update(standing)
        whole = whole and len(standing) == end - start
        # Where others rewrote all of a passage, theirs takes the place of what it had replaced.
        if standing or kind == "delete":
            following = next((place[number] for number in range(start, len(new_lines)) if number in place), len(lines))
            restored.setdefault(following, []).extend(old_lines[old_start:old_end])
    result: list[bytes] = []
    for number, line in enumerate(lines):
        result += restored.get(number, [])
        if number not in dropped:
            result.append(line)
    result += restored.get(len(lines), [])
    ended = [line if line.endswith((b"\n", b"\r")) else line + b"\n" for line in result[:-1]]
    return b"".join([*ended, *result[-1:]]), whole


def _compare(first: list[bytes], second: list[bytes]) -> SequenceMatcher[bytes]:
    """A line is the same line whatever it ends with."""
    return SequenceMatcher(None, [line.rstrip(b"\r\n") for line in first], [line.rstrip(b"\r\n") for line in second])
