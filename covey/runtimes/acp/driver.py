"""The `acp` runtime. The protocol's SDK is imported on first use."""

import os
import shlex
import shutil
from collections.abc import Mapping

from covey.errors import CoveyError
from covey.protocol.settings.agents import KnownAgent, agent_of
from covey.protocol.settings.role import Role
from covey.protocol.team.naming import Naming, naming_of
from covey.runtimes.acp.home import has_login
from covey.runtimes.contract import Run, Session
from covey.runtimes.headless.readiness import unset_variable
from covey.sandbox import confinement


def _missing_program(agent: KnownAgent, role: Role, environ: Mapping[str, str], naming: Naming) -> CoveyError | None:
    try:
        program = os.path.expanduser(shlex.split(role.command)[0])
    except (ValueError, IndexError):
        return CoveyError(f"`command:` in {naming.file} is not a command line.", "Check its quotation marks.")
    is_workspace_file = "/" in program and not os.path.isabs(program)  # it is looked for when the turn starts
    if is_workspace_file or shutil.which(program, path=environ.get("PATH")):
        return None
    remedy = f"Install it: npm install -g {agent.npm_package}" if agent.npm_package else "Install it."
    return CoveyError(f"{naming.who} needs `{program}`, which is not on PATH.", remedy)


def _no_account(agent: KnownAgent, role: Role, environ: Mapping[str, str], naming: Naming) -> CoveyError | None:
    if role.base_url and not agent.with_server:
        return CoveyError(
            f"covey does not know how to give {agent.title} a `base_url`.",
            f"Remove it from {naming.file}, and use the program's own options or `env:`.",
        )
    if role.base_url and not role.model:
        return CoveyError(f"`base_url` in {naming.file} needs a `model:`.", "Give its name as that server knows it.")
    if role.base_url or role.api_key_env or not agent.command:
        return None
    # Without this, OpenCode would send the work to a free model that the user never chose.
    try:
        if has_login(agent, environ):
            return None
    except CoveyError as error:
        return error
    return CoveyError(
        f"{agent.title} is not logged in.", f"{agent.login_remedy}, or set `api_key_env:` in {naming.file}."
    )


def unready(role: Role, environ: Mapping[str, str], naming: Naming | None = None) -> CoveyError | None:
    naming = naming or naming_of(role)
    agent = agent_of(role.command)
    return (
        _missing_program(agent, role, environ, naming)
        or unset_variable(role, environ, naming)
        or _no_account(agent, role, environ, naming)
        or confinement.unready(role, naming)
    )


def start(run: Run) -> Session:
    from covey.runtimes.acp.session import AgentSession

    return AgentSession(run)
