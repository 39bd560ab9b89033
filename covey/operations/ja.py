"""`covey ja`: this role goes now."""

import time
from collections.abc import Callable
from contextlib import closing as closed
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from covey.engine.chat import triage_now
from covey.engine.dispatch import services, supervision
from covey.engine.dispatch.dispatcher import Dispatcher
from covey.engine.dispatch.readiness import unready
from covey.engine.dispatch.turn_pool import Options
from covey.engine.turns.attached import with_branch
from covey.engine.turns.attached.with_commands import AttachedTurn
from covey.engine.turns.closed_turn import Claim
from covey.engine.workspace import Workspace
from covey.errors import Busy, CoveyError, NotYourTurn
from covey.protocol.automatic_rules import moments
from covey.protocol.formats.text import fold, new_id
from covey.protocol.inbox import intake
from covey.protocol.layout import AUTHOR, DISPATCHER
from covey.protocol.projects import opening
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import State, Task
from covey.protocol.team import holds
from covey.protocol.team.holds import HoldReason
from covey.protocol.turns import claiming, closing, keyboard
from covey.protocol.turns.claiming import Pick
from covey.protocol.turns.turn import Result, Turn, open_turns


class JaOutcome(NamedTuple):
    turn: Turn | None = None
    """Ended if its role is managed, open if it is attached; `None` if nobody had anything to do."""
    brief: str = ""


def go(
    workspace: Workspace,
    role: str = "",
    order: str = "",
    *,
    wait: bool = False,
    timeout: float | None = None,
    as_role: bool = True,
    say: Callable[[str], None] = lambda text: None,
    run: Callable[[Dispatcher], None] = Dispatcher.run,
) -> JaOutcome:
    """Give a turn to `role`, or to whoever is next. A managed role's turn is run; an attached role's is only opened.

    With `as_role` the caller is that attached role, and gets its brief. Otherwise the role is signalled.
    `run` drives the dispatcher that takes a managed turn.
    """
    workspace.actor.must_be_outside_turn("ja")
    if order or fold(role) != fold(workspace.actor.role):  # an attached role may only come for its own turn
        workspace.actor.must_be_author("ja")
    workspace.catch_up(thorough=True)
    workspace.store.refresh()
    workspace.refuse_secrets_and_names(order, "the order")
    with_branch.look_once(workspace, say)
    services.send_replies(workspace, say)
    triage_now.triage_first(workspace, role, say=say)
    name, ordered = _prepare(workspace, role, order) if role else ("", "")
    while True:
        with closed(Dispatcher(workspace, Options(claims=False, until_idle=True), say)) as dispatcher:
            claimer = _Claimer(dispatcher, name, ordered, wait, say, signal=bool(order) or not (role and as_role))
            claim = claimer.keep_asking(timeout) if wait else claimer.ask()
            if claim is None:
                return JaOutcome()
            if claim.turn.attached:
                if ordered not in ("", claim.turn.task):
                    say(f"{name} is in the middle of a turn. The order waits as task {ordered}.")
                return JaOutcome(claim.turn, AttachedTurn(workspace, claim.turn).begin() if name and as_role else "")
            run(dispatcher)
        services.send_replies(workspace, say)
        with workspace.read() as snapshot:
            turn = snapshot.get(Turn, claim.turn.id) or claim.turn
            task = snapshot.get(Task, turn.task)
        if turn.state is not Result.CONTINUED or not task or task.state is not State.OPEN:
            return JaOutcome(turn)
        name = turn.role
        ordered = turn.task
        wait = False


def _prepare(workspace: Workspace, typed: str, order: str) -> tuple[str, str]:
    """File the order, and lift what only waited for this role to be called. Returns the role and the order's task."""

    def change(draft: Draft) -> tuple[str, str]:
        role = draft.team.role(typed)
        holds.lift(draft, role.name, HoldReason.ABSENT, HoldReason.REJECTED)
        ready = claiming.availability(draft, role)
        why = unready(workspace, draft, ready if isinstance(ready, Role) else role)
        if why:
            raise CoveyError(f"{role.name} cannot run here. {why}")
        draft.describe(AUTHOR, f"order for {role.name}: {order}" if order else f"{role.name} is back")
        if not order.strip():
            return role.name, ""
        # Saying the same again, as a repeated wait does, is still one order.
        for task in draft.find(Task, state=(State.OPEN, State.IN_PROGRESS), role=fold(role.name), limit=20):
            if (task.body or task.title) == backlog.clean(order):
                return role.name, task.id
        return role.name, backlog.order(draft, role.name, order, id=id, urgent=True).id

    id = new_id()
    return workspace.transact(change)


