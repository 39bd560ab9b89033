"""The shipped files that a workspace's own copies started from, and those that covey ships now."""

import re
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

import msgspec

from covey.errors import BadFile
from covey.protocol.formats.text import tidy
from covey.protocol.layout import INBOX, LEDGER, STATE, TAKEN, inside
from covey.protocol.snapshot import Snapshot
from covey.teams import files as templates
from covey.teams import projects
from covey.teams.files import Files
from covey.teams.template import Template

RECORD = f"{LEDGER}/shipped.json"
_ALIKE = 0.5
"""From this share of common lines on, a file counts as an edited copy of a shipped one."""


class Originals(msgspec.Struct, frozen=True):
    """A team's files as shipped, before any runtime was chosen or any edit made."""

    team: Template
    files: Files
    tests: str = ""
    """What the test check was fitted to, such as `pytest in .venv`."""

    def text(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self, order="sorted")).decode() + "\n"


class _Release(msgspec.Struct, frozen=True):
    common: Files
    teams: dict[Template, Files]
    test_endings: list[str]
    """The last lines of the test check, in each form that `init` could write for a project."""


def current(team: Template, root: Path, *, on_projects: bool = False) -> Originals:
    """What `init` would write in `root` today, without the keyboard and the inbox."""
    files = templates.common() | templates.of_team(team)
    tests = None
    if team is Template.SOFTWARE and on_projects:
        files = projects.for_other_repositories(files)
    elif team is Template.SOFTWARE:
        tests = projects.detect(root)
        files = projects.with_tests(files, tests)
    kept = {path: text for path, text in files.items() if path not in (STATE, INBOX, TAKEN)}
    return Originals(team, kept, _name(tests))


def is_filled_in(path: str) -> bool:
    """Whether it is shipped empty, for the team to fill in. Such a file is added but never merged."""
    return inside(path, "kanon") or inside(path, "raporty")


def _name(tests: projects.Tests | None) -> str:
    if tests is None:
        return ""
    return " in ".join([tests.name, *(place for place in tests.reads if place in (".venv", "venv"))])


def of_workspace(snapshot: Snapshot) -> Originals:
    data = snapshot.read(RECORD)
    if data is None:
        return _of_first_release(snapshot)
    try:
        return msgspec.json.decode(data, type=Originals)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        remedy = "Restore it with git, or delete it and commit that."
        raise BadFile(RECORD, 1, f"the record of the shipped files is damaged ({error}).", remedy) from None


@cache
def _first_release() -> _Release:
    return msgspec.yaml.decode((Path(__file__).parent / "released-0.1.0.yaml").read_bytes(), type=_Release)


def _own(snapshot: Snapshot, path: str) -> str:
    return tidy((snapshot.read(path) or b"").decode(errors="replace"))


def _likeness(snapshot: Snapshot, path: str, shipped: str) -> float:
    return SequenceMatcher(None, _own(snapshot, path).splitlines(), shipped.splitlines()).ratio()


def _of_first_release(snapshot: Snapshot) -> Originals:
    """A workspace with no record has the team whose files it holds the most copies of."""
    release = _first_release()

    def copies(team: Template) -> int:
        return sum(_likeness(snapshot, path, text) >= _ALIKE for path, text in release.teams[team].items())

    team = max([Template.BLANK, *release.teams], key=copies)
    files = release.common | release.teams[team]
    start = files.pop(projects.SCRIPT, None)
    own = _own(snapshot, projects.SCRIPT)
    if start is None or not own:
        return Originals(team, files)
    own_ending = own.removeprefix(start)
    endings = release.test_endings
    # By characters, because the line that tells two endings apart is the one that authors edit.
    nearest = max(endings, key=lambda ending: SequenceMatcher(None, own_ending, ending, autojunk=False).ratio())
    return Originals(team, files | {projects.SCRIPT: start + nearest}, _first_name(nearest))


def _first_name(ending: str) -> str:
    """What `_name` gives for the project that an ending of the first release was written for."""
    runner = re.findall(r"pytest|unittest|(?:npm|cargo|go|make) (?:test|check)", ending)
    return " in ".join([*runner, *re.findall(r"/(\.?venv)/", ending)])
