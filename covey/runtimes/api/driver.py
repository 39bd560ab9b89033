"""The `anthropic` and `openai` runtimes: one tool loop over the official SDKs, which are imported on first use."""

import os
from collections.abc import Mapping

from covey.errors import CoveyError
from covey.protocol.settings.role import Role
from covey.protocol.team.naming import Naming
from covey.runtimes.api.endpoint import locate
from covey.runtimes.contract import Run, Session
from covey.sandbox import confinement


def unready(role: Role, environ: Mapping[str, str], naming: Naming | None = None) -> CoveyError | None:
    try:
        locate(role, environ)
    except CoveyError as error:
        return error
    for name, server in role.mcp.items():
        if server.token_env and not environ.get(server.token_env, "").strip():
            return CoveyError(
                f"{server.token_env} is not set.", f"Export the token of the MCP server `{name}` where covey runs."
            )
    return confinement.unready(role, naming)


def start(run: Run) -> Session:
    from covey.runtimes.api.session import ApiSession

    return ApiSession(run, locate(run.role, os.environ))
