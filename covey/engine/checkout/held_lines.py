"""Lines of a saved file that stay behind in the checkout while the rest of the save is committed."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from io import StringIO
from typing import NamedTuple

from covey.checks.changes import Change
from covey.checks.guard import Guard
from covey.errors import BadFile, BadInput
from covey.protocol.formats.text import decode_leniently, encode_leniently, is_utf8
from covey.protocol.inbox import inbox_file
from covey.protocol.inbox.entries import InboxEntry, Tie
from covey.protocol.layout import HEARTBEAT, INBOX, STATE
from covey.protocol.turns import keyboard

BY_LINE = (INBOX, STATE, HEARTBEAT)
"""The files in which one line can wait while the others go on."""

_SIMILAR = 60


class Parted(NamedTuple):
    data: bytes
    """What can be committed."""
    problems: list[str]
    unfinished: bool = False
    """The last line waits because it may still be typed further."""


def _lines(text: str) -> list[str]:
    return list(StringIO(text, newline=""))


def _ends_unfinished(data: bytes) -> bool:
    return bool(data.replace(b"\r", b"\n").rpartition(b"\n")[2].strip())


def part(guard: Guard, path: str, base: bytes | None, data: bytes, *, typing: bool = False) -> Parted:
    """With `typing`, an inbox's unfinished last line waits too. Raises `BadInput` if all of the file has to."""
    if path not in BY_LINE:
        return Parted(data, [])
    typing = typing and _ends_unfinished(data)
    text = decode_leniently(data, path)
    before = _committed_text(base, path)
    broken = []
    if path == INBOX:
        try:
            inbox_file.parse(text)
        except BadFile as problem:
            if base and not before:  # the committed file is broken too, so its entries are not known
                raise
            text = inbox_file.readable(text, inbox_file.parse(before))
            broken = [guard.redact(str(problem))]
    lines = _lines(text)
    unfit = dict(_unfit_lines(guard, path, before, text))
    if path == INBOX:
        kept, unfinished = _without_entries(before, text, unfit, typing=typing)
    else:
        kept = "".join(line for number, line in enumerate(lines, 1) if number not in unfit)
        unfinished = False
    said = [*dict.fromkeys(problem for _, problem in sorted(unfit.items())), *broken]
    return Parted(encode_leniently(kept), [f"Not committed: {problem}" for problem in said], unfinished)


def problems(guard: Guard, path: str, base: bytes | None, data: bytes) -> list[str]:
    """What would keep a saved file, or some of its lines, from being committed. Faults of its form are not listed."""
    if path in BY_LINE:
        with suppress(BadInput):
            if path == INBOX:
                inbox_file.parse(decode_leniently(data, path))
            return part(guard, path, base, data).problems
    return [f"Not committed: {found}" for found in guard.leaks([Change(path, "", base, data)])]


def _committed_text(base: bytes | None, path: str) -> str:
    """Nothing if the save mends a broken file."""
    try:
        text = decode_leniently(base or b"", path)
        if path == INBOX:
            inbox_file.parse(text)
    except BadFile:
        return ""
    return text


def _unfit_lines(guard: Guard, path: str, before: str, text: str) -> Iterator[tuple[int, str]]:
    change = Change(path, "", encode_leniently(before), encode_leniently(text))
    for numbers, finding in guard.in_lines([change]):
        yield from ((number, finding.text) for number in numbers)
    if not is_utf8(text):
        old = set(_lines(before))
        for number, line in enumerate(_lines(text), 1):
            if not is_utf8(line) and line not in old:
                yield number, f"{path}:{number}: the line is not UTF-8. Save the file again with the UTF-8 encoding."


