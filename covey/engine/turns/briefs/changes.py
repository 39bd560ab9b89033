"""A diff as a part of a brief."""

from collections.abc import Collection, Iterable

from covey.checks.guard import Guard
from covey.protocol.formats.text import quoted
from covey.protocol.snapshot import Edit
from covey.protocol.turns import brief_parts
from covey.protocol.turns.brief_parts import BriefPart
from covey.store.git import diffs
from covey.store.git.diffs import Difference
from covey.store.git.objects import Objects

_SMALLEST_SHARE = 400
_NAMED_FILES = 20


def compare(objects: Objects, guard: Guard, edits: Iterable[Edit], *, in_project: bool = False) -> list[Difference]:
    work = [edit for edit in edits if edit.before != edit.after and (in_project or not diffs.is_bookkeeping(edit.path))]
    return diffs.compare(objects, diffs.paired(objects, work), mask=guard.redact)


def part(title: str, name: str, found: list[Difference], size: int, only_named: Collection[str] = ()) -> BriefPart:
    """A long change never hides a short one. A new file that does not fit is only named: it is read whole anyway."""
    by_path = {difference.edit.path: difference for difference in found}
    texts = {path: quoted(difference.text) for path, difference in by_path.items() if path not in only_named}
    shares = _shares(texts, size)
    too_long = {path for path, text in texts.items() if by_path[path].edit.before is None and len(text) > shares[path]}
    texts = {path: text for path, text in texts.items() if path not in too_long}
    shares = _shares(texts, size)
    shown = []
    rest = []
    for path, text in texts.items():
        start, end = brief_parts.split(text, shares[path]) if shares[path] else ("", text)
        if start:
            shown.append(f"{start}\n[cut]" if end else start)
        if end:
            rest.append(f"{quoted(by_path[path].heading)}\n{end}" if start else end)
    named = [quoted(difference.heading) for path, difference in by_path.items() if path not in texts]
    if named:
        shown.append("\n".join(["Not shown; read them if you need them:", *named[:_NAMED_FILES]]))
    return BriefPart(title, "\n\n".join(shown), name, "\n".join([*rest, *named[_NAMED_FILES:]]))


def _shares(texts: dict[str, str], size: int) -> dict[str, int]:
    """If there are too many files for each to get a useful share, the longest get none."""
    lengths = {path: len(text) for path, text in texts.items()}
    kept = {}
    room = size
    for path in sorted(lengths, key=lengths.__getitem__):
        room -= min(lengths[path], _SMALLEST_SHARE)
        if room >= 0:
            kept[path] = lengths[path]
    return dict.fromkeys(texts, 0) | brief_parts.shares(kept, size)
