"""Diffs to be read by people and models: prose by word, code by line, and other files by name."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from covey.protocol.formats.text import lines, one_line, printable
from covey.protocol.history import renames, word_diff
from covey.protocol.history.word_diff import ChangedPassage
from covey.protocol.layout import HISTORY, INBOX, MEMORY, STATE, inside
from covey.protocol.snapshot import EXECUTABLE, PLAIN, Edit, TreeEntry
from covey.store.git.blobs import START_BYTES, Blob
from covey.store.git.command import PIECE_BYTES, names
from covey.store.git.objects import GITLINK, Objects

_LARGEST_BYTES = 8 << 20
_MOST_COMPARISONS = 10_000


class FileEdit(NamedTuple):
    """An edit that may also rename its file."""

    path: str
    old_path: str
    before: TreeEntry | None
    after: TreeEntry | None

    @property
    def is_prose(self) -> bool:
        is_file = all(entry.mode in (PLAIN, EXECUTABLE) for entry in (self.before, self.after) if entry)
        return is_file and word_diff.is_prose(self.path)


class Difference(NamedTuple):
    """What changed in one file."""

    edit: FileEdit
    unit: str = ""
    """`word` or `line`, or nothing for a file that is not compared."""
    added: int = 0
    removed: int = 0
    passages: Sequence[ChangedPassage] = ()
    hunks: str = ""

    @property
    def size(self) -> str:
        return f"+{self.added:,} -{self.removed:,} {self.unit}s" if self.added or self.removed else ""

    @property
    def remarks(self) -> str:
        """All that there is to say of the change, short of its text."""
        path, old_path, before, after = self.edit
        said = []
        if before is None or after is None:
            said.append("new" if after else "deleted")
        elif before.mode != after.mode:
            said.append(f"mode {before.mode} → {after.mode}")
        if old_path != path:
            said.append(f"renamed from {one_line(old_path, 300)}")
        if self.size:
            said.append(self.size)
        elif _oid(before) != _oid(after):
            if not self.unit:
                said.append("submodule" if _is_submodule(self.edit) else "binary or very large")
            elif before and after and self.unit == "word":
                said.append("only paragraph breaks" if self.passages else "only spacing or line breaks")
        return ", ".join(said) or "changed"

    @property
    def name(self) -> str:
        return one_line(self.edit.path, 300)

    @property
    def heading(self) -> str:
        return f"=== {self.name} ({self.remarks})"

    @property
    def text(self) -> str:
        parts = [self.heading]
        for passage in self.passages:
            parts.append(f"{passage.line}: {' '.join(piece.marked for piece in passage.pieces)}")
        return printable("\n".join([*parts, self.hunks]).rstrip("\n"))


def is_bookkeeping(path: str) -> bool:
    return path.partition("/")[0] in (STATE, INBOX, MEMORY, *HISTORY)


def work_between(objects: Objects, old: str, new: str) -> list[Edit]:
    """The folders of bookkeeping, which grow with every turn, are not even opened."""
    left_out = dict.fromkeys((STATE, INBOX, MEMORY, *HISTORY))
    return objects.diff(objects.edit(objects.root(old), left_out), objects.edit(objects.root(new), left_out))


def within(edits: Iterable[FileEdit], paths: Sequence[str]) -> list[FileEdit]:
    """Those that lie in or come from one of the paths, or all if there is none."""

    def is_named(path: str) -> bool:
        return any(path == named or inside(path, named) for named in paths)

    return [edit for edit in edits if not paths or is_named(edit.path) or is_named(edit.old_path)]


def paired(objects: Objects, edits: Sequence[Edit]) -> list[FileEdit]:
    """With each renamed file as one edit."""
    if all(edit.before for edit in edits) or all(edit.after for edit in edits):  # a rename deletes and adds
        changed = sorted((edit for edit in edits if edit.before != edit.after), key=lambda edit: os.fsencode(edit.path))
        return [FileEdit(edit.path, edit.path, edit.before, edit.after) for edit in changed]
    # To see whether a file was renamed and changed, git would load it and every other of about its size.
    large = [edit for edit in edits if not (edit.before and edit.after) and _is_large(objects, edit)]
    before, after = _trees(objects, [edit for edit in edits if edit not in large])
    fields = iter(names(objects.git.run("diff-tree", "-r", "-z", "--raw", "-M", before, after)))
    found = []
    for head in fields:
        old_mode, new_mode, old, new, status = head[1:].split(" ")
        old_path = next(fields)
        path = next(fields) if status.startswith("R") else old_path
        entries = (TreeEntry(mode, oid) if int(mode) else None for mode, oid in ((old_mode, old), (new_mode, new)))
        found.append(FileEdit(path, old_path, *entries))
    deleted = {edit.path: edit.before for edit in found if not edit.after}
    sources = same_prose(objects, deleted, {edit.path: edit.after for edit in found if not edit.before})
    found = [
        edit._replace(old_path=sources[edit.path], before=deleted[sources[edit.path]]) if edit.path in sources else edit
        for edit in found
        if edit.path not in sources.values()
    ]
    return sorted([*found, *_paired_by_id(large)], key=lambda edit: edit.path) if large else found


def _paired_by_id(edits: Sequence[Edit]) -> list[FileEdit]:
    gone = [edit for edit in edits if edit.before]
    found = []
    for edit in (edit for edit in edits if edit.after):
        source = next((each for each in gone if _oid(each.before) == _oid(edit.after)), edit)
        if source is not edit:
            gone.remove(source)
        found.append(FileEdit(edit.path, source.path, source.before, edit.after))
    return [*found, *(FileEdit(edit.path, edit.path, edit.before, None) for edit in gone)]


def same_prose(
    objects: Objects, old: Mapping[str, TreeEntry | None], new: Mapping[str, TreeEntry | None]
) -> dict[str, str]:
    """For each of the new files of prose that has mostly the words of an old one, that one's path."""

    def texts(files: Mapping[str, TreeEntry | None]) -> dict[str, str]:
        return {path: text_of(objects, entry) or "" for path, entry in files.items() if word_diff.is_prose(path)}

    if not 0 < len(old) * len(new) <= _MOST_COMPARISONS:
        return {}
    return renames.pairs(texts(old), texts(new))


