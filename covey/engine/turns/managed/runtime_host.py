"""One managed run, as its runtime sees it."""

import json
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from covey.engine.preparing.role_tools import RoleTools
from covey.engine.turns import run_log, spending
from covey.engine.turns.managed import shell_setup
from covey.engine.turns.managed.stop_request import StopRequest
from covey.engine.turns.managed.stopwatch import Stopwatch
from covey.engine.turns.open_turn import OpenTurn
from covey.engine.turns.verbs import table
from covey.errors import CoveyError, NotYourTurn
from covey.protocol.formats.times import show_duration
from covey.protocol.layout import TURN_VARIABLE, WORKSPACE_VARIABLE
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Draft
from covey.protocol.tasks.task import Task
from covey.protocol.team import budget, reservations
from covey.protocol.team.usage import Usage
from covey.protocol.turns.outcome import TurnOutcome
from covey.protocol.turns.turn import Result, Turn
from covey.runtimes import channel
from covey.runtimes.contract import Tool, VerbReply
from covey.runtimes.environment import scrubbed
from covey.sandbox.private_folders import PrivateFolders
from covey.translation import stored


class ManagedRun:
    """Implements `covey.runtimes.contract.Run`."""

    def __init__(
        self,
        open_turn: OpenTurn,
        *,
        tree: Path,
        scratch: Path,
        private: PrivateFolders,
        writers: Sequence[Role],
        system: str,
        stop: StopRequest,
        allowances: Callable[[], list[budget.Allowance]],
        watch: Callable[[str], None],
    ) -> None:
        """`allowances` gives the caps with what is used of them, the run's own first. `watch` gets each step."""
        self.role = open_turn.role
        self.tree = tree
        self.scratch = scratch
        self.private = private
        self.system = system
        self.verbs: Sequence[Tool] = table.tools(open_turn)
        self.writers = writers
        self.address = scratch / "channel"
        self.env = scrubbed(open_turn.role, os.environ) | {
            "COVEY_ROLE": open_turn.role.name,
            "COVEY_TASK": open_turn.task.id,
            TURN_VARIABLE: open_turn.turn.id,
            WORKSPACE_VARIABLE: str(open_turn.workspace.root),
            channel.VARIABLE: str(self.address),
        }
        history = open_turn.site.history or shell_setup.history(open_turn.workspace, self.role)
        self.readable: Sequence[Path] = [history.objects] if history else []
        self._tools: RoleTools | None = None
        self.usage = Usage()
        self._open_turn = open_turn
        self._stop = stop
        self._watch = watch
        self._count = allowances
        self._allowances = self._look_at_caps()
        self._reserved = open_turn.turn.reserved
        self._unreserved = ""
        self._stopwatch = Stopwatch()
        self._touched: set[str] = set()
        self._lock = threading.Lock()

    def equip(self, tools: RoleTools) -> None:
        self._tools = tools
        self.readable = [*self.readable, *tools.readable]

    @cached_property
    def shell_env(self) -> Mapping[str, str]:
        """Made when it is first needed, once the tree is laid out."""
        env = self.env
        if shell_setup.has_shell(self.role):
            checkout = self.private.checkout
            env = shell_setup.variables(self.role, env, tree=self.tree, scratch=self.scratch, checkout=checkout)
        return self._tools.variables(env) if self._tools else env

    def _look_at_caps(self) -> list[budget.Allowance]:
        """The caps with what everyone else has used of them."""
        if not self.role.runtime.is_model:
            return []
        own = self._open_turn.turn.id
        others = spending.running(self._open_turn.workspace.repo)
        others.pop(own, None)
        return [allowance.without(own).with_running(others) for allowance in self._count()]

    def waiting(self) -> AbstractContextManager[None]:
        """Stops the role's clock while covey itself waits: for a disk, a remote or a lock."""
        return self._stopwatch.waiting()

    def call(self, verb: str, arguments: Mapping[str, Any]) -> VerbReply:
        if verb == "check":  # checks run on the role's time
            return table.call(self._open_turn, verb, arguments)
        with self.waiting():
            return table.call(self._open_turn, verb, arguments)

    def answer(self, verb: str, arguments: Mapping[str, Any]) -> VerbReply:
        """What the channel serves."""
        if verb == channel.LIST_VERBS:
            return VerbReply(json.dumps(self.verbs))
        return VerbReply(self.news()) if verb == "news" else self.call(verb, arguments)

    def news(self) -> str:
        try:
            with self.waiting():
                text = self._open_turn.news()
                self._allowances = self._look_at_caps()
        except CoveyError as error:
            if isinstance(error, NotYourTurn):
                self._stop(error.message)
            return ""
        return text

    def has_verdict(self) -> bool:
        return self._open_turn.memo.verdict is not None

    def expect(self, usage: Usage | None) -> None:
        with self._lock, self.waiting():
            spending.record(self._open_turn.workspace.repo, self._open_turn.turn.id, self.usage, under_way=usage)

    def spend(self, usage: Usage) -> None:
        """The caps are looked at between requests only: breaking one off would waste what it costs."""
        with self._lock, self.waiting():
            self.usage += usage
            spending.record(self._open_turn.workspace.repo, self._open_turn.turn.id, self.usage)
            with suppress(CoveyError, OSError):  # the last look still holds
                self._allowances = self._look_at_caps()
            if reservations.is_used_up(self._reserved, self.usage) and not self.capped():
                self._reserve_more()

    def _reserve_more(self) -> None:
        def extend(draft: Draft, task: Task) -> None:
            self._reserved = reservations.share(draft, self.role, self.usage)
            turn = draft.get(Turn, task.turn)
            if turn:
                draft.put(replace(turn, usage=self.usage, reserved=self._reserved))

        try:
            self._open_turn.commit(extend, "reserves more of the day's budget")
        except (CoveyError, OSError) as error:
            self._unreserved = f"It has used its share of the day's budget cap, and could not reserve more. {error}"
        else:
            self._unreserved = reservations.ALL_RESERVED if reservations.is_used_up(self._reserved, self.usage) else ""

    def interrupted(self) -> TurnOutcome | None:
        """How the turn ends if its time is up or it was told to stop."""
        if self._stop.reason:
            return TurnOutcome(result=Result.STOPPED, summary=self._stop.reason, resume=self.role.runtime.is_model)
        if self._stopwatch.elapsed() >= self.role.timeout:
            summary = stored("It timed out after {figure}.", figure=show_duration(self.role.timeout))
            return TurnOutcome(result=Result.FAILED, summary=summary)
        return None

    def capped(self) -> TurnOutcome | None:
        for number, allowance in enumerate(self._allowances):
            reached = allowance.reached(self.usage)
            if reached:
                return TurnOutcome(result=Result.CAPPED, summary=reached, needs_author=number == 0, resume=True)
        if self._unreserved:
            return TurnOutcome(result=Result.CAPPED, summary=self._unreserved, resume=True)
        return None

    def halted(self) -> bool:
        return bool(self.interrupted() or (not self.has_verdict() and self.capped()))

    def touch_outside(self, server: str) -> None:
        def record(draft: Draft, task: Task) -> None:
            turn = draft.get(Turn, task.turn)
            if turn and server not in turn.outside:
                draft.put(replace(turn, outside=(*turn.outside, server)))

        if server not in self._touched and not self.role.mcp[server].repeatable:
            with self.waiting():
                self._open_turn.commit(record, f"uses {server}")
            self._touched.add(server)

    def for_model(self, text: str) -> str:
        return self._open_turn.guard.without_copied_secrets(text)

    def log(self, kind: str, text: str) -> None:
        text = self._open_turn.guard.redact(text)
        run_log.add(
            self._open_turn.workspace.repo, self._open_turn.turn.id, text if kind == "output" else f"[{kind}] {text}\n"
        )
        if kind != "result" and text.strip():
            self._watch(text.strip())
