"""The command line and the variables that start a role's agent, confined."""

import json
import os
import re
import secrets
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

from msgspec.structs import replace

from covey.errors import CoveyError
from covey.protocol.settings.agents import AgentSetup, KnownAgent
from covey.protocol.settings.role import Role
from covey.runtimes.acp.home import AgentHome, merged
from covey.runtimes.environment import picked
from covey.runtimes.headless.wiring import ROUTE, VERBS_SERVER
from covey.sandbox import confinement, servers, srt
from covey.sandbox.private_folders import PrivateFolders

_CERTIFICATES = ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR")


class AgentPlace(NamedTuple):
    """Where an agent works, and what it has there."""

    role: Role
    tree: Path
    scratch: Path
    private: PrivateFolders
    env: Mapping[str, str]
    readable: Sequence[Path] = ()
    writers: Sequence[Role] = ()
    server: Sequence[str] = ()
    """The command line of covey's MCP server."""


class AgentLaunch(NamedTuple):
    argv: list[str]
    env: dict[str, str]


def _setups(agent: KnownAgent, role: Role) -> list[AgentSetup]:
    wanted: list[AgentSetup | None] = [agent.always]
    if role.network is not True:
        wanted.append(agent.without_network)
    if role.model:
        wanted.append(agent.with_model)
    if role.base_url:
        wanted.append(agent.with_server)
    elif role.api_key_env:
        wanted.append(agent.with_key or AgentSetup(env={role.api_key_env: "$key"}))
    return [setup for setup in wanted if setup]


def _filled(template: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(template, Mapping):
        return {_filled(name, values): _filled(value, values) for name, value in template.items()}
    if isinstance(template, list | tuple):
        return [_filled(value, values) for value in template]
    if not isinstance(template, str):
        return template
    is_placeholder = template.startswith("$") and template[1:] in values  # this keeps a number a number
    return values[template[1:]] if is_placeholder else Template(template).substitute(values)


def _setup(agent: KnownAgent, place: AgentPlace) -> AgentSetup:
    role = place.role
    milliseconds = int(role.timeout * 1000)
    listed = {}
    if place.server:
        program, *arguments = place.server
        listed[VERBS_SERVER] = {"command": program, "args": arguments, "tools": ["*"], "timeout": milliseconds}
    values = {
        "model": role.model,
        "base_url": role.base_url,
        "key": os.environ[role.api_key_env].strip() if role.api_key_env else "none",
        "password": secrets.token_hex(16),
        "loopback": srt.OWN_LOOPBACK,
        "milliseconds": milliseconds,
        "servers": json.dumps({"mcpServers": listed}),
    }
    whole: dict[str, Any] = {}
    for setup in _setups(agent, role):
        whole = merged(whole, _filled(setup._asdict(), values))
    return AgentSetup(**whole)


def _installed(program: Path) -> list[Path]:
    """What a program needs to be able to read: its packages or its Python environment, and its interpreter."""
    real = program.resolve()
    packages = [folder for folder in real.parents if folder.name == "node_modules"]
    environments = [path.parent.parent for path in (program, real) if (path.parent.parent / "pyvenv.cfg").is_file()]
    return [real, *packages[-1:], *environments]


def _interpreter(program: Path, path: str) -> list[Path]:
    with program.open("rb") as file:
        named = re.match(rb"#![ \t]*(?:\S*/env +(?:-S +)?)?(\S+)", file.read(256))
    found = shutil.which(os.fsdecode(named[1]), path=path) if named else None
    if not found:
        return []
    return [Path(found), *_installed(Path(found)), Path(found).resolve().parent.parent / "lib"]


def _command(place: AgentPlace) -> tuple[list[str], list[Path]]:
    """The role's command with its program's full path, and what must be readable for it to start."""
    try:
        name, *arguments = servers.command_line(place.role.command, place.private.checkout, place.writers)
    except ValueError as error:
        raise CoveyError(f"`command:` cannot be used: {error}") from None
    found = shutil.which(name, path=place.env["PATH"])
    if not found:
        raise CoveyError(f"`{name}` is not found.", "Install it, or correct `command:`.")
    program = Path(found)
    files = [Path(word) for word in arguments if os.path.isabs(word) and os.path.isfile(word)]
    needed = [*_installed(program), *_interpreter(program, place.env["PATH"]), *files]
    # A Python finds its environment by the link that it was started through. Other programs need their real place.
    in_environment = (program.parent.parent / "pyvenv.cfg").is_file()
    return [str(program if in_environment else program.resolve()), *arguments], needed


def _hidden(agent: KnownAgent, tree: Path) -> list[Path]:
    """Where one of them is a link, it is its target that has to be hidden."""
    root = tree.resolve()
    hidden = []
    for name in agent.project_settings:
        real = Path(os.path.realpath(root / name))
        if real == root:
            raise CoveyError(f"{agent.title} would load code through the link {name}.", "Remove the link.")
        if real.is_relative_to(root) and os.path.exists(real):
            hidden.append(tree / real.relative_to(root))
    return hidden


def prepare(agent: KnownAgent, place: AgentPlace, home: AgentHome) -> AgentLaunch:
    """Furnish the agent's home, and say how to start it."""
    role = place.role
    setup = _setup(agent, place)
    home.furnish(role, setup.settings, confinement.granted_paths(role, place.private.checkout))
    argv, needed = _command(place)
    certificates = picked(_CERTIFICATES, os.environ)
    inherited = {name: value for name, value in place.env.items() if not name.startswith("XDG_")}
    env = picked(ROUTE, os.environ) | certificates | inherited | dict(setup.env)
    # A proxy cannot reach this machine's loopback, on which OpenCode talks to itself.
    unproxied = [env.get("no_proxy") or env.get("NO_PROXY"), "localhost,127.0.0.1", srt.OWN_LOOPBACK]
    env |= dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(filter(None, unproxied)))
    confined = confinement.confine(
        ["/usr/bin/env", f"HOME={home.folder}", *argv, *setup.arguments],
        role=replace(role, network=True),  # it has to reach its model
        tree=place.tree,
        scratch=place.scratch,
        private=place.private,
        readable=[*place.readable, *needed, *(Path(path) for path in certificates.values() if os.path.isabs(path))],
        writable=[home.folder],
        hidden=_hidden(agent, place.tree),
    )
    return AgentLaunch(confined, env)
