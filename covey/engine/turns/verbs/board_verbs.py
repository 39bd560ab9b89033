"""A role's verb for the board."""

from msgspec.structs import replace

from covey.engine.turns.open_turn import OpenTurn
from covey.engine.turns.verbs.base import Verb
from covey.errors import BadInput
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import backlog, board
from covey.protocol.tasks.task import State, Task

_REACHED = (State.IN_PROGRESS, State.BLOCKED, State.DONE)
"""The states that a turn can leave its task in."""


class Move(Verb, frozen=True):
    """Put your task in a board column, or list the columns."""

    column: str = ""

    @classmethod
    def is_offered(cls, open_turn: OpenTurn) -> bool:
        with open_turn.workspace.read() as snapshot:
            return bool(snapshot.team.config.board.columns)

    def perform(self, open_turn: OpenTurn) -> str:
        with open_turn.workspace.read() as snapshot:
            among = board.columns(snapshot.team.config.board)
        within_reach = [each.name for each in among if any(map(each.takes, _REACHED))]
        listed = f"Your task can stand in: {', '.join(within_reach)}."
        if not self.column.strip():
            return listed
        target = board.named(among, self.column)
        if target.name not in within_reach:
            raise BadInput(f"`{target.name}` holds tasks that are {' or '.join(target.state)}.", listed)

        def change(draft: Draft, task: Task) -> None:
            if board.column_of(among, task.state, task.column) is not target:
                backlog.save(draft, task, f"moved to {target.name} by {open_turn.role.name}", column=target.name)

        at_once = target.takes(State.IN_PROGRESS)
        if at_once:
            open_turn.commit(change, f"move task {open_turn.task.id} to {target.name}")
        open_turn.memo.effects = replace(open_turn.memo.effects, column=target.name)
        if at_once:
            return f"The task is in {target.name}."
        return f"The task goes to {target.name} when your turn leaves it {' or '.join(target.state)}."


VERBS = (Move,)
