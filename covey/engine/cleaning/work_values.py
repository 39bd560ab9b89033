"""What work that did not land is still worth. When in doubt, it is needed."""

from datetime import datetime
from functools import cached_property

from covey.engine.cleaning.holdings import AFTER_TASK, Valuation, Worth
from covey.engine.workspace import Workspace
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.chains import Chain, ChainState
from covey.protocol.tasks.task import UNFINISHED, State, Task
from covey.protocol.turns.turn import Result, Turn
from covey.store.cleaning import refs
from covey.store.turns.kept import KEPT

MAY_GO_ON = (*UNFINISHED, State.FAILED)
UNKNOWN_TURN = Valuation(Worth.NEEDED, "it may be the only copy of a turn's work")


class WorkValues:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._cutoff = workspace.now() - AFTER_TASK

    def of_turn(self, id: str, made: datetime) -> Valuation:
        """For work of that turn which was stored at `made`."""
        with self._workspace.read() as snapshot:
            turn = snapshot.get(Turn, id)
            if turn is None:
                return UNKNOWN_TURN
            task = snapshot.get(Task, turn.task)
            why = _why_needed(snapshot, turn, task)
            entry = snapshot.entry(task.path) if task else None
        if why:
            return Valuation(Worth.NEEDED, why)
        if id in self._resumed_turns:
            return Valuation(Worth.NEEDED, "a task that is not finished goes on from it")
        if max(made, turn.ended or made) > self._cutoff or not self._root_at_cutoff:
            return Valuation(Worth.RECORD)
        # The history says when a task ended even if the author ended it by editing its file.
        objects = self._workspace.store.objects
        if task and objects.entry(self._root_at_cutoff, task.path) != entry:
            return Valuation(Worth.RECORD)
        return Valuation(Worth.EXPIRED)

    def has_only_ignored_files(self, ref: refs.TurnRef) -> bool:
        """A managed turn that is done has landed all of its work. 0.1.0 kept the files that git ignores on its ref."""
        with self._workspace.read() as snapshot:
            turn = snapshot.get(Turn, ref.turn)
            task = snapshot.get(Task, turn.task) if turn else None
        if turn is None or task is None or ref.name != f"{KEPT}/{turn.id}" or task.kept == ref.name:
            return False
        return turn.state is Result.DONE and not turn.attached

    @cached_property
    def _resumed_turns(self) -> set[str]:
        with self._workspace.read() as snapshot:
            tasks = snapshot.find(Task, state=MAY_GO_ON)
            return {task.kept.rpartition("/")[2].partition("-")[0] for task in tasks}

    @cached_property
    def _root_at_cutoff(self) -> str:
        store = self._workspace.store
        commit = refs.commit_at(store.objects, store.tip(), self._cutoff)
        return store.objects.root(commit) if commit else ""


def _why_needed(snapshot: Snapshot, turn: Turn, task: Task | None) -> str:
    if turn.state is Result.OPEN or turn.unsettled:
        return "its turn has not ended"
    if task is None:
        return "its task's file may be one that cannot be read" if snapshot.problems() else ""
    if task.state in MAY_GO_ON:
        return "its task is unfinished or can be retried"
    chain = snapshot.get(Chain, task.chain)
    if chain and chain.task == task.id and chain.state is ChainState.STOPPED and task.state is State.CANCELLED:
        return "its chain can be resumed"
    return ""
