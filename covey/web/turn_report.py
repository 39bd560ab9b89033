"""A turn's report, cut into the passages that the page shows."""

from itertools import groupby
from typing import NamedTuple

_QUOTE_MARK = "> "


class ReportPassage(NamedTuple):
    is_quoted: bool
    """It is a role's or a check's own words."""
    text: str


def passages(report: str) -> list[ReportPassage]:
    found = []
    for is_quoted, lines in groupby(report.split("\n"), key=lambda line: line.startswith(">")):
        text = "\n".join(line[len(_QUOTE_MARK) :] if is_quoted else line for line in lines).strip()
        if text:
            found.append(ReportPassage(is_quoted, text))
    return found
