"""A task's log and a turn's report, cut into the pieces that a page shows."""

import re
from contextlib import suppress
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from covey.protocol.tasks.task import Task

_LINE = re.compile(r"(?s)- (\S+Z) (?:\((.*)\)|([^\s:]+): (.*))")


class Happening(NamedTuple):
    at: datetime | None
    by: str
    """Nobody for covey's own history."""
    text: str


def history(task: Task) -> list[Happening]:
    return [_happening(item.rstrip()) for item in re.split(r"(?m)^(?=- )", task.log) if item.strip()]


def _happening(item: str) -> Happening:
    if found := _LINE.fullmatch(item.replace("\n  ", "\n")):
        with suppress(ValueError):
            return Happening(datetime.fromisoformat(found[1]), found[3] or "", found[2] or found[4] or "")
    return Happening(None, "", item.removeprefix("- "))


def report(text: str) -> list[tuple[bool, str]]:
    """Each passage, and whether it is quoted: the role's own words, or a check's."""
    runs = groupby(text.split("\n"), key=lambda line: line.startswith(">"))
    passages = ((quoted, "\n".join(line[2:] if quoted else line for line in lines).strip()) for quoted, lines in runs)
    return [(quoted, passage) for quoted, passage in passages if passage]
