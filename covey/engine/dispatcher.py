"""The dispatcher: reads the repository, hands out turns, and sleeps."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from covey.engine import readiness, supervision, takeback, transcript
from covey.engine.crew import Crew, Options, ending_line
from covey.engine.senses import POLL_SECONDS, Senses
from covey.engine.services import Services
from covey.engine.workspace import PATIENCE, Workspace
from covey.errors import BadFile, BadInput, Busy, CoveyError, Offline, Pruned, RemoteRefused
from covey.protocol import attention, chains, closing, settling
from covey.protocol.chains import Chain, Progress
from covey.protocol.layout import CONFIG
from covey.protocol.record import NEVER
from covey.protocol.turn import open_turns
from covey.store import pending
from covey.store.git import GitFailed
from covey.store.pace import Pace
from covey.store.store import FOLLOW_SECONDS

_RETRY = timedelta(seconds=1)
_TIDY = timedelta(hours=1)
_JOB_SECONDS = 5.0
_BREATH = 0.04


class Dispatcher:
    """Any number may run against one repository. None leads."""

    def __init__(self, workspace: Workspace, options: Options, say: Callable[[str], None]) -> None:
        self.workspace, self.options, self._say = workspace, options, say
        self.senses = Senses(workspace)
        self.crew = Crew(workspace, options, say, self._look_again)
        workspace.store.is_hurried = lambda: bool(self.crew.active)
        workspace.store.writer.pace = Pace()
        self._services = Services(workspace, say)
        self._stamp = ""
        self._due: datetime | None = NEVER
        self._again = False
        self._ticked = NEVER
        self._told: dict[str, set[str]] = {}
        self._trouble: tuple[Exception, float] | None = None
        self._tidy_at = workspace.now() + timedelta(minutes=1)
        self._stopping = ""
        self._is_open = False

    def _look_again(self) -> None:
        self._again = True
        self.senses.wake()

    def stop(self, reason: str = "The dispatcher was stopped.") -> None:
        """Safe to call from a signal handler or another thread. Running tasks are reopened."""
        self._stopping = reason
        self.workspace.store.patience.begin_parting()

    def _tell(self, topic: str, texts: Iterable[str]) -> None:
        """Say each thing once for as long as it lasts."""
        listed, told = list(dict.fromkeys(texts)), self._told.get(topic, set())
        self._told[topic] = set(listed)
        for text in listed:
            if text not in told:
                self._say(text)

    def tick(self) -> bool:
        """One step, at the workspace's clock. Returns whether it found anything changed or due."""
        workspace, offline = self.workspace, self._trouble and isinstance(self._trouble[0], Offline)
        try:
            asked = self.senses.poll_remote(busy=self._is_open)
            if offline and not asked:
                self._due = workspace.now() + _RETRY
                return False
            if asked:
                workspace.replay()
            earlier, self._ticked = self._ticked, workspace.now()
            self._again |= self._ticked < earlier  # the clock was set back
            self.senses.pick_up(patient=self._stamp != "" or not self.options.until_idle)
            self._tell("edits", workspace.pickup.left_alone.values())
            stamp = workspace.store.stamp() + workspace.site.ref_stamp(pending.REF)
            if stamp == self._stamp and not self._again and not (self._due and workspace.now() >= self._due):
                self._trouble = None if asked and offline else self._trouble
                return False
            self._stamp, self._again = stamp, False
            self._due = self._step()
            self._trouble = None
            self._tell("trouble", ())
        except (Busy, BadInput, GitFailed, Pruned, OSError) as error:
            self._trouble = error, self._trouble[1] if self._trouble else time.monotonic()
            self._due = workspace.now() + _RETRY
            self._tell("trouble", [str(error)])
        return True

    def _step(self) -> datetime | None:
        workspace, crew = self.workspace, self.crew
        self._watch_own_turns()
        workspace.replay()
        due: list[datetime | None] = []
        unreadable = None
        try:
            due = self._move_turns()
        except BadFile as problem:  # no turn can start, but notifications, polls and heartbeats go on
            unreadable = problem
        if workspace.store.may_follow():
            self._tell("lag", filter(None, [workspace.store.follow()]))
        elif workspace.store.remote:
            due.append(workspace.now() + timedelta(seconds=FOLLOW_SECONDS))
        with workspace.read() as snapshot:
            self._is_open = bool(open_turns(snapshot))
            if self.options.claims and not self.options.chain:
                readiness.announce(workspace, snapshot, crew.presence.id, self.options.roles, crew.obstacles)
            plans = self._services.plans(snapshot) if self.options.claims else []
            due += [*settling.moments(snapshot), *(plan.wake_at for plan in plans)]
            if not crew.active and self.options.claims:
                self._tell("needs", map(str, attention.needs(snapshot)))
            chain = snapshot.get(Chain, self.options.chain)
            self._tell("chain", filter(None, [chains.waiting(snapshot, chain)] if chain else []))
            until = self.options.until
            crew.closed |= bool(chain and chain.state is not Progress.RUNNING) or bool(until and snapshot.now >= until)
        self._tell("stalls", [*crew.obstacles.values(), *(text for plan in plans for text in plan.problems)])
        for name, job in ((name, job) for plan in plans for name, job in plan.jobs.items()):
            crew.start_job(name, job)
        if unreadable:
            raise unreadable
        return min(filter(None, due), default=None)

    def _move_turns(self) -> list[datetime | None]:
        """Close the turns that are over and claim new ones. Returns when to look again."""
        workspace, crew = self.workspace, self.crew
        with crew.following_on() as publish:
            due = [supervision.supervise(workspace, self._say, [crew.presence.id], publish)]
        while crew.claim(crew.choose):
            pass
        due += [supervision.free_unclaimed(workspace), crew.standby_until, None if crew.closed else self.options.until]
        return due

    def _watch_own_turns(self) -> None:
        """Stop the runs that were revoked, and take back those whose thread is gone."""
        crew = self.crew
        with self.workspace.read() as snapshot:
            config, bound = snapshot.team.config, self.workspace.store.binding
            if (config.branch or bound.branch, config.remote) != bound:
                raise CoveyError(
                    f"`branch` or `remote` in the committed {CONFIG} has changed.", "Start the dispatcher again."
                )
            for active in list(crew.active.values()):
                if why := closing.fence(snapshot, active.turn.id):
                    active.stop(f"Revoked: {why}.")
            ours = [turn for turn in open_turns(snapshot).values() if turn.runner == crew.presence.id]
            orphans = [turn for turn in ours if not turn.attached and turn.id not in crew.active]
        for turn in orphans:
            error = crew.crashed.get(turn.id)
            if isinstance(error, RemoteRefused):
                raise error
            why = f"Its run broke off: {error!s}" if error else "Its claim was not confirmed in time."
            self._say(ending_line(takeback.after_death(self.workspace, turn, why)))
            crew.has_ended_a_turn = True
        for id in list(crew.crashed):
            if not isinstance(error := crew.crashed.pop(id), CoveyError | OSError):
                self._say(f"A bug in covey: {error!r}")  # the other roles go on

    def _is_over(self, changed: bool) -> bool:
        crew = self.crew
        if crew.active or crew.jobs or self._again:
            return False
        if self._trouble and (self.options.until_idle or crew.closed):
            error, since = self._trouble
            if type(error) not in (Busy, Pruned) or time.monotonic() - since > PATIENCE:
                raise error
            return False
        idle = self.options.until_idle and not crew.standby_until and not self.senses.has_saves
        return not changed and (crew.closed or idle)

    def run(self, *, events: bool = True) -> None:
        """Until stopped, or as the options say. Without `events`, only polling wakes it."""
        confirmed = False
        try:
            with self.senses.watching(events=events):
                while not self._stopping:
                    changed = self.tick()
                    if not self._is_over(changed):
                        confirmed = False
                        self._rest(changed)
                    elif confirmed or self.workspace.store.remote is None:
                        break
                    else:  # one last look at the remote
                        confirmed = True
                        self.senses.ask_remote_soon()
        finally:
            self.close()

    def _rest(self, changed: bool) -> None:
        now = self.workspace.now()
        if now >= self._tidy_at:
            self._tidy_at = now + _TIDY
            self.crew.start_job("housekeeping", self._tidy_up)
        if changed and self.crew.active:
            time.sleep(_BREATH)  # a running lane claims its own next turn; looking after each of them only slows it
        if not changed or self._trouble or self.crew.active:
            self.senses.sleep((self._due - now).total_seconds() if self._due else POLL_SECONDS)

    def _tidy_up(self) -> None:
        transcript.prune(self.workspace.site)
        self.workspace.store.tidy_up()

    def close(self) -> None:
        store = self.workspace.store
        store.patience.begin_parting()
        try:
            self._close()
        finally:
            store.patience.end_parting()
            store.writer.pace = None

    def _close(self) -> None:
        crew = self.crew
        while crew.active:
            crew.stop(self._stopping or "The dispatcher ended.")
            time.sleep(0.02)
        if crew.presence.is_closed:
            return
        crew.closed = True
        self._services.close()
        for job in list(crew.jobs.values()):
            job.join(_JOB_SECONDS)
        crew.presence.close()
        if crew.has_ended_a_turn:
            with suppress(CoveyError, OSError):
                self.workspace.store.follow()
            self._tidy_up()
