"""Running without a laptop: a GitHub Actions workflow, a systemd user unit, and saving what a runner kept."""

import json
import os
import re
import shlex
import sys
from collections.abc import Sequence
from importlib import metadata, resources
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from covey.checks.changes import of_edits
from covey.checks.guard import Guard
from covey.checks.secrets import key_variables
from covey.engine.projects import clones
from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.protocol.formats.text import one_line, slug
from covey.protocol.layout import CONFIG
from covey.protocol.settings.agents import agent_of
from covey.protocol.settings.role import Role, RuntimeSettings
from covey.protocol.settings.runtimes import RUNTIMES
from covey.protocol.settings.sources import Source, SourceKind, resolved
from covey.protocol.team.team import Team
from covey.store.git.objects import Objects
from covey.store.projects.clone import clone_folder
from covey.store.repo_paths import digest, peek
from covey.store.turns import bundle, kept

WORKFLOW = ".github/workflows/covey.yml"
_CRON = "17 * * * *"
"""Off the hour, when GitHub delays or drops scheduled runs."""
_JOB_SECONDS = 345 * 60


class Deployment(Struct, frozen=True):
    path: str
    text: str
    steps: list[str]
    """What is left for the author to do."""


class Packed(Struct, frozen=True):
    ref: str
    file: str
    """None was written if the work is `withheld`."""
    withheld: list[str]
    """The checks that it failed."""


def _render(template: str, **values: Any) -> str:
    from jinja2 import Environment, StrictUndefined

    # Other brackets, since `{{ }}` is the workflow's own syntax.
    environment = Environment(
        "<%", "%>", "<<", ">>", trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
    )
    environment.filters["quoted"] = _yaml_text
    source = resources.files(__package__).joinpath("units", template).read_text(encoding="utf-8")
    return environment.from_string(source).render(values)


def _yaml_text(text: str) -> str:
    if "${{" in text:
        raise BadInput(f"`{one_line(text, 60)}` holds `${{{{`, which GitHub would run as an expression.")
    return json.dumps(text, ensure_ascii=False)


def _chosen(workspace: Workspace, names: Sequence[str], standby: bool) -> tuple[Team, list[Role], list[str]]:
    """The team, the roles that the machine will run, and the options of its `covey dispatch`."""
    workspace.actor.must_be_outside_turn("deploy")
    with workspace.read() as snapshot:
        team = snapshot.team
    roles = [team.role(name) for name in names]
    arguments = [f"--role={role.name}" for role in roles]
    if standby:
        arguments.append("--standby")
    return team, roles or team.roles, arguments


def _runtimes(roles: list[Role]) -> list[RuntimeSettings]:
    return [settings for role in roles for settings in (role, role.fallback) if settings]


def _variables(team: Team, roles: list[Role]) -> list[str]:
    vendors = [RUNTIMES[settings.runtime].api for settings in _runtimes(roles) if not settings.api_key_env]
    usual = [vendor.key_variable for vendor in vendors if vendor]
    passed = [name for role in roles for names in (role.env, *(s.env for s in role.mcp.values())) for name in names]
    named = {*usual, *passed, *team.config.secrets, *key_variables((team.config, *roles))}
    return sorted(name for name in named if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII))


def _secret_name(variable: str) -> str:
    """GitHub refuses a secret whose name starts with GITHUB_."""
    return f"COVEY_{variable}" if variable.upper().startswith("GITHUB_") else variable


def _permissions(team: Team, sources: Sequence[Source]) -> dict[str, str]:
    """The job's own token has only those that are listed."""
    permissions = {"contents": "write"}
    if sources:
        permissions |= {"issues": "write", "pull-requests": "write"}
    if sources and team.config.projects:
        permissions |= {"actions": "read", "checks": "read", "statuses": "read"}
    return permissions


def _npm_package(settings: RuntimeSettings) -> str:
    """The package of the coding program that it needs, if there is one that covey knows."""
    description = RUNTIMES[settings.runtime]
    if description.is_agent:
        return agent_of(settings.command).npm_package
    return description.program.npm_package if description.program else ""


