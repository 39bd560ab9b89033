"""The sandbox on macOS, and wherever the network is limited to some hosts: Anthropic's Sandbox Runtime.

A command starts in three stages. `srt_start.py` keeps the role's variables from srt, which has the user's rights;
`srt_start.mjs` has srt confine the rest; and `srt_start.py` again, now confined, starts the command.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from covey.errors import CoveyError
from covey.protocol.settings.network import PUBLIC_REGISTRIES, HostAccess
from covey.sandbox import bubblewrap, installation, mounts
from covey.sandbox.mounts import Access

_INSTALL = "npm install -g @anthropic-ai/sandbox-runtime"
_START = Path(__file__).with_name("srt_start.py")
_PRIVATE_ON_MACOS = (
    "/Users",
    "/Volumes",
    "/private/tmp",
    "/private/var/tmp",
    "/private/var/folders",
    "/private/var/root",
)
_TERMINALS_ON_MACOS = "/dev/ttys*"
_SHARED_TEMP = ("/tmp/claude", "/private/tmp/claude")
"""srt lets every command write there, unless it is told not to."""
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
OWN_LOOPBACK = "127.0.0.2" if sys.platform == "linux" else "127.0.0.1"
"""An address that never goes to the proxy. macOS has only the one."""


def _library() -> Path | None:
    """The library is used, because the `srt` command cannot allow every host and takes a killed program for success."""
    command = bubblewrap.installed("srt")
    library = Path(command).resolve().with_name("index.js") if command else None
    return library if library and library.is_file() else None


def problem() -> CoveyError | None:
    """Why it cannot be used here."""
    if _library() is None or not bubblewrap.installed("node"):
        beside = ", and `sudo apt install bubblewrap socat ripgrep`" if sys.platform == "linux" else ""
        return CoveyError("srt is not installed.", f"Install it (`{_INSTALL}`{beside})")
    return _tried(os.environ["PATH"])


@cache
def _tried(search_path: str) -> CoveyError | None:
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        readable = [*mounts.system_paths(), *installation.needed_paths()]
        view = mounts.view(readable=readable, hidden=[Path.home()], tree=Path(folder))
        argv = command_line(["/bin/sh", "-c", ":"], view, Path(folder), network=False)
        trial = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if trial.returncode:
        return CoveyError(f"srt cannot start ({trial.stderr.strip()[-300:]}).", "Give it what it names")
    return None


def command_line(argv: Sequence[str], view: Mapping[Path, Access], tree: Path, network: HostAccess) -> list[str]:
    hosts = [] if isinstance(network, bool) else list(network)
    loopback = network is True or any(host.startswith(_LOOPBACK) for host in hosts)
    plan = {
        "node": bubblewrap.installed("node"),
        "library": str(_library()),
        "search_path": installation.search_path(),
        "tree": str(tree),
        "any_host": network is True,
        # On Linux the sandbox has a loopback of its own, so the host's is reached only through srt's proxy.
        "no_proxy": OWN_LOOPBACK if loopback and sys.platform == "linux" else "localhost,127.0.0.1,::1",
        "settings": {
            "filesystem": _files(view),
            "network": _network(view, hosts, loopback),
            # Go and pip have macOS check certificates. That service can carry data to any host, as a registry can.
            "enableWeakerNetworkIsolation": network is True or not set(hosts).isdisjoint(PUBLIC_REGISTRIES),
        },
    }
    return [*installation.PYTHON, str(_START), json.dumps(plan), *argv]


def _files(view: Mapping[Path, Access]) -> dict[str, list[str]]:
    is_mac = sys.platform == "darwin"

    def having(*kinds: Access) -> list[Path]:
        paths = [path for path, access in view.items() if access in kinds]
        links = paths if is_mac else []  # Linux cannot mount on a link
        return list(dict.fromkeys([*links, *map(Path.resolve, paths)]))

    readable = having(Access.READ, Access.WRITE)
    writable = having(Access.WRITE)
    shared = [path for path in _SHARED_TEMP if is_mac or os.path.exists(path)]
    if is_mac:
        private = [*map(Path, _PRIVATE_ON_MACOS), Path.home(), *having(Access.EMPTY)]
        readable += [link for link in _links_leading_to(readable) if _is_inside(link, private)]
        hidden = [*(_hidden_on_macos(path, readable) for path in private), _TERMINALS_ON_MACOS]
        unchanged = having(Access.READ, Access.EMPTY)  # there, what cannot be read can still be written
    else:
        hidden = ["/", *map(_denied, having(Access.EMPTY))]
        unchanged = having(Access.READ)
    return {
        "denyRead": [*hidden, *shared],
        "allowRead": list(map(str, dict.fromkeys(readable))),
        "allowWrite": list(map(str, writable)),
        "denyWrite": [*(_denied(path) for path in unchanged if _is_inside(path, writable)), *shared],
    }


def _is_inside(path: Path, folders: Iterable[Path]) -> bool:
    return not set(path.parents).isdisjoint(folders)


def _denied(path: Path) -> str:
    """srt would take a name such as `notes[1]` for a pattern that does not match it."""
    return re.sub(r"[][*]", "?", str(path))


def _hidden_on_macos(path: Path, readable: Sequence[Path]) -> str:
    """A plain path inside a readable one is hidden with all that it holds. Only a pattern leaves exceptions."""
    text = _denied(path)
    if _is_inside(path, readable) and any(path in each.parents for each in readable):
        return text[:-1] + (f"[{text[-1]}]" if text[-1].isalnum() else "?")
    return text


def _links_leading_to(paths: Iterable[Path]) -> list[Path]:
    """macOS follows a link only if it may read the link itself. uv and fnm reach their programs through some."""
    steps = {step for path in paths for step in (path, *path.parents)}
    return sorted(step.parent.resolve() / step.name for step in steps if step.is_symlink())


def _network(view: Mapping[Path, Access], hosts: list[str], loopback: bool) -> dict[str, Any]:
    """A role's verbs need a Unix socket. On Linux, those of other programs are out of sight anyway."""
    system = set(mounts.system_paths())
    return {
        "allowedDomains": hosts,
        "deniedDomains": [],
        "allowLocalBinding": loopback,
        "allowAllUnixSockets": sys.platform == "linux",
        "allowUnixSockets": [
            str(path.resolve()) for path, access in view.items() if access is not Access.EMPTY and path not in system
        ],
    }
