"""Where the user's login for a coding agent is, and the secrets in it. The agent gets a copy."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from covey.protocol.settings.agents import KnownAgent, agent_of
from covey.protocol.settings.role import Role, Runtime

MAX_LOGIN_BYTES = 1 << 20
_SECRET = (
    r"""(?i:key|token|secret|password|authorization|access|refresh)["']?\s*[:=]\s*["']?(?:Bearer )?"""
    r"(?![A-Z0-9]+_[A-Z0-9_]+\b|~?/)(?=[\w.~+/=-]*\d)([\w.~+/=-]{16,})"
)
"""In JSON, YAML, TOML or a `.env` file. A variable's name or a path is no secret."""


def users_file(agent: KnownAgent, name: str, environ: Mapping[str, str]) -> Path:
    for folder, variable in agent.moved_by.items():
        if environ.get(variable) and Path(name).is_relative_to(folder):
            return Path(environ[variable]) / Path(name).relative_to(folder)
    return Path.home() / name


def _files(role: Role, environ: Mapping[str, str]) -> list[Path]:
    agent = agent_of(role.command)
    if agent.command:
        return [users_file(agent, name, environ) for name in (*agent.login_files, *agent.settings_files)]
    return [Path(os.path.expanduser(path)) for path in role.reads if path.startswith(("~", "/"))]


def login_secrets(roles: Iterable[Role], environ: Mapping[str, str]) -> Iterator[tuple[str, Path]]:
    """Each key or token that these roles' agents may hold, with its file."""
    agents = [each for role in roles for each in (role, role.on_fallback()) if each.runtime is Runtime.ACP]
    for file in sorted({file for role in agents for file in _files(role, environ)}):
        with suppress(OSError):
            if file.is_file() and file.stat().st_size <= MAX_LOGIN_BYTES:
                yield from ((value, file) for value in re.findall(_SECRET, file.read_text("utf-8", "replace")))