def _trees(objects: Objects, edits: Sequence[Edit]) -> tuple[str, str]:
    empty = objects.write("tree", b"")
    before = objects.edit(empty, {edit.path: edit.before for edit in edits if edit.before})
    return before, objects.edit(empty, {edit.path: edit.after for edit in edits if edit.after})


def patch(objects: Objects, edits: Sequence[Edit]) -> str:
    """git's own diff, whole and by line. A very large file is only named, since git would load it even for that."""
    large = [edit for edit in edits if _is_large(objects, edit)]
    trees = _trees(objects, [edit for edit in edits if edit not in large])
    shown = objects.git.run("-c", "core.quotePath=false", "diff-tree", "-p", "-r", "--no-ext-diff", *trees)
    return shown.decode(errors="replace") + "".join(map(_only_named, large))


def _is_large(objects: Objects, edit: Edit) -> bool:
    return any(entry and objects.size(entry.oid) > _LARGEST_BYTES for entry in (edit.before, edit.after))


def _only_named(edit: Edit) -> str:
    """As git shows a binary file."""
    name = one_line(edit.path, 4096)
    lines = [f"diff --git a/{name} b/{name}"]
    if edit.before and edit.after and edit.before.mode != edit.after.mode:
        lines += [f"old mode {edit.before.mode}", f"new mode {edit.after.mode}"]
    if _oid(edit.before) != _oid(edit.after):
        old = f"a/{name}" if edit.before else os.devnull
        new = f"b/{name}" if edit.after else os.devnull
        lines.append(f"Binary files {old} and {new} differ")
    return "".join(f"{line}\n" for line in lines)


