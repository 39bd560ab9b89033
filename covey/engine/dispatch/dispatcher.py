"""The dispatcher: reads the repository, hands out turns, and sleeps."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from covey.engine.dispatch import entry_news, held_entries, readiness, supervision, taking_back
from covey.engine.dispatch.change_watcher import POLL_SECONDS, ChangeWatcher
from covey.engine.dispatch.housekeeper import Housekeeper
from covey.engine.dispatch.services import Services
from covey.engine.dispatch.turn_pool import Options, TurnPool
from covey.engine.turns.closed_turn import outcome_line
from covey.engine.workspace import PATIENCE, Workspace
from covey.errors import BadFile, BadInput, Busy, CoveyError, Offline, Pruned, RemoteRefused
from covey.protocol import automatic_rules
from covey.protocol.alerts import attention
from covey.protocol.layout import CONFIG
from covey.protocol.record import NEVER
from covey.protocol.tasks import chain_waits
from covey.protocol.tasks.chains import Chain, ChainState
from covey.protocol.turns import closing
from covey.protocol.turns.turn import open_turns
from covey.store import offline_queue
from covey.store.git.command import GitFailed
from covey.store.remote.pace import Pace
from covey.store.repo_paths import peek
from covey.store.store import FOLLOW_SECONDS

_RETRY = timedelta(seconds=1)
_JOB_SECONDS = 5.0
_BUSY_PAUSE_SECONDS = 0.04


class _Setback(NamedTuple):
    error: Exception
    since: float
    """When the steps began to fail, by `time.monotonic`."""


class Dispatcher:
    """Any number may run against one repository. None leads."""

    def __init__(self, workspace: Workspace, options: Options, say: Callable[[str], None]) -> None:
        self.workspace = workspace
        self.options = options
        self._say = say
        self.watcher = ChangeWatcher(workspace)
        self.pool = TurnPool(workspace, options, say, self._look_again)
        workspace.store.is_hurried = lambda: bool(self.pool.active)
        workspace.store.writer.pace = Pace()
        self._services = Services(workspace, say)
        self._stamp = ""
        self._due: datetime | None = NEVER
        self._again = False
        self._ticked = NEVER
        self._told: dict[str, set[str]] = {}
        self._entry_news = entry_news.EntryNews(workspace, say)
        self._trouble: _Setback | None = None
        self._housekeeper = Housekeeper(workspace, say)
        self._stopping = ""
        self._is_open = False

    def _look_again(self) -> None:
        self._again = True
        self.watcher.wake()

    def stop(self, reason: str = "The dispatcher was stopped.") -> None:
        """Safe to call from a signal handler or another thread. Running tasks are reopened."""
        self._stopping = reason
        self.workspace.store.patience.begin_parting()

    def _tell(self, topic: str, texts: Iterable[str]) -> None:
        """Say each thing once for as long as it lasts."""
        listed = list(dict.fromkeys(texts))
        told = self._told.get(topic, set())
        self._told[topic] = set(listed)
        for text in listed:
            if text not in told:
                self._say(text)

    def tick(self) -> bool:
        """One step, at the workspace's clock. Returns whether it found anything changed or due."""
        workspace = self.workspace
        offline = self._trouble is not None and isinstance(self._trouble.error, Offline)
        try:
            asked = self.watcher.poll_remote(busy=self._is_open)
            if offline and not asked:
                self._due = workspace.now() + _RETRY
                return False
            if offline:  # the remote is back, so what waits in the offline queue goes out in this step
                self._again = True
            earlier = self._ticked
            self._ticked = workspace.now()
            self._again |= self._ticked < earlier  # the clock was set back
            self.watcher.pick_up(patient=self._stamp != "" or not self.options.until_idle)
            self._tell("edits", workspace.pickup.left_alone.values())
            stamp = workspace.store.stamp() + workspace.repo.ref_stamp(offline_queue.REF)
            stamp += peek(workspace.repo.poke_file).hex()
            if stamp == self._stamp and not self._again and not (self._due and workspace.now() >= self._due):
                return False
            self._stamp = stamp
            self._again = False
            self._due = self._step()
            self._trouble = None
            self._tell("trouble", ())
        except (Busy, BadInput, GitFailed, Pruned, OSError) as error:
            since = self._trouble.since if self._trouble else time.monotonic()
            self._trouble = _Setback(error, since)
            self._due = workspace.now() + _RETRY
            self._tell("trouble", [str(error)])
        return True

    def _step(self) -> datetime | None:
        workspace = self.workspace
        pool = self.pool
        self._watch_own_turns()
        workspace.replay()
        self._entry_news.tell()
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
        self._entry_news.tell()
        with workspace.read() as snapshot:
            self._is_open = bool(open_turns(snapshot))
            if self.options.claims and not self.options.chain:
                readiness.announce(workspace, snapshot, pool.id, self.options.roles, pool.obstacles)
            plans = self._services.plans(snapshot) if self.options.claims else []
            due += [*automatic_rules.moments(snapshot), *(plan.wake_at for plan in plans)]
            if not pool.active and self.options.claims:
                unchecked = {id for plan in plans for id in plan.unchecked}
                self._tell("needs", (str(need) for need in attention.needs(snapshot) if need.subject not in unchecked))
            chain = snapshot.get(Chain, self.options.chain)
            self._tell("chain", filter(None, [chain_waits.waiting(snapshot, chain)] if chain else []))
            until = self.options.until
            if (chain and chain.state is not ChainState.RUNNING) or (until and snapshot.now >= until):
                pool.closed = True
        self._tell("stalls", [*pool.obstacles.values(), *(text for plan in plans for text in plan.problems)])
        for plan in plans:
            for name, job in plan.jobs.items():
                pool.start_job(name, job)
        if unreadable:
            raise unreadable
        return min(filter(None, due), default=None)

    def _move_turns(self) -> list[datetime | None]:
        """Close the turns that are over and claim new ones. Returns when to look again."""
        workspace = self.workspace
        pool = self.pool
        next_claim = supervision.close_handed_over(workspace, self._say, pool.choose)
        try:
            due = [supervision.supervise(workspace, self._say, [pool.id])]
        finally:
            if next_claim:
                pool.start(next_claim)
        while pool.claim(pool.choose):
            pass
        due += [supervision.free_unclaimed(workspace), pool.standby_until, None if pool.closed else self.options.until]
        return due

    def _watch_own_turns(self) -> None:
        """Stop the runs whose turns were taken back, and take back those whose thread is gone."""
        pool = self.pool
        with self.workspace.read() as snapshot:
            config = snapshot.team.config
            bound = self.workspace.store.shared_branch
            if (config.branch or bound.branch, config.remote) != bound:
                raise CoveyError(
                    f"`branch` or `remote` in the committed {CONFIG} has changed.", "Start the dispatcher again."
                )
            for active in list(pool.active.values()):
                why = closing.why_taken_back(snapshot, active.turn.id)
                if why:
                    active.stop(f"Taken back: {why}.")
            ours = [turn for turn in open_turns(snapshot).values() if turn.runner == pool.id]
            orphans = [turn for turn in ours if not turn.attached and not pool.has_thread(turn)]
        for turn in orphans:
            error = pool.crashed.get(turn.id)
            if isinstance(error, RemoteRefused):
                raise error
            why = f"Its run broke off: {error!s}" if error else "Its claim was not confirmed in time."
            self._say(outcome_line(taking_back.after_death(self.workspace, turn, why)))
            pool.has_ended_a_turn = True
        for id in list(pool.crashed):
            error = pool.crashed.pop(id)
            if not isinstance(error, CoveyError | OSError):
                self._say(f"A bug in covey: {error!r}")  # the other roles go on

    def _is_over(self, changed: bool) -> bool:
        pool = self.pool
        if pool.active or pool.jobs or self._again:
            return False
        if self._trouble and (self.options.until_idle or pool.closed):
            error, since = self._trouble
            if type(error) not in (Busy, Pruned) or time.monotonic() - since > PATIENCE:
                raise error
            return False
        idle = self.options.until_idle and not pool.standby_until and not self.watcher.has_saves
        if idle and not (changed or pool.closed) and held_entries.pass_on(self.workspace, self.options, self._say):
            self._look_again()
            return False
        return not changed and (pool.closed or idle)

    def run(self, *, events: bool = True) -> None:
        """Until stopped, or as the options say. Without `events`, only polling wakes it."""
        confirmed = False
        try:
            with self.watcher.watching(events=events):
                while not self._stopping:
                    changed = self.tick()
                    if not self._is_over(changed):
                        confirmed = False
                        self._rest(changed)
                    elif confirmed or self.workspace.store.remote is None:
                        break
                    else:  # one last look at the remote
                        confirmed = True
                        self.watcher.ask_remote_soon()
        finally:
            self.close()

    def _rest(self, changed: bool) -> None:
        now = self.workspace.now()
        self._housekeeper.start_if_due()
        if changed and self.pool.active:
            time.sleep(
                _BUSY_PAUSE_SECONDS
            )  # a running lane claims its own next turn; looking after each of them only slows it
        if not changed or self._trouble or self.pool.active:
            self.watcher.sleep((self._due - now).total_seconds() if self._due else POLL_SECONDS)

    def close(self) -> None:
        store = self.workspace.store
        store.patience.begin_parting()
        try:
            self._close()
        finally:
            store.patience.end_parting()
            store.writer.pace = None

    def _close(self) -> None:
        pool = self.pool
        while pool.active:
            pool.stop(self._stopping or "The dispatcher ended.")
            time.sleep(0.02)
        if pool.liveness.is_closed:
            return
        pool.closed = True
        self._services.close()
        for job in list(pool.jobs.values()):
            job.join(_JOB_SECONDS)
        pool.liveness.close()
        if pool.has_ended_a_turn:
            with suppress(CoveyError, OSError):
                self.workspace.store.follow()
        self._housekeeper.finish(sweeps=pool.has_ended_a_turn)
