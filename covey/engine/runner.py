"""Taking one managed turn: brief, work, checks, repairs and the commit."""

import dataclasses
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp

from msgspec.structs import replace

from covey.checks.suite import Report
from covey.engine import landing, services, transcript, trees
from covey.engine.inspection import Inspector, scratch_folder
from covey.engine.judging import Judge, Outdated, Work
from covey.engine.landing import PASSING, Publisher
from covey.engine.run import ManagedRun, Stop
from covey.engine.seat import Notes, Seat
from covey.engine.workbench import Workbench, listed
from covey.engine.workspace import Workspace
from covey.errors import BadFile, CoveyError, Obstructed, Pruned, RemoteRefused
from covey.protocol import brief, budget, chains, shelf
from covey.protocol.closing import Fenced, Unread
from covey.protocol.ending import MAX_REPAIRS, Ending
from covey.protocol.layout import is_protocol
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import EXECUTABLE, PLAIN, Draft, Snapshot
from covey.protocol.task import Task
from covey.protocol.text import printable
from covey.protocol.turn import Result, Turn
from covey.runtimes import channel, driver
from covey.runtimes.contract import End, Outcome
from covey.store import anchors, worktree
from covey.store.git import Git, GitFailed, is_disk_full
from covey.store.private_tree import PrivateTree

MAX_CONFLICTS = 3
_UNFINISHED = {End.MAX_TURNS: Result.CONTINUED, End.LIMITED: Result.LIMITED, End.REJECTED: Result.REJECTED}