def compare(
    objects: Objects, edits: Sequence[FileEdit], mask: Callable[[str], str] = str, *, by_word: bool = True
) -> list[Difference]:
    """`mask` is applied to both versions first, since the marks of a diff could split what it looks for."""
    found = []
    by_line = {}
    for number, edit in enumerate(edits):
        is_same = _oid(edit.before) == _oid(edit.after)
        if is_same and objects.size(_oid(edit.after)) > PIECE_BYTES:  # it was only moved, or got another mode
            found.append(Difference(edit))
            continue
        before, after = text_of(objects, edit.before), text_of(objects, edit.after)
        if before is None or after is None:
            found.append(Difference(edit))
            continue
        before, after = mask(before), mask(after)
        if not (by_word and edit.is_prose):
            found.append(Difference(edit, "line"))
            by_line[number] = (before, after)
        elif before and after:
            words = word_diff.compare(before, after)
            found.append(Difference(edit, "word", words.added, words.removed, words.passages))
        else:  # a whole file reads best in its own lines
            sign = "+" if after else "-"
            whole = "".join(f"{sign}{line}" for line in lines(before or after))
            found.append(Difference(edit, "word", len(after.split()), len(before.split()), hunks=whole))
    for number, hunks in _hunks(objects, by_line).items():
        signs = [line[:1] for line in hunks.split("\n")]
        found[number] = found[number]._replace(added=signs.count("+"), removed=signs.count("-"), hunks=hunks)
    return found


def text_of(objects: Objects, entry: TreeEntry | None) -> str | None:
    """A missing file is empty. `None` stands for one that is not text, or too large to compare."""
    if entry is None:
        return ""
    blob = Blob(objects, entry.oid)
    if entry.mode == GITLINK or blob.size > _LARGEST_BYTES:
        return None
    if blob.size > PIECE_BYTES and blob.is_binary:
        return None
    data = objects.read(entry.oid) or b""
    return None if b"\0" in data[:START_BYTES] else data.decode(errors="replace")


def _hunks(objects: Objects, texts: dict[int, tuple[str, str]]) -> dict[int, str]:
    """One git compares all the files. They are named by number, so that no attribute or odd name bears on it."""
    if not texts:
        return {}

    def stored(text: str) -> TreeEntry:
        return TreeEntry(PLAIN, objects.write("blob", text.encode()))

    numbered = [Edit(str(number), stored(before), stored(after)) for number, (before, after) in texts.items()]
    shown = objects.git.run("diff-tree", "-p", "--text", "--histogram", "--no-ext-diff", *_trees(objects, numbered))
    _, *parts = re.split(r"(?m)^diff --git a/(\d+) ", shown.decode(errors="replace"))
    return {
        int(number): part[part.index("\n@@") + 1 :]
        for number, part in zip(parts[::2], parts[1::2], strict=True)
        if "\n@@" in part
    }


def _oid(entry: TreeEntry | None) -> str:
    return entry.oid if entry else ""


def _is_submodule(edit: FileEdit) -> bool:
    return any(entry and entry.mode == GITLINK for entry in (edit.before, edit.after))


class DiffPart(NamedTuple):
    text: str
    paths: list[str]


def in_parts(differences: Sequence[Difference], limit: int) -> list[DiffPart]:
    """The whole diff, in parts of about `limit` characters. A file that goes on in the next part is named again."""
    parts = [DiffPart("", [])]
    for difference in differences:
        rest = difference.text
        while rest:
            if parts[-1].text and len(parts[-1].text) + len(rest) > limit:
                parts.append(DiffPart("", []))
            end = len(rest) if len(rest) <= limit else _break_before(rest, limit)
            parts[-1] = DiffPart(
                f"{parts[-1].text}\n{rest[:end]}".lstrip("\n"), [*parts[-1].paths, difference.edit.path]
            )
            rest = rest[end:].removeprefix("\n")
            if rest:
                rest = f"=== {difference.name} (continued)\n{rest}"
    return parts


def _break_before(text: str, limit: int) -> int:
    """At the end of a line or else of a word, unless that wastes half of the room."""
    ends = (text.rfind(separator, limit // 2, limit) for separator in "\n ")
    return next((end for end in ends if end > 0), limit)
