"""Who is who: the people and departments of `covey.yaml`, and the roles."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeVar

from covey.errors import BadInput
from covey.protocol.formats.text import fold, one_line, suggest
from covey.protocol.layout import CONFIG, ROLES
from covey.protocol.settings.config import Config
from covey.protocol.team.team import Team

T = TypeVar("T")


def spelled(listed: Mapping[str, object], typed: str) -> str:
    """The name as it is listed, whatever its case and diacritics; or nothing."""
    return next((name for name in listed if fold(name) == fold(typed.strip())), "")


def look_up(listed: Mapping[str, T], typed: str) -> T | None:
    return listed.get(spelled(listed, typed))


def writer(config: Config, typed: str = "") -> str:
    """The person who is named; else the one marked `author`, the only one, or nobody."""
    people = config.people
    if not typed:
        return next((name for name in people if people[name].author or len(people) == 1), "")
    name = spelled(people, typed)
    if name:
        return name
    hint = suggest(typed, people) or f"List them under `people:` in {CONFIG}."
    raise BadInput(f"There is no person `{one_line(typed, 40)}`.", hint)


def chart(team: Team) -> dict[str, dict[str, dict[str, str]]]:
    """What triage and retelling are told about the organisation. It holds no role's instructions."""

    def given(**fields: str) -> dict[str, str]:
        return {name: one_line(value, 300) for name, value in fields.items() if value}

    config = team.config
    return {
        "roles": {
            role.name: given(
                description=role.description, department=role.department, lead="yes" if role.name == team.lead else ""
            )
            for role in team.roles
        },
        "people": {
            name: given(description=p.description, department=p.department) for name, p in config.people.items()
        },
        "departments": {name: given(description=d.description, head=d.head) for name, d in config.departments.items()},
    }


class _Reference(NamedTuple):
    where: str
    setting: str
    """The setting that should list the name."""
    name: str


def _references(team: Team) -> Iterator[_Reference]:
    for name, person in team.config.people.items():
        yield _Reference(f"{CONFIG}: people.{name}.department", "departments", person.department)
    for name, department in team.config.departments.items():
        yield _Reference(f"{CONFIG}: departments.{name}.voice", "voices", department.voice)
        if not team.name(department.head):  # a role may be the head too
            yield _Reference(f"{CONFIG}: departments.{name}.head", "people", department.head)
    for role in team.roles:
        yield _Reference(f"{ROLES}/{role.name}.md: voice", "voices", role.voice)
        yield _Reference(f"{ROLES}/{role.name}.md: department", "departments", role.department)


def problems(team: Team) -> list[str]:
    """One sentence for each voice, department or person that is named and not defined. Chat passes these over."""
    found = []
    for where, setting, name in _references(team):
        listed = getattr(team.config, setting)
        if name and not spelled(listed, name):
            hint = suggest(name, listed) or f"Add it there in {CONFIG}."
            found.append(f"{where}: `{one_line(name, 40)}` is not among the `{setting}`. {hint}")
    authors = [name for name, person in team.config.people.items() if person.author]
    if len(authors) > 1:
        found.append(f"{CONFIG}: {' and '.join(authors)} are each marked `author`. Keep the mark on one.")
    return found
