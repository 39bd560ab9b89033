"""A run with no task, as its runtime sees it. It has a turn's variables and sandbox, and an empty work tree."""

import json
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from covey.engine.turns.verbs.base import as_tool
from covey.engine.turns.verbs.common import Done
from covey.errors import BadInput, CoveyError
from covey.protocol.layout import TURN_VARIABLE, WORKSPACE_VARIABLE
from covey.protocol.settings.role import Role
from covey.protocol.team.usage import Usage
from covey.runtimes import channel
from covey.runtimes.contract import Tool, VerbReply
from covey.runtimes.environment import scrubbed
from covey.sandbox.private_folders import PrivateFolders

MOST_USD = 1.0
PROMPT = 'Call the `done` tool with the summary "one". Then do what its result says. Use no other tool.'
_AGAIN = 'Now call `done` again, with the summary "two".'
"""Some servers fail only when a call is sent back to them with its result, so one call proves too little."""


class TrialRun:
    """Implements `covey.runtimes.contract.Run`."""

    def __init__(
        self,
        role: Role,
        *,
        tree: Path,
        scratch: Path,
        private: PrivateFolders,
        writers: Sequence[Role],
        stop: Callable[[], bool],
    ) -> None:
        self.role = role
        self.tree = tree
        self.scratch = scratch
        self.private = private
        self.writers = writers
        self.readable: Sequence[Path] = ()
        self.system = "This is a test of the connection. There is no work to do."
        self.verbs: Sequence[Tool] = [as_tool("done", Done)]
        self.address = scratch / "channel"
        self.env = scrubbed(role, os.environ) | {
            "COVEY_ROLE": role.name,
            TURN_VARIABLE: "trial",
            WORKSPACE_VARIABLE: str(private.checkout),
            channel.VARIABLE: str(self.address),
        }
        self.usage = Usage()
        self.calls = 0
        self.has_answered = False
        self._stop = stop
        self._lock = threading.Lock()

    @property
    def shell_env(self) -> Mapping[str, str]:
        return self.env

    def call(self, verb: str, arguments: Mapping[str, Any]) -> VerbReply:
        if verb != "done":
            return VerbReply("Call `done`.", BadInput.code)
        with self._lock:
            self.has_answered = True
            self.calls += 1
            return VerbReply("That is all." if self.has_verdict() else _AGAIN)

    def answer(self, verb: str, arguments: Mapping[str, Any]) -> VerbReply:
        """What the channel serves."""
        if verb == channel.LIST_VERBS:
            return VerbReply(json.dumps(self.verbs))
        return VerbReply("") if verb == "news" else self.call(verb, arguments)

    def news(self) -> str:
        return ""

    def has_verdict(self) -> bool:
        return self.calls > 1

    def expect(self, usage: Usage | None) -> None:
        """Somebody is watching, and nothing starts a trial again by itself, so only what it used is charged."""

    def spend(self, usage: Usage) -> None:
        with self._lock:
            self.usage += usage
            self.has_answered = self.has_answered or (usage.output > 0 and not usage.estimated)

    def halted(self) -> bool:
        return self._stop() or self.usage.usd >= MOST_USD

    def touch_outside(self, server: str) -> None:
        raise CoveyError(f"`{server}` cannot be used in this test.", "Call `done`.")

    def for_model(self, text: str) -> str:
        return text

    def log(self, kind: str, text: str) -> None:
        if kind in ("text", "tool"):
            self.has_answered = True