def installed_from() -> str:
    """What pip needs to install this very covey elsewhere."""
    origin = json.loads(metadata.distribution("covey").read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    if url.scheme not in ("https", "http"):
        raise BadInput(
            "This covey was not installed from an address that a runner can reach.",
            "Name one with --source, such as git+https://HOST/OWNER/covey@COMMIT.",
        )
    source: str = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
    vcs = origin.get("vcs_info")
    if vcs:
        source = f"{vcs['vcs']}+{source}@{vcs['commit_id']}"
    return source + (f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else "")


def github(workspace: Workspace, *, roles: Sequence[str] = (), standby: bool = True, source: str = "") -> Deployment:
    team, chosen, options = _chosen(workspace, roles, standby)
    branch, remote = workspace.store.shared_branch
    if not re.fullmatch(r"\w[\w.-]*", remote):
        raise BadInput(
            f"{CONFIG} names no git remote, so a runner's work would vanish with it.",
            "Add the line `remote: origin`, commit and push.",
        )
    source = source.strip() or installed_from()
    if urlsplit(source).password:
        raise BadInput("The source holds a password, which would be committed.", "Give its address without one.")
    workspace.refuse_secrets_and_names(source, "the source")
    # The last turn that starts must fit into the six hours that GitHub gives a job.
    minutes = max(1, int(_JOB_SECONDS - max((role.timeout for role in chosen), default=0)) // 60)
    variables = _variables(team, chosen)
    on_github = [each for each in resolved(team.config.sources) if each.kind is SourceKind.GITHUB and each.token_env]
    job_tokens = {each.token_env for each in on_github if not each.url}
    secrets = {
        name: f"secrets.{_secret_name(name)}" + (" || github.token" if name in job_tokens else "") for name in variables
    }
    text = _render(
        "github.yml.j2",
        branch=branch,
        remote=remote,
        cron=_CRON,
        install=shlex.join(["python", "-m", "pip", "install", "--quiet", "--", source]),
        sandbox=any(role.sandbox or any(e.runtime.is_model for e in _runtimes([role])) for role in chosen),
        programs=sorted(filter(None, set(map(_npm_package, _runtimes(chosen))))),
        secrets=secrets,
        permissions=_permissions(team, on_github),
        dispatch=shlex.join(["exec", "covey", "dispatch", "--until-idle", f"--until={minutes}m", *options]),
    )
    steps = (
        [f"Add the repository secrets that you use: {', '.join(map(_secret_name, variables))}."] if variables else []
    )
    steps += [
        f"Without {_secret_name(name)} the job's own token is used. It reaches only this repository, "
        "and its pull requests start no CI."
        for name in sorted(job_tokens)
    ]
    steps += [
        f"{role.name} uses a login that a runner lacks. Set `api_key_env:` in roles/{role.name}.md and deploy again."
        for role in chosen
        if _npm_package(role) and not role.api_key_env
    ]
    names = team.config.names.forbidden_file
    if names:
        steps.append(f"No role runs without {names}. If it is not committed, add a step that writes it from a secret.")
    steps.append("Commit and push the file. GitHub keeps a schedule only for the repository's default branch.")
    return Deployment(str(workspace.root / WORKFLOW), text, steps)


def _unit_word(text: str) -> str:
    """systemd reads C escapes inside double quotes, and `%` as a specifier everywhere."""
    escaped = re.sub(r'[\\"\x00-\x1f\x7f]', lambda found: f"\\x{ord(found[0]):02x}", text)
    return f'"{escaped.replace("%", "%%")}"'


def systemd(workspace: Workspace, *, roles: Sequence[str] = (), standby: bool = False) -> Deployment:
    team, chosen, options = _chosen(workspace, roles, standby)
    name = f"{slug(workspace.root.name) or 'team'}-{digest(str(workspace.root))[:4]}"
    command = [sys.executable, "-P", "-m", "covey", "-C", str(workspace.root), "dispatch", *options]
    text = _render(
        "systemd.service.j2",
        name=name,
        command=" ".join(_unit_word(word.replace("$", "$$")) for word in command),
        path=_unit_word(f"PATH={os.environ.get('PATH', os.defpath)}"),
    )
    home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    variables = _variables(team, chosen)
    steps = [
        f"Put the keys that you use in {home}/covey/{name}.env as NAME=value lines, with mode 600: "
        f"{', '.join(variables) or 'none so far'}.",
        f"Start it: systemctl --user daemon-reload && systemctl --user enable --now covey-{name}",
        "To keep it running when you log out: loginctl enable-linger",
    ]
    return Deployment(str(home / "systemd" / "user" / f"covey-{name}.service"), text, steps)


def write(deployment: Deployment, *, force: bool = False) -> None:
    path = Path(deployment.path)
    data = os.fsencode(deployment.text)
    if not force and peek(path).replace(b"\r\n", b"\n") not in (b"", data):
        raise BadInput(f"{path} exists and differs.", "--print shows the new one, and --force replaces it.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def pack_kept(workspace: Workspace, folder: Path) -> list[Packed]:
    """One git bundle for each piece of work that did not land, unless it holds a secret or a forbidden name."""
    workspace.actor.must_be_outside_turn("deploy")
    with workspace.read() as snapshot:
        team = snapshot.team
    guard = workspace.guard(team)
    cloned = [name for name in team.config.projects if clone_folder(workspace.repo, name).is_dir()]
    repositories = [workspace.store.objects, *(clones.clone_of(workspace, name).objects for name in cloned)]
    return [_pack(objects, ref, guard, folder) for objects in repositories for ref in bundle.kept_refs(objects.git)]


def _pack(objects: Objects, ref: str, guard: Guard, folder: Path) -> Packed:
    changes = of_edits(objects, kept.load(objects, ref))
    failed = sorted({finding.check for finding in guard.in_changes(changes)})
    file = folder / f"{slug(ref.removeprefix(kept.KEPT), 64)}.bundle"
    if not failed:
        folder.mkdir(parents=True, exist_ok=True)
        bundle.write(objects.git, ref, file)
    return Packed(ref, "" if failed else str(file), failed)
