"""The dispatcher's work for projects: a round whenever a change is ready, a webhook has come, or the poll is due."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

from covey.engine.alerts import lasting_notices
from covey.engine.dispatch.plan import Plan
from covey.engine.pulls import upstream
from covey.engine.pulls.opening import claimable_at
from covey.engine.pulls.rounds import ProjectRounds, to_tend
from covey.engine.pulls.tended import TendedChange
from covey.engine.workspace import Workspace
from covey.errors import BadInput, Busy, CoveyError
from covey.outside.contract import Locked, OutsideError, Unavailable
from covey.protocol.formats.text import derived_id, one_line
from covey.protocol.projects.change import ProjectChange
from covey.protocol.pulls import pull_request
from covey.protocol.record import NEVER
from covey.protocol.snapshot import Snapshot
from covey.protocol.team import holds
from covey.protocol.tickets.outbox import Outgoing
from covey.store.repo_paths import peek

_POLL_SECONDS = 60.0
_FIRST_RETRY = timedelta(seconds=15)
_LAST_RETRY = timedelta(minutes=15)
_QUIET_FAILURES = 2


@dataclass
class _ProjectState:
    """What this dispatcher knows about one project."""

    settings: object
    rounds: ProjectRounds
    poll_at: datetime | None = NEVER
    poked: bytes | None = None
    tended: dict[str, Hashable] = field(default_factory=dict)
    """How each change stood when it was last tended."""
    open_changes: tuple[str, ...] = ()
    has_had_round: bool = False
    retry_at: datetime = NEVER
    failures: int = 0
    problem: str = ""


class PublishingService:
    def __init__(self, workspace: Workspace, say: Callable[[str], None]) -> None:
        self._workspace = workspace
        self._say = say
        self._projects: dict[str, _ProjectState] = {}

    def plan(self, snapshot: Snapshot) -> Plan:
        if any(hold.role == holds.EVERYONE and hold.why is holds.HoldReason.PAUSED for hold in holds.active(snapshot)):
            return Plan()
        jobs = dict[str, Callable[[], None]]()
        moments = list[datetime]()
        problems = list[str]()
        unchecked = list[str]()
        for name in snapshot.team.config.projects:
            try:
                state = self._state_of(snapshot, name)
            except BadInput as error:
                problems.append(str(error))
                continue
            forge = state.rounds.forge
            if forge and not forge.token:
                problems.append(f"Nothing is published or read for {name} here: set {forge.source.token_env}.")
                continue
            problems += filter(None, [state.problem])
            job = self._job(snapshot, name, state, moments)
            if job:
                jobs[f"project {name}"] = job
            if job and not state.has_had_round:
                unchecked += state.open_changes
        wake_at = min((moment for moment in moments if moment > snapshot.now), default=None)
        return Plan(jobs, wake_at, tuple(problems), tuple(unchecked))

    def _state_of(self, snapshot: Snapshot, name: str) -> _ProjectState:
        config = snapshot.team.config
        settings = (config.projects[name], upstream.forge_of(self._workspace, config, name))
        if name not in self._projects or self._projects[name].settings != settings:
            self._projects[name] = _ProjectState(settings, ProjectRounds(self._workspace, config, name))
        return self._projects[name]

    def _job(
        self, snapshot: Snapshot, name: str, state: _ProjectState, moments: list[datetime]
    ) -> Callable[[], None] | None:
        """Adds the times at which the answer may change to `moments`."""
        if snapshot.now < state.retry_at:
            moments.append(state.retry_at)
            return None
        changes = [TendedChange(self._workspace, snapshot, change) for change in to_tend(snapshot, name)]
        self._tell_endings(snapshot, state, tuple(each.change.id for each in changes if not each.change.has_ended))
        if not (changes or state.rounds.forge or state.failures):
            return None
        standing = {each.change.id: self._standing(snapshot, each, moments) for each in changes}
        due = {id for id, now in standing.items() if now is not None and state.tended.get(id) != now}
        poked = peek(self._workspace.repo.poke_file)
        polls = poked != state.poked or (state.poll_at is not None and state.poll_at <= snapshot.now)
        moments += filter(None, [state.poll_at])
        return partial(self._round, name, state, standing, due, poked if polls else None) if due or polls else None

    def _tell_endings(self, snapshot: Snapshot, state: _ProjectState, open_changes: tuple[str, ...]) -> None:
        for id in sorted(set(state.open_changes) - set(open_changes)):
            change = snapshot.get(ProjectChange, id)
            if change and change.has_ended:
                self._say(f"Change {id} ({one_line(change.title, 60)}) is {change.state}: {change.reason}.")
        state.open_changes = open_changes

    def _standing(self, snapshot: Snapshot, tended: TendedChange, moments: list[datetime]) -> Hashable:
        """A value that changes when the workspace gives cause for a round. `None` if the change can wait for a poll."""
        change = tended.change
        pull = tended.pull
        if not (tended.is_ready or pull.requested or change.has_ended or pull.number):
            return None
        opening = None if pull.number else snapshot.get(Outgoing, pull.opening)
        sending: Hashable = None
        if opening:
            moments.append(claimable_at(self._workspace, snapshot, opening))
            sending = (opening.state, opening.attempts, moments[-1] <= snapshot.now)
        below = tended.below
        under = below and (below.id, below.state, below.pushed, pull_request.of_change(snapshot, below).number)
        work = (change.head, tended.tasks) if tended.is_ready or pull.requested else None
        return change.state, work, pull.requested, tended.is_running and pull.requested, sending, under

    def _round(
        self, name: str, state: _ProjectState, standing: dict[str, Hashable], due: set[str], poked: bytes | None
    ) -> None:
        """With `poked`, it is a poll of everything."""
        try:
            state.rounds.run(due, everything=poked is not None)
        except Exception as error:
            self._failed(name, state, error)
            return
        finally:
            state.has_had_round = True
        state.tended = standing
        state.failures = 0
        state.problem = ""
        if poked is not None:
            forge = state.rounds.forge
            pause = _POLL_SECONDS if forge is None or forge.source.poll is None else forge.source.poll
            state.poked = poked
            state.poll_at = self._workspace.now() + timedelta(seconds=pause) if pause else None
        self._report(name, "")

    def _failed(self, name: str, state: _ProjectState, error: Exception) -> None:
        """Each failure in a row doubles the pause. One that lasts shows in `covey status` until it is over."""
        asked = timedelta(seconds=error.wait if isinstance(error, Unavailable) else 0)
        pause = min(_FIRST_RETRY * 2 ** min(state.failures, 10), _LAST_RETRY)
        state.retry_at = self._workspace.now() + max(pause, asked)
        state.failures += 1
        heading = f"Nothing is published or read for the project {name}."
        state.problem = f"{heading} {error if isinstance(error, CoveyError) else repr(error)}"
        may_pass = isinstance(error, Busy | Unavailable) and not isinstance(error, Locked)
        if state.failures > _QUIET_FAILURES or not may_pass:
            self._report(name, f"{heading} {error.message}" if isinstance(error, OutsideError) else state.problem)

    def _report(self, name: str, text: str) -> None:
        lasting_notices.keep(self._workspace, derived_id(f"project {name}"), one_line(text, 600))


start = PublishingService
