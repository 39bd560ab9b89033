"""Roles, as `covey role` shows them."""

from collections.abc import Iterator, Sequence

from covey.operations.roles import RoleSummary
from covey.protocol.formats.text import listed, one_line
from covey.protocol.layout import ROLES
from covey.protocol.team import skills


def _runs_on(role: RoleSummary) -> str:
    return f"{role.runtime} {role.model}".strip()


def _rights(role: RoleSummary) -> str:
    rights = [f"writes {listed(role.writes, 3)}" if role.writes else "writes nothing"]
    if role.approval:
        rights.append("needs approval")
    if role.shell:
        rights.append("has a shell")
    if role.skills:
        rights.append(f"skills: {listed(role.skills, 3)}")
    return "; ".join(rights)


def rows(roles: Sequence[RoleSummary]) -> Iterator[tuple[str, ...]]:
    for role in roles:
        if role.runtime:
            name = f"{role.name} (lead)" if role.is_lead else role.name
            yield name, _runs_on(role), _rights(role), one_line(role.description, 60)
        else:
            yield role.name, "cannot run", "", ""


def remarks(role: RoleSummary) -> Iterator[str]:
    if role.problem:
        yield role.problem
    for key in role.unset:
        tool, setting = ("Bash", "shell=true") if key == "shell" else ("a tool that writes", "writes=PATTERN")
        yield f"{role.name} lists {tool}, and gets it only with `covey role set {role.name} {setting}`."
    for name in role.missing_skills:
        place = name if "/" in name else f"{skills.FOLDERS[0]}/{name}/{skills.FILE}"
        yield f"{role.name} has no skill `{name}` until you commit {place}."


def changed(role: RoleSummary) -> Iterator[str]:
    yield f"{role.name} ({ROLES}/{role.name}.md) runs on {_runs_on(role)}; {_rights(role)}."
    if role.lacking_tools:
        yield f"It goes without {listed(role.lacking_tools)}, which covey does not have."
    yield from remarks(role)
