"""The turns that one dispatcher claims and runs, each in a thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from covey.engine.dispatch import services, taking_back
from covey.engine.dispatch.liveness import Liveness
from covey.engine.dispatch.readiness import unready
from covey.engine.turns import spending
from covey.engine.turns.attached import signalling
from covey.engine.turns.attached.with_git import Publish
from covey.engine.turns.closed_turn import Claim as Claim
from covey.engine.turns.closed_turn import outcome_line
from covey.engine.turns.managed.runner import Hooks, Runner
from covey.engine.turns.managed.runtime_host import StopRequest
from covey.engine.workspace import Workspace
from covey.errors import CoveyError
from covey.protocol import automatic_rules
from covey.protocol.formats.text import one_line
from covey.protocol.settings.budgets import Cap
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import chains
from covey.protocol.team import budget
from covey.protocol.turns import claiming
from covey.protocol.turns.claiming import Pick
from covey.protocol.turns.turn import Turn


@dataclass(frozen=True)
class Options:
    roles: frozenset[str] = frozenset()
    """Only these; all if empty."""
    until_idle: bool = False
    until: datetime | None = None
    """No turn starts after this."""
    standby: bool = False
    chain: str = ""
    """Only this chain's steps, and only until it ends."""
    claims: bool = True
    """Off for `covey ja`, which makes its one claim itself."""


@dataclass
class Active:
    turn: Turn
    stop: StopRequest = field(default_factory=StopRequest)
    doing: str = ""


