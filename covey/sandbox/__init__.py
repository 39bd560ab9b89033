"""Confining what a role runs, with bubblewrap."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from covey.errors import CoveyError
from covey.protocol.settings.role import Role, Runtime
from covey.sandbox import installation, mounts

_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session")


@cache
def _fault(program: str | None) -> str | None:
    """Why bubblewrap cannot be used here. Being installed is not enough: containers and AppArmor can forbid it."""
    if program is None:
        if sys.platform == "linux":
            return "bubblewrap is not installed. Install it (`sudo apt install bubblewrap`)"
        return "bubblewrap exists only on Linux. Run the role there"
    trial = subprocess.run(
        [program, *_ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    return f"bubblewrap cannot start ({trial.stderr.strip()}). Allow it user namespaces" if trial.returncode else None


def _required(role: Role) -> bool:
    if role.sandbox is not None:
        return role.sandbox
    # Codex confines its own commands: with bubblewrap on Linux, and with the system's sandbox on macOS.
    return (role.runtime.is_model and role.shell) or (role.runtime is Runtime.CODEX and sys.platform == "linux")


def confines(role: Role) -> bool:
    """Whether the role's processes are confined. A model with no shell runs only checks: confined where possible."""
    return _required(role) or (role.sandbox is None and role.runtime.is_model and not _fault(shutil.which("bwrap")))


def unready(role: Role) -> str | None:
    if _required(role) and (fault := _fault(shutil.which("bwrap"))):
        return f"{role.name} needs a sandbox, and {fault}, or put `sandbox: false` in roles/{role.name}.md."
    return None


def readable_paths(role: Role, private: Sequence[Path]) -> list[Path]:
    """The system, covey itself and the role's `reads`, which start from the author's checkout, `private[0]`."""
    granted = [Path(os.path.normpath(private[0] / os.path.expanduser(path))) for path in role.reads]
    return [*mounts.system_paths(), *installation.needed_paths(), *granted]


def confine(
    argv: Sequence[str],
    *,
    role: Role,
    tree: Path,
    scratch: Path,
    private: Sequence[Path],
    readable: Sequence[Path] = (),
) -> list[str]:
    """The command line that runs `argv` in `tree` with the role's rights.

    Only `tree` keeps what is written. `scratch`, `readable` and the tree's own `.git` are read-only, so keep no secret
    in them; `/tmp` and the home folder start empty each time. The environment passes through as it is.
    """
    if not confines(role):
        return list(argv)
    if problem := unready(role):
        raise CoveyError(problem)
    view = mounts.view(
        readable=[*readable_paths(role, private), scratch, *readable],
        hidden=[Path.home(), *private],
        tree=tree,
    )
    network = ["--share-net"] if role.network else []
    start = ["--setenv", "TMPDIR", "/tmp", "--chdir", str(tree)]
    return [str(shutil.which("bwrap")), *_ISOLATION, *network, *mounts.arguments(view), *start, "--", *argv]
