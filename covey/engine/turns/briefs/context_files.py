"""The files that a role's `context:` names."""

from collections.abc import Mapping

from covey.protocol.formats.text import counted, one_line, printable, tidy
from covey.protocol.snapshot import TreeEntry
from covey.protocol.turns import brief_parts
from covey.protocol.turns.brief_parts import BriefPart
from covey.store.git import diffs
from covey.store.git.objects import Objects
from covey.store.word_counts import count_words

FILES_CHARS = 24_000
_FILES = 40
_LIST_CHARS = 4000
_COUNTED_FILES = 300


def texts(objects: Objects, files: Mapping[str, TreeEntry]) -> BriefPart:
    """It holds nothing but the files, so that it stays the same until one of them changes."""
    read: dict[str, str] = {}
    remarks: dict[str, str] = {}
    paths_by_content: dict[str, str] = {}
    for path in list(files)[:_FILES]:
        text = diffs.text_of(objects, files[path])
        twin = paths_by_content.setdefault(files[path].oid, path)
        if text is None:
            remarks[path] = "not text"
        elif not text.strip():
            remarks[path] = "empty"
        elif twin != path:
            remarks[path] = f"the same as {one_line(twin, 300)}"
        else:
            read[path] = "\n".join(f"> {line}".rstrip() for line in printable(tidy(text)).rstrip().split("\n"))
    shares = brief_parts.shares({path: len(text) for path, text in read.items()}, FILES_CHARS)
    shown = [f"{one_line(path, 300)}:\n{_start(text, shares[path])}" for path, text in read.items()]
    shown += [f"{one_line(path, 300)} ({remark})" for path, remark in remarks.items()]
    others = "\n".join(one_line(path, 300) for path in list(files)[_FILES:])
    return BriefPart("Files as they are at the start of your turn", "\n\n".join(shown), "files", others)


def _start(text: str, size: int) -> str:
    start, rest = brief_parts.split(text, size)
    if not rest:
        return start
    whole_lines = start.count("\n") + 1 if rest.startswith(">") else start.count("\n")
    return f"{start}\n[Cut. Read the file from line {whole_lines + 1}.]"


def word_counts(objects: Objects, files: Mapping[str, TreeEntry]) -> BriefPart:
    counts = count_words(objects, list(files.values())[:_COUNTED_FILES])
    lines = []
    for path, entry in files.items():
        count = counts.get(entry.oid)
        size = "" if count is None else f" ({counted(count, 'word')})"
        lines.append(f"- {one_line(path, 300)}{size}")
    return brief_parts.cut("List of files", "list", "\n".join(lines), _LIST_CHARS)
