"""Publishing the end of a managed turn exactly once."""

from contextlib import suppress

import msgspec
from msgspec.structs import replace

from covey.engine.workspace import Workspace
from covey.protocol import backlog, closing
from covey.protocol.ending import Ending
from covey.protocol.layout import DISPATCHER
from covey.protocol.snapshot import Draft
from covey.protocol.task import State, Task
from covey.protocol.turn import Result, Turn
from covey.protocol.usage import Usage

_IMPOSED = (Result.STOPPED, Result.LOST, Result.ABSENT)
"""Results that somebody other than the runner can give a turn."""


def land(draft: Draft, turn: Turn, ending: Ending, *, gated: bool) -> Turn:
    """Safe to repeat after a push whose reply was lost. Raises what `closing.finish` raises."""
    now = draft.get(Turn, turn.id)
    if now and now.state not in (Result.OPEN, *_IMPOSED):
        return now
    return closing.finish(draft, turn.id, ending, gated=gated)


def give_up(draft: Draft, turn: Turn, ending: Ending) -> Turn:
    """End a turn that is no longer its runner's, or add its cost and kept work to the record that others made."""
    now = draft.get(Turn, turn.id)
    if now is None:
        return turn
    if now.state is Result.OPEN:
        return closing.close(draft, now, ending)
    if now.state not in _IMPOSED:  # the runner's own result got through after all
        return now
    if (now.usage, now.kept) == (ending.usage or now.usage, ending.kept or now.kept):
        return now
    draft.describe(DISPATCHER, f"{turn.role}: the late result of turn {turn.id} is kept aside")
    task = draft.get(Task, turn.task)
    if task and task.turn == turn.id and ending.kept and task.state is not State.DONE:
        backlog.save(draft, task, kept=ending.kept, resume=ending.resume and now.state is Result.STOPPED)
    body = f"{now.body}\n{closing.kept_hint(ending.kept)}\n" if ending.kept and not now.kept else now.body
    return draft.put(replace(now, usage=ending.usage or now.usage, kept=ending.kept or now.kept, body=body))


def save(workspace: Workspace, turn: Turn, ending: Ending) -> None:
    """Keep a finished result that could not be published, for whoever takes the turn back in this clone."""
    with suppress(OSError):
        workspace.site.keep(f"runs/{turn.id}-ending", msgspec.to_builtins(ending))


def left_behind(workspace: Workspace, turn: Turn) -> tuple[Ending | None, Usage | None]:
    ending, usage = (workspace.site.recall(f"runs/{turn.id}-{name}") for name in ("ending", "usage"))
    return msgspec.convert(ending, Ending | None), msgspec.convert(usage, Usage | None)


def forget(workspace: Workspace, turn: Turn) -> None:
    for name in ("ending", "usage"):
        workspace.site.keep(f"runs/{turn.id}-{name}", None)
