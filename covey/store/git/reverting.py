"""Undoing commits that others may have built on since."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from covey.errors import Pruned
from covey.protocol.history.word_diff import is_prose
from covey.protocol.snapshot import EXECUTABLE, FOLDER, PLAIN, Edit, TreeEntry
from covey.store.git import blobs
from covey.store.git.diffs import FileEdit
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


def revert_exactly(objects: Objects, steps: Sequence[FileEdit], tip: str, renamed: Mapping[str, str]) -> Reverted:
    """Like `revert`, for an undo that must be whole: if any path is entangled, the edits are not to be used.

    `renamed` has the present names of the files that others have moved since.
    """
    root = objects.root(tip)
    paths = {*renamed.values(), *(path for step in steps for path in (step.path, step.old_path))}
    at_tip = {path: file_at(objects, root, path) for path in sorted(paths)}
    files = dict(at_tip)
    entangled = set[str]()
    for step in reversed(steps):
        path = renamed.get(step.path, step.path)
        target = path if step.old_path == step.path else step.old_path
        entry, whole = undo_exactly(objects, Edit(path, step.before, step.after), files[path])
        if not whole or (target != path and (files[target] or path != step.path)):
            entangled.add(step.path)
        else:
            files[path] = None
            files[target] = entry
    edits = [Edit(path, at_tip[path], entry) for path, entry in files.items() if entry != at_tip[path]]
    return Reverted(edits, sorted(entangled))


def obstructed(objects: Objects, edits: Sequence[Edit], tip: str) -> list[str]:
    """The files that cannot come back, because a folder has their name or a file has their folder's."""
    root = objects.root(tip)
    without = objects.edit(root, {edit.path: None for edit in edits if edit.before})

    def is_free(path: str) -> bool:
        folders = (path[:at] for at, char in enumerate(path) if char == "/")
        return not objects.entry(without, path) and not any(file_at(objects, without, folder) for folder in folders)

    return [edit.path for edit in edits if edit.after and not is_free(edit.path)]


def file_at(objects: Objects, root: str, path: str) -> TreeEntry | None:
    entry = objects.entry(root, path)
    return entry if entry and entry.mode != FOLDER else None


def undo_exactly(objects: Objects, step: Edit, here: TreeEntry | None) -> tuple[TreeEntry | None, bool]:
    """The file without the step and with all that others did to it, and whether there is such a file."""
    from covey.protocol.history.merging import merge

    path, before, after = step
    if here in (before, after):
        return before, True
    if not (before and after and here) or {before.mode, after.mode, here.mode} - {PLAIN, EXECUTABLE}:
        return here, False
    mode = before.mode if here.mode == after.mode else here.mode
    if before.oid == after.oid:
        return TreeEntry(mode, here.oid), True
    if here.oid in (before.oid, after.oid):
        return TreeEntry(mode, before.oid), True
    if blobs.any_binary(objects, (before, after, here)):
        return here, False
    old, new, present = (_content(objects, entry).decode(errors="surrogateescape") for entry in (before, after, here))
    text = None if "\0" in old + new + present else merge(new, old, present, prose=is_prose(path))
    if text is None:
        return here, False
    return TreeEntry(mode, objects.write("blob", text.encode(errors="surrogateescape"))), True


def _content(objects: Objects, entry: TreeEntry | None) -> bytes:
    """A blob that is gone is an error, never an empty file."""
    data = objects.read(entry.oid) if entry else b""
    if entry and data is None:
        raise Pruned(entry.oid)
    return data or b""


def _undo(objects: Objects, step: Edit, here: TreeEntry | None) -> tuple[TreeEntry | None, bool]:
    """The file without the step, and whether all of the step is gone from it."""
    _, before, after = step
    if here in (before, after):
        return before, True
    if here is None or after is None:  # somebody has deleted it since, or made it anew
        return here, True
    if any(entry and entry.mode not in (PLAIN, EXECUTABLE) for entry in (before, after, here)):
        return here, False
    if blobs.any_binary(objects, (before, after, here)):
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
