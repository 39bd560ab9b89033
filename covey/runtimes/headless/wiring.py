"""What a coding program is connected to: its variables, covey's hook, and the MCP servers of the role."""

import json
import os
import shlex
import shutil
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from platformdirs import user_cache_path

from covey.runtimes.contract import Run
from covey.runtimes.environment import for_server, picked
from covey.sandbox.installation import PYTHON
from covey.sandbox.servers import command_line

VERBS_SERVER = "covey"
MARK = "COVEY_SESSION"
"""Every process of one session has this variable, which is how the stragglers are found."""

_ABANDONED_SECONDS = 7 * 86400
ROUTE = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy")


class Server(NamedTuple):
    """How the program reaches an MCP server: by a command line from `Wiring.launcher`, or at an address."""

    argv: Sequence[str] = ()
    url: str = ""
    token_variable: str = ""

    @property
    def launch_variable(self) -> str:
        """The variable in which `launch.py` finds the real command line."""
        return self.argv[-1]


def session_folder() -> TemporaryDirectory[str]:
    """A folder for the program's settings and record, out of the role's sight. Those left by crashes are pruned."""
    sessions = user_cache_path("covey", ensure_exists=True)
    for old in sessions.glob("session-*"):
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(old)
    return TemporaryDirectory(prefix="session-", dir=sessions, ignore_cleanup_errors=True)


def _script(name: str, argument: str) -> list[str]:
    return [sys.executable, "-I", "-S", str(Path(__file__).with_name(name)), argument]


class Wiring:
    def __init__(self, run: Run, folder: Path, keys: Sequence[str]) -> None:
        """`keys` are the variables that would switch the program's billing: it gets none, even from `env:`."""
        self.problem = ""
        self.mark = folder.name
        self._empty = folder / "empty"
        """Where servers start. Interpreters load code from their folder, and the model writes the work tree."""
        self._empty.mkdir()
        self.address = run.scratch / self.mark[-8:]
        self._marks = {MARK: self.mark}
        inherited = {name: value for name, value in run.env.items() if name not in keys}
        self.env = picked(ROUTE, os.environ) | inherited | self._marks
        self.servers = {
            VERBS_SERVER: Server(self.launcher([*PYTHON, "-m", "covey.runtimes.bridge"], self._empty, run.env)),
            **{name: self._granted(run, name) for name in run.role.mcp},
        }
        # Only exit code 2 stops a tool; after any other failure of the hook it would run unwatched.
        command = shlex.join(_script("hook.py", str(self.address))) + " || exit 2"
        self.hook = [{"hooks": [{"type": "command", "command": command, "timeout": int(run.role.timeout) + 60}]}]

    def _variable(self, value: str) -> str:
        name = f"COVEY_WIRE_{len(self.env)}"
        self.env[name] = value
        return name

    def launcher(self, argv: Sequence[str], folder: Path, env: Mapping[str, str]) -> list[str]:
        """A command line for the program, whose process sees `env` alone and so never the program's key."""
        return _script("launch.py", self._variable(json.dumps([argv, str(folder), {**env, **self._marks}])))

    def _granted(self, run: Run, name: str) -> Server:
        grant = run.role.mcp[name]
        if grant.url:
            token_variable = self._variable(os.environ[grant.token_env]) if grant.token_env else ""
            return Server(url=grant.url, token_variable=token_variable)
        try:
            argv = command_line(grant.command, run.private.checkout, [run.role])
        except ValueError as error:
            self.problem = f"The MCP server `{name}` cannot be used: {error}"
            return Server(["false"])
        return Server(self.launcher(argv, self._empty, for_server(run, grant)))
