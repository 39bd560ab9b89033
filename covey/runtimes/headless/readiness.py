"""What any coding program needs on this machine before a role can run on it."""

import re
import shutil
from collections.abc import Mapping

from covey.errors import CoveyError
from covey.protocol.settings.role import Role
from covey.protocol.settings.runtimes import CodingProgram
from covey.protocol.team.naming import Naming
from covey.runtimes.headless.wiring import VERBS_SERVER
from covey.sandbox import confinement


def unset_variable(role: Role, environ: Mapping[str, str], naming: Naming) -> CoveyError | None:
    for name in filter(None, [role.api_key_env, *(grant.token_env for grant in role.mcp.values())]):
        if not environ.get(name, "").strip():
            return CoveyError(f"{naming.file} names the variable {name}, which is not set.", "Export it.")
    return None


def unready(role: Role, environ: Mapping[str, str], program: CodingProgram, naming: Naming) -> CoveyError | None:
    command = program.command
    if not shutil.which(command, path=environ.get("PATH")):
        return CoveyError(
            f"{naming.who} needs `{command}`, which is not on PATH.", f"Install it: {program.install_command}"
        )
    unset = unset_variable(role, environ, naming)
    if unset:
        return unset
    for name in role.mcp:
        if name == VERBS_SERVER or not re.fullmatch(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*", name):
            return CoveyError(f"`{command}` cannot have an MCP server named `{name}`.", f"Rename it in {naming.file}.")
    return confinement.unready(role, naming)
