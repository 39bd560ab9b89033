"""Taking one managed turn: briefing the role, running it, and reading its verdict from how it stopped."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from covey.engine.dispatch import services
from covey.engine.turns import landing, run_log, tree_pool
from covey.engine.turns.checking import Checker, scratch_folder
from covey.engine.turns.judging import Judge
from covey.engine.turns.landing import PASSING, Publisher
from covey.engine.turns.managed.finishing import Finisher
from covey.engine.turns.managed.runtime_host import ManagedRun, StopRequest
from covey.engine.turns.managed.work_tree import WorkTree, listed
from covey.engine.turns.open_turn import OpenTurn, TurnMemo
from covey.engine.workspace import Workspace
from covey.errors import CoveyError, Pruned, RemoteRefused
from covey.protocol.layout import is_protocol
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import chains
from covey.protocol.tasks.task import Task
from covey.protocol.team import budget
from covey.protocol.turns import brief, shelf
from covey.protocol.turns.outcome import TurnOutcome
from covey.protocol.turns.turn import Result, Turn
from covey.runtimes import channel, driver
from covey.runtimes.contract import End, RunResult
from covey.store.git import anchors, worktree
from covey.store.git.command import Git, is_disk_full
from covey.store.turns import kept
from covey.store.turns.private_tree import PrivateTree

_UNFINISHED = {End.MAX_TURNS: Result.CONTINUED, End.LIMITED: Result.LIMITED, End.REJECTED: Result.REJECTED}
_KEPT_ELSEWHERE = "\nThe work that an earlier turn left is kept on another machine, and is not in your work tree.\n"


@dataclass(frozen=True)
class Hooks:
    """What the dispatcher gives a turn."""

    stop: StopRequest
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
        self._reminded = False
        self._publisher = Publisher(workspace, turn, hooks.stop, hooks.say, hooks.then, hooks.published)

    def take(self) -> Turn:
        """Returns the ended turn. If this raises, the turn is still open and its work is still in its tree."""
        with tree_pool.borrow(self._workspace) as tree, scratch_folder() as scratch:
            self._seat_role(tree, scratch)
            try:
                ended = self._work()
            except services.Unbriefed as error:
                ended = self._finisher.end(error.ending)
            except Exception as error:
                ended = self._publisher.ended or self._break_off(error)
            self._work_tree.release()
        landing.forget(self._workspace, ended)
        return ended

    def _seat_role(self, tree: PrivateTree, scratch: Path) -> None:
        workspace, turn, role = self._workspace, self._turn, self._role
        with workspace.read() as snapshot:
            task = snapshot.get(Task, turn.task) or Task(id=turn.task, title=turn.title)
            self._checker = Checker(workspace, snapshot.rules(), role)
            self._work_tree = WorkTree(workspace, turn.id, role, tree, self._checker, snapshot.commit)
            self._brief, system = brief.brief(snapshot, role, turn, task), brief.standing_orders(snapshot, role)
            self._shelved, notes = shelf.load(snapshot, task.id), TurnMemo(effects=shelf.plans(snapshot, task.id))
            writers = [] if role.sandbox is False else snapshot.team.confined_writers
        self._open_turn = OpenTurn(workspace, turn, role, task, self._checker.guard, self._check_now, notes)
        self._run = ManagedRun(
            self._open_turn,
            tree=tree.path,
            scratch=scratch,
            private=self._checker.private,
            writers=writers,
            system=system,
            stop=self._hooks.stop,
            allowances=self._allowances,
            watch=self._hooks.watch,
        )
        self._finisher = Finisher(
            open_turn=self._open_turn,
            run=self._run,
            bench=self._work_tree,
            judge=Judge(workspace, turn, task, role, self._checker),
            publisher=self._publisher,
            stop=self._hooks.stop,
            say=self._hooks.say,
        )

    def _check_now(self) -> TurnOutcome:
        return self._finisher.check_now()

    def _work(self) -> Turn:
        run, task = self._run, self._open_turn.task
        with run.waiting():
            resumed = task.kept if task.resume else ""
            self._brief += self._work_tree.lay_out(resumed, self._shelved)
            if resumed and not kept.load(self._workspace.store.objects, resumed):
                self._brief += _KEPT_ELSEWHERE
            self._brief += services.briefing(self._workspace, self._turn, task)
            if self._role.runtime.is_model:
                self._name_uncommitted()
        prompt = self._brief
        with channel.serve(run.address, run.answer), closing(driver(self._role.runtime).start(run)) as session:
            while True:
                self._open_turn.notes.verdict = self._open_turn.notes.held_back = None
                outcome = RunResult(End.HALTED) if run.halted() else session.send(prompt)
                with run.waiting():
                    step = self._take_in(outcome)
                if isinstance(step, Turn):
                    return step
                run.log("notice", step)
                prompt = f"{self._brief}\n## Attention\n\n{step}\n" if self._is_command else step

    def _take_in(self, outcome: RunResult) -> Turn | str:
        """If the author's `git gc` takes the stored files, they are still in the tree."""
        for _ in range(anchors.ATTEMPTS - 1):
            with suppress(Pruned):
                return self._after(outcome)
        return self._after(outcome)

    def _name_uncommitted(self) -> None:
        dirty = [found.path for found in worktree.status(Git.at(self._workspace.repo), untracked="normal")]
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
        redact, moved = self._checker.guard.redact, None
        run_log.add(self._workspace.repo, self._turn.id, redact("".join(traceback.format_exception(error))))
        try:
            if self._work_tree.is_laid_out:
                self._work_tree.collect()
        except (CoveyError, OSError) as unreadable:
            if is_disk_full(unreadable):
                raise
            if moved := self._work_tree.set_aside():
                self._hooks.say(f"{self._role.name}: git cannot read its files. They are in {moved}.")
        if isinstance(error, PASSING) and not (moved or self._run.usage.requests):
            raise error
        summary = f"Its run broke off: {redact(said)} `covey log {self._turn.id} --follow` has the details."
        return self._finisher.cut_short(
            self._open_turn.notes.verdict, TurnOutcome(result=Result.FAILED, summary=summary)
        )

    def _allowances(self) -> list[budget.Allowance]:
        if not self._role.runtime.is_model:
            return []
        with self._workspace.read() as snapshot:
            chain = snapshot.get(chains.Chain, self._turn.chain)
            shared = [
                *self._hooks.allowances(snapshot, self._role),
                *([chains.allowance(snapshot, chain)] if chain else []),
            ]
        return [budget.per_run(self._checker.config, self._role), *shared]

    def _verdict(self, outcome: RunResult) -> TurnOutcome | None:
        notes = self._open_turn.notes
        # A command that takes no notice of a refusal still means its verdict; the entries become its next task.
        unheeded = outcome.end is End.FINISHED or not set(notes.offered) <= set(notes.seen)
        return notes.verdict or (notes.held_back if self._is_command and unheeded else None)

    def _after(self, outcome: RunResult) -> Turn | str:
        """The ended turn, or what to tell the role next."""
        finisher = self._finisher
        finisher.collect()
        verdict, text = self._verdict(outcome), self._checker.guard.redact(outcome.text)
        if outcome.end is End.HALTED and (ending := self._run.interrupted()):
            return finisher.cut_short(verdict, ending)
        if outcome.end is End.FAILED and not (verdict and self._is_command):
            return finisher.end(TurnOutcome(result=Result.FAILED, summary=text))
        if verdict is None and outcome.end is not End.FINISHED:
            result = _UNFINISHED.get(outcome.end, Result.STOPPED)
            ending = self._run.capped() if outcome.end is End.HALTED else None
            return finisher.suspend(
                ending or TurnOutcome(result=result, summary=text, until=outcome.retry_at, resume=True)
            )
        if verdict is None and self._is_command:
            last = text.rpartition("\n")[2]
            verdict = TurnOutcome(result=Result.DONE, summary=last if last == text else f"{last}\n\n{text}")
        if verdict is None:
            if self._reminded:
                return finisher.end(
                    TurnOutcome(result=Result.FAILED, summary=f"It stopped twice without a verdict. {text}")
                )
            self._reminded = True
            return brief.REMINDER
        return finisher.deliver(verdict)
