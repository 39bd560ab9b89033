"""The turns that one dispatcher claims and runs, each in a thread."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from covey.engine.dispatch import taking_back
from covey.engine.dispatch.liveness import Liveness
from covey.engine.dispatch.readiness import unready
from covey.engine.preparing import health
from covey.engine.tickets import briefing
from covey.engine.turns import spending
from covey.engine.turns.attached import signalling
from covey.engine.turns.closed_turn import Claim, ClosedTurn, outcome_line
from covey.engine.turns.landing import Lander
from covey.engine.turns.managed import runner
from covey.engine.turns.managed.runner import RunControls
from covey.engine.turns.managed.stop_request import StopRequest
from covey.engine.workspace import Workspace
from covey.errors import CoveyError
from covey.protocol import automatic_rules
from covey.protocol.formats.text import one_line
from covey.protocol.settings.budgets import Cap
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import chain_waits, chains
from covey.protocol.team import budget
from covey.protocol.turns import claiming
from covey.protocol.turns.claiming import Pick
from covey.protocol.turns.turn import Turn
from covey.protocol.words import recording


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


def _serves_chain(snapshot: Snapshot, id: str, pick: Pick) -> bool:
    """A running chain also needs the lead to take the author's words before its next step."""
    if chain_waits.serves(snapshot, id, pick.task):
        return True
    chain = snapshot.get(chains.Chain, id)
    is_running = chain is not None and chain.state is chains.ChainState.RUNNING
    return is_running and pick.task is not None and pick.task == recording.task_of_lead(snapshot)


class TurnPool:
    def __init__(
        self, workspace: Workspace, options: Options, say: Callable[[str], None], wake: Callable[[], None]
    ) -> None:
        self._workspace = workspace
        self._options = options
        self._say = say
        self._wake = wake
        self.liveness = Liveness(workspace)
        self.id = self.liveness.id
        """The dispatcher's id, which its claims carry."""
        self.began = workspace.now()
        self.active: dict[str, Active] = {}
        """The running turns, by id."""
        self._about_to_start: dict[str, str] = {}
        """For a turn that is closing, the id of the one claimed in the same commit. Set before that can be seen."""
        self.has_ended_a_turn = False
        self.crashed: dict[str, BaseException] = {}
        self.obstacles: dict[str, str] = {}
        """Why roles with work to do are not taken here."""
        self.standby_until: datetime | None = None
        self.closed = False
        self.jobs: dict[str, threading.Thread] = {}

    def _allowances(self, snapshot: Snapshot, role: Role) -> list[budget.Allowance]:
        return budget.shared(snapshot, role, self.id, self.began)

    def _spent_by_running_turns(self, snapshot: Snapshot, role: Role) -> str:
        """A sentence if this clone's runs have reached a cap with cost that is not committed yet."""
        running = spending.running(self._workspace.repo)
        allowances = self._allowances(snapshot, role) if running else []
        return budget.first_reached(allowance.with_running(running) for allowance in allowances)

    def _may_take(self, snapshot: Snapshot, pick: Pick) -> bool:
        options = self._options
        role = pick.role
        config = snapshot.team.config
        if options.roles and role.name not in options.roles:
            return False
        if options.chain and not _serves_chain(snapshot, options.chain, pick):
            return False
        if any(each.stop.reason and each.turn.lane == role.lane for each in list(self.active.values())):
            return False  # a run that was taken back is still ending, and its thread will wake the dispatcher
        capped = config.budgets.dispatch != Cap() and self._allowances(snapshot, role)[-1].reached()
        self.closed |= bool(capped and options.chain)
        if capped:
            self.obstacles[role.name] = capped
            return False
        why = unready(self._workspace, snapshot, role) or briefing.obstacle(snapshot, pick.task)
        why = why or health.obstacle(self._workspace, snapshot, role, pick.task)
        if why:
            self.obstacles[role.name] = f"{role.name} cannot run here. {why}"
            return False
        spent = self._spent_by_running_turns(snapshot, role) if role.runtime.is_model else ""
        if spent:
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
        """Claim the next turn in the draft, if there is one that this dispatcher may take.

        `leaving` counts the active turns that the same draft closes.
        """
        until = self._options.until
        if self.closed or not self._options.claims or (until and draft.now >= until):
            return None
        automatic_rules.apply(draft)
        room = len(self.active) - leaving < draft.team.config.parallel
        self.obstacles = {}
        self.standby_until = None
        pick = claiming.first(
            draft,
            lambda pick: (room or pick.role.runtime is Runtime.ATTACHED) and self._may_take(draft, pick),
            only_attached=not room,
        )
        return Claim(claiming.claim(draft, pick, self.id), pick.role) if pick else None

    def claim(
        self, choose: Callable[[Draft], Claim | None], *, fresh: bool = True, signal: bool = True
    ) -> Claim | None:
        """Commit a claim, and only then start or signal its role."""
        with self._workspace.store.writing():
            claim = self._workspace.transact(choose, fresh=fresh, patience=0 if fresh else 10)
            if claim:
                self.start(claim, signal)
        return claim

    def start(self, claim: Claim, signal: bool = True) -> None:
        """Run a committed claim in a thread, or signal its attached role."""
        if self._enter(claim, signal):
            threading.Thread(target=self._work, args=(claim,), daemon=True).start()

    def _enter(self, claim: Claim, signal: bool = True) -> bool:
        """Announce the turn, and list it as active or signal its role. Returns whether it is one to run here."""
        turn, role = claim
        if not turn.attached:
            self.active[turn.id] = Active(turn)
        try:
            self._say(f"{role.name} takes turn {turn.id}: {turn.title}")
        except BaseException:
            self.active.pop(turn.id, None)  # no thread will run it, and the dispatcher would wait for it for ever
            raise
        if not turn.attached:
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
        """Run one turn. Returns the next one for this thread to run."""
        turn = claim.turn
        active = self.active[turn.id]

        def choose_next(draft: Draft) -> Claim | None:
            chosen = self.choose(draft, leaving=1)
            if chosen:
                self._about_to_start[turn.id] = chosen.turn.id
            return chosen

        def watch(text: str) -> None:
            active.doing = one_line(text.splitlines()[-1], 100)

        controls = RunControls(active.stop, self._say, watch, self._allowances)
        lander = Lander(self._workspace, turn, active.stop, self._say, choose_next)
        closed: ClosedTurn | None
        try:
            try:
                closed = runner.take(self._workspace, claim, controls, lander)
            except Exception as error:
                self.crashed[turn.id] = error
                closed = lander.closed  # if only tidying up failed, the next claim is committed
            return self._go_on_after(closed) if closed else None
        except Exception as error:
            self.crashed.setdefault(turn.id, error)
            return None
        finally:
            self._about_to_start.pop(turn.id, None)
            del self.active[turn.id]

    def _go_on_after(self, closed: ClosedTurn) -> Claim | None:
        """Report the closed turn and enter the next. Returns its claim if it is one to run here."""
        self.has_ended_a_turn = True
        self._say(outcome_line(closed.turn))
        claim = closed.next_claim
        if claim is None or not self._enter(claim):
            return None
        self._wake()  # the dispatcher must look whether the turn was taken back before it was entered
        return claim

    def has_thread(self, turn: Turn) -> bool:
        """Whether a thread runs the turn, or is about to."""
        # In this order, because a thread enters a turn in `active` before it removes it from `_about_to_start`.
        return turn.id in list(self._about_to_start.values()) or turn.id in self.active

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
