"""Taking one managed turn: briefing the role, running it, and reading its verdict from how it stopped."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from covey.checks.testing.watching import Watching
from covey.engine.preparing import base_trial
from covey.engine.preparing.role_tools import NotPrepared, RoleTools
from covey.engine.projects import sites
from covey.engine.projects.sites import Site
from covey.engine.tickets.no_ticket_text import NoTicketText
from covey.engine.turns import landing, run_log, tree_pool
from covey.engine.turns.briefs import assembling
from covey.engine.turns.checking import Checker
from covey.engine.turns.closed_turn import Claim, ClosedTurn
from covey.engine.turns.judging import Judge, withhold_proposed_names
from covey.engine.turns.landing import TEMPORARY_ERRORS, Lander
from covey.engine.turns.managed.finishing import Finisher
from covey.engine.turns.managed.runtime_host import ManagedRun
from covey.engine.turns.managed.stop_request import StopRequest
from covey.engine.turns.managed.work_tree import WorkTree
from covey.engine.turns.open_turn import OpenTurn, TurnMemo
from covey.engine.workspace import Workspace
from covey.errors import BadInput, CoveyError, Offline, Pruned, RemoteRefused
from covey.protocol.formats.text import listed
from covey.protocol.layout import is_protocol
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Edit, Snapshot
from covey.protocol.tasks import chains
from covey.protocol.tasks.task import Task
from covey.protocol.team import budget
from covey.protocol.team.usage import Usage
from covey.protocol.turns import brief, shelf
from covey.protocol.turns.outcome import TurnOutcome
from covey.protocol.turns.turn import Result
from covey.runtimes import channel
from covey.runtimes.contract import End, RunResult
from covey.runtimes.drivers import driver
from covey.sandbox.private_folders import scratch_folder
from covey.store.git import worktree
from covey.store.git.command import Git, is_disk_full
from covey.store.turns import kept
from covey.store.turns.private_tree import PrivateTree

_UNFINISHED = {End.MAX_TURNS: Result.CONTINUED, End.LIMITED: Result.LIMITED, End.REJECTED: Result.REJECTED}
_KEPT_ELSEWHERE = "\nThe work that an earlier turn left is kept on another machine or has expired, and is not here.\n"
_PAUSES_AFTER_PRUNE = (0, 0, 0, 0, 0.05, 0.05, 0.1, 0.1, 0.2, 0.2, 0.5, 0.5, 1, 1, 2)
"""In seconds. On a busy machine, one prune after another can win many races in a row."""


@dataclass(frozen=True)
class RunControls:
    """How the dispatcher stops a run, shows it, and limits what it spends."""

    stop: StopRequest
    say: Callable[[str], None]
    watch: Callable[[str], None]
    allowances: Callable[[Snapshot, Role], list[budget.Allowance]]


def take(workspace: Workspace, claim: Claim, controls: RunControls, lander: Lander) -> ClosedTurn:
    """Run the claimed turn and close it. Until `lander` has closed it, an error leaves the work in its tree."""
    turn = claim.turn
    try:
        site = sites.of_turn(workspace, turn)
        if site.project and claim.role.writes:
            _require_push_access(workspace, site.project)
    except (BadInput, Offline, RemoteRefused) as error:
        with workspace.read() as snapshot:
            team = snapshot.team
        if turn.project in team.config.projects:
            problem = base_trial.verify(workspace, team, turn.project, Watching(controls.stop.event.is_set))
            if problem:  # it is not this task's, and no task of the project is claimed until it is gone
                return lander.give_up(TurnOutcome(result=Result.STOPPED, summary=problem, usage=Usage()))
        summary = f"It did not begin. {error}"
        return lander.give_up(TurnOutcome(result=Result.FAILED, summary=summary, usage=Usage()))
    claim = Claim(turn, replace(claim.role, lane=turn.lane))
    with tree_pool.borrow(workspace, site, turn.role) as tree, scratch_folder() as scratch:
        closed = _Runner(workspace, claim, controls, lander, site, tree, scratch).take()
    landing.forget(workspace, closed.turn)
    return closed


def _require_push_access(workspace: Workspace, project: str) -> None:
    from covey.engine.pulls import access

    with workspace.read() as snapshot:
        config = snapshot.team.config
    access.require_push_access(workspace, config, project)


class _Runner:
    def __init__(
        self,
        workspace: Workspace,
        claim: Claim,
        controls: RunControls,
        lander: Lander,
        site: Site,
        tree: PrivateTree,
        scratch: Path,
    ) -> None:
        turn, role = claim
        self._workspace = workspace
        self._turn = turn
        self._role = role
        self._controls = controls
        self._lander = lander
        self._is_command = role.runtime is Runtime.COMMAND
        self._reminded = False
        with workspace.read() as snapshot:
            task = snapshot.get(Task, turn.task) or Task(id=turn.task, title=turn.title)
            self._checker = Checker(workspace, snapshot.rules(), role, site)
            withhold_proposed_names(self._checker.guard, snapshot, role.name)
            self._work_tree = WorkTree(workspace, turn.id, role, tree, self._checker, site.head or snapshot.commit)
            self._shelved = shelf.load(snapshot, task.id)
            sites.copy_files(workspace.store.objects, site.objects, (edit.after for edit in self._shelved))
            memo = TurnMemo(effects=shelf.plans(snapshot, task.id))
            writers = [] if role.sandbox is False else snapshot.team.confined_writers
            self._open_turn = OpenTurn(
                workspace, turn, role, task, self._checker.guard, self._check_now, memo, tree.path
            )
            self._open_turn.site = site
            told = assembling.assemble(self._open_turn, snapshot)
        self._open_turn.work_so_far = self._work_so_far
        self._open_turn.restore = self._work_tree.restorer
        self._brief = told.text
        memo.left_out = told.left_out
        self._run = ManagedRun(
            self._open_turn,
            tree=tree.path,
            scratch=scratch,
            private=self._checker.private,
            writers=writers,
            system=told.system,
            stop=self._controls.stop,
            allowances=self._allowances,
            watch=self._controls.watch,
        )
        self._checker.show = partial(self._run.log, "output")
        equipment = self._checker.equipment
        if equipment:
            watching = Watching(lambda: bool(self._run.interrupted()), self._checker.show)
            self._work_tree.tools = RoleTools(equipment, tree, turn.id, scratch, watching)
            self._run.equip(self._work_tree.tools)
        self._finisher = Finisher(
            open_turn=self._open_turn,
            run=self._run,
            work_tree=self._work_tree,
            judge=Judge(workspace, turn, task, role, self._checker),
            lander=self._lander,
            stop=self._controls.stop,
            say=self._controls.say,
        )

    def take(self) -> ClosedTurn:
        try:
            closed = self._work()
        except NoTicketText as error:
            closed = self._finisher.end(error.outcome)
        except NotPrepared as error:
            closed = self._finisher.end(TurnOutcome(result=Result.STOPPED, summary=error.message))
        except Exception as error:
            closed = self._lander.closed or self._break_off(error)
        self._work_tree.release()
        return closed

    def _work_so_far(self) -> list[Edit]:
        self._work_tree.collect()
        return self._work_tree.edits

    def _check_now(self) -> TurnOutcome:
        return self._finisher.check_now()

    def _work(self) -> ClosedTurn:
        run = self._run
        task = self._open_turn.task
        with run.waiting():
            resumed = task.kept if task.resume else ""
            self._brief += self._work_tree.lay_out(resumed, self._shelved)
            if resumed and not kept.load(self._checker.site.objects, resumed):
                self._brief += _KEPT_ELSEWHERE
            self._brief += self._open_turn.ticket_sections()
            if self._role.runtime.is_model and not self._turn.change:
                self._name_uncommitted()
        prompt = self._brief
        with channel.serve(run.address, run.answer), closing(driver(self._role.runtime).start(run)) as session:
            while True:
                self._open_turn.memo.verdict = self._open_turn.memo.held_back = None
                run_result = RunResult(End.HALTED) if run.halted() else session.send(prompt)
                with run.waiting():
                    step = self._take_in(run_result)
                if isinstance(step, ClosedTurn):
                    return step
                run.log("notice", step)
                prompt = f"{self._brief}\n## Attention\n\n{step}\n" if self._is_command else step

    def _take_in(self, run_result: RunResult) -> ClosedTurn | str:
        """Tries again if the author's `git gc` removes the collected files: they are still in the work tree."""
        for pause in _PAUSES_AFTER_PRUNE:
            with suppress(Pruned):
                return self._after(run_result)
            self._controls.stop.event.wait(pause)
        return self._after(run_result)

    def _name_uncommitted(self) -> None:
        dirty = [found.path for found in worktree.status(Git.at(self._workspace.repo), untracked="normal")]
        unseen = [path for path in dirty if not is_protocol(path)]
        if unseen:
            self._controls.say(
                f"{self._role.name} cannot see your uncommitted {listed(unseen)}. `covey save` commits files."
            )

    def _break_off(self, error: Exception) -> ClosedTurn:
        """Fail the task, unless trying again may help and costs nothing. After a prune, only the turn is lost."""
        import traceback

        if self._lander.gave_up or isinstance(error, RemoteRefused) or is_disk_full(error):
            raise error
        said = str(error) if isinstance(error, CoveyError | OSError) else f"{error!r}. This is a bug in covey."
        redact = self._checker.guard.redact
        moved = None
        run_log.add(self._workspace.repo, self._turn.id, redact("".join(traceback.format_exception(error))))
        try:
            if self._work_tree.is_laid_out:
                self._work_tree.collect()
        except (CoveyError, OSError) as unreadable:
            if is_disk_full(unreadable) or isinstance(unreadable, Pruned):  # its files are rescued from the tree
                raise
            moved = self._work_tree.set_aside()
            if moved:
                self._controls.say(f"{self._role.name}: git cannot read its files. They are in {moved}.")
        if isinstance(error, TEMPORARY_ERRORS) and not (moved or self._run.usage.requests):
            raise error
        summary = f"Its run broke off: {redact(said)} `covey log {self._turn.id} --follow` has the details."
        if isinstance(error, Pruned) and not moved:
            # A command does all of its work again, so it must not find the first run's.
            return self._finisher.end(TurnOutcome(result=Result.LOST, summary=summary, resume=not self._is_command))
        return self._finisher.cut_short(
            self._open_turn.memo.verdict, TurnOutcome(result=Result.FAILED, summary=summary)
        )

    def _allowances(self) -> list[budget.Allowance]:
        if not self._role.runtime.is_model:
            return []
        with self._workspace.read() as snapshot:
            chain = snapshot.get(chains.Chain, self._turn.chain)
            shared = [
                *self._controls.allowances(snapshot, self._role),
                *([chains.allowance(snapshot, chain)] if chain else []),
            ]
        return [budget.per_run(self._checker.config, self._role), *shared]

    def _verdict(self, run_result: RunResult) -> TurnOutcome | None:
        memo = self._open_turn.memo
        # A command that takes no notice of a refusal still means its verdict; the entries become its next task.
        unheeded = run_result.end is End.FINISHED or not set(memo.offered) <= set(memo.seen)
        return memo.verdict or (memo.held_back if self._is_command and unheeded else None)

    def _after(self, run_result: RunResult) -> ClosedTurn | str:
        """The ended turn, or what to tell the role next."""
        finisher = self._finisher
        finisher.collect()
        verdict = self._verdict(run_result)
        text = self._checker.guard.redact(run_result.text)
        interruption = self._run.interrupted() if run_result.end is End.HALTED else None
        if interruption:
            return finisher.cut_short(verdict, interruption)
        if run_result.end is End.FAILED and not (verdict and self._is_command):
            return finisher.end(TurnOutcome(result=Result.FAILED, summary=text))
        if verdict is None and run_result.end is not End.FINISHED:
            result = _UNFINISHED.get(run_result.end, Result.STOPPED)
            outcome = self._run.capped() if run_result.end is End.HALTED else None
            return finisher.suspend(
                outcome or TurnOutcome(result=result, summary=text, until=run_result.retry_at, resume=True)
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
        return finisher.finish(verdict)
