"""Stopping a role whose tasks keep failing for one cause, so that the rest of its queue is spared."""

import re
from hashlib import blake2s

from msgspec.structs import replace

from covey.protocol.formats.text import fold, one_line
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks.task import State, Task
from covey.protocol.team import holds
from covey.protocol.turns.outcome import ACCEPTED
from covey.protocol.turns.turn import Result, Turn

IN_A_ROW = 3
_LOOKED_AT = 30
_PARTICULAR = re.compile(r"(?<!\S)(?=\S{4})\S*\d\S*")
"""Ids, times and temporary paths, which differ from run to run. A short number, such as an exit code, stays."""


def _cause(task: Task) -> str:
    words = _PARTICULAR.sub("", re.sub(rf"(?<!\w){re.escape(task.title)}(?!\w)", "", task.reason))
    return blake2s(words.encode(errors="replace"), digest_size=4).hexdigest()


def _failed_alike(snapshot: Snapshot, role: str, cause: str) -> set[str]:
    """The tasks of the role's latest failures with that cause. A run that was only interrupted is passed over."""
    tasks = set()
    for turn in snapshot.find(Turn, role=fold(role), newest=True, limit=_LOOKED_AT):
        if turn.cause == cause:
            tasks.add(turn.task)
        elif turn.cause or turn.state in (*ACCEPTED, Result.FAILED):
            break
    return tasks


def stop_if_repeated(draft: Draft, turn: Turn, *, fallback: bool) -> None:
    """Call when a turn has ended and its task has moved."""
    task = None if turn.attached or turn.state in ACCEPTED else draft.get(Task, turn.task)
    if task is None or task.state is not State.FAILED or task.turn != turn.id:
        return
    cause = _cause(task)
    draft.put(replace(turn, cause=cause))
    tasks = _failed_alike(draft, turn.role, cause)
    if len(tasks) < IN_A_ROW:
        return
    # A cause of its own, so that the count starts again when the author resumes the role.
    draft.put(replace(turn, cause=f"{cause}-stopped"))
    text = f"{IN_A_ROW} tasks in a row ({', '.join(sorted(tasks))}) failed for the same cause: "
    holds.impose(draft, turn.role, holds.HoldReason.REJECTED, text + one_line(task.reason, 300), fallback=fallback)
