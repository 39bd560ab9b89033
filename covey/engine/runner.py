"""Taking one managed turn: brief, work, checks, repairs and the commit."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from covey.checks.changes import Finding
from covey.checks.suite import Report
from covey.engine import landing, services, transcript, trees
from covey.engine.inspection import Inspector, failed_checks, findings_text, scratch_folder, with_expected
from covey.engine.run import ManagedRun, Stop
from covey.engine.seat import Notes, Seat
from covey.engine.workbench import Workbench, listed
from covey.engine.workspace import Workspace
from covey.errors import BadFile, Busy, CoveyError, Obstructed, RemoteRefused
from covey.protocol import brief, budget, chains, shelf
from covey.protocol.closing import Fenced, Unread
from covey.protocol.ending import LANDING, MAX_REPAIRS, Ending
from covey.protocol.layout import is_protocol
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.task import Task
from covey.protocol.text import printable
from covey.protocol.turn import Result, Turn
from covey.runtimes import channel, driver
from covey.runtimes.contract import End, Outcome
from covey.store import worktree
from covey.store.git import Git, GitFailed, is_disk_full
from covey.store.private_tree import PrivateTree

MAX_CONFLICTS = 3
_UNFINISHED = {End.MAX_TURNS: Result.CONTINUED, End.LIMITED: Result.LIMITED, End.REJECTED: Result.REJECTED}
_PASSING = (Busy, GitFailed, OSError)


@dataclass(frozen=True)
class Hooks:
    """What the dispatcher gives a turn."""

    stop: Stop
    say: Callable[[str], None]
    watch: Callable[[str], None]
    allowances: Callable[[Snapshot, Role], list[budget.Allowance]]
    then: Callable[[Draft], None]
    """Called in the draft that ends the turn, so that the next claim can share its commit."""
    published: Callable[[Turn], None]
    """Called once that commit stands, before any other thread can see it."""


class Runner:
    def __init__(self, workspace: Workspace, turn: Turn, role: Role, hooks: Hooks) -> None:
        self._workspace, self._turn, self._role, self._hooks = workspace, turn, role, hooks
        self._is_command = role.runtime is Runtime.COMMAND
        self._repairs = self._conflicts = 0
        self._reminded = self._gave_up_waiting = False
        self._ended: Turn | None = None

    def take(self) -> Turn:
        """Returns the ended turn. If this raises, the turn is still open and its work is still in its tree."""
        with trees.borrow(self._workspace) as tree, scratch_folder() as scratch:
            self._seat_role(tree, scratch)
            try:
                ended = self._work()
            except services.Unbriefed as error:
                ended = self._end(error.ending)
            except Exception as error:
                ended = self._ended or self._break_off(error)
            self._bench.release()
        landing.forget(self._workspace, ended)
        return ended

    def _seat_role(self, tree: PrivateTree, scratch: Path) -> None:
        workspace, turn, role = self._workspace, self._turn, self._role
        with workspace.read() as snapshot:
            task = snapshot.get(Task, turn.task) or Task(id=turn.task, title=turn.title)
            self._inspector = Inspector(workspace, snapshot.rules(), role)
            self._bench = Workbench(workspace, turn.id, role, tree, self._inspector, snapshot.commit)
            self._brief, system = brief.brief(snapshot, role, turn, task), brief.standing_orders(snapshot, role)
            self._shelved, self._plans = shelf.load(snapshot, task.id), shelf.plans(snapshot, task.id)
        self._seat = Seat(
            workspace, turn, role, task, self._inspector.guard, self._check_now, Notes(effects=self._plans)
        )
        self._run = ManagedRun(
            self._seat,
            tree=tree.path,
            scratch=scratch,
            private=self._inspector.private,
            system=system,
            stop=self._hooks.stop,
            allowances=self._allowances,
            watch=self._hooks.watch,
        )

    def _work(self) -> Turn:
        run, task = self._run, self._seat.task
        self._brief += self._bench.lay_out(task.kept * task.resume, self._shelved)
        self._brief += services.briefing(self._workspace, self._turn, task)
        if self._role.runtime.is_model:
            self._name_uncommitted()
        prompt = self._brief
        with channel.serve(run.address, run.answer), closing(driver(self._role.runtime).start(run)) as session:
            while True:
                self._seat.notes.verdict = self._seat.notes.held_back = None
                outcome = Outcome(End.HALTED) if run.halted() else session.send(prompt)
                self._collect()
                if isinstance(step := self._judge(outcome), Turn):
                    return step
                run.log("notice", step)
                prompt = f"{self._brief}\n## Attention\n\n{step}\n" if self._is_command else step

    def _collect(self) -> None:
        """Finished work waits out a full disk: running the role again would be paid for again."""
        pause = 0.1
        while True:
            try:
                return self._bench.collect()
            except (GitFailed, OSError) as error:
                if not is_disk_full(error) or self._hooks.stop.reason:
                    raise
                if pause == 0.1:
                    self._hooks.say(f"{self._role.name}: the work waits for room on the disk. {error}")
                self._hooks.stop.event.wait(pause := min(pause * 1.5, 15.0))

    def _name_uncommitted(self) -> None:
        dirty = [found.path for found in worktree.status(Git.at(self._workspace.site), untracked="normal")]
        if unseen := [path for path in dirty if not is_protocol(path)]:
            self._hooks.say(
                f"{self._role.name} cannot see your uncommitted {listed(unseen)}. `covey save` commits files."
            )

    def _break_off(self, error: Exception) -> Turn:
        """Fail the task, unless trying again may help and costs nothing."""
        import traceback

        if self._gave_up_waiting or isinstance(error, RemoteRefused) or is_disk_full(error):
            raise error
        said = str(error) if isinstance(error, CoveyError | OSError) else f"{error!r}. This is a bug in covey."
        redact, moved = self._inspector.guard.redact, None
        transcript.add(self._workspace.site, self._turn.id, redact("".join(traceback.format_exception(error))))
        try:
            if self._bench.is_laid_out:
                self._bench.collect()
        except (CoveyError, OSError) as unreadable:
            if is_disk_full(unreadable):
                raise
            if moved := self._bench.set_aside():
                self._hooks.say(f"{self._role.name}: git cannot read its files. They are in {moved}.")
        if isinstance(error, _PASSING) and not (moved or self._run.usage.requests):
            raise error
        summary = f"Its run broke off: {redact(said)} `covey log {self._turn.id} --follow` has the details."
        return self._end(Ending(result=Result.FAILED, summary=summary))

    def _allowances(self) -> list[budget.Allowance]:
        if not self._role.runtime.is_model:
            return []
        with self._workspace.read() as snapshot:
            chain = snapshot.get(chains.Chain, self._turn.chain)
            shared = [
                *self._hooks.allowances(snapshot, self._role),
                *([chains.allowance(snapshot, chain)] if chain else []),
            ]
        return [budget.per_run(self._inspector.config, self._role), *shared]

    def _check_now(self) -> str:
        return findings_text(self._bench.check_meanwhile(self._run))

    def _verdict(self, outcome: Outcome) -> Ending | None:
        notes = self._seat.notes
        # A command that takes no notice of a refusal still means its verdict; the entries become its next task.
        unheeded = outcome.end is End.FINISHED or not set(notes.offered) <= set(notes.seen)
        return notes.verdict or (notes.held_back if self._is_command and unheeded else None)

    def _judge(self, outcome: Outcome) -> Turn | str:
        """The ended turn, or what to tell the role next."""
        verdict, text = self._verdict(outcome), self._inspector.guard.redact(outcome.text)
        if outcome.end is End.HALTED and (ending := self._run.interrupted()):
            return self._end(ending)
        if outcome.end is End.FAILED and not (verdict and self._is_command):
            return self._end(Ending(result=Result.FAILED, summary=text))
        if verdict is None and outcome.end is not End.FINISHED:
            result = _UNFINISHED.get(outcome.end, Result.STOPPED)
            ending = self._run.capped() if outcome.end is End.HALTED else None
            return self._suspend(ending or Ending(result=result, summary=text, until=outcome.retry_at, resume=True))
        if verdict is None and self._is_command:
            last = text.rpartition("\n")[2]
            verdict = Ending(result=Result.DONE, summary=last if last == text else f"{last}\n\n{text}")
        if verdict is None:
            if self._reminded:
                return self._end(Ending(result=Result.FAILED, summary=f"It stopped twice without a verdict. {text}"))
            self._reminded = True
            return brief.REMINDER
        return self._end(verdict) if verdict.result is Result.FAILED else self._deliver(verdict)

    def _suspend(self, ending: Ending) -> Turn:
        """Unfinished work that passes the checks is shelved in the repository, so that any machine can go on."""
        if self._bench.edits and not self._bench.check(self._run).findings:
            ending = replace(ending, work=self._bench.work)
        return self._end(ending)

    def _deliver(self, verdict: Ending) -> Turn | str:
        bench = self._bench
        report = bench.check(self._run)
        if ending := self._run.interrupted():
            return self._end(ending)
        if verdict.result is Result.DONE:
            report = with_expected(report, self._seat.task.expect, [edit.path for edit in bench.edits if edit.after])
        if report.findings:
            return self._send_back(report)
        try:
            return self._end(replace(verdict, work=bench.work, checks=report.ran))
        except Unread:
            return f"{self._run.news()}\n\nThis came before your turn could end. Act on it, then end your turn again."
        except Obstructed as error:
            summary = f"{error.message} Commit them (`covey save`), then retry the task to fit this work to them."
            return self._end(Ending(result=Result.FAILED, summary=summary))
        except shelf.Conflict as conflict:
            return self._refit(verdict, conflict.paths)
        except BadFile as problem:
            if self._gave_up_waiting:
                raise
            finding = Finding("format", printable(self._inspector.guard.redact(str(problem))))
            return self._send_back(Report(report.ran, (finding,)))

    def _send_back(self, report: Report) -> Turn | str:
        findings = findings_text(report)
        self._seat.notes.refusals += failed_checks(report)
        if self._repairs == MAX_REPAIRS:
            summary = f"The checks refused the work after {MAX_REPAIRS} repairs."
            return self._end(Ending(result=Result.FAILED, summary=summary, findings=findings, checks=report.ran))
        self._repairs += 1
        self._hooks.say(
            f"{self._role.name}: the checks refused the work; repair {self._repairs} of {MAX_REPAIRS}\n{findings}"
        )
        return f"The checks refused your work. Repair it, then end your turn again.\n\n{findings}"

    def _refit(self, verdict: Ending, paths: list[str]) -> Turn | str:
        """Move the work to the latest head: by itself if it merges, otherwise through the role."""
        if self._conflicts == MAX_CONFLICTS:
            return self._end(Ending(result=Result.FAILED, summary=f"Others kept changing {listed(paths)}."))
        with self._workspace.read() as snapshot:
            tip = snapshot.commit
        if not (conflicts := self._bench.refit(tip, paths)):
            return self._deliver(verdict)
        self._conflicts += 1
        self._hooks.say(f"{self._role.name}: {listed(conflicts)} changed meanwhile; the work goes back")
        how = "Resolve any conflict markers."
        if self._is_command:  # what the discarded run read and asked for goes with it
            self._seat.notes = Notes(effects=self._plans, refusals=self._seat.notes.refusals)
            how = "Your work tree starts again from the latest files."
        return f"Others changed {listed(conflicts)} while you worked. {how} Then end your turn again."

    def _end(self, ending: Ending) -> Turn:
        ending = self._seat.ending(
            ending,
            usage=self._run.usage if self._role.runtime.is_model else None,
            kept=self._bench.keep(work=not ending.work),
            remark=self._inspector.guard.redact(f"Git-ignored, so not committed: {listed(self._bench.ignored)}.")
            * bool(self._bench.ignored),
        )
        try:
            return self._publish(
                ending, lambda draft: landing.land(draft, self._turn, ending, gated=not self._is_command)
            )
        except Fenced as why:
            late = Ending(
                result=Result.STOPPED, summary=f"Revoked: {why}.", usage=ending.usage, kept=self._bench.keep(work=True)
            )
            late = replace(late, resume=self._role.runtime.is_model)
            return self._publish(late, lambda draft: landing.give_up(draft, self._turn, late))
        except RemoteRefused as error:
            if not ending.work:
                raise
            # If it takes a commit without the work, it objects to the work, such as to a file's size.
            summary = self._inspector.guard.redact(f"The remote refused the work. {error.message}")
            failed = Ending(result=Result.FAILED, summary=summary, usage=ending.usage, kept=self._bench.keep(work=True))
            return self._publish(failed, lambda draft: landing.give_up(draft, self._turn, failed), save=False)

    def _publish(self, ending: Ending, change: Callable[[Draft], Turn], *, save: bool = True) -> Turn:
        def with_next(draft: Draft) -> Turn:
            turn = change(draft)
            self._hooks.then(draft)
            return turn

        pause, told = 0.1, ""
        while True:
            try:
                with self._workspace.store.writing():
                    self._hooks.published(turn := self._workspace.transact(with_next, patience=0))
                self._ended = turn
                return turn
            except (BadFile, RemoteRefused, *_PASSING) as error:
                if (
                    isinstance(error, BadFile)
                    and ending.result in LANDING
                    and error.path in [e.path for e in ending.work]
                ):
                    raise  # the role broke it, and no waiting will mend it
                if save and not told:
                    landing.save(self._workspace, self._turn, ending)
                if isinstance(error, RemoteRefused) or (self._hooks.stop.reason and pause > 1):
                    self._gave_up_waiting = True
                    raise
                if told != (told := str(error)):
                    self._hooks.say(f"{self._role.name}: the result waits. {error}")
                if self._hooks.stop.event.wait(pause):
                    time.sleep(0.2)  # a lock may still pass before covey exits
                pause = min(pause * 1.5, 15.0)
