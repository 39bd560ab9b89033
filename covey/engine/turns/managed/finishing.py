"""What follows a managed role's run: its work is judged, and lands, goes back to it or is kept."""

import dataclasses
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import TypeVar

from msgspec.structs import replace

from covey.checks.ignored import without_caches
from covey.checks.suite import CheckReport
from covey.engine.projects import sites
from covey.engine.turns.closed_turn import ClosedTurn
from covey.engine.turns.judging import Judge, Outdated, Work, one_at_a_time, unfit
from covey.engine.turns.landing import LONGEST_PAUSE, Lander
from covey.engine.turns.managed.runtime_host import ManagedRun
from covey.engine.turns.managed.stop_request import StopRequest
from covey.engine.turns.managed.work_tree import WorkTree
from covey.engine.turns.open_turn import OpenTurn, TurnMemo
from covey.errors import BadFile, Obstructed, Refused, RemoteRefused
from covey.protocol.formats.text import listed
from covey.protocol.settings.role import Runtime
from covey.protocol.snapshot import EXECUTABLE, PLAIN
from covey.protocol.turns.applying import Conflict
from covey.protocol.turns.closing import TakenBack, Unread
from covey.protocol.turns.outcome import MAX_REPAIRS, WAITING, TurnOutcome
from covey.protocol.turns.turn import Result
from covey.store.git.blobs import Blob
from covey.store.git.command import GitFailed, is_disk_full

T = TypeVar("T")

MAX_CONFLICTS = 3
_QUIET_RECHECKS = 3


