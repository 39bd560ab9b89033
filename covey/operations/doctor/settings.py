"""Settings that can be read, and still cannot work."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from covey.operations.chains import unmet
from covey.operations.doctor.finding import Diagnosis, error, warning
from covey.protocol.chat import orgchart
from covey.protocol.formats.text import fold, tidy
from covey.protocol.layout import CONFIG, ROLES
from covey.protocol.settings import sources
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.settings.runtimes import RUNTIMES
from covey.protocol.team.permissions import guarded, is_plain, may_write
from covey.protocol.team.team import Team

_MODELS = tuple(runtime for runtime in Runtime if runtime.is_model)
_ONLY_FOR = {
    "command": (Runtime.COMMAND, Runtime.ACP),
    "signal": (Runtime.ATTACHED,),
    "branch": (Runtime.ATTACHED,),
    "base_url": _MODELS,
    "mcp": _MODELS,
}


def examine(team: Team, root: Path) -> Iterator[Diagnosis]:
    yield from _names(team)
    yield from _tags(team)
    for role in team.roles:
        yield from _role(role, root)
    listed = team.config.sources
    for source in sources.resolved(listed):
        text = sources.flaw(source, listed, team.config.projects)
        if text:
            yield error(text, f"Change that under `sources:`, or remove `{source.name}`.")
    yield from (
        warning(text, f"See `people`, `departments` and `voices` in {CONFIG}.") for text in orgchart.problems(team)
    )


def _names(team: Team) -> Iterator[Diagnosis]:
    config = team.config
    if not (team.roles or team.broken):
        yield warning("The team has no roles.", f"Add one as {ROLES}/<name>.md.")
    elif not team.lead:
        yield warning("There is no lead, so nobody takes work without an address.", f"Set `lead:` in {CONFIG}.")
    named = [("lead", config.lead), *((f"sources.{name}.role", source.role) for name, source in config.sources.items())]
    for name, plan in config.chains.items():
        for step in plan.steps:
            named.append((f"chains.{name}", step.role))
            role = team.find(step.role)
            for path in unmet(role, step.expect) if role else ():
                text = f"{CONFIG}: chains.{name}: {step.role} must hand in {path}, which it may not write."
                yield error(text, f"Add it to `writes` in {ROLES}/{team.name(step.role)}.md.")
    for where, typed in named:
        if typed and not team.name(typed):
            unknown = team.unknown(typed)
            yield error(f"{CONFIG}: {where}: {unknown.message}", unknown.hint)


def _tags(team: Team) -> Iterator[Diagnosis]:
    bearers = defaultdict(list)
    for role in team.roles:
        bearers[fold(role.tag)].append(role.name)
    for tag, names in bearers.items():
        if len(names) > 1:
            text = f"{' and '.join(names)} share the tag {tag.upper()}, so their commits cannot be told apart."
            yield warning(text, "Give each its own `tag:`.")


def _role(role: Role, root: Path) -> Iterator[Diagnosis]:
    path = f"{ROLES}/{role.name}.md"
    for key, runtimes in _ONLY_FOR.items():
        if getattr(role, key) and role.runtime not in runtimes and not (key == "mcp" and role.fallback):
            text = f"{path}: `{key}` has no effect with the runtime `{role.runtime}`."
            yield warning(text, f"Remove it, or use the runtime {' or '.join(runtimes)}.")
    if role.sandbox is False and (role.shell or RUNTIMES[role.runtime].always_has_shell) and role.runtime.is_model:
        text = f"{path}: a model has a shell and no sandbox, so it can reach all that you can."
        yield warning(text, "Remove `sandbox: false`, unless this machine is disposable.")
    if role.writes and all(pattern.startswith("!") for pattern in role.writes):
        yield warning(f"{path}: `writes` has only exceptions, so it grants nothing.", "Put `**` or a folder first.")
    for pattern in role.writes:
        flaw = _flaw(role, pattern, root)
        if flaw:
            text, remedy = flaw
            yield warning(f"{path}: `{pattern}` in `writes` {text}", remedy)


def _flaw(role: Role, pattern: str, root: Path) -> tuple[str, str] | None:
    """Why a pattern does not grant what it seems to, and the remedy."""
    path = pattern.lstrip("!").strip("/")
    top = path.partition("/")[0]
    if re.search(r"\\[\w*]", path) and "/" not in path:
        return "has a backslash, which is no separator.", "Write `/`."
    if re.search(r"\{.*,.*\}", path):
        return "has braces, which are not expanded.", "Write one pattern for each."
    if re.search(r"[*/] +\S|,\S*[*/]", path):
        return "looks like several patterns.", "Write them as [one, two]."
    if not is_plain(path) or top == "~" or pattern.startswith(f"{root}/"):
        return "lies outside what a role can write.", "Name a path inside the repository, from its root."
    if pattern.startswith("!"):
        return None
    sample = re.sub(r"\*+|\?", "x", path)
    name = guarded(sample)
    if name and not may_write(replace(role, writes=(pattern,)), sample):
        return f"grants nothing in {name}, which no wildcard does.", "Spell that name out."
    present = [tidy(name) for name in os.listdir(root)]
    twin = next((name for name in present if fold(name) == fold(top)), "")
    if twin and top not in present:
        return f"does not match `{twin}`, which is spelt otherwise.", "Spell both the same."
    return None
