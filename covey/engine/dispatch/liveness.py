"""Whether a dispatcher in this clone is alive."""

from covey.engine.workspace import Workspace
from covey.protocol.formats.text import new_id
from covey.protocol.turns.turn import Turn
from covey.store.repo_paths import try_lock


class Liveness:
    """A dispatcher's sign of life in its own clone: a lock that the system frees when the process dies."""

    def __init__(self, workspace: Workspace) -> None:
        self.id = f"{workspace.clone}-{new_id(6)}"
        self._path = workspace.repo.state / "runners" / self.id
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = try_lock(self._path)

    @property
    def is_closed(self) -> bool:
        return self._lock is None or self._lock.closed

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        if self._lock:
            self._lock.close()


def is_ours(workspace: Workspace, turn: Turn) -> bool:
    return turn.runner.partition("-")[0] == workspace.clone


def has_died(workspace: Workspace, turn: Turn) -> bool:
    if turn.attached or not is_ours(workspace, turn) or "/" in turn.runner:
        return False
    path = workspace.repo.state / "runners" / turn.runner
    path.parent.mkdir(exist_ok=True)
    lock = try_lock(path)
    if lock:
        with lock:
            path.unlink(missing_ok=True)
    return lock is not None