@dataclasses.dataclass(kw_only=True)
class Finisher:
    """A method that returns text has not ended the turn: the text is what the role is told next."""

    open_turn: OpenTurn
    run: ManagedRun
    work_tree: WorkTree
    judge: Judge
    lander: Lander
    stop: StopRequest
    say: Callable[[str], None]

    def __post_init__(self) -> None:
        self._name = self.open_turn.role.name
        self._is_command = self.open_turn.role.runtime is Runtime.COMMAND
        self._plans = self.open_turn.memo.effects
        self._repairs = 0
        self._conflicts = 0

    def _when_disk_has_room(self, step: Callable[[], T]) -> T:
        """Finished work waits out a full disk: running the role again would be paid for again."""
        pause = 0.1
        while True:
            try:
                return step()
            except (GitFailed, OSError) as error:
                if not is_disk_full(error) or self.stop.reason:
                    raise
                if pause == 0.1:
                    self.say(f"{self._name}: the work waits for room on the disk. {error}")
                pause = min(pause * 1.5, LONGEST_PAUSE)
                self.stop.event.wait(pause)

    def collect(self) -> None:
        self._when_disk_has_room(self.work_tree.collect)

    def check_now(self) -> TurnOutcome:
        """How `done` would be judged, while the role is still at work."""

        def check() -> CheckReport:
            report = self.work_tree.check_meanwhile(self.run)
            if self.open_turn.task.expect:
                self.work_tree.collect()
            return dataclasses.replace(report, work=self.work_tree.work)

        return self.judge.decide(TurnOutcome(result=Result.DONE), Work(self.work_tree.base), check)

    def _decide(self, verdict: TurnOutcome) -> TurnOutcome:
        def check() -> CheckReport:
            report = self._when_disk_has_room(partial(self.work_tree.check, self.run))
            return dataclasses.replace(report, work=self.work_tree.work)

        return self.judge.decide(verdict, Work(self.work_tree.base), check)

    def suspend(self, outcome: TurnOutcome) -> ClosedTurn:
        """Unfinished work that passes the checks is shelved in the repository, so that any machine can go on."""
        try:
            return self.end(self._decide(outcome) if self.work_tree.edits else outcome)
        except Outdated:  # its change has moved, and the next run fits the kept work to that
            return self.end(outcome)
        except Refused as error:
            return self.end(unfit(outcome, error, self.open_turn.guard))

    def cut_short(self, verdict: TurnOutcome | None, interruption: TurnOutcome) -> ClosedTurn:
        """A question that the role has asked still arrives when its time runs out or its run breaks off."""
        if verdict and verdict.result in WAITING and interruption.result is Result.FAILED:
            # The role can read no more, so no unread entry may hold this up.
            return self.end(verdict.given_up(interruption.summary), gated=False)
        return self.end(interruption)

    def finish(self, verdict: TurnOutcome) -> ClosedTurn | str:
        """However often the branch moves, the work lands only on files that it was checked with."""
        with ExitStack() as recheck_lock:
            rechecks = 0
            while True:
                try:
                    return self._judge_and_land(verdict)
                except Outdated:
                    clashes = []
                except Conflict as conflict:
                    clashes = conflict.paths
                rechecks += 1
                if rechecks == 1:
                    recheck_lock.enter_context(one_at_a_time(self.open_turn.workspace, lambda: bool(self.stop.reason)))
                if rechecks == _QUIET_RECHECKS:
                    self.say(f"{self._name}: the branch keeps moving; the work lands once the checks catch up with it")
                step = self._refit(verdict, clashes)
                if step:
                    return step

    def _judge_and_land(self, verdict: TurnOutcome) -> ClosedTurn | str:
        outcome = self._decide(verdict)
        interruption = self.run.interrupted()
        if interruption and verdict.result is not Result.FAILED:
            return self.cut_short(verdict, interruption)
        try:
            return self._land(verdict, outcome)
        except Unread:
            return f"{self.run.news()}\n\nThis came before your turn could end. Act on it, then end your turn again."

    def _land(self, verdict: TurnOutcome, outcome: TurnOutcome) -> ClosedTurn | str:
        if outcome.is_refused:
            return self._send_back(outcome)
        try:
            return self.end(outcome)
        except Obstructed as error:
            why = f"{error.message} Commit them (`covey save`), then retry the task to fit this work to them."
            return self.end(outcome.given_up(why))
        except (BadFile, Refused) as error:
            if self.lander.gave_up or not outcome.work:
                raise
            return self._land(verdict, unfit(outcome, error, self.open_turn.guard))

    def _send_back(self, refused: TurnOutcome) -> ClosedTurn | str:
        if self._repairs == MAX_REPAIRS:
            return self.end(refused.out_of_repairs())
        told = f"The checks refused your work. Repair it, then end your turn again.\n\n{refused.findings}"
        if self._is_command:
            told += f"\n\n{self._start_over()}"
        self.open_turn.memo.refusals += refused.refusals
        self._repairs += 1
        count = f"repair {self._repairs} of {MAX_REPAIRS}"
        self.say(f"{self._name}: the checks refused the work; {count}\n{refused.findings}")
        return told

    def _start_over(self) -> str:
        """A command does all of its work again, so none of the refused run may be left. Returns what to tell it."""
        folder = self._when_disk_has_room(self._copy_work)
        ref = self._when_disk_has_room(partial(self.work_tree.start_over, self._repairs + 1))
        self._forget_run()
        told = "Your work tree is as it was when the turn began."
        return f"{told} The refused version is kept as {ref}, and its files are in {folder}" if ref else told

    def _copy_work(self) -> Path:
        """The role's own git does not have covey's refs."""
        folder = Path(mkdtemp(prefix="refused-", dir=self.run.scratch))
        for path, _, after in self.work_tree.edits:
            if after and after.mode in (PLAIN, EXECUTABLE):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                with (folder / path).open("wb") as file:
                    file.writelines(Blob(self.open_turn.site.objects, after.oid).pieces())
        return folder

    def _forget_run(self) -> None:
        """What a discarded run read and asked for goes with it."""
        memo = self.open_turn.memo
        self.open_turn.memo = TurnMemo(effects=self._plans, refusals=memo.refusals, left_out=memo.left_out)

    def _refit(self, verdict: TurnOutcome, clashes: list[str]) -> ClosedTurn | str | None:
        """Move the work to the latest head: by itself if it merges, which returns `None`, or through the role."""
        if clashes and self._conflicts >= MAX_CONFLICTS:
            return self.end(verdict.given_up(f"Others kept changing {listed(clashes)}."), gated=False)
        with self.open_turn.workspace.read() as snapshot:
            tip = snapshot.commit
        if self.open_turn.turn.change:
            self.open_turn.site = sites.of_turn(self.open_turn.workspace, self.open_turn.turn)
            self.judge.move_to(self.open_turn.site)
            tip = self.open_turn.site.head
        conflicts = self._when_disk_has_room(partial(self.work_tree.refit, tip, clashes))
        if not conflicts:
            return None
        self._conflicts += 1
        self.say(f"{self._name}: {listed(conflicts)} changed meanwhile; the work goes back")
        how = "Resolve any conflict markers."
        if self._is_command:
            self._forget_run()
            how = "Your work tree starts again from the latest files."
        return f"Others changed {listed(conflicts)} while you worked. {how} Then end your turn again."

    def _keep(self, *, work: bool) -> str:
        return self._when_disk_has_room(partial(self.work_tree.keep, work=work))

    def _complete(self, outcome: TurnOutcome) -> TurnOutcome:
        """With the run's cost, what the role asked for, and a ref for all that does not land."""
        usage = self.run.usage if self.open_turn.role.runtime.is_model else None
        outcome = self.open_turn.outcome(outcome, usage=usage, kept=self._keep(work=not outcome.work))
        ignored = without_caches(self.work_tree.ignored)
        if not ignored:
            return outcome
        return outcome.remarking(self.open_turn.guard.redact(f"Git-ignored, so not committed: {listed(ignored)}."))

    def end(self, outcome: TurnOutcome, *, gated: bool = True) -> ClosedTurn:
        outcome = self._complete(outcome)
        try:
            return self.lander.land(outcome, self.judge, gated=gated and not self._is_command)
        except TakenBack as why:
            late = TurnOutcome(result=Result.STOPPED, summary=f"Taken back: {why}.", resume=not self._is_command)
            return self.lander.give_up(replace(late, usage=outcome.usage, kept=self._keep(work=True)))
        except RemoteRefused as error:
            if not outcome.work:
                raise
            # If it takes a commit without the work, it objects to the work, such as to a file's size.
            outcome = outcome.given_up(self.open_turn.guard.redact(f"The remote refused the work. {error.message}"))
            return self.lander.give_up(replace(outcome, kept=self._keep(work=True)), save=False)
