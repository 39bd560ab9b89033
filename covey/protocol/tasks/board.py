"""Which column a task stands in. Columns only sort: the six states decide what runs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol.formats.text import one_line, suggest
from covey.protocol.settings.board import Board, Column, column_key
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import UNFINISHED, State, Task
from covey.protocol.turns.turn import Turn

NAMES = {
    State.OPEN: "To do",
    State.IN_PROGRESS: "In progress",
    State.BLOCKED: "Waiting",
    State.DONE: "Done",
    State.FAILED: "Failed",
    State.CANCELLED: "Cancelled",
}
_BY_NAME = {column_key(name): state for state in State for name in (state, NAMES[state])}
_RECENT_TURNS = 100


class Card(Struct, frozen=True):
    id: str
    title: str
    role: str
    state: State
    priority: int
    wait: str
    reason: str


class Stack(Struct, frozen=True):
    """A column with the first of its tasks."""

    name: str
    states: tuple[State, ...]
    count: int
    tasks: list[Card]


def _with_state(column: Column) -> Column:
    """A column that lists no state but is named like one holds that state."""
    state = _BY_NAME.get(column_key(column.name))
    return replace(column, state=(state,)) if state and not column.state else column


def columns(board: Board) -> list[Column]:
    """The configured columns, and one more for each state that they leave out, so that no task is hidden."""
    own = [_with_state(column) for column in board.columns]
    taken = {column_key(column.name) for column in own}
    added = [
        Column(name=f"{name} ({state})" if column_key(name) in taken else name, state=(state,))
        for state, name in NAMES.items()
        if not any(state in column.state for column in own)
    ]
    early = [column for column in added if column.state[0] in UNFINISHED]
    return [*early, *own, *added[len(early) :]]


def named(among: Sequence[Column], typed: str) -> Column:
    """A column by its name, or the first that holds the state of that name."""
    key = column_key(typed)
    names = [column.name for column in among]
    found = [column for column in among if column_key(column.name) == key]
    found += [column for column in among if _BY_NAME.get(key) in column.state]
    if not found:
        hint = suggest(typed, names) or f"The columns are: {', '.join(names)}."
        raise BadInput(f"There is no column `{one_line(typed, 40)}`.", hint)
    return found[0]


def column_of(among: Sequence[Column], state: State, moved_to: str = "") -> Column:
    """Where a task was moved to, while that column exists and takes its state; else its state's first column."""
    key = column_key(moved_to)
    chosen = (column for column in among if key and column_key(column.name) == key and column.takes(state))
    return next(chosen, None) or next(column for column in among if state in column.state)


def stacks(snapshot: Snapshot, limit: int, role: str | None = None, only: str = "") -> list[Stack]:
    """Unfinished tasks come in the order in which they would run, then ended ones, the latest first."""
    among = columns(snapshot.team.config.board)
    piles = [pile for state in State for pile in _piles(snapshot, state, role)]
    turns = list(snapshot.find(Turn, role=role, newest=True, limit=_RECENT_TURNS))
    latest = {turn.task: turn.seq for turn in reversed(turns)}
    worked_on = [task for id in latest if (task := snapshot.get(Task, id)) and role in (None, task.facets().role)]

    def stack(column: Column) -> Stack:
        own = [pile for pile in piles if column_of(among, pile.state, pile.moved_to) is column]
        tasks = [task for task in worked_on if column_of(among, task.state, task.column) is column]
        for state, moved_to, _ in own:
            key = _key(state, moved_to)
            newest = state not in UNFINISHED
            tasks += snapshot.find(Task, role=role, key=key, newest=newest, limit=limit)
        shown = sorted({task.path: task for task in tasks}.values(), key=lambda task: _order(task, latest))[:limit]
        return Stack(column.name, column.state, sum(pile.size for pile in own), [card(task) for task in shown])

    return [stack(column) for column in ([named(among, only)] if only else among)]


def stacks_of(snapshot: Snapshot, tasks: Sequence[Task], limit: int, only: str = "") -> list[Stack]:
    """The board with these tasks alone."""
    among = columns(snapshot.team.config.board)
    ordered = sorted(tasks, key=lambda task: _order(task, {}))
    found = []
    for column in [named(among, only)] if only else among:
        own = [task for task in ordered if column_of(among, task.state, task.column) is column]
        found.append(Stack(column.name, column.state, len(own), [card(task) for task in own[:limit]]))
    return found


def _order(task: Task, latest_turns: Mapping[str, int]) -> tuple[int, int, float, int, str]:
    if task.state in UNFINISHED:
        return 0, *backlog.place(task), task.path
    return 1, -latest_turns.get(task.id, 0), 0, -task.seq, task.path


class _Pile(NamedTuple):
    """The tasks of one state that carry one column's name, as it is spelled there, or none."""

    state: State
    moved_to: str
    size: int


def _key(state: State, moved_to: str) -> str:
    return f"column:{state}:{moved_to}"


def _piles(snapshot: Snapshot, state: State, role: str | None) -> Iterator[_Pile]:
    key = start = _key(state, "")
    unmoved = snapshot.count(Task, state=state, role=role)
    while found := snapshot.first_key(Task, (key + "\1", start + "\U0010ffff")):
        key = found
        size = snapshot.count(Task, key=found, role=role)
        unmoved -= size
        if size:
            yield _Pile(state, key.removeprefix(start), size)
    if unmoved:
        yield _Pile(state, "", unmoved)


def card(task: Task) -> Card:
    wait = task.wait if task.state is State.BLOCKED else ""
    return Card(task.id, task.title, task.role, task.state, task.priority, wait, task.reason)
