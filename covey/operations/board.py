"""Looking at the board, and the author's moves on it."""

from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.operations.outcomes import (
    Moved,
)
from covey.protocol.formats.state_words import state_later, states_later
from covey.protocol.formats.text import fold
from covey.protocol.layout import AUTHOR
from covey.protocol.settings.board import Column
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import answers, backlog, retrying, searching
from covey.protocol.tasks.board import Stack, column_of, columns, named, stacks, stacks_of
from covey.protocol.tasks.task import State, Task
from covey.translation import later

CARDS = 8
MOST_FOUND = 1000


def board(workspace: Workspace, *, role: str = "", column: str = "", text: str = "", limit: int = CARDS) -> list[Stack]:
    """Each column, or just the one named, with its count and its first `limit` tasks.

    With `text`, only the best of the tasks that a search for it finds are on the board.
    """
    with workspace.look() as snapshot:
        name = snapshot.team.name(role)
        if role and not name:
            raise snapshot.team.unknown(role)
        folded = fold(name) if name else None
        if text:
            return stacks_of(snapshot, searching.matches(snapshot, text, MOST_FOUND, folded), max(0, limit), column)
        return stacks(snapshot, max(0, limit), folded, column)


def state_in(column: Column, task: Task) -> State | None:
    """The state that the task has once the author has moved it there; `None` if only a turn can take it there."""
    if column.takes(task.state):
        return task.state
    if answers.awaits_approval(task):  # opening it would have the role work again, with no word of why
        return State.CANCELLED if State.CANCELLED in column.state else None
    by_hand = (State.CANCELLED,) if task.state is State.IN_PROGRESS else (State.OPEN, State.CANCELLED)
    return next((state for state in by_hand if state in column.state and backlog.may_move(task, state)), None)


def move(workspace: Workspace, id: str, column: str) -> Moved:
    """A move to a column of open or of cancelled tasks retries or cancels the task."""

    workspace.actor.must_be_author("move --task")

    def change(draft: Draft) -> Moved:
        task = backlog.lookup(draft, id)
        among = columns(draft.team.config.board)
        target = named(among, column)
        state = state_in(target, task)
        if state is None and answers.awaits_approval(task):
            raise BadInput(later("Task {id} waits for your approval. Approve its work, or send it back.", id=task.id))
        if state is None:
            others = [each.name for each in among if state_in(each, task)]
            held = states_later(target.state, later(" or "))
            raise BadInput(
                later(
                    "Task {task} is {state}, and `{target}` holds tasks that are {held}.",
                    task=task.id,
                    state=state_later(task.state),
                    target=target.name,
                    held=held,
                ),
                later("It can stand in: {others}.", others=", ".join(others)),
            )
        draft.describe(AUTHOR, f"move task {task.id} to {target.name}: {task.title}")
        if state is State.OPEN and task.state is not state:
            task = retrying.retry(draft, task)
        elif state is not task.state:
            task = backlog.move(draft, task, state, f"by {AUTHOR}")
        if column_of(among, task.state, task.column) is not target:
            task = backlog.save(draft, task, f"moved to {target.name} by {AUTHOR}", column=target.name)
        return Moved(task, target.name)

    return workspace.write(change)
