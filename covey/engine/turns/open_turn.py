"""A role's side of an open turn: what it has read, what it has asked for, and its verdict."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from covey.checks.guard import Guard
from covey.engine.chat import triage_now
from covey.engine.dispatch import services
from covey.engine.turns.verbs.base import as_tool
from covey.engine.turns.verbs.table import VERBS as VERBS
from covey.engine.workspace import Workspace
from covey.errors import BadInput, Busy, CoveyError, NotYourTurn, Refused
from covey.protocol.layout import DISPATCHER, INBOX
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import Task
from covey.protocol.turns import closing
from covey.protocol.turns.news import News
from covey.protocol.turns.outcome import Effects, TurnOutcome
from covey.protocol.turns.turn import Result, Turn
from covey.runtimes.contract import Tool, VerbReply


class TurnMemo(msgspec.Struct, kw_only=True):
    """What is known of a turn on the machine that takes it."""

    seen: tuple[str, ...] = ()
    offered: tuple[str, ...] = ()
    """Printed for a command that did not ask, and that may never look at its output."""
    effects: Effects = Effects()
    verdict: TurnOutcome | None = None
    held_back: TurnOutcome | None = None
    """The verdict that was last refused because of what is in `offered`."""
    dirty: tuple[str, ...] = ()
    """For an attached role: what was uncommitted in the checkout when it began."""
    refusals: tuple[str, ...] = ()


class OpenTurn:
    def __init__(
        self,
        workspace: Workspace,
        turn: Turn,
        role: Role,
        task: Task,
        guard: Guard,
        check: Callable[[], TurnOutcome],
        notes: TurnMemo,
    ) -> None:
        """`check` says how `done` would be judged now."""
        self.workspace, self.turn, self.role, self.task = workspace, turn, role, task
        self.guard, self.check, self.notes = guard, check, notes
        self._lock = threading.RLock()

    @property
    def tools(self) -> list[Tool]:
        return [as_tool(name, verb) for name, verb in VERBS.items() if verb.is_offered(self)]

    def call(self, name: str, arguments: Mapping[str, Any]) -> VerbReply:
        with self._lock:
            try:
                verb = VERBS.get(name)
                if verb is None or not verb.is_offered(self):
                    raise BadInput(f"`{name}` is not something that {self.role.name} can do in this turn.")
                given = {key: value for key, value in arguments.items() if value is not None}
                text = msgspec.convert(given, verb, strict=False).perform(self)
                return VerbReply(text if self.notes.verdict else f"{text}\n\n{self.news()}".strip())
            except msgspec.ValidationError as error:
                return VerbReply(f"Wrong arguments for `{name}`: {error}", BadInput.code)
            except CoveyError as error:
                return VerbReply(str(error), error.code)
            except OSError as error:
                return VerbReply(f"`{name}` failed: {error}", CoveyError.code)

    def _hold(self, snapshot: Snapshot) -> Task:
        if why := closing.fence(snapshot, self.turn.id):
            raise NotYourTurn(f"It is no longer the turn of {self.role.name}: {why}.", "Stop working.")
        return snapshot.get(Task, self.task.id) or self.task

    def _unread(self, result: Result = Result.DONE, *, wait: bool = True) -> News:
        workspace = self.workspace
        with suppress(Busy):
            workspace.store.refresh()
            if workspace.pickup.touched([INBOX]) and workspace.pickup.restless(INBOX) < 1:
                workspace.pickup.take([INBOX])
            workspace.take_in()
        triage_now.triage_first(workspace, self.role.name, wait=wait)
        with workspace.read() as snapshot:
            self._hold(snapshot)
            found = closing.unread(snapshot, self.turn, result, (*self.turn.shown, *self.notes.seen))
        return services.with_text(workspace, found)

    def news(self, *, asked: bool = False) -> str:
        with self._lock:
            return self._show(self._unread(wait=asked), asked=asked)

    def _show(self, found: News, *, asked: bool) -> str:
        if asked or self.role.runtime is not Runtime.COMMAND:
            self.notes.seen += found.ids
        return found.text()

    def screened(self, text: str, label: str, *, required: bool = True) -> str:
        """Text from the role that is fit to be committed."""
        if not (text := backlog.clean(text)) and required:
            raise BadInput(f"{label.capitalize()} is empty.")
        if findings := self.guard.findings(text, label):
            raise Refused("\n".join(f"{finding.check}: {finding.text}" for finding in findings))
        return text

    def commit(self, change: Callable[[Draft, Task], object], about: str) -> None:
        """A commit in the middle of the turn, made only while the turn is the role's."""

        def fenced(draft: Draft) -> None:
            draft.describe(DISPATCHER, f"{self.role.name}, {about}")
            change(draft, self._hold(draft))

        self.workspace.transact(fenced)

    def plan(self, **more: tuple[Any, ...]) -> None:
        """Add to what happens when the turn is accepted."""
        effects = self.notes.effects
        added = {
            name: (*(have := getattr(effects, name)), *(i for i in items if i not in have))
            for name, items in more.items()
        }
        self.notes.effects = replace(effects, **added)

    def end(self, verdict: TurnOutcome) -> str:
        self.notes.seen += self.notes.offered  # trying again shows that the refusal was read
        if found := self._unread(verdict.result):
            self.notes.offered, self.notes.held_back = found.ids, verdict
            raise Refused(
                f"{self._show(found, asked=False)}\n\nThe turn is not over: act on this first, then end it again."
            )
        self.notes.verdict = verdict
        return f"Your verdict is taken: {verdict.result}."

    def ending(self, judged: TurnOutcome, **more: Any) -> TurnOutcome:
        notes = self.notes
        refusals = (*notes.refusals, *judged.refusals)
        return replace(judged, seen=notes.seen, effects=notes.effects, refusals=refusals, **more)