class TurnPool:
    def __init__(
        self, workspace: Workspace, options: Options, say: Callable[[str], None], wake: Callable[[], None]
    ) -> None:
        self._workspace, self._options, self._say, self._wake = workspace, options, say, wake
        self.presence, self.began = Liveness(workspace), workspace.now()
        self.active: dict[str, Active] = {}
        """By turn. A claim is here before its commit can be seen, so an open turn of ours that is not has no thread."""
        self.has_ended_a_turn = False
        self.crashed: dict[str, BaseException] = {}
        self.obstacles: dict[str, str] = {}
        """Why roles with work to do are not taken here."""
        self.standby_until: datetime | None = None
        self.closed = False
        self.jobs: dict[str, threading.Thread] = {}

    @property
    def id(self) -> str:
        """The dispatcher's id, which its claims carry."""
        return self.presence.id

    def _allowances(self, snapshot: Snapshot, role: Role) -> list[budget.Allowance]:
        return budget.shared(snapshot, role, self.presence.id, self.began)

    def _spent_by_running_turns(self, snapshot: Snapshot, role: Role) -> str:
        """A sentence if this clone's runs have reached a cap with cost that is not committed yet."""
        running = spending.running(self._workspace.repo)
        allowances = self._allowances(snapshot, role) if running else []
        return budget.first_reached(allowance.with_running(running) for allowance in allowances)

    def _able(self, snapshot: Snapshot, pick: Pick) -> bool:
        options, role, config = self._options, pick.role, snapshot.team.config
        if (options.roles and role.name not in options.roles) or (
            options.chain and not chains.serves(snapshot, options.chain, pick.task)
        ):
            return False
        if any(each.stop.reason and each.turn.lane == role.lane for each in list(self.active.values())):
            return False  # a revoked run is still ending, and its thread will wake the dispatcher
        capped = config.budgets.dispatch != Cap() and self._allowances(snapshot, role)[-1].reached()
        self.closed |= bool(capped and options.chain)
        if why := capped or unready(self._workspace, snapshot, role) or services.obstacle(snapshot, pick.task):
            self.obstacles[role.name] = why if capped else f"{role.name} cannot run here. {why}"
            return False
        if role.runtime.is_model and (spent := self._spent_by_running_turns(snapshot, role)):
            self.obstacles[role.name] = spent
            return False
        if options.standby:
            waiting = f"{pick.task.id} {pick.task.rev}" if pick.task else f"{role.name} {snapshot.commit}"
            due = taking_back.first_seen(self._workspace, waiting) + timedelta(seconds=config.standby)
            if snapshot.now < due:
                self.standby_until = min(due, self.standby_until or due)
                return False
        return True

    def choose(self, draft: Draft, leaving: int = 0) -> Claim | None:
        """Claim the next turn in the draft, if there is one that this dispatcher may take."""
        until = self._options.until
        if self.closed or not self._options.claims or (until and draft.now >= until):
            return None
        automatic_rules.settle(draft)
        room = len(self.active) - leaving < draft.team.config.parallel
        self.obstacles, self.standby_until = {}, None
        pick = claiming.first(
            draft, lambda pick: (room or pick.role.runtime is Runtime.ATTACHED) and self._able(draft, pick)
        )
        return Claim(claiming.claim(draft, pick, self.presence.id), pick.role) if pick else None

    def claim(
        self, choose: Callable[[Draft], Claim | None], *, fresh: bool = True, signal: bool = True
    ) -> Claim | None:
        """Commit a claim, and only then start or signal its role."""
        with self._workspace.store.writing():
            claim = self._workspace.transact(choose, fresh=fresh, patience=0 if fresh else 10)
            if claim:
                self._start(claim, signal)
        return claim

    @contextmanager
    def following_on(self) -> Iterator[Publish]:
        """Yields a way to commit another's ended turn together with the next claim. Those turns start at the end."""
        claims: list[Claim] = []

        def publish(change: Callable[[Draft], Turn | None]) -> Turn | None:
            def both(draft: Draft) -> tuple[Turn | None, Claim | None]:
                turn = change(draft)
                # Edits that waited for this turn to end must be in before the next one begins.
                is_next = turn and turn.ended and not claims and not self._workspace.pickup.has_deferred
                return turn, self.choose(draft) if is_next else None

            turn, claim = self._workspace.transact(both)
            claims.extend(filter(None, [claim]))
            return turn

        try:
            yield publish
        finally:
            for claim in claims:
                self._start(claim)

    def _start(self, claim: Claim, signal: bool = True) -> None:
        if self._enter(claim, signal):
            threading.Thread(target=self._work, args=(claim,), daemon=True).start()

    def _enter(self, claim: Claim, signal: bool = True) -> bool:
        """Whether the turn is one to run here."""
        turn, role = claim
        self._say(f"{role.name} takes turn {turn.id}: {turn.title}")
        if not turn.attached:
            self.active[turn.id] = Active(turn)
            return True
        self._workspace.store.follow()  # it may read its order in this checkout
        if role.signal and signal:
            self.start_job(f"signal {turn.id}", lambda: signalling.send(self._workspace, turn, role, self._say))
        return False

    def _work(self, claim: Claim | None) -> None:
        while claim:
            claim = self._take(claim)
        self._wake()

    def _take(self, claim: Claim) -> Claim | None:
        active = self.active[claim.turn.id]
        following: list[Claim | None] = [None]

        def then(draft: Draft) -> None:
            following[0] = self.choose(draft, leaving=1)

        def published(turn: Turn) -> None:
            self.has_ended_a_turn = True
            self._say(outcome_line(turn))
            if following[0] and not self._enter(following[0]):
                following[0] = None

        def watch(text: str) -> None:
            active.doing = one_line(text.splitlines()[-1], 100)

        try:
            hooks = Hooks(active.stop, self._say, watch, self._allowances, then, published)
            Runner(self._workspace, claim.turn, claim.role, hooks).take()
        except Exception as error:
            self.crashed[claim.turn.id] = error
        finally:
            del self.active[claim.turn.id]
        return following[0] if following[0] and following[0].turn.id in self.active else None

    def start_job(self, name: str, job: Callable[[], None]) -> None:
        def work() -> None:
            try:
                job()
            except (CoveyError, OSError) as error:
                self._say(f"{name}: {error}")
            finally:
                del self.jobs[name]
                self._wake()

        if name not in self.jobs:
            self.jobs[name] = thread = threading.Thread(target=work, daemon=True)
            thread.start()

    def stop(self, reason: str) -> None:
        self.closed = True
        for active in list(self.active.values()):
            active.stop(reason)
