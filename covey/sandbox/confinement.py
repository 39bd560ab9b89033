"""Which of a role's processes are confined, and in which sandbox."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from covey.errors import CoveyError
from covey.protocol.layout import AUTHOR, CHECKS
from covey.protocol.settings.network import HostAccess
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.settings.runtimes import RUNTIMES
from covey.protocol.snapshot import EXECUTABLE
from covey.protocol.team.naming import Naming, naming_of
from covey.protocol.team.team import Team
from covey.sandbox import bubblewrap, harmless, installation, mounts, servers, srt
from covey.sandbox.private_folders import PrivateFolders

CHOICE_VARIABLE = "COVEY_SANDBOX"
"""Set to `srt`, it has Linux use srt for everything."""


def _lists_hosts(network: HostAccess) -> bool:
    return bool(network) and network is not True


def _uses_srt(network: HostAccess) -> bool:
    """Only srt can limit the network to some hosts. On Linux it needs bubblewrap itself, so it is no stand-in there."""
    return sys.platform != "linux" or _lists_hosts(network) or os.environ.get(CHOICE_VARIABLE) == "srt"


def problem(network: HostAccess = False) -> CoveyError | None:
    """Why nothing can be confined here, with that much network."""
    return srt.problem() if _uses_srt(network) else bubblewrap.problem()


def _required(role: Role) -> bool:
    """Whether the role may not run at all without a sandbox."""
    if role.sandbox is not None:
        return role.sandbox
    if RUNTIMES[role.runtime].always_has_shell and sys.platform == "linux":
        return True  # elsewhere such a program uses the system's own sandbox
    return RUNTIMES[role.runtime].is_agent or (role.runtime.is_model and role.shell)


def confines(role: Role) -> bool:
    """Whether the role's processes are confined. A model with no shell runs only checks: confined where possible."""
    return _required(role) or (role.sandbox is None and role.runtime.is_model and not problem(role.network))


def unready(role: Role, naming: Naming | None = None) -> CoveyError | None:
    if role.runtime is Runtime.CODEX and _lists_hosts(role.network):
        named = naming or naming_of(role)
        return CoveyError(
            f"{named.who} runs in Codex's own sandbox, which takes no list of hosts.",
            f"Set `network` to true or false in {named.file}.",
        )
    if not _required(role):
        return None
    reason = "" if role.runtime.is_model else " to run what a model may have written"
    return _missing_sandbox(role, naming or naming_of(role), reason)


def _missing_sandbox(role: Role, naming: Naming, reason: str) -> CoveyError | None:
    missing = problem(role.network)
    if not missing:
        return None
    return CoveyError(
        f"{naming.who} needs a sandbox{reason}, and {missing.message}",
        f"{missing.hint}, or put `sandbox: false` in {naming.file}.",
    )


def team_unready(role: Role, team: Team, scripts: Mapping[str, tuple[str, bytes]], checkout: Path) -> CoveyError | None:
    """Why the role's checks or MCP servers cannot run safely here. `scripts` are the files of `scripts/checks/`."""
    if role.sandbox is False:
        return None
    for name, server in role.mcp.items():
        if server.command and not server.url and role.runtime.is_model:
            try:
                servers.command_line(server.command, checkout, team.confined_writers)
            except servers.WritableServer as error:
                return CoveyError(f"The MCP server `{name}` cannot be used: {error.problem}", error.remedy)
            except ValueError as error:
                return CoveyError(f"The MCP server `{name}` cannot be used: {error}.")
    if not role.writes or not (role.runtime.is_model or role.sandbox):
        return None
    if role.runtime is not Runtime.ATTACHED and _required(role):  # `unready` already reports this
        return None
    executing = [
        path
        for path, (mode, data) in sorted(scripts.items())
        if mode == EXECUTABLE and os.path.dirname(path) == CHECKS and not harmless.is_shipped(data)
    ]
    executing += [line for line in team.config.checks if not harmless.only_reads(line)]
    if not executing:
        return None
    return _missing_sandbox(
        role, naming_of(role), f" because the check `{executing[0]}` can execute what a model wrote"
    )


def author_stand_in(team: Team) -> Role | None:
    """The role as which the author's checks run, if they may execute models' work. It has those models' grants."""
    writers = team.confined_writers
    if not writers:
        return None
    return Role(
        name=AUTHOR,
        runtime=Runtime.ATTACHED,
        sandbox=True,
        reads=tuple(path for role in writers for path in role.reads),
        env=tuple(name for role in writers for name in role.env),
        network=_widest([role.network for role in writers]),
    )


def _widest(networks: Sequence[HostAccess]) -> HostAccess:
    hosts = [host for network in networks if not isinstance(network, bool) for host in network]
    return True in networks or tuple(hosts) or False


def for_check(role: Role, *, only_reads: bool) -> Role:
    """The role with `sandbox` set to whether one of its checks is confined."""
    if role.sandbox is False:
        return role
    if only_reads:
        confined = role.runtime is not Runtime.ATTACHED and confines(role) and not problem(role.network)
    elif role.runtime is Runtime.ATTACHED and role.sandbox is None:  # it may be a model, or a person
        confined = not problem()  # a list of hosts that cannot be kept must stop the check, and not free it
    else:
        confined = role.runtime.is_model or bool(role.sandbox)
    return replace(role, sandbox=confined)


def granted_paths(role: Role, checkout: Path) -> list[Path]:
    return [Path(os.path.normpath(checkout / os.path.expanduser(path))) for path in role.reads]


def readable_paths(role: Role, private: PrivateFolders) -> list[Path]:
    """The system, covey itself and the role's `reads`, which start from the author's checkout."""
    granted = granted_paths(role, private.checkout) if role.reads else []
    return [*mounts.system_paths(), *installation.needed_paths(), *granted]


def confine(
    argv: Sequence[str],
    *,
    role: Role,
    tree: Path,
    scratch: Path,
    private: PrivateFolders,
    readable: Sequence[Path] = (),
    writable: Sequence[Path] = (),
    hidden: Sequence[Path] = (),
) -> list[str]:
    """The command line that runs `argv` in `tree` with the role's rights.

    Only `tree` and `writable` keep what is written. `scratch`, `readable` and the tree's own `.git` are read-only, so
    keep no secret in them; the temporary and the home folder start empty each time. The environment passes through.
    The files and folders in `hidden` look empty, although they lie in the tree.
    """
    if not confines(role):
        return list(argv)
    missing = unready(role)
    if missing:
        raise missing
    view = mounts.view(
        readable=[*readable_paths(role, private), scratch, *readable],
        hidden=[Path.home(), *private],
        tree=tree,
    )
    view |= dict.fromkeys(writable, mounts.Access.WRITE) | dict.fromkeys(hidden, mounts.Access.EMPTY)
    if _uses_srt(role.network):
        return srt.command_line(argv, view, tree, role.network)
    return bubblewrap.command_line(argv, view, tree, bool(role.network))
