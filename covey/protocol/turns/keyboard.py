"""STAN.md: who holds the keyboard of each lane."""

import re
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from covey.errors import BadFile
from covey.protocol.formats.markdown import content_lines
from covey.protocol.formats.text import (
    append,
    decode_leniently,
    encode_leniently,
    fold,
    is_utf8,
    lines,
    new_id,
    newline,
    refuse_bare_returns,
    refuse_conflicts,
)
from covey.protocol.formats.times import stamp
from covey.protocol.layout import DISPATCHER, KEYBOARD, STATE
from covey.protocol.projects import lanes
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.turns.turn import open_turns

_LINE = re.compile(
    rf"[\ufeff\u200b\s>*_#`•–—+-]*+(?:\d+[.)][\s*_`]*)?{KEYBOARD}[\s*_`]*(?:\(\s*(?P<lane>[^()\s]+)\s*\)[\s*_`]*)?:"
    r"[\s*_`@\"'„“‘«\u200b\[]*(?P<holder>(?:[\w.\u0300-\u036f-]*(?:[^\W_]|[\u0300-\u036f]))?)",
    re.IGNORECASE,
)
_NEAR_LINE = re.compile(rf"{KEYBOARD}[\s*_`]*+[:=|→–—-][\W_]*+[\w.-]++[\W_]*+$", re.IGNORECASE)
UNREADABLE = f"an unreadable line of {STATE}"
"""Stands for the holder of a lane with a fault. Like an unknown name, it lets nobody take a turn."""
_MARK = "<!-- covey:"
_WHOLE_MARK = re.compile(f"{_MARK}(?:(?!-->).)*-->")


class KeyboardLine(NamedTuple):
    holder: str
    number: int
    span: tuple[int, int]
    mark: str
    """covey's own line below it. It differs after every move, which shows an edit made on an outdated version."""

    def is_same_move(self, other: "KeyboardLine") -> bool:
        """Whether the two say the same, wherever in the file they stand."""
        return self.holder == other.holder and self.mark == other.mark


class Keyboards(NamedTuple):
    """By lane. The shared lane's name is empty, and no lane is in both."""

    lines: dict[str, KeyboardLine]
    faults: dict[str, BadFile]
    """Why a lane's line cannot be read. That stops the lane, and no other."""


@lru_cache(maxsize=8)
def read(text: str) -> Keyboards:
    """Raises `BadFile` only for a fault that cannot be put down to one lane."""
    refuse_conflicts(text, STATE)
    refuse_bare_returns(text, STATE)
    raw = [*lines(text), ""]
    found: dict[str, KeyboardLine] = {}
    faults: dict[str, BadFile] = {}
    near_miss = 0
    for number, (line, fenced) in enumerate(content_lines(text, STATE), 1):
        if fenced:
            continue
        match = _LINE.match(line)
        if not match:
            if not near_miss and _NEAR_LINE.search(line[:200]):
                near_miss = number
            continue
        lane = fold(match["lane"] or "")
        if not is_utf8(line[: match.end() + 1]):
            raise BadFile(STATE, number, "the line is not UTF-8.", "Save the file again with the UTF-8 encoding.")
        if lane in faults:
            continue
        if lane in found:
            problem = f"a second {KEYBOARD} line for one lane; the first is line {found.pop(lane).number}."
            faults[lane] = BadFile(STATE, number, problem, "Keep one of them.")
        elif not match["holder"]:
            problem = f"the {KEYBOARD} line names nobody."
            faults[lane] = BadFile(STATE, number, problem, f"Write `{DISPATCHER}` if it is free.")
        else:
            below = raw[number].strip()
            mark = below if _WHOLE_MARK.fullmatch(below) else ""
            found[lane] = KeyboardLine(match["holder"], number, match.span("holder"), mark)
    if near_miss and "" not in found:  # otherwise the shared keyboard would count as free
        remedy = f"Write `{KEYBOARD}: NAME` on its own line."
        faults.setdefault("", BadFile(STATE, near_miss, f"this is not quite a {KEYBOARD} line.", remedy))
    return Keyboards(found, faults)


def parse(text: str) -> dict[str, KeyboardLine]:
    """The line of each lane, for text that must have no fault at all. Raises `BadFile`."""
    keyboards = read(text)
    for fault in keyboards.faults.values():
        raise fault.with_traceback(None)  # it is cached, and may have been raised before
    return keyboards.lines


def with_holder(text: str, lane: str, holder: str, mark: str) -> str:
    """The text with one lane's holder and mark replaced, and every other byte kept.

    If that lane's line cannot be read, it stays as it is for the author to correct.
    """
    keyboards = read(text)
    if lane in keyboards.faults:
        return text
    line = keyboards.lines.get(lane)
    if line is None:
        label = f"{KEYBOARD} ({lane})" if lane else KEYBOARD
        return append(text, ("\n" if text.strip() else "") + f"{label}: {holder}\n" + (f"{mark}\n" if mark else ""))
    raw = lines(text)
    line_end = newline(text)
    start, end = line.span
    own = raw[line.number - 1]
    own = own[:start] + holder + own[end:]
    if mark:
        own += ("" if own.endswith("\n") else line_end) + mark + line_end
    last_replaced = line.number + 1 if line.mark else line.number
    return "".join([*raw[: line.number - 1], own, *raw[last_replaced:]])


def new_mark(now: datetime, about: str = "") -> str:
    return f"{_MARK} {about or f'move {new_id(6)}'}, since {stamp(now)} -->"


def state_text(snapshot: Snapshot) -> str:
    return decode_leniently(snapshot.read(STATE) or b"", STATE)


def current(snapshot: Snapshot) -> Keyboards:
    """Raises `BadFile` if no role is left with a lane that can be read."""
    text = state_text(snapshot)
    keyboards = read(text)
    if keyboards.faults and all(role.lane in keyboards.faults for role in snapshot.team.roles):
        parse(text)
    return keyboards


def holders(snapshot: Snapshot) -> dict[str, str]:
    """The holder of each lane that can be read: a role in its own spelling, `autor`, `dyspozytor`, or another name."""
    keyboards = current(snapshot)
    found = {} if "" in keyboards.faults else {"": DISPATCHER}
    for lane, line in keyboards.lines.items():
        found[lane] = snapshot.team.name(line.holder) or fold(line.holder)
    return found


def holder(snapshot: Snapshot, lane: str) -> str:
    if lanes.change_in(lane):
        running = open_turns(snapshot).get(lane)
        return running.role if running else DISPATCHER
    if lane in current(snapshot).faults:
        return UNREADABLE
    return holders(snapshot).get(lane, DISPATCHER)


def hand(draft: Draft, lane: str, to: str, about: str = "") -> None:
    if not lanes.change_in(lane):
        draft.write(STATE, encode_leniently(with_holder(state_text(draft), lane, to, new_mark(draft.now, about))))
