"""The variables that reach a role: an allow list."""

import os
import sys
from collections.abc import Iterable, Mapping

from covey.protocol.settings.role import McpServer, Role
from covey.runtimes import channel
from covey.runtimes.contract import Run
from covey.sandbox import imports
from covey.sandbox.installation import launcher_folder

_BASE = (
    *("HOME", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ"),
    *("LANG", "LANGUAGE", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_NUMERIC", "LC_TIME"),
    *("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "SSL_CERT_DIR", "SSL_CERT_FILE"),
)


def picked(names: Iterable[str], environ: Mapping[str, str]) -> dict[str, str]:
    return {name: environ[name] for name in names if name in environ}


def basic(environ: Mapping[str, str]) -> dict[str, str]:
    return picked(_BASE, environ)


def scrubbed(role: Role, environ: Mapping[str, str]) -> dict[str, str]:
    # A relative entry would find programs in the work tree, which the role writes.
    inherited = filter(os.path.isabs, environ.get("PATH", os.defpath).split(os.pathsep))
    path = dict.fromkeys([str(launcher_folder()), *inherited, os.path.dirname(sys.executable)])
    return picked((*_BASE, *role.env), environ) | {"PATH": os.pathsep.join(path), "COVEY_PYTHON": sys.executable}


def for_server(run: Run, server: McpServer) -> dict[str, str]:
    """An MCP server gets what its own grant names, and neither the role's variables nor its channel."""
    withheld = (channel.VARIABLE, *run.role.env)
    env = {name: value for name, value in run.env.items() if name not in withheld}
    return imports.guarded(env | picked([*server.env, server.token_env], os.environ), run.private.checkout, run.writers)
