"""A turn's report, cut into the passages that the page shows."""

from itertools import groupby
from typing import NamedTuple

from covey.protocol.turns.outcome import ACCEPTED
from covey.protocol.turns.turn import Turn

_QUOTE_MARK = "> "


class ReportPassage(NamedTuple):
    kind: str
    """`said` by the role, a program's `output`, or a `remark` of covey's."""
    text: str


def passages(turn: Turn) -> list[ReportPassage]:
    found: list[ReportPassage] = []
    for is_quoted, lines in groupby(turn.report.split("\n"), key=lambda line: line.startswith(">")):
        text = "\n".join(line[len(_QUOTE_MARK) :] if is_quoted else line for line in lines).strip("\n")
        if not text:
            continue
        if not is_quoted:
            found.append(ReportPassage("remark", text))
        else:  # the summary comes first, and what is quoted after it is the checks' findings
            found.append(ReportPassage("said" if turn.state in ACCEPTED and not found else "output", text))
    return found
