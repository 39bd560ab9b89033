"""Running a heartbeat's probe."""

import os
import re
import sys
from collections.abc import Callable, Mapping
from enum import Enum, auto
from hashlib import blake2s
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from covey import process
from covey.checks.changes import is_binary
from covey.protocol.beats import Probe
from covey.protocol.permissions import is_plain
from covey.protocol.text import BOM

SECONDS = 15.0
_PYTHON_CRASH = re.compile(r'^Traceback \(most recent call last\)|^  File ".*", line \d|No module named', re.MULTILINE)
"""Python exits with 1 when it fails, too. Taking that for "no work" would silence a beat for ever."""


class Found(Enum):
    WORK = auto()
    NOTHING = auto()
    FAILURE = auto()


class Reading(NamedTuple):
    found: Found
    signature: str = ""
    error: str = ""


def read(
    probe: Probe,
    argument: str,
    scripts: Mapping[str, tuple[str, bytes]],
    root: Path,
    stopped: Callable[[], bool] = lambda: False,
) -> Reading:
    """`scripts` are the committed ones, so that every machine runs the same."""
    printed, late = blake2s(digest_size=10), process.after(SECONDS)
    with TemporaryDirectory(prefix="covey-probe-") as folder:
        try:
            code, output, errors = process.run(
                [*_command(probe, scripts, Path(folder)), *filter(None, [argument])],
                cwd=root,
                env=os.environ | {"COVEY_PYTHON": sys.executable},
                stop=lambda: late() or stopped(),
                on_output=printed.update,
                merge=False,
            )
        except OSError as error:
            return Reading(Found.FAILURE, error=f"could not start: {error.strerror}. Is its `#!` line right?")
    if code == 0:
        return Reading(Found.WORK, printed.hexdigest() if output.strip() else "")
    if code == 1 and not _PYTHON_CRASH.search(errors):
        return Reading(Found.NOTHING)
    if code is None:
        return Reading(Found.FAILURE, error=f"took more than {SECONDS:g} s.")
    last = errors.strip().rpartition("\n")[2].replace(f"{folder}/", "")
    return Reading(Found.FAILURE, error=f"ended with code {code}. {last}".strip())


def _command(probe: Probe, scripts: Mapping[str, tuple[str, bytes]], folder: Path) -> list[str]:
    if probe.line:
        return ["/bin/sh", "-c", probe.line, "sh"]
    for path, (_, data) in scripts.items():
        if is_plain(path):
            (file := folder / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data if is_binary(data) else data.removeprefix(BOM.encode()).replace(b"\r\n", b"\n"))
            file.chmod(0o755)
    data = (script := folder / probe.script).read_bytes()
    return [*([] if data.startswith(b"#!") or is_binary(data) else ["/bin/sh"]), str(script)]
