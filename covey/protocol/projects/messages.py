"""A commit message that looks like the project's own."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

_SUBJECT_CHARS = 72
_FEWEST = 3
"""Fewer commits than this show no habit."""
_TYPES = "feat|fix|docs?|tests?|refactor|perf|chore|build|ci|style|revert|deps"
_CONVENTIONAL = re.compile(rf"(?P<type>{_TYPES})(?:\([^()]*\))?!?: +", re.IGNORECASE)
_AREA = re.compile(r"[\w./,*-]+: +|\[[^\]]+\] +")
_TICKET = re.compile(r"\W*(?:[A-Za-z]+-|#)?\d+\b")
_PULL_NUMBER = re.compile(r" \(#\d+\)$")
_ROBOT = re.compile(r"\[bot\]|dependabot|renovate", re.IGNORECASE)
_DOCUMENT = re.compile(r"(?:^|/)docs?/|\.(?:md|rst|adoc)$", re.IGNORECASE)
_TEST = re.compile(r"(?:^|/)(?:tests?|spec|__tests__)/|(?:^|/)test_|[._](?:test|spec)\.\w+$")
_TYPE_BY_VERB = {
    "fix": r"fix|correct|repair|handle|prevent|avoid|stop|guard|resolve",
    "feat": r"add|allow|support|implement|introduce|let|enable",
    "refactor": r"refactor|rename|move|extract|simplify|split",
    "perf": r"speed|optimi[sz]e|cache",
}


class PastCommit(NamedTuple):
    author: str
    message: str

    @property
    def subject(self) -> str:
        return _PULL_NUMBER.sub("", self.message.strip().partition("\n")[0])


class Habit(NamedTuple):
    """What most of a project's recent commits do."""

    is_conventional: bool = False
    names_area: bool = False
    """As in `net/http: close the body` or `[core] Close the body`."""
    is_capitalised: bool | None = None
    """After the prefix. `None` if they do both."""
    has_full_stop: bool = False
    signs_off: bool = False
    examples: tuple[str, ...] = ()


def habit_of(commits: Sequence[PastCommit]) -> Habit:
    by_people = [commit for commit in commits if commit.subject and not _ROBOT.search(commit.author)]
    if len(by_people) < _FEWEST:
        return Habit()
    subjects = [commit.subject for commit in by_people]

    def mostly(test: Callable[[str], object], texts: Sequence[str] = subjects) -> bool:
        return sum(1 for text in texts if test(text)) > 0.6 * len(texts)

    is_conventional = mostly(_CONVENTIONAL.match)
    names_area = not is_conventional and mostly(area_of)
    initials = [_split(subject)[1][:1] for subject in subjects]
    is_capitalised = mostly(str.isupper, initials)
    typical = _CONVENTIONAL.match if is_conventional else area_of if names_area else bool
    return Habit(
        is_conventional=is_conventional,
        names_area=names_area,
        is_capitalised=is_capitalised if is_capitalised or mostly(str.islower, initials) else None,
        has_full_stop=mostly(lambda subject: subject.endswith(".")),
        signs_off=mostly(lambda text: "\nSigned-off-by: " in text, [commit.message for commit in by_people]),
        examples=tuple(dict.fromkeys(filter(typical, subjects)))[:3],
    )


def area_of(subject: str) -> str:
    """The prefix that names a part of the project. A ticket's number is none: covey could only make one up."""
    found = _AREA.match(subject)
    return found[0] if found and not _TICKET.match(subject) else ""


def _split(subject: str) -> tuple[str, str]:
    found = _CONVENTIONAL.match(subject) or _AREA.match(subject)
    return (found[0], subject[found.end() :]) if found else ("", subject)


def _type_of(text: str, paths: Sequence[str]) -> str:
    if paths and all(_DOCUMENT.search(path) for path in paths):
        return "docs"
    if paths and all(_TEST.search(path) for path in paths):
        return "test"
    kinds = (kind for kind, verbs in _TYPE_BY_VERB.items() if re.match(rf"(?i)(?:{verbs})(?:e?s|e?d)?\b", text))
    return next(kinds, "chore")


def _area(habit: Habit, paths: Sequence[str], neighbours: Sequence[str]) -> str:
    """The one that commits to the same files use most, or else the name of the folder that most of them are in."""
    used = Counter(filter(None, map(area_of, neighbours)))
    if used:
        return used.most_common(1)[0][0]
    places = Counter(path.rpartition("/")[0].rpartition("/")[2] or path.partition(".")[0] for path in paths)
    name = places.most_common(1)[0][0] if places else ""
    if not name:
        return ""
    return f"[{name}] " if habit.examples[0].startswith("[") else f"{name}: "


def _cased(text: str, is_capitalised: bool | None) -> str:
    """A first word that is a name in the code, such as `parse_args` or `HTTP`, keeps its letters."""
    word = text.partition(" ")[0]
    if is_capitalised is None or not (word.isalpha() and (word.islower() or word.istitle())):
        return text
    return (word.capitalize() if is_capitalised else word.lower()) + text[len(word) :]


def message(summary: str, habit: Habit, paths: Sequence[str], neighbours: Sequence[str], signer: str) -> str:
    """`neighbours` are the subjects of earlier commits to the same `paths`. `signer` is `Name <address>`."""
    first, _, body = summary.strip().partition("\n")
    first = " ".join(re.sub(r"^(?:#+|[-*]) +", "", first).split())
    first = first[2:-2] if first.startswith("**") and first.endswith("**") else first
    prefix, text = _split(first)
    if habit.is_conventional and not _CONVENTIONAL.match(first):
        scope = prefix.strip("[]: ")
        prefix = f"{_type_of(text, paths)}({scope}): " if scope else f"{_type_of(text, paths)}: "
    elif habit.is_conventional:
        prefix = prefix[:1].lower() + prefix[1:]
    elif habit.names_area and not prefix:
        prefix = _area(habit, paths, neighbours)
    elif habit.examples and not habit.names_area and _CONVENTIONAL.match(first):
        prefix = ""
    subject = prefix + _cased(text, habit.is_capitalised).rstrip(".")
    if len(subject) > _SUBJECT_CHARS:
        body = f"{first}\n\n{body.strip()}"
        subject = _shortened(subject)
    sign_off = f"Signed-off-by: {signer}" if habit.signs_off and "Signed-off-by: " not in body else ""
    parts = [f"{subject}." if habit.has_full_stop else subject, body.strip(), sign_off]
    return "\n\n".join(filter(None, parts)) + "\n"


def _shortened(subject: str) -> str:
    """Up to the end of a sentence or a clause if that leaves enough, and else of a word."""
    start = subject[: _SUBJECT_CHARS + 1]
    for pattern in (r"[.;] ", r", | \(| [—–-] ", r" "):
        ends = [found.start() for found in re.finditer(pattern, start) if found.start() >= _SUBJECT_CHARS // 3]
        if ends:
            return start[: ends[-1]]
    return subject[:_SUBJECT_CHARS]
