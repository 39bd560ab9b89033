"""The sandbox on Linux."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from covey.errors import CoveyError
from covey.sandbox import installation, mounts

_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session")
_APPARMOR = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


def installed(name: str) -> str | None:
    return shutil.which(name, path=installation.search_path())


def problem() -> CoveyError | None:
    """Why it cannot be used here. Being installed is not enough: containers and AppArmor can forbid it."""
    return _tried(installed("bwrap"))


@cache
def _tried(program: str | None) -> CoveyError | None:
    if program is None:
        return CoveyError("bubblewrap is not installed.", "Install it (`sudo apt install bubblewrap`)")
    trial = subprocess.run(
        [program, *_ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if trial.returncode:
        return CoveyError(f"bubblewrap cannot start ({trial.stderr.strip()}).", _remedy(program))
    return None


def _remedy(program: str) -> str:
    if not _APPARMOR.exists() or _APPARMOR.read_text().strip() != "1":
        return "Allow it user namespaces"
    profile = f"profile bwrap {os.path.realpath(program)} flags=(unconfined) {{ userns, }}"
    return (
        f"AppArmor forbids it, as on Ubuntu 24.04. Allow it with `echo 'abi <abi/4.0>, {profile}' "
        "| sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`"
    )


def command_line(argv: Sequence[str], view: Mapping[Path, mounts.Access], tree: Path, network: bool) -> list[str]:
    shared = ["--share-net"] if network else []
    start = ["--setenv", "TMPDIR", "/tmp", "--chdir", str(tree)]
    return [str(installed("bwrap")), *_ISOLATION, *shared, *mounts.arguments(view), *start, "--", *argv]
