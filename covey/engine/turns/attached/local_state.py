"""What a checkout remembers of the attached turns that `covey ja` began in it."""

import os

import msgspec

from covey.engine.turns.open_turn import TurnMemo
from covey.engine.workspace import Workspace
from covey.errors import NotYourTurn
from covey.protocol.turns.turn import Turn, open_turns
from covey.store.repo_paths import digest


def _name(workspace: Workspace, turn: Turn) -> str:
    return f"attached/{turn.id}-{digest(str(workspace.root))}"


def begun_here(workspace: Workspace, role: str = "") -> Turn | None:
    """The open turn that `covey ja` began in this checkout; `role` chooses among several."""
    with workspace.read() as snapshot:
        name = snapshot.team.role(role).name if role else ""
        turns = [turn for turn in open_turns(snapshot).values() if turn.attached and name in ("", turn.role)]
    turns = [turn for turn in turns if workspace.repo.local.load(_name(workspace, turn)) is not None]
    if len(turns) > 1:
        raise NotYourTurn(
            f"{' and '.join(turn.role for turn in turns)} both have a turn here.", "Say who you are: --as ROLE."
        )
    return next(iter(turns), None)


class Memo(msgspec.Struct):
    head: str
    """Where the checkout stood at `covey ja`."""
    notes: TurnMemo
    terminal: str = ""
    """Where `covey ja` was typed, if a person typed it."""
    reminded: bool = False


def recall(workspace: Workspace, turn: Turn) -> Memo | None:
    memo: Memo | None = msgspec.convert(workspace.repo.local.load(_name(workspace, turn)), Memo | None)
    return memo


def keep(workspace: Workspace, turn: Turn, memo: Memo | None) -> None:
    workspace.repo.local.save(_name(workspace, turn), msgspec.to_builtins(memo))


def terminal() -> str:
    return os.ttyname(0) if os.isatty(0) else ""


def is_bystander(workspace: Workspace, turn: Turn) -> bool:
    """Whether this is a person at another terminal than the turn's, who must not read its entries away."""
    memo = recall(workspace, turn)
    return memo is None or terminal() not in ("", memo.terminal)
