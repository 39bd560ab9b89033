"""What this machine can run, and what the dispatchers of this clone say that they cannot."""

import os
from collections.abc import Mapping
from contextlib import suppress

import msgspec

from covey.engine.dispatch import liveness
from covey.engine.preparing import health
from covey.engine.workspace import Workspace
from covey.protocol.alerts.stall import Stall, StallCause
from covey.protocol.alerts.stalls import Machine
from covey.protocol.layout import CHECKS
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import Task
from covey.protocol.turns import claiming
from covey.store.repo_paths import try_lock

_NOTES = "dispatchers"


class DispatcherNote(msgspec.Struct, frozen=True):
    """What a running dispatcher tells the clone's other processes, which do not have its options or its variables."""

    roles: frozenset[str]
    """All if empty."""
    obstacles: dict[str, Stall]
    """By role."""


def unready(workspace: Workspace, snapshot: Snapshot, role: Role) -> str | None:
    """Why this machine cannot take the role's turn."""
    from covey.runtimes.drivers import driver
    from covey.sandbox import confinement

    unsafe = confinement.team_unready(role, snapshot.team, snapshot.files(CHECKS), workspace.root)
    if unsafe:
        return str(unsafe)
    if role.runtime is Runtime.ATTACHED:
        return None
    unreadable = workspace.guard(snapshot.team).problem if snapshot.team.config.names.forbidden_file else None
    problem = unreadable or driver(role.runtime).unready(role, os.environ)
    return str(problem) if problem else None


def obstacle(workspace: Workspace, snapshot: Snapshot, role: Role, task: Task | None) -> Stall | None:
    """What keeps this process from running the role on the task."""
    why = unready(workspace, snapshot, role) or health.obstacle(workspace, snapshot, role, task)
    if not why and snapshot.team.config.sources:
        from covey.engine.tickets import briefing

        why = briefing.obstacle(snapshot, task)
    if not why:
        return None
    remedy = "If another machine runs it, start this one's dispatcher with `--role`." if workspace.store.remote else ""
    return Stall(StallCause.MACHINE, f"{role.name} cannot run here. {why}", remedy)


def announce(
    workspace: Workspace, snapshot: Snapshot, runner: str, roles: frozenset[str], refusals: Mapping[str, str]
) -> None:
    """Leave a dispatcher's note. `refusals` says why it passed over each role that has work."""
    refused = [role for role in snapshot.team.roles if role.name in refusals]
    obstacles = {role.name: _as_stall(workspace, snapshot, role, refusals[role.name]) for role in refused}
    name = f"{_NOTES}/{runner}"
    note = DispatcherNote(roles, obstacles)
    if _read(workspace, name) != note:
        _live_notes(workspace)  # removes those of earlier dispatchers
        with suppress(OSError):  # a full disk must not stop the dispatcher for this
            workspace.repo.local.save(name, msgspec.to_builtins(note))


def _as_stall(workspace: Workspace, snapshot: Snapshot, role: Role, refusal: str) -> Stall:
    """A dispatcher that lacks nothing passes over a role only for a cap."""
    ready = claiming.availability(snapshot, role)
    running_as = ready if isinstance(ready, Role) else role
    missing = obstacle(workspace, snapshot, running_as, backlog.next_for(snapshot, role))
    return missing or Stall(StallCause.CAP, refusal, "Work goes on when you raise it.")


def _is_alive(workspace: Workspace, runner: str) -> bool:
    path = workspace.repo.state / "runners" / runner
    if not path.exists():
        return False
    lock = try_lock(path)
    if lock:
        lock.close()
    return lock is None


def _read(workspace: Workspace, name: str) -> DispatcherNote | None:
    try:
        return msgspec.convert(workspace.repo.local.load(name), DispatcherNote)
    except msgspec.ValidationError:
        return None


def _live_notes(workspace: Workspace) -> list[DispatcherNote]:
    """Those of the dispatchers that are alive. The others are removed."""
    notes = []
    for path in (workspace.repo.state / _NOTES).glob("*.json"):
        if not _is_alive(workspace, path.stem):
            path.unlink(missing_ok=True)
            continue
        note = _read(workspace, f"{_NOTES}/{path.stem}")
        if note:
            notes.append(note)
    return notes


def machine(workspace: Workspace, snapshot: Snapshot) -> Machine:
    """The running dispatchers know best what they lack. Without one, this process's own variables count."""
    notes = _live_notes(workspace)

    def serving(role: Role) -> list[DispatcherNote]:
        return [note for note in notes if not note.roles or role.name in note.roles]

    def find(role: Role, task: Task | None) -> Stall | None:
        if not notes:
            return obstacle(workspace, snapshot, role, task)
        found = [note.obstacles.get(role.name) for note in serving(role)]
        return found[0] if found and all(found) else None

    return Machine(find, lambda role: bool(serving(role)), lambda turn: liveness.has_died(workspace, turn))
