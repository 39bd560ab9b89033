"""What the end of a turn does to its change."""

from collections.abc import Sequence
from typing import Protocol

from msgspec.structs import replace

from covey.protocol.projects import changes
from covey.protocol.projects.change import HeadMove, ProjectChange
from covey.protocol.snapshot import Draft, Edit
from covey.protocol.turns.outcome import TurnOutcome
from covey.protocol.turns.turn import Turn


class ProjectWork(Protocol):
    """What only the project's clone can do with a turn's work. Neither publishes anything."""

    def commit(self, draft: Draft, change: ProjectChange, turn: Turn, outcome: TurnOutcome) -> HeadMove | None:
        """Commit the work on top of `outcome.checked_on`. `None` if that leaves the change as it is."""

    def copy_to_workspace(self, edits: Sequence[Edit]) -> None:
        """So that the files can be shelved."""


def settle(draft: Draft, turn: Turn, outcome: TurnOutcome, project: ProjectWork | None, *, lands: bool) -> Turn:
    """Move the change on if the work `lands`. Returns the turn with its commit, still to be saved."""
    change = draft.get(ProjectChange, turn.change)
    if change is None or project is None:
        return turn
    move = project.commit(draft, change, turn, outcome) if lands and outcome.checked_on else None
    if move:
        changes.move_head(draft, change, move)
        return replace(turn, head=move.new, commit=move.new)
    project.copy_to_workspace(outcome.work)
    return replace(turn, head=outcome.checked_on or change.head)
