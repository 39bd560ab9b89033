"""A turn's report, cut into the passages that the page shows."""

from itertools import groupby
from typing import NamedTuple

from covey.protocol.turns.closing import listed_files
from covey.protocol.turns.outcome import ACCEPTED
from covey.protocol.turns.outcome_wording import without_headline
from covey.protocol.turns.turn import Turn

_QUOTE_MARK = "> "
_LAST_LINES = 12


class ReportPassage(NamedTuple):
    kind: str
    """`said` by the role, a program's `output`, `more` of that, or a `remark` of covey's."""
    text: str


def passages(turn: Turn, shown_files: list[str]) -> list[ReportPassage]:
    """Without the list of changed files, if the page shows those very files."""
    listing = listed_files(sorted(set(shown_files)))
    report = "\n\n".join(part for part in turn.report.split("\n\n") if part != listing)
    found: list[ReportPassage] = []
    for is_quoted, group in groupby(report.split("\n"), key=lambda line: line.startswith(">")):
        lines = [line[len(_QUOTE_MARK) :] if is_quoted else line for line in group]
        if not is_quoted:
            found.append(ReportPassage("remark", "\n".join(lines).strip()))
        elif turn.state in ACCEPTED and not found:
            found.append(ReportPassage("said", without_headline(turn, "\n".join(lines))))
        else:  # a failure's own words, or the findings of the checks
            found += _shortened(lines)
    return [passage for passage in found if passage.text]


def _shortened(lines: list[str]) -> list[ReportPassage]:
    """A program names its trouble last, after all its progress."""
    if len(lines) <= 2 * _LAST_LINES:
        return [ReportPassage("output", "\n".join(lines))]
    parts = (("output", lines[:1]), ("more", lines[1:-_LAST_LINES]), ("output", lines[-_LAST_LINES:]))
    return [ReportPassage(kind, "\n".join(part)) for kind, part in parts]
