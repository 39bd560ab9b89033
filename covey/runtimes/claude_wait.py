"""Finding out how long a provider wants Claude Code to wait.

With a key, Claude Code gives up at once on a long `Retry-After`, and does not say how long it was. Only its HTTP trace
shows the header. That trace cannot be on during a run, because it cuts into the events on standard output.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from covey import process
from covey.protocol.settings.runtimes import CLAUDE_CODE
from covey.protocol.team.usage import Usage
from covey.runtimes.anthropic_usage import usage_from
from covey.runtimes.api.faults import retry_time

_SECONDS = 20
_OPTIONS = """
    --print --output-format=json --restricted --strict-mcp-config --disable-slash-commands --no-session-persistence
    --tools= --max-turns=1 --system-prompt=Answer.
"""
_TRACED = {"ANTHROPIC_LOG": "debug", "CLAUDE_CODE_MAX_RETRIES": "0", "MAX_THINKING_TOKENS": "0"}


class Wait(NamedTuple):
    until: datetime | None
    usage: Usage
    """What asking cost: nothing, unless the limit has lifted."""


def ask(arguments: Sequence[str], folder: Path, env: Mapping[str, str], halted: Callable[[], bool]) -> Wait:
    """Make one tiny request with the trace on. `arguments` choose the model and the login."""
    output = bytearray()
    time_is_up = process.after(_SECONDS)
    with suppress(OSError):
        process.run(
            [CLAUDE_CODE.command, *_OPTIONS.split(), *arguments],
            cwd=folder,
            env={**env, **_TRACED},
            stop=lambda: halted() or time_is_up(),
            stdin=b"Say OK.",
            on_output=output.extend,
            merge=False,
        )
    trace = output.decode(errors="replace").strip()
    usage = Usage(requests=1)
    with suppress(ValueError, LookupError, TypeError):
        usage = usage_from(json.loads(trace.rpartition("\n")[2])["usage"], requests=1)
    headers = dict(re.findall(r'^ +"([a-z-]+)": "(.*)",$', trace, re.MULTILINE))
    return Wait(None if usage.tokens else retry_time(headers, ""), usage)
