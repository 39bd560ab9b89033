"""The managed runtimes. Each is a module that fits `contract.Driver`, imported when a role needs it."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

from covey.protocol.settings.role import Runtime

if TYPE_CHECKING:
    from covey.runtimes.contract import Driver

_MODULES = {
    Runtime.COMMAND: "command",
    Runtime.ANTHROPIC: "api",
    Runtime.OPENAI: "api",
    Runtime.CLAUDE_CODE: "claude_code",
    Runtime.CODEX: "codex",
}


def driver(runtime: Runtime) -> "Driver":
    return cast("Driver", import_module(f"{__name__}.{_MODULES[runtime]}"))
