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
from covey.protocol.snapshot import Draft, Snapshot

_LINE = re.compile(
    rf"[\ufeff\u200b\s>*_#`•–—+-]*+(?:\d+[.)][\s*_`]*)?{KEYBOARD}[\s*_`]*(?:\(\s*(?P<lane>[^()\s]+)\s*\)[\s*_`]*)?:"
    r"[\s*_`@\"'„“‘«\u200b\[]*(?P<holder>(?:[\w.\u0300-\u036f-]*(?:[^\W_]|[\u0300-\u036f]))?)",
    re.IGNORECASE,
)
_NEAR_LINE = re.compile(rf"{KEYBOARD}[\s*_`]*+[:=|→–—-][\W_]*+[\w.-]++[\W_]*+$", re.IGNORECASE)
_MARK = "<!-- covey:"
_WHOLE_MARK = re.compile(f"{_MARK}(?:(?!-->).)*-->")


class KeyboardLine(NamedTuple):
    holder: str
    number: int
    span: tuple[int, int]
    mark: str
    """covey's own line below it. It differs after every move, which shows an edit made on an outdated version."""


@lru_cache(maxsize=8)
def parse(text: str) -> dict[str, KeyboardLine]:
    """The keyboard line of each lane. The shared lane's name is empty."""
    refuse_conflicts(text, STATE)
    refuse_bare_returns(text, STATE)
    near = 0
    raw, found = [*lines(text), ""], dict[str, KeyboardLine]()
    for number, (line, fenced) in enumerate(content_lines(text, STATE), 1):
        if fenced or not (match := _LINE.match(line)):
            near = near or number * bool(not fenced and _NEAR_LINE.search(line[:200]))
            continue
        if not is_utf8(line[: match.end() + 1]):
            raise BadFile(STATE, number, "the line is not UTF-8.", "Save the file again with the UTF-8 encoding.")
        lane = fold(match["lane"] or "")
        if lane in found:
            problem = f"a second {KEYBOARD} line for one lane; the first is line {found[lane].number}."
            raise BadFile(STATE, number, problem, "Keep one of them.")
        if not match["holder"]:
            raise BadFile(STATE, number, f"the {KEYBOARD} line names nobody.", f"Write `{DISPATCHER}` if it is free.")
        below = raw[number].strip()
        found[lane] = KeyboardLine(
            match["holder"], number, match.span("holder"), below if _WHOLE_MARK.fullmatch(below) else ""
        )
    if near and "" not in found:  # or the keyboard would pass for free
        raise BadFile(
            STATE, near, f"this is not quite a {KEYBOARD} line.", f"Write `{KEYBOARD}: NAME` on its own line."
        )
    return found


def with_holder(text: str, lane: str, holder: str, mark: str) -> str:
    """The text with one lane's holder and mark replaced, and every other byte kept."""
    line = parse(text).get(lane)
    if line is None:
        label = f"{KEYBOARD} ({lane})" if lane else KEYBOARD
        return append(text, ("\n" if text.strip() else "") + f"{label}: {holder}\n" + (f"{mark}\n" if mark else ""))
    raw, ending = lines(text), newline(text)
    own = raw[line.number - 1]
    own = own[: line.span[0]] + holder + own[line.span[1] :]
    if mark:
        own += ("" if own.endswith("\n") else ending) + mark + ending
    return "".join([*raw[: line.number - 1], own, *raw[line.number + bool(line.mark) :]])


def new_mark(now: datetime, about: str = "") -> str:
    return f"{_MARK} {about or f'move {new_id(6)}'}, since {stamp(now)} -->"


def state_text(snapshot: Snapshot) -> str:
    return decode_leniently(snapshot.read(STATE) or b"", STATE)


def holders(snapshot: Snapshot) -> dict[str, str]:
    """Each lane's holder: a role in its own spelling, `autor`, `dyspozytor`, or an unknown name."""
    named = parse(state_text(snapshot)).items()
    return {"": DISPATCHER} | {lane: snapshot.team.name(line.holder) or fold(line.holder) for lane, line in named}


def holder(snapshot: Snapshot, lane: str) -> str:
    return holders(snapshot).get(lane, DISPATCHER)


def hand(draft: Draft, lane: str, to: str, about: str = "") -> None:
    draft.write(STATE, encode_leniently(with_holder(state_text(draft), lane, to, new_mark(draft.now, about))))
