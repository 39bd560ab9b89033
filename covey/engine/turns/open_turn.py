"""A role's side of an open turn: what it has read, what it has asked for, and its verdict."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from covey.checks.guard import Guard
from covey.engine.chat import triage_now
from covey.engine.projects import sites
from covey.engine.tickets import briefing
from covey.engine.tickets.memo import TicketMemo
from covey.engine.workspace import Workspace
from covey.errors import BadInput, Busy, NotYourTurn, Refused
from covey.protocol.layout import DISPATCHER, INBOX
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Draft, Edit, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import Task
from covey.protocol.turns import closing
from covey.protocol.turns.news import News
from covey.protocol.turns.outcome import Effects, TurnOutcome
from covey.protocol.turns.turn import Result, Turn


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
    asked_to_review: bool = False
    """A reviewing step of a chain has been asked whether it accepts the work."""
    left_out: dict[str, str] = {}
    """What was cut from the brief, by the name of its part."""
    ticket: TicketMemo = msgspec.field(default_factory=TicketMemo)


class OpenTurn:
    def __init__(
        self,
        workspace: Workspace,
        turn: Turn,
        role: Role,
        task: Task,
        guard: Guard,
        check: Callable[[], TurnOutcome],
        memo: TurnMemo,
        tree: Path | None = None,
    ) -> None:
        """`check` says how `done` would be judged now. `tree` holds the role's files, if the checkout does not."""
        self.workspace = workspace
        self.turn = turn
        self.role = role
        self.task = task
        self.guard = guard
        self.check = check
        self.memo = memo
        self.tree = tree or workspace.root
        self.site = sites.of_workspace(workspace)
        """The repository that its files are from. Whoever runs a turn on a project sets it."""
        self.work_so_far: Callable[[], list[Edit]] = list
        """Collects what the role has changed. Whoever runs the turn sets it."""
        self.restore: Callable[[str], bool] | None = None
        """Undoes the work on a file, and says whether there is such a file. Only for a role that has no shell."""
        self.lock = threading.RLock()
        self.ticket = memo.ticket
        """It outlasts a memo that is started afresh, since a command that runs again gets the same brief."""
        if self.ticket.details is not None:
            from covey.checks.personal import PersonalDetails

            guard.protect(PersonalDetails(**self.ticket.details))

    def ticket_sections(self) -> str:
        """The end of the brief. Raises `NoTicketText`."""
        return briefing.sections(self.workspace, self.turn, self.task, self.ticket, self.guard)

    def _require_turn(self, snapshot: Snapshot) -> Task:
        """The task as it is now. Raises `NotYourTurn` if the turn was taken back."""
        why = closing.why_taken_back(snapshot, self.turn.id)
        if why:
            raise NotYourTurn(f"It is no longer the turn of {self.role.name}: {why}.", "Stop working.")
        return snapshot.get(Task, self.task.id) or self.task

    def _unread(self, result: Result = Result.DONE, *, wait: bool = True, asked: bool = False) -> News:
        workspace = self.workspace
        with suppress(Busy):
            workspace.store.refresh()
            if workspace.pickup.touched([INBOX]) and workspace.pickup.restless(INBOX) < 1:
                workspace.pickup.take([INBOX])
            workspace.take_in()
        triage_now.triage_first(workspace, self.role.name, wait=wait)
        with workspace.read() as snapshot:
            self._require_turn(snapshot)
            seen = (*self.turn.shown, *self.memo.seen, *self.ticket.seen)
            found = closing.unread(snapshot, self.turn, result, seen, asked=asked)
        return briefing.with_text(workspace, found, self.ticket, self.guard)

    def news(self, *, asked: bool = False) -> str:
        with self.lock:
            return self._show(self._unread(wait=asked, asked=asked or self.turn.attached), asked=asked)

    def _show(self, found: News, *, asked: bool) -> str:
        if asked or self.role.runtime is not Runtime.COMMAND:
            self.memo.seen += found.ids
        return found.text()

    def screened(self, text: str, label: str, *, required: bool = True) -> str:
        """Text from the role that is fit to be committed."""
        return self.guard.without_customer(self.sendable(text, label, required=required))

    def sendable(self, text: str, label: str, *, required: bool = True) -> str:
        """Text from the role that is fit to go to its ticket. It may name the customer."""
        text = backlog.clean(text)
        if not text and required:
            raise BadInput(f"{label.capitalize()} is empty.")
        findings = self.guard.findings(text, label)
        if findings:
            raise Refused("\n".join(f"{finding.check}: {finding.text}" for finding in findings))
        return text

    def commit(self, change: Callable[[Draft, Task], object], about: str) -> None:
        """A commit in the middle of the turn, made only while the turn is the role's."""

        def checked_change(draft: Draft) -> None:
            draft.describe(DISPATCHER, f"{self.role.name}, {about}")
            change(draft, self._require_turn(draft))

        self.workspace.transact(checked_change)

    def plan(self, **more: tuple[Any, ...]) -> None:
        """Add to what happens when the turn is accepted."""
        effects = self.memo.effects
        added = {}
        for name, items in more.items():
            planned = getattr(effects, name)
            added[name] = (*planned, *(item for item in items if item not in planned))
        self.memo.effects = replace(effects, **added)

    def end(self, verdict: TurnOutcome) -> str:
        self.memo.seen += self.memo.offered  # trying again shows that the refusal was read
        found = self._unread(verdict.result)
        if found:
            self.memo.offered = found.ids
            self.memo.held_back = verdict
            raise Refused(
                f"{self._show(found, asked=False)}\n\nThe turn is not over: act on this first, then end it again."
            )
        self.memo.verdict = verdict
        return f"Your verdict is taken: {verdict.result}."

    def outcome(self, judged: TurnOutcome, **more: Any) -> TurnOutcome:
        """The judged verdict, with what the role read, asked for and was refused during the turn."""
        memo = self.memo
        refusals = (*memo.refusals, *judged.refusals)
        seen = (*memo.seen, *self.ticket.seen)
        return replace(judged, seen=seen, effects=memo.effects, reading=self.ticket.reading, refusals=refusals, **more)
