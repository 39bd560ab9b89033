"""SKRZYNKA.md as text: its entries, their addressees, and merging two versions."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from io import StringIO
from typing import NamedTuple

from covey.errors import BadFile
from covey.protocol.formats.markdown import Unclosed, content_lines
from covey.protocol.formats.text import MAX_TEXT_CHARS, append, fold, is_utf8, refuse_conflicts, tidy, words
from covey.protocol.layout import AUTHOR, DISPATCHER, GO, INBOX
from covey.protocol.team.team import Team

_ITEM = re.compile(r"(\s*)(?:[-*+•–—]|\d{1,9}[.)])(?:\s+|$|(?=@))(?:\[[ xX]?\](?:\s+|$))?")
_HEADING = re.compile(r" {0,3}#{1,6}(?:\s|$)")
_RULE = re.compile(r" {0,3}([-*_=])(?:\s*\1){2,}\s*$")
_MARKER = re.compile(r"\ufeff?([<|=>])\1{6}(?: |\s*$)")
_TIME = re.compile(
    r"[\[(*]*(?:(?:\d{4}-\d\d-\d\d|\d\d?\.\d\d?\.\d{2,4})[ T,]*)?\d\d?[:.]\d\d(?::\d\d)?Z?[\])*]*[\s:,–—-]*"
)
_NAME = r"\w(?:[\w.-]*\w)?"
_JOIN = r"(?:\s*[,;&+/]\s*|\s+(?:i|oraz|and|und)\s+)"
_MENTION = re.compile(rf"(?![^\S\n]*\n)(?:{_JOIN}|\s*)[*_`]*@({_NAME})[*`]*")
_LABEL = re.compile(rf"[*_`]*({_NAME}(?:{_JOIN}{_NAME}){{0,20}})[*`]*\s*:(?!//)[*`]*")
_INLINE = re.compile(rf"(?<![\w@/`\\])@({_NAME})")
# Inside an entry, a backslash in these places keeps a comment, a fence or a nested entry from starting.
_ESCAPABLE = r"(<(?=\\*!--)|^[^\S\n]*(?=\\*(?:```|~~~))|^[^\S\n]*(?:[-*+•–—]|\d{1,9}[.)])(?:[\[\]xX]|[^\S\n])*(?=\\*@))"
_ESCAPE = re.compile(_ESCAPABLE, re.MULTILINE)
_UNESCAPE = re.compile(rf"{_ESCAPABLE}\\", re.MULTILINE)


class InboxEntry(NamedTuple):
    text: str
    first: int
    last: int
    """Line numbers, counted from 1."""
    loose: bool = False
    """Whether it runs on in lines that are not indented."""

    @property
    def same(self) -> str:
        """What makes two entries the same one: not the bullet, the checkbox or the wrapping."""
        return " ".join(self.text.replace("~~", "").split())


@dataclass
class _Block:
    lines: list[str]
    first: int
    last: int
    indent: int
    """Of its bullet; -1 for a paragraph."""
    loose: bool = False
    ends_in_code: bool = False
    """Whether its last line is of a code fence that is not indented under it."""

    def holds(self, margin: str) -> bool:
        """Whether a line with this margin is indented under the block's bullet."""
        return 0 <= self.indent <= len(margin) - 2

    def goes_on_in_code(self, margin: str, blanks: int) -> bool:
        """Code that is pasted right below an entry, or that a colon announces, is part of the order."""
        if self.ends_in_code:
            return True
        return not (self.holds(margin) or is_go(self.lines[0])) and (not blanks or self.lines[-1].endswith(":"))


