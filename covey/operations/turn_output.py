"""The end of what a turn has printed so far."""

import os
import re

from covey.engine.turns import run_log
from covey.engine.workspace import Workspace
from covey.protocol.formats.text import printable
from covey.protocol.tasks import backlog
from covey.protocol.turns.turn import Turn

SHOWN_BYTES = 32_000
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_OVERWRITTEN = re.compile(r"(?m)^.*\r(?=[^\r\n])")


def latest(workspace: Workspace, id: str) -> str:
    """Nothing if the turn ran in another clone."""
    with workspace.read() as snapshot:
        turn = backlog.by_prefix(snapshot, Turn, id, "covey log")
        guard = workspace.guard(snapshot.team)
    try:
        with run_log.path_of(workspace.repo, turn.id).open("rb") as file:
            start = max(0, file.seek(0, os.SEEK_END) - SHOWN_BYTES)
            file.seek(start)
            text = file.read(SHOWN_BYTES).decode(errors="replace")
    except FileNotFoundError:
        return ""
    if start:  # without the word that was cut in two: half of a secret would escape masking
        text = "…" + re.sub(r"\A\S*", "", text)
    # The transcript is masked piece by piece as it is written, and a secret may span two pieces.
    return printable(guard.redact(_OVERWRITTEN.sub("", _TERMINAL_CODES.sub("", text)).replace("\r", "")))
