"""Getting the chat's cheap steps done for somebody who cannot go on without them."""

import time
from collections.abc import Callable
from contextlib import suppress

from covey.engine.workspace import Workspace
from covey.errors import Busy
from covey.protocol.chat.message import Message, MessageKind
from covey.protocol.formats.text import fold
from covey.store.repo_paths import try_lock

_REPLY_SECONDS = 45.0
_DEFER_SECONDS = 20.0
"""How long a process without the key leaves a step to a dispatcher, which polls a remote every 15 s at least."""

Say = Callable[[str], None]


def _quiet(text: str) -> None:
    """For callers who show the conversation themselves."""


def dispatcher_is_here(workspace: Workspace) -> bool:
    """Whether a process in this clone is handing out turns."""
    for path in (workspace.repo.state / "runners").glob("*"):
        with suppress(FileNotFoundError):
            # A dispatcher that is only starting must find its own lock free.
            if time.time() - path.stat().st_mtime < 1:
                return True
            lock = try_lock(path)
            if not lock:
                return True
            lock.close()
    return False


def take_steps(
    workspace: Workspace, wanted: Callable[[Message], bool], *, wait: bool = True, say: Say = _quiet
) -> None:
    """Run the wanted steps here and now. With `wait`, those that another process runs are waited for."""
    began = time.monotonic()
    triager = None
    while time.monotonic() - began < _REPLY_SECONDS:
        with workspace.read() as snapshot:
            team = snapshot.team
            if not team.config.triage:
                return
            from covey.protocol.chat.triage import due

            steps = list(filter(wanted, due(snapshot)))
            if not steps:
                return
            from covey.engine.chat.triage import Triager, unready

            triager = triager or Triager(workspace, say)
            free = [step for step in steps if triager.free_at(snapshot, step) <= snapshot.now]
        if unready(workspace, team) and (team.config.remote or dispatcher_is_here(workspace)):
            free = free if time.monotonic() - began > _DEFER_SECONDS else []
        for step in free:
            triager.take(step)
            began = began if unready(workspace, team) else time.monotonic()
        if not free:
            if not wait:
                return
            time.sleep(1 if team.config.remote else 0.1)
            workspace.refresh()


def triage_first(workspace: Workspace, role: str = "", *, wait: bool = True, say: Say = _quiet) -> None:
    """No turn is shown a message that triage may still answer or make a task of, so triage those of a role, or all."""

    def wanted(step: Message) -> bool:
        return step.kind is not MessageKind.RESULT and fold(role) in ("", fold(step.by))

    with suppress(Busy):
        take_steps(workspace, wanted, wait=wait, say=say)
