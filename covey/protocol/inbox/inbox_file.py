"""SKRZYNKA.md as a file: its readable part, adding and removing entries, and merging two versions."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from io import StringIO

from covey.errors import BadFile
from covey.protocol.formats.markdown import Unclosed
from covey.protocol.formats.text import MAX_TEXT_CHARS, append, is_utf8, words
from covey.protocol.inbox.entries import InboxEntry, Tie, escaped
from covey.protocol.inbox.entries import parse as parse
from covey.protocol.layout import INBOX

_MARKER = re.compile(r"\ufeff?([<|=>])\1{6}(?: |\s*$)")


def readable(text: str, known: Sequence[InboxEntry]) -> str:
    """The text without its conflicts, a fence or comment that never ends, and the entries that reach into those.

    Their lines are left empty. The `known` entries among them stay, or they would be new once the file is mended.
    """
    with suppress(BadFile):
        parse(text)
        return text
    lines = list(StringIO(text, newline=""))
    broken, markers = _conflicts(lines)
    whole = "".join("\n" if number in markers else line for number, line in enumerate(lines, 1))
    try:
        entries = parse(whole)
    except Unclosed as unclosed:
        broken.update(range(unclosed.line, len(lines) + 1))
        entries = parse(f"{whole}\n{unclosed.closer}")
    for entry in reversed(entries):
        numbers = range(entry.first, entry.last + 1)
        if not broken.isdisjoint(numbers):
            broken.update(numbers)
            if entry.tie is Tie.PART:  # an order waits for its code
                broken.add(entry.parent)
    hidden = " ".join(words("".join(line for number, line in enumerate(lines, 1) if number in broken)))
    rest = ["\n" if number in broken else line for number, line in enumerate(lines, 1)]
    missing = without(known, parse("".join(rest)))
    staying = [entry for entry in missing if " ".join(words(entry.text.partition("\n")[0])) in hidden]
    rest[min(broken) - 1] = with_copies("", staying) or "\n"
    return "".join(rest)


def _conflicts(lines: Sequence[str]) -> tuple[set[int], set[int]]:
    """The numbers of the lines in git's conflicts, and of their markers. A conflict that lacks an end runs on there."""
    inside: set[int] = set()
    markers: set[int] = set()
    is_open = False
    start = 1
    for number, line in enumerate(lines, 1):
        found = _MARKER.match(line)
        sign = found[1] if found else ""
        if sign == "<" and not is_open:
            is_open = True
            start = number
        if sign == ">" or (sign and is_open):
            markers.add(number)
        if sign == ">":
            inside.update(range(start, number + 1))
            is_open = False
            start = number + 1
    if is_open:
        inside.update(range(start, len(lines) + 1))
    return inside, markers


def fault(entry: InboxEntry) -> str:
    """Why nobody can be given the entry, with its place and the remedy; or nothing."""
    if len(entry.text) > MAX_TEXT_CHARS:
        problem = f"the entry is longer than {MAX_TEXT_CHARS:,} characters."
        return str(BadFile(INBOX, entry.first, problem, "Put the text in a file and name the file."))
    if not is_utf8(entry.text):
        return str(
            BadFile(INBOX, entry.first, "the entry is not UTF-8.", "Save the file again with the UTF-8 encoding.")
        )
    return ""


def without(entries: Iterable[InboxEntry], others: Iterable[InboxEntry]) -> list[InboxEntry]:
    """The entries that `others` does not account for. Of equal ones, the later count as the new ones."""
    left = Counter(other.same for other in others)
    extra = []
    for entry in entries:
        left[entry.same] -= 1
        if left[entry.same] < 0:
            extra.append(entry)
    return extra


def grows_into(old: InboxEntry, new: InboxEntry) -> bool:
    """Whether `new` is `old` typed further, perhaps with a slip mended on the way."""
    begun = old.same
    whole = new.same
    if whole.startswith(begun):
        return True
    if len(whole) <= len(begun) or begun.endswith(tuple(".!?")):
        return False
    from rapidfuzz.distance import OSA, Prefix

    start = whole[: len(begun)]
    in_last_word = " " not in begun[Prefix.similarity(begun, whole) :] and begun.rpartition(" ")[2].isalpha()
    return in_last_word and OSA.distance(begun, start) <= 1


def _as_list_item(text: str, bullet: str = "-") -> str:
    """The plainest list item that reads back as this one entry."""
    safe = escaped(text)
    starts = (f"{bullet} {text}", f"{bullet} {safe}", f"{bullet}\n{safe}")
    forms = [re.sub(r"\n(?=.)", "\n  ", form) + "\n" for form in starts]
    for form in forms[:-1]:
        with suppress(BadFile):
            if [entry.text.split() for entry in parse(form)] == [text.split()]:
                return form
    return forms[-1]


def with_entries(text: str, entries: Iterable[str]) -> str:
    added = "".join(_as_list_item(entry.strip()) for entry in entries)
    return append(text, added) if added else text


def with_copies(text: str, entries: Iterable[InboxEntry]) -> str:
    """Add entries of another version. Those that were finished there get a tick."""
    added = "".join(_as_list_item(entry.text, "- [x]" if entry.is_finished else "-") for entry in entries)
    return append(text, added) if added else text


def as_written(text: str, entries: Sequence[InboxEntry]) -> str:
    """These entries with the headings above and between them; or nothing, if another entry stands among them."""
    if not entries or sum(entries[0].first <= each.first <= entries[-1].first for each in parse(text)) > len(entries):
        return ""
    lines = list(StringIO(text, newline=None))
    start = entries[0].first - 1
    while start > 1 and (not lines[start - 1].strip() or lines[start - 1].startswith("#")):
        start -= 1
    return "".join(lines[start : entries[-1].last]).strip()


def dropping(text: str, entries: Iterable[InboxEntry]) -> str:
    gone = {number for entry in entries for number in range(entry.first, entry.last + 1)}
    return "".join(line for number, line in enumerate(StringIO(text, newline=""), 1) if number not in gone)


def merge(base: str, saved: str, shared: str) -> str:
    """The author's `saved` file with what others added and removed since `base`."""
    if base == shared:
        return saved
    old = parse(base)
    ours = parse(saved)
    theirs = parse(shared)
    removed = without(without(old, theirs), without(old, ours))
    kept = dropping(saved, set(ours) - set(without(ours, removed)))
    return with_copies(kept, without(without(theirs, old), without(ours, old)))
