"""Running a heartbeat's probe."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from hashlib import blake2s
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from covey import process
from covey.checks.changes import is_binary
from covey.protocol.formats.text import BOM
from covey.protocol.heartbeats.beats import Probe
from covey.protocol.layout import PROBES
from covey.protocol.settings.role import Role
from covey.protocol.team.permissions import is_plain, may_write
from covey.sandbox import harmless, outside

SECONDS = 15.0
_PYTHON_CRASH = re.compile(r'^Traceback \(most recent call last\)|^  File ".*", line \d|No module named', re.MULTILINE)
"""Python exits with 1 when it fails, too. Taking that for "no work" would silence a beat for ever."""


class ProbeResult(Enum):
    WORK = auto()
    NOTHING = auto()
    FAILURE = auto()


class ProbeReading(NamedTuple):
    found: ProbeResult
    signature: str = ""
    error: str = ""


def read(
    probe: Probe,
    argument: str,
    scripts: Mapping[str, tuple[str, bytes]],
    root: Path,
    stopped: Callable[[], bool] = lambda: False,
    writers: Sequence[Role] = (),
) -> ProbeReading:
    """`scripts` are the committed ones, so that every machine runs the same. No file of `writers` is executed."""
    script = scripts[probe.script][1] if probe.script else b""
    reads_only = harmless.is_shipped(script)
    if not reads_only:
        for role in writers:
            if probe.script and _may_write_probes(role, scripts):
                return ProbeReading(
                    ProbeResult.FAILURE, error=f"was not run, because {role.name} may write in {PROBES}/."
                )
        reads_only = outside.only_reads(probe.line or harmless.shell_code(script))
    printed = blake2s(digest_size=10)
    late = process.after(SECONDS)
    with (
        TemporaryDirectory(prefix="covey-probe-") as folder,
        outside.place(root, writers, reads_only=reads_only) as place,
    ):
        try:
            code, output, errors = process.run(
                [*_command(probe, scripts, Path(folder)), *filter(None, [argument])],
                cwd=place.folder,
                env={**place.env, "COVEY_PYTHON": sys.executable},
                stop=lambda: late() or stopped(),
                on_output=printed.update,
                merge=False,
                spare_daemons=True,  # such as a shared ssh connection
            )
        except OSError as error:
            return ProbeReading(
                ProbeResult.FAILURE, error=f"could not start: {error.strerror}. Is its `#!` line right?"
            )
    if code == 0:
        return ProbeReading(ProbeResult.WORK, printed.hexdigest() if output.strip() else "")
    missed_a_file = any(name in errors for name in place.hidden)
    if code == 1 and not missed_a_file and not _PYTHON_CRASH.search(errors):
        return ProbeReading(ProbeResult.NOTHING)
    if code is None:
        return ProbeReading(ProbeResult.FAILURE, error=f"took more than {SECONDS:g} s.")
    last = errors.strip().rpartition("\n")[2].replace(f"{folder}/", "")
    return ProbeReading(ProbeResult.FAILURE, error=f"ended with code {code}. {last} {place.hint()}".strip())


def _may_write_probes(role: Role, scripts: Mapping[str, tuple[str, bytes]]) -> bool:
    """Any file there counts, since a probe may load its neighbours."""
    return any(may_write(role, path) for path in scripts)


def _command(probe: Probe, scripts: Mapping[str, tuple[str, bytes]], folder: Path) -> list[str]:
    if probe.line:
        return ["/bin/sh", "-c", probe.line, "sh"]
    for path, (_, data) in scripts.items():
        if is_plain(path):
            file = folder / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data if is_binary(data) else data.removeprefix(BOM.encode()).replace(b"\r\n", b"\n"))
            file.chmod(0o755)
    script = folder / probe.script
    data = script.read_bytes()
    if data.startswith(b"#!") or is_binary(data):
        return [str(script)]
    return ["/bin/sh", str(script)]