@dataclasses.dataclass(frozen=True)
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
        self._reminded = False
        self._publisher = Publisher(workspace, turn, hooks.stop, hooks.say, hooks.then, hooks.published)

    def take(self) -> Turn:
        """Returns the ended turn. If this raises, the turn is still open and its work is still in its tree."""
        with trees.borrow(self._workspace) as tree, scratch_folder() as scratch:
            self._seat_role(tree, scratch)
            try:
                ended = self._work()
            except services.Unbriefed as error:
                ended = self._end(error.ending)
            except Exception as error:
                ended = self._publisher.ended or self._break_off(error)
            self._bench.release()
        landing.forget(self._workspace, ended)
        return ended

    def _seat_role(self, tree: PrivateTree, scratch: Path) -> None:
        workspace, turn, role = self._workspace, self._turn, self._role
        with workspace.read() as snapshot:
            task = snapshot.get(Task, turn.task) or Task(id=turn.task, title=turn.title)
            self._inspector = Inspector(workspace, snapshot.rules(), role)
            self._judge, self._base = Judge(workspace, turn, task, role, self._inspector), snapshot.commit
            self._bench = Workbench(workspace, turn.id, role, tree, self._inspector, self._base)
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
        with run.waiting():
            self._brief += self._bench.lay_out(task.kept if task.resume else "", self._shelved)
            self._brief += services.briefing(self._workspace, self._turn, task)
            if self._role.runtime.is_model:
                self._name_uncommitted()
        prompt = self._brief
        with channel.serve(run.address, run.answer), closing(driver(self._role.runtime).start(run)) as session:
            while True:
                self._seat.notes.verdict = self._seat.notes.held_back = None
                outcome = Outcome(End.HALTED) if run.halted() else session.send(prompt)
                with run.waiting():
                    step = self._take_in(outcome)
                if isinstance(step, Turn):
                    return step
                run.log("notice", step)
                prompt = f"{self._brief}\n## Attention\n\n{step}\n" if self._is_command else step

    def _take_in(self, outcome: Outcome) -> Turn | str:
        """Finished work outlasts a full disk or a `git gc`: running the role again would be paid for again."""
        pause, pruned = 0.1, 0
        while True:
            try:
                self._bench.collect()
                return self._after(outcome)
            except Pruned:
                pruned += 1
                if pruned == anchors.ATTEMPTS:
                    raise
            except (GitFailed, OSError) as error:
                if not is_disk_full(error) or self._hooks.stop.reason:
                    raise
                if pause == 0.1:
                    self._hooks.say(f"{self._role.name}: the work waits for room on the disk. {error}")
                pause = min(pause * 1.5, landing.LONGEST_PAUSE)
                self._hooks.stop.event.wait(pause)

    def _name_uncommitted(self) -> None:
        dirty = [found.path for found in worktree.status(Git.at(self._workspace.site), untracked="normal")]
        if unseen := [path for path in dirty if not is_protocol(path)]:
            self._hooks.say(
                f"{self._role.name} cannot see your uncommitted {listed(unseen)}. `covey save` commits files."
            )

    def _break_off(self, error: Exception) -> Turn:
        """Fail the task, unless trying again may help and costs nothing."""
        import traceback

        if self._publisher.gave_up or isinstance(error, RemoteRefused) or is_disk_full(error):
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
        if isinstance(error, PASSING) and not (moved or self._run.usage.requests):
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

    def _check_now(self) -> Ending:
        bench = self._bench

        def check() -> Report:
            report = bench.check_meanwhile(self._run)
            if self._seat.task.expect:
                bench.collect()
            return dataclasses.replace(report, work=bench.work)

        return self._judge.decide(Ending(result=Result.DONE), Work(self._base), check)

    def _decide(self, verdict: Ending) -> Ending:
        def check() -> Report:
            report = self._bench.check(self._run)
            return dataclasses.replace(report, work=self._bench.work)

        return self._judge.decide(verdict, Work(self._base), check)

    def _verdict(self, outcome: Outcome) -> Ending | None:
        notes = self._seat.notes
        # A command that takes no notice of a refusal still means its verdict; the entries become its next task.
        unheeded = outcome.end is End.FINISHED or not set(notes.offered) <= set(notes.seen)
        return notes.verdict or (notes.held_back if self._is_command and unheeded else None)

    def _after(self, outcome: Outcome) -> Turn | str:
        """The ended turn, or what to tell the role next."""
        verdict, text = self._verdict(outcome), self._inspector.guard.redact(outcome.text)
        if outcome.end is End.HALTED and (ending := self._run.interrupted()):
            return self._cut_short(verdict, ending)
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
        return self._deliver(verdict)

    def _suspend(self, ending: Ending) -> Turn:
        """Unfinished work that passes the checks is shelved in the repository, so that any machine can go on."""
        return self._end(self._decide(ending) if self._bench.edits else ending)

    def _cut_short(self, verdict: Ending | None, interruption: Ending) -> Turn:
        """A question that was asked in time still arrives when the time runs out."""
        if verdict and verdict.result in (Result.BLOCKED, Result.PROPOSED) and not self._hooks.stop.reason:
            return self._end(verdict.given_up(interruption.summary))
        return self._end(interruption)

    def _deliver(self, verdict: Ending) -> Turn | str:
        ending = self._decide(verdict)
        if ending.result is not Result.FAILED and (interruption := self._run.interrupted()):
            return self._cut_short(verdict, interruption)
        if ending.is_refused:
            return self._send_back(ending)
        try:
            return self._end(ending)
        except Unread:
            return f"{self._run.news()}\n\nThis came before your turn could end. Act on it, then end your turn again."
        except Obstructed as error:
            why = f"{error.message} Commit them (`covey save`), then retry the task to fit this work to them."
            return self._end(ending.given_up(why))
        except Outdated:
            return self._refit(verdict, [])
        except shelf.Conflict as conflict:
            return self._refit(verdict, conflict.paths)
        except BadFile as problem:
            if self._publisher.gave_up:
                raise
            findings = f"format: {printable(self._inspector.guard.redact(str(problem)))}"
            ending = replace(ending, refusals=("format",)).without_work(findings)
            return self._send_back(ending) if ending.is_refused else self._end(ending)

    def _send_back(self, refused: Ending) -> Turn | str:
        if self._repairs == MAX_REPAIRS:
            return self._end(refused.out_of_repairs())
        self._seat.notes.refusals += refused.refusals
        told = f"The checks refused your work. Repair it, then end your turn again.\n\n{refused.findings}"
        if self._is_command:
            told += f"\n\n{self._start_over()}"
        self._repairs += 1
        self._hooks.say(
            f"{self._role.name}: the checks refused the work; repair {self._repairs} of {MAX_REPAIRS}\n"
            f"{refused.findings}"
        )
        return told

    def _start_over(self) -> str:
        """A command does all of its work again, so none of the refused run may be left. Returns what to tell it."""
        folder = Path(mkdtemp(prefix="refused-", dir=self._run.scratch))
        for path, _, after in self._bench.edits:
            if after and after.mode in (PLAIN, EXECUTABLE):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(self._workspace.store.objects.read(after.oid) or b"")
        ref = self._bench.start_over(self._repairs + 1)
        self._forget_run()
        told = "Your work tree is as it was when the turn began."
        return f"{told} The refused version is kept as {ref}, and its files are in {folder}" if ref else told

    def _forget_run(self) -> None:
        """What a discarded run read and asked for goes with it."""
        self._seat.notes = Notes(effects=self._plans, refusals=self._seat.notes.refusals)

    def _refit(self, verdict: Ending, clashes: list[str]) -> Turn | str:
        """Move the work to the latest head: by itself if it merges, otherwise through the role."""
        if clashes and self._conflicts >= MAX_CONFLICTS:
            return self._end(verdict.given_up(f"Others kept changing {listed(clashes)}."))
        with self._workspace.read() as snapshot:
            self._base = snapshot.commit
        conflicts = self._bench.refit(self._base, clashes)
        if not conflicts:
            return self._deliver(verdict)
        self._conflicts += 1
        self._hooks.say(f"{self._role.name}: {listed(conflicts)} changed meanwhile; the work goes back")
        how = "Resolve any conflict markers."
        if self._is_command:
            self._forget_run()
            how = "Your work tree starts again from the latest files."
        return f"Others changed {listed(conflicts)} while you worked. {how} Then end your turn again."

    def _end(self, ending: Ending) -> Turn:
        bench = self._bench
        usage = self._run.usage if self._role.runtime.is_model else None
        ending = self._seat.ending(ending, usage=usage, kept=bench.keep(work=not ending.work))
        if bench.ignored:
            ignored = self._inspector.guard.redact(listed(bench.ignored))
            ending = ending.remarking(f"Git-ignored, so not committed: {ignored}.")
        try:
            return self._publisher.land(ending, self._judge)
        except Fenced as why:
            late = Ending(result=Result.STOPPED, summary=f"Revoked: {why}.", usage=usage, resume=not self._is_command)
            return self._publisher.give_up(replace(late, kept=bench.keep(work=True)))
        except RemoteRefused as error:
            if not ending.work:
                raise
            # If it takes a commit without the work, it objects to the work, such as to a file's size.
            why_not = self._inspector.guard.redact(f"The remote refused the work. {error.message}")
            return self._publisher.give_up(replace(ending.given_up(why_not), kept=bench.keep(work=True)), save=False)
