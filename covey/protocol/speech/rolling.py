"""Captions that show the same words more than once, reduced to the words that were spoken."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from covey.protocol.speech.clock import seconds_in

_SAMPLE = 200
"""Cues that are enough to tell how a file was made."""
_TOO_SHORT_TO_SAY = 0.1
_UNDERLINED_FROM_START = re.compile(r"(?:\[[^\]]*\]: )?<u>")


class Cue(NamedTuple):
    start: str
    end: str
    numbers: list[int]
    lines: list[str]
    """Without markup. None is blank."""
    written: str


def without_repeats(cues: Sequence[Cue]) -> Sequence[Cue]:
    pairs = list(pairwise(cues[:_SAMPLE]))
    if any("<u>" in cue.written and cue.lines == before.lines for before, cue in pairs):
        return list(_without_highlights(cues))
    changes = [(before, cue) for before, cue in pairs if not _shows_nothing_new(before, cue)]
    scrolled = sum(1 for before, cue in changes if _overlap(before.lines, cue.lines))
    holds = [cue for before, cue in pairs if _shows_nothing_new(before, cue)]
    has_timed_words = any("<c>" in cue.written for cue in cues[:_SAMPLE])
    if scrolled > max(1, len(changes) / 2) or any(map(_is_flash, holds)) or (has_timed_words and (scrolled or holds)):
        return list(_without_scrolled_lines(cues, has_holds=has_timed_words or len(holds) > len(pairs) / 3))
    carried = sum(1 for before, cue in changes if _overlap(_words(before), _words(cue)) > 1)
    if carried > max(2, len(changes) / 2):
        return list(_without_carried_words(cues))
    return cues


def _words(cue: Cue) -> list[str]:
    return " ".join(cue.lines).split()


def _overlap(before: Sequence[str], after: Sequence[str]) -> int:
    """How many items at the end of `before` open `after`."""
    sizes = range(min(len(before), len(after)), 0, -1)
    return next((n for n in sizes if before[-n] == after[0] and before[-n:] == after[:n]), 0)


def _shows_nothing_new(before: Cue, cue: Cue) -> bool:
    return before.lines[-len(cue.lines) :] == cue.lines


def _is_flash(cue: Cue) -> bool:
    start = seconds_in(cue.start)
    end = seconds_in(cue.end)
    return start is not None and end is not None and 0 < end - start < _TOO_SHORT_TO_SAY


def _without_highlights(cues: Sequence[Cue]) -> Iterator[Cue]:
    """Whisper can show a cue once for each word. The underline going back to the start means that it was said again."""
    shown: list[str] = []
    was_underlined = False
    for cue in cues:
        if cue.lines != shown or (was_underlined and _UNDERLINED_FROM_START.match(cue.written.lstrip())):
            yield cue
            shown = cue.lines
            was_underlined = False
        was_underlined = was_underlined or "<u>" in cue.written


def _without_scrolled_lines(cues: Sequence[Cue], *, has_holds: bool) -> Iterator[Cue]:
    """A cue adds a line below the old ones, even if it is the same line, unless it only holds them on the screen."""
    shown: list[str] = []
    was_hold = False
    for cue in cues:
        old = _overlap(shown, cue.lines)
        is_hold = False
        if old == len(cue.lines):
            may_be_hold = old < len(shown) or (has_holds and not was_hold)
            is_hold = _is_flash(cue) or (may_be_hold and "<c>" not in cue.written)
            if not is_hold:
                old -= 1
        yield cue._replace(numbers=cue.numbers[old:], lines=cue.lines[old:])
        shown = cue.lines
        was_hold = is_hold


def _without_carried_words(cues: Sequence[Cue]) -> Iterator[Cue]:
    """Each cue opens with the last words of the one before, wherever its lines are broken."""
    shown: list[str] = []
    for cue in cues:
        words = _words(cue)
        new = words[_overlap(shown, words) :]
        if new:
            yield cue._replace(numbers=cue.numbers[-1:], lines=[" ".join(new)])
        shown = words