class _Claimer:
    """Claims a turn for the named role, or for whoever is next: once, or until it is that role's turn."""

    def __init__(
        self, dispatcher: Dispatcher, role: str, ordered: str, wait: bool, say: Callable[[str], None], *, signal: bool
    ) -> None:
        self._dispatcher = dispatcher
        self._workspace = dispatcher.workspace
        self._say = say
        self._role = role
        self._ordered = ordered
        self._wait = wait
        self._signal = signal
        self._due: datetime | None = None
        self._held: Claim | None = None

    def ask(self) -> Claim | None:
        workspace = self._workspace
        stamp = ""
        with workspace.read() as snapshot:
            unseen = bool(snapshot.foreign())
        if unseen:
            workspace.transact(lambda draft: None)
        # Closing one turn may begin the next, which a role has already taken with git alone.
        while stamp != workspace.store.stamp():
            stamp = workspace.store.stamp()
            self._due = supervision.supervise(workspace, self._say)
        choose = self._named if self._role else self._next
        return self._dispatcher.pool.claim(choose, fresh=False, signal=self._signal) or self._held

    def keep_asking(self, timeout: float | None) -> Claim | None:
        workspace = self._workspace
        watcher = self._dispatcher.watcher
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        stamp = ""
        refusal = ""
        with watcher.watching():
            while True:
                with suppress(Busy):
                    watcher.poll_remote(busy=True)
                    watcher.pick_up()
                    latest = workspace.store.stamp()
                    if stamp != latest or (self._due and workspace.now() >= self._due):
                        try:
                            return self.ask()
                        except NotYourTurn as error:
                            if not refusal:
                                self._say(f"Waiting. {error.message}")
                            stamp = latest
                            refusal = error.message
                        with workspace.read() as snapshot:
                            self._due = min(filter(None, [self._due, *moments(snapshot)]), default=None)
                if time.monotonic() >= deadline:
                    raise NotYourTurn(f"The turn has not come yet. {refusal}", "Run the same command again.")
                watcher.sleep(deadline - time.monotonic())

    def _claim(self, draft: Draft, pick: Pick) -> Claim:
        why = unready(self._workspace, draft, pick.role)
        if why:
            raise CoveyError(f"{pick.role.name} cannot run here. {why}")
        return Claim(claiming.claim(draft, pick, self._dispatcher.pool.id), pick.role)

    def _next(self, draft: Draft) -> Claim | None:
        intake.free_from_author(draft)
        pick = claiming.first(draft)
        if pick:
            return self._claim(draft, pick)
        for turn in open_turns(draft).values():
            raise NotYourTurn(f"{turn.role} has the keyboard.", "Nobody else can go now.")
        if self._wait:
            raise NotYourTurn("Nobody has anything to do.")
        return None

    def _named(self, draft: Draft) -> Claim | None:
        role = draft.team.role(self._role)
        fault = keyboard.current(draft).faults.get(role.lane)
        if fault:
            raise fault
        holder = keyboard.holder(draft, role.lane)
        running = open_turns(draft).get(role.lane)
        if running and running.attached and running.role == role.name and not closing.why_taken_back(draft, running.id):
            self._held = Claim(running, role)
            return None
        queued = f"The order waits as task {self._ordered}. " if self._ordered else ""
        if running or (holder not in (DISPATCHER, role.name) and not (holder == AUTHOR and self._ordered)):
            hint = "Give an order, or say `covey ja` alone." if holder == AUTHOR else "`--wait` waits for it."
            raise NotYourTurn(f"{running.role if running else holder} has the keyboard.", queued + hint)
        ready = claiming.availability(draft, role)
        if isinstance(ready, claiming.RoleUnavailable):
            raise NotYourTurn(ready.text, queued) if self._wait else CoveyError(ready.text, queued)
        task = draft.get(Task, self._ordered)
        if self._ordered and not (task and task.state is State.OPEN):
            raise CoveyError(
                f"The order, task {self._ordered}, was taken elsewhere and is {task.state if task else 'gone'}."
            )
        hindrance = opening.hindrance(draft, task) if task else None
        if hindrance:
            raise CoveyError(hindrance.text, f"{queued}{hindrance.remedy}".strip())
        task = task or backlog.next_for(draft, role)
        if task is None and self._wait and role.runtime is Runtime.ATTACHED and holder != role.name:
            raise NotYourTurn(f"There is nothing for {role.name} to do.")
        return self._claim(draft, Pick(ready, task))
