"""What the doctor reports."""

from enum import StrEnum

from msgspec import Struct

from covey.errors import CoveyError


class Level(StrEnum):
    ERROR = "error"
    """It stops work: the team's, a role's or a task's."""
    WARNING = "warning"


class Area(StrEnum):
    GIT = "git"
    FILES = "files"
    SETTINGS = "settings"
    MACHINE = "machine"
    WORK = "work"


class Diagnosis(Struct, frozen=True):
    level: Level
    text: str
    remedy: str


def _finding(level: Level, problem: str | CoveyError, remedy: str) -> Diagnosis:
    """An error's own remedy goes before the one given."""
    if isinstance(problem, CoveyError) and problem.hint:
        return Diagnosis(level, problem.message, problem.hint)
    return Diagnosis(level, str(problem), remedy or "Correct it, then run `covey doctor` again.")


def error(problem: str | CoveyError, remedy: str = "") -> Diagnosis:
    return _finding(Level.ERROR, problem, remedy)


def warning(problem: str | CoveyError, remedy: str = "") -> Diagnosis:
    return _finding(Level.WARNING, problem, remedy)