@lru_cache(maxsize=8)
def parse(text: str) -> Sequence[InboxEntry]:
    refuse_conflicts(text, INBOX)
    blocks: list[_Block] = []
    block = None
    blanks = 0
    for number, (line, fenced) in enumerate(content_lines(tidy(text).replace("\r", "\n"), INBOX), 1):
        bare = line.strip()
        if not bare:
            blanks += 1
            continue
        margin = line[: len(line) - len(line.lstrip())].expandtabs(4)
        line = margin + bare
        bullet = None if fenced else _ITEM.match(line)
        if block and fenced and block.goes_on_in_code(margin, blanks):
            block.lines += [*[""] * blanks, line]
            block.last = number
            block.ends_in_code = True
        elif block and block.holds(margin) and not (bullet and line.startswith("@", bullet.end())):
            block.lines += [*[""] * blanks, line[block.indent + 2 :]]
            block.last = number
            block.ends_in_code = False
        elif fenced or _HEADING.match(line) or _RULE.match(line):
            if line.startswith("=") and block and block.indent < 0 and not (blanks or fenced):
                blocks.pop()  # an underlined heading
            block = None
        elif bullet or block is None or blanks or bare.startswith("@") or is_go(line) or is_go(block.lines[0]):
            block = _Block([line[bullet.end() :] if bullet else bare], number, number, len(margin) if bullet else -1)
            blocks.append(block)
        else:
            block.lines.append(bare)
            block.last = number
            block.loose = True
            block.ends_in_code = False
        blanks = 0
    texts = (_UNESCAPE.sub(r"\1", "\n".join(block.lines).strip()) for block in blocks)
    return [
        InboxEntry(said, each.first, each.last, each.loose) for said, each in zip(texts, blocks, strict=True) if said
    ]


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
    for entry in entries:
        numbers = range(entry.first, entry.last + 1)
        if not broken.isdisjoint(numbers):
            broken.update(numbers)
    hidden = " ".join(words("".join(line for number, line in enumerate(lines, 1) if number in broken)))
    rest = ["\n" if number in broken else line for number, line in enumerate(lines, 1)]
    missing = without(known, parse("".join(rest)))
    staying = [entry.text for entry in missing if " ".join(words(entry.text.partition("\n")[0])) in hidden]
    rest[min(broken) - 1] = with_entries("", staying) or "\n"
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


def is_go(text: str) -> bool:
    return fold(text).strip(" .!*") == fold(GO)


class Addressees(NamedTuple):
    to: tuple[str, ...]
    """Roles in their own spelling, `autor` and `dyspozytor`."""
    unknown: tuple[str, ...]
    """Names after an `@` that nobody has."""
    label: str
    """A single word before a colon that is no role: a task's id, a typo or just prose."""
    text: str


def address(text: str, team: Team) -> Addressees:
    def known(name: str) -> str | None:
        return fold(name) if fold(name) in (AUTHOR, DISPATCHER) else team.name(name) or team.name(name.rstrip("_"))

    time = _TIME.match(text)
    at = time.end() if time else 0
    names = []
    label = ""
    while found := _MENTION.match(text, at):
        names.append(found[1])
        at = found.end()
    found = None if names else _LABEL.match(text, at)
    if found:
        listed = re.split(_JOIN, found[1])
        if all(map(known, listed)):
            names = listed
            at = found.end()
        elif len(listed) == 1:
            label = found[1]
    rest = text[at:].lstrip(" :,\n").removeprefix("— ").removeprefix("– ") if names else text
    names = names or [name for name in _INLINE.findall(text) if team.name(name)]
    to = tuple(dict.fromkeys(filter(None, map(known, names))))
    return Addressees(to, tuple(name for name in names if not known(name)), label, rest.strip())


def _starts_with_addressee(line: str, team: Team) -> bool:
    addressed = address(line, team)
    return bool(addressed.to) and addressed.text != line


def messages(entry: InboxEntry, team: Team) -> list[str]:
    """In a paragraph, each line that starts with a role's name and a colon is a message of its own."""
    parts: list[list[str]] = []
    in_code = False
    for line in entry.text.split("\n"):
        in_code ^= line.lstrip().startswith(("```", "~~~"))
        if not parts or (entry.loose and not in_code and _starts_with_addressee(line, team)):
            parts.append([])
        parts[-1].append(line)
    return ["\n".join(part) for part in parts]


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


def _as_list_item(text: str) -> str:
    """The plainest list item that reads back as this one entry."""
    escaped = _ESCAPE.sub(r"\1\\", text)
    forms = [re.sub(r"\n(?=.)", "\n  ", form) + "\n" for form in (f"- {text}", f"- {escaped}", f"-\n{escaped}")]
    for form in forms[:-1]:
        with suppress(BadFile):
            if [entry.text.split() for entry in parse(form)] == [text.split()]:
                return form
    return forms[-1]


def with_entries(text: str, entries: Iterable[str]) -> str:
    added = "".join(_as_list_item(entry.strip()) for entry in entries)
    return append(text, added) if added else text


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
    return with_entries(kept, (entry.text for entry in without(without(theirs, old), without(ours, old))))
