"""Finding a runtime's module, which fits `contract.Driver` and is imported only when a role needs it.

`covey.protocol.settings.runtimes` describes them all.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, cast

from covey.protocol.settings.role import Runtime
from covey.protocol.settings.runtimes import RUNTIMES

if TYPE_CHECKING:
    from covey.runtimes.contract import Driver, ProgramDriver


def driver(runtime: Runtime) -> "Driver":
    return cast("Driver", import_module(f"covey.runtimes.{RUNTIMES[runtime].module}"))


def lacks_login(runtime: Runtime, environ: Mapping[str, str]) -> bool:
    """Whether this is a coding program that is not logged in. Finding out may start the program."""
    if RUNTIMES[runtime].program is None:
        return False
    return not cast("ProgramDriver", driver(runtime)).logged_in(environ)