def _without_entries(before: str, text: str, unfit: dict[int, str], *, typing: bool) -> tuple[str, bool]:
    """An entry waits as a whole. If it is an edit of a committed entry, that one stands meanwhile."""
    lines = _lines(text)
    old_lines = _lines(before)
    entries = inbox_file.parse(text)
    old = inbox_file.parse(before)
    new = inbox_file.without(entries, old)
    gone = inbox_file.without(old, entries)
    for entry in new:
        fault = inbox_file.fault(entry)
        if fault:
            unfit.setdefault(entry.first, fault)
    waiting = _with_their_parts(new, unfit)
    kept = ["" if number in unfit else line for number, line in enumerate(lines, 1)]
    unfinished = False
    for entry in entries:
        is_open = typing and entry.last == len(lines) and entry in new
        unfinished |= is_open
        if is_open or entry.first in waiting or any(number in unfit for number in range(entry.first, entry.last + 1)):
            kept[entry.first - 1 : entry.last] = [""] * (entry.last - entry.first + 1)
            original = _original(entry, gone)
            if original:
                gone.remove(original)
                kept[entry.first - 1] = "".join(old_lines[original.first - 1 : original.last])
                if entry.last < len(lines) and not kept[entry.first - 1].endswith(("\n", "\r")):
                    kept[entry.first - 1] += "\n"
    result = "".join(kept)
    if unfit and not _has_only(result, [*entries, *old]):
        raise BadInput(unfit[min(unfit)])
    return result, unfinished


def _with_their_parts(new: Sequence[InboxEntry], unfit: dict[int, str]) -> set[int]:
    """The first lines of the new entries that belong together with an unfit line, such as an order and its code."""
    if not unfit:
        return set()
    roots: dict[int, int] = {}
    for entry in new:
        is_part = entry.tie in (Tie.PART, Tie.LISTED) and not entry.text.startswith("@")
        roots[entry.first] = roots.get(entry.parent, entry.first) if is_part else entry.first
    spoilt = {roots[entry.first] for entry in new if not unfit.keys().isdisjoint(range(entry.first, entry.last + 1))}
    return {first for first, root in roots.items() if root in spoilt}


def _has_only(text: str, entries: Sequence[InboxEntry]) -> bool:
    """Leaving out a line of a comment or a fence can turn the lines around it into entries."""
    try:
        return not inbox_file.without(inbox_file.parse(text), entries)
    except BadFile:
        return False


def _original(entry: InboxEntry, gone: Sequence[InboxEntry]) -> InboxEntry | None:
    if not gone:
        return None
    from rapidfuzz.fuzz import ratio

    def likeness(old: InboxEntry) -> float:
        return 100 if entry.same.startswith(old.same) else ratio(old.same[:1000], entry.same[:1000])

    best = max(gone, key=likeness)
    return best if likeness(best) >= _SIMILAR else None


def carried(
    path: str, base: bytes, saved: bytes, shared: bytes, merge: Callable[[bytes, bytes, bytes], tuple[bytes, bool]]
) -> bytes:
    """The saved file with what covey has changed from `base` to `shared`. Raises `BadFile`."""
    if path != INBOX:
        data, is_clean = merge(base, saved, shared)
        if is_clean or path != STATE:
            return data if is_clean else saved
    old, ours, theirs = (decode_leniently(data, path) for data in (base, saved, shared))
    if path == STATE:
        before = keyboard.read(old).lines
        for lane, line in keyboard.read(theirs).lines.items():
            if lane not in before or (line.holder, line.mark) != (before[lane].holder, before[lane].mark):
                ours = keyboard.with_holder(ours, lane, line.holder, line.mark)
        return encode_leniently(ours)
    lines = _lines(ours)
    entries = inbox_file.parse(ours)
    is_open = entries and entries[-1].last == len(lines) and _ends_unfinished(saved)
    if not is_open or entries[-1] not in inbox_file.without(entries, inbox_file.parse(old)):
        return encode_leniently(inbox_file.merge(old, ours, theirs))
    above = "".join(lines[: entries[-1].first - 1])
    typed = "".join(lines[entries[-1].first - 1 :])
    merged = inbox_file.merge(old, above, theirs)
    if inbox_file.parse(merged + typed)[-1].same != entries[-1].same:  # a paragraph would run on from the entry above
        merged += "\n"
    return encode_leniently(merged + typed)
