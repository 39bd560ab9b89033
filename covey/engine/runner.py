"""Taking one managed turn: brief, work, checks, repairs and the commit."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass

from msgspec.structs import replace

from covey.checks.suite import Report
from covey.engine import landing, services, trees
from covey.engine.inspection import Inspector, failed_checks, findings_text, scratch_folder, with_expected
from covey.engine.run import ManagedRun, Stop
from covey.engine.seat import Notes, Seat
from covey.engine.workspace import Workspace
from covey.errors import BadFile, Busy, Obstructed, RemoteRefused
from covey.protocol import brief, budget, chains, shelf
from covey.protocol.closing import MAX_REPAIRS, Ending, Fenced, Unread
from covey.protocol.layout import is_protocol
from covey.protocol.permissions import may_write
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Draft, Edit, Snapshot
from covey.protocol.task import Task
from covey.protocol.turn import Result, Turn
from covey.runtimes import channel, driver
from covey.runtimes.contract import End, Outcome
from covey.store import kept, worktree
from covey.store.git import Git, GitFailed

MAX_CONFLICTS = 3
_LISTED = 10
_UNFINISHED = {End.MAX_TURNS: Result.CONTINUED, End.LIMITED: Result.LIMITED, End.REJECTED: Result.REJECTED}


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


def _listed(paths: list[str]) -> str:
    return ", ".join(paths[:_LISTED]) + f" and {len(paths) - _LISTED} more" * (len(paths) > _LISTED)


class Runner:
    def __init__(self, workspace: Workspace, turn: Turn, role: Role, hooks: Hooks) -> None:
        self._workspace, self._turn, self._role, self._hooks = workspace, turn, role, hooks
        self._objects = workspace.store.objects
        self._is_command = role.runtime is Runtime.COMMAND
        self._edits: list[Edit] = []
        self._ignored: list[str] = []
        self._repairs = self._conflicts = 0
        self._reminded = False

    def take(self) -> Turn:
        """Returns the ended turn. If this raises, the turn is still open and its work is still in its tree."""
        with ExitStack() as stack:
            self._tree = stack.enter_context(trees.borrow(self._workspace))
            try:
                prompt = self._prepare(stack)
            except services.Unbriefed as error:
                ended = self._end(error.ending)
                self._tree.release()
                landing.forget(self._workspace, ended)
                return ended
            stack.enter_context(channel.serve(self._run.address, self._run.answer))
            session = stack.enter_context(closing(driver(self._role.runtime).start(self._run)))
            while True:
                self._seat.notes.verdict = None
                outcome = Outcome(End.HALTED) if self._run.halted() else session.send(prompt)
                self._edits, self._ignored = self._tree.collect()
                step = self._judge(outcome)
                if isinstance(step, Turn):
                    self._tree.release()
                    landing.forget(self._workspace, step)
                    return step
                self._run.log("notice", step)
                prompt = f"{self._brief}\n## Attention\n\n{step}\n" if self._is_command else step

    def _prepare(self, stack: ExitStack) -> str:
        workspace, turn, role = self._workspace, self._turn, self._role
        with workspace.read() as snapshot:
            task = snapshot.get(Task, turn.task) or Task(id=turn.task, title=turn.title)
            self._base, self._inspector = snapshot.commit, Inspector(workspace, snapshot.rules(), role)
            self._brief, system = brief.brief(snapshot, role, turn, task), brief.standing_orders(snapshot, role)
            earlier = (task.resume and kept.load(self._objects, task.kept)) or shelf.load(snapshot, task.id)
        edits, conflicts = kept.rebase(
            self._objects, (edit for edit in earlier if may_write(role, edit.path)), self._base
        )
        self._tree.reset(turn.id, self._base, trees.hidden(role), edits)
        if edits:
            self._brief += (
                f"\n## Earlier work\n\nIt is in your work tree already: {_listed([e.path for e in edits])}.\n"
            )
            self._brief += f"Others changed {_listed(conflicts)} since; resolve the conflicts.\n" * bool(conflicts)
        self._seat = Seat(workspace, turn, role, task, self._inspector.guard, self._check_now, Notes())
        self._run = ManagedRun(
            self._seat,
            tree=self._tree.path,
            scratch=stack.enter_context(scratch_folder()),
            private=self._inspector.private,
            system=system,
            stop=self._hooks.stop,
            allowances=self._allowances,
            watch=self._hooks.watch,
        )
        self._brief += services.briefing(workspace, turn, task)
        if role.runtime.is_model:
            dirty = [found.path for found in worktree.status(Git.at(workspace.site), untracked="normal")]
            if unseen := [path for path in dirty if not is_protocol(path)]:
                self._hooks.say(
                    f"{role.name} cannot see your uncommitted {_listed(unseen)}. `covey save` commits files."
                )
        return self._brief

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

    def _check(self, edits: list[Edit]) -> Report:
        env = {name: value for name, value in self._run.env.items() if name != channel.VARIABLE}
        report = self._inspector.in_tree(
            edits, self._tree.path, self._run.scratch, env, lambda: bool(self._run.interrupted())
        )
        if edits and self._inspector.runs_programs:
            self._tree.restore(edits)
        return report

    def _check_now(self) -> str:
        return findings_text(self._check(self._tree.collect()[0]))

    def _judge(self, outcome: Outcome) -> Turn | str:
        """The ended turn, or what to tell the role next."""
        verdict, text = self._seat.notes.verdict, self._inspector.guard.redact(outcome.text)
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
        if self._edits and not self._check(self._edits).findings:
            ending = replace(ending, work=tuple(self._edits))
        return self._end(ending)

    def _deliver(self, verdict: Ending) -> Turn | str:
        report = self._check(self._edits)
        if ending := self._run.interrupted():
            return self._end(ending)
        if verdict.result is Result.DONE:
            report = with_expected(report, self._seat.task.expect, [edit.path for edit in self._edits if edit.after])
        if findings := findings_text(report):
            self._seat.notes.refusals += failed_checks(report)
            if self._repairs == MAX_REPAIRS:
                summary = f"The checks refused the work after {MAX_REPAIRS} repairs."
                return self._end(Ending(result=Result.FAILED, summary=summary, findings=findings, checks=report.ran))
            self._repairs += 1
            self._hooks.say(
                f"{self._role.name}: the checks refused the work; repair {self._repairs} of {MAX_REPAIRS}\n{findings}"
            )
            return f"The checks refused your work. Repair it, then end your turn again.\n\n{findings}"
        try:
            return self._end(replace(verdict, work=tuple(self._edits), checks=report.ran))
        except Unread:
            return f"{self._run.news()}\n\nThis came before your turn could end. Act on it, then end your turn again."
        except Obstructed as error:
            summary = f"{error.message} Commit them (`covey save`), then retry the task to fit this work to them."
            return self._end(Ending(result=Result.FAILED, summary=summary))
        except shelf.Conflict as conflict:
            return self._refit(verdict, conflict.paths)

    def _refit(self, verdict: Ending, paths: list[str]) -> Turn | str:
        """Move the work to the latest head: by itself if it merges, otherwise through the role."""
        with self._workspace.read() as snapshot:
            tip = snapshot.commit
        edits, conflicts = kept.rebase(self._objects, self._edits, tip)
        conflicts = conflicts or (paths if edits == self._edits else [])
        self._conflicts += bool(conflicts)
        if self._conflicts > MAX_CONFLICTS:
            return self._end(Ending(result=Result.FAILED, summary=f"Others kept changing {_listed(conflicts)}."))
        if conflicts:
            trees.keep(self._workspace, self._tree, f"{self._turn.id}-conflict", self._base, self._edits, [])
        # A command cannot resolve markers, so it starts again from the latest files.
        self._base, self._edits = tip, [] if conflicts and self._is_command else edits
        self._tree.rebase(self._turn.id, tip, trees.hidden(self._role), self._edits)
        if not conflicts:
            return self._deliver(verdict)
        self._hooks.say(f"{self._role.name}: {_listed(conflicts)} changed meanwhile; the work goes back")
        how = (
            "Your work tree starts again from the latest files."
            if self._is_command
            else "Resolve any conflict markers."
        )
        return f"Others changed {_listed(conflicts)} while you worked. {how} Then end your turn again."

    def _keep(self, edits: list[Edit]) -> str:
        return trees.keep(self._workspace, self._tree, self._turn.id, self._base, edits, self._ignored)

    def _end(self, ending: Ending) -> Turn:
        ending = self._seat.ending(
            ending,
            usage=self._run.usage if self._role.runtime.is_model else None,
            kept=self._keep([] if ending.work else self._edits),
            remark=self._inspector.guard.redact(f"Git-ignored, so not committed: {_listed(self._ignored)}.")
            * bool(self._ignored),
        )
        try:
            return self._publish(
                ending, lambda draft: landing.land(draft, self._turn, ending, gated=not self._is_command)
            )
        except Fenced as why:
            late = Ending(
                result=Result.STOPPED, summary=f"Revoked: {why}.", usage=ending.usage, kept=self._keep(self._edits)
            )
            late = replace(late, resume=self._role.runtime.is_model)
            return self._publish(late, lambda draft: landing.give_up(draft, self._turn, late))

    def _publish(self, ending: Ending, change: Callable[[Draft], Turn]) -> Turn:
        def with_next(draft: Draft) -> Turn:
            turn = change(draft)
            self._hooks.then(draft)
            return turn

        pause, told = 0.1, ""
        while True:
            try:
                with self._workspace.store.writing():
                    self._hooks.published(turn := self._workspace.transact(with_next, patience=0))
                return turn
            except (Busy, BadFile, RemoteRefused, GitFailed, OSError) as error:
                if not told:
                    landing.save(self._workspace, self._turn, ending)
                if isinstance(error, RemoteRefused) or (self._hooks.stop.reason and pause > 1):
                    raise
                if told != (told := str(error)):
                    self._hooks.say(f"{self._role.name}: the result waits. {error}")
                if self._hooks.stop.event.wait(pause):
                    time.sleep(0.2)  # a lock may still pass before covey exits
                pause = min(pause * 1.5, 15.0)
