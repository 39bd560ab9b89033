"""SKRZYNKA.md as text: its entries, their addressees, and merging two versions."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from covey.protocol.layout import AUTHOR, DISPATCHER, GO, INBOX
from covey.protocol.markdown import content_lines
from covey.protocol.team import Team
from covey.protocol.text import append, fold, lines, refuse_conflicts, tidy

_ITEM = re.compile(r"(\s*)(?:[-*+•–—]|\d{1,9}[.)])(?:\s+|$|(?=@))(?:\[[ xX]?\](?:\s+|$))?")
_HEADING = re.compile(r" {0,3}#{1,6}(?:\s|$)")
_RULE = re.compile(r" {0,3}([-*_=])(?:\s*\1){2,}\s*$")
_TIME = re.compile(
    r"[\[(*]*(?:(?:\d{4}-\d\d-\d\d|\d\d?\.\d\d?\.\d{2,4})[ T,]*)?\d\d?[:.]\d\d(?::\d\d)?Z?[\])*]*[\s:,–—-]*"
)
_NAME = r"\w(?:[\w.-]*\w)?"
_JOIN = r"(?:\s*[,;&+/]\s*|\s+(?:i|oraz|and|und)\s+)"
_MENTION = re.compile(rf"(?:{_JOIN}|\s*)[*_`]*@({_NAME})[*`]*")
_LABEL = re.compile(rf"[*_`]*({_NAME}(?:{_JOIN}{_NAME}){{0,20}})[*`]*\s*:(?!//)[*`]*")
_INLINE = re.compile(rf"(?<![\w@/`\\])@({_NAME})")


class Item(NamedTuple):
    text: str
    first: int
    last: int
    """Line numbers, counted from 1."""

    @property
    def same(self) -> str:
        """What makes two entries the same one: not the bullet, the checkbox or the wrapping."""
        return " ".join(self.text.replace("~~", "").split())


def parse(text: str) -> list[Item]:
    refuse_conflicts(text, INBOX)
    items: list[tuple[list[str], int, int]] = []
    indent: int | None = None  # of the open entry's bullet; -1 for a paragraph
    blank = False
    for number, (line, fenced) in enumerate(content_lines(tidy(text).expandtabs(4), INBOX), 1):
        depth = len(line) - len(line.lstrip())
        bullet = _ITEM.match(line)
        nested = indent is not None and 0 <= indent <= depth - 2
        if not line.strip():
            blank = True
            continue
        if nested and not (bullet and line[bullet.end() :].startswith("@")):
            items[-1] = ([*items[-1][0], *[""] * blank, line[min(depth, (indent or 0) + 2) :]], items[-1][1], number)
        elif fenced or _HEADING.match(line) or _RULE.match(line):
            if line.startswith("=") and indent == -1 and not blank and not fenced:
                items.pop()  # an underlined heading
            indent = None
        elif bullet or indent is None or blank or line.lstrip().startswith("@") or is_go(line):
            indent = len(bullet[1]) if bullet else -1
            items.append(([line[bullet.end() if bullet else depth :]], number, number))
        else:
            items[-1] = ([*items[-1][0], line.strip()], items[-1][1], number)
        blank = False
    found = [Item("\n".join(part.rstrip() for part in parts).strip(), first, last) for parts, first, last in items]
    return [item for item in found if item.text]


def is_go(text: str) -> bool:
    return fold(text).strip(" .!*") == fold(GO)


class Address(NamedTuple):
    to: tuple[str, ...]
    """Roles in their own spelling, `autor` and `dyspozytor`."""
    unknown: tuple[str, ...]
    """Names after an `@` that nobody has."""
    label: str
    """A single word before a colon that is no role: a task's id, a typo or just prose."""
    text: str


def address(text: str, team: Team) -> Address:
    def known(name: str) -> str | None:
        return fold(name) if fold(name) in (AUTHOR, DISPATCHER) else team.name(name) or team.name(name.rstrip("_"))

    at = found.end() if (found := _TIME.match(text)) else 0
    names, label = [], ""
    while found := _MENTION.match(text, at):
        names.append(found[1])
        at = found.end()
    if not names and (found := _LABEL.match(text, at)):
        listed = re.split(_JOIN, found[1])
        if all(map(known, listed)):
            names, at = listed, found.end()
        elif len(listed) == 1:
            label = found[1]
    rest = text[at:].lstrip(" :,\n").removeprefix("— ").removeprefix("– ") if names else text
    names = names or [name for name in _INLINE.findall(text) if team.name(name)]
    to = tuple(dict.fromkeys(filter(None, map(known, names))))
    return Address(to, tuple(name for name in names if not known(name)), label, rest.strip())


def without(items: Iterable[Item], others: Iterable[Item]) -> list[Item]:
    """The items that `others` does not account for. Of equal ones, the later count as the new ones."""
    left = Counter(other.same for other in others)
    extra = []
    for item in items:
        left[item.same] -= 1
        if left[item.same] < 0:
            extra.append(item)
    return extra


def with_entries(text: str, entries: Iterable[str]) -> str:
    for entry in entries:
        first, *rest = entry.strip().splitlines()
        # Indented lines cannot start an entry, unless they look like an addressed item, a fence or a comment.
        block = "\n".join(
            [
                f"- {first}",
                *(
                    re.sub(r"^(\s*)(?=```|~~~|\S+\s*(?:\[.?\]\s*)?@)(?=[\W\d])(?!@)", r"\1\\", f"  {line}")
                    for line in rest
                ),
            ]
        )
        text = append(text, block.replace("<!--", "<\\!--") + "\n")
    return text


def dropping(text: str, items: Iterable[Item]) -> str:
    gone = {number for item in items for number in range(item.first, item.last + 1)}
    return "".join(line for number, line in enumerate(lines(text), 1) if number not in gone)


def merge(base: str, saved: str, shared: str) -> str:
    """The author's `saved` file with what others added and removed since `base`."""
    if base == shared:
        return saved
    old, ours, theirs = parse(base), parse(saved), parse(shared)
    removed = without(without(old, theirs), without(old, ours))
    kept = dropping(saved, set(ours) - set(without(ours, removed)))
    return with_entries(kept, (item.text for item in without(without(theirs, old), without(ours, old))))
