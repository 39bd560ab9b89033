"""The team at a glance."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from msgspec import Struct

from covey.engine.workspace import Workspace
from covey.errors import BadFile
from covey.operations import stalls
from covey.protocol import layout
from covey.protocol.alerts import attention
from covey.protocol.alerts.attention import Need, NeedKind
from covey.protocol.alerts.stall import StallCause
from covey.protocol.formats.text import decode, one_line
from covey.protocol.inbox import inbox_file
from covey.protocol.settings.role import parse_role, role_name
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.chains import Chain, ChainState
from covey.protocol.tasks.task import APPROVAL, State, Task
from covey.protocol.team import budget
from covey.protocol.team.usage import Usage
from covey.protocol.turns import keyboard
from covey.protocol.turns.turn import open_turns
from covey.store import offline_queue
from covey.store.git import history
from covey.store.git.objects import Objects
from covey.store.repo_paths import peek

_NEXT = 5


class Lane(Struct, frozen=True):
    lane: str
    holder: str
    since: datetime | None = None
    turn: str = ""
    task: str = ""
    title: str = ""


class Upcoming(Struct, frozen=True):
    role: str
    title: str
    id: str = ""
    at: datetime | None = None
    wait: str = ""


class StalledTask(Struct, frozen=True):
    """Why one task is not running."""

    task: str
    cause: StallCause
    text: str
    remedy: str


class Status(Struct, frozen=True, kw_only=True):
    now: datetime
    needs: list[Need]
    stalls: list[StalledTask]
    """For the first tasks of each role and state, and all of `next` and `parked`."""
    keyboards: list[Lane]
    next: list[Upcoming]
    parked: list[Upcoming]
    heartbeats: list[Upcoming]
    chains: list[str]
    tasks: dict[str, int]
    today: Usage


def status(workspace: Workspace) -> Status:
    with workspace.look() as snapshot:
        survey = stalls.here(workspace, snapshot).survey()
        today = budget.shared(snapshot)[0].used
        firsts = [(task, role.name) for role in snapshot.team.roles if (task := backlog.next_for(snapshot, role))]
        firsts.sort(key=lambda pair: backlog.place(pair[0]))
        blocked = sorted((task for task, _ in survey if task.state is State.BLOCKED), key=backlog.place)
        blocked = [task for task in blocked if task.wait not in (layout.AUTHOR, APPROVAL)][:_NEXT]  # those are needs
        beats, beat_problems = _heartbeats(workspace, snapshot)
        found = Status(
            now=snapshot.now.astimezone(snapshot.team.config.local_zone),
            needs=[*attention.needs(snapshot, survey), *beat_problems, *_local(workspace, snapshot)],
            stalls=[StalledTask(task.id, stall.cause, stall.text, stall.remedy) for task, stall in survey],
            keyboards=_lanes(workspace, snapshot),
            next=[Upcoming(name, task.title, task.id) for task, name in firsts[:_NEXT]],
            parked=[Upcoming(task.role, task.title, task.id, task.until, task.wait) for task in blocked],
            heartbeats=beats,
            chains=[_chain(chain) for chain in snapshot.find(Chain, state=ChainState.RUNNING)],
            tasks={state.value: snapshot.count(Task, state=state) for state in State},
            today=today,
        )
        config = snapshot.team.config
    if config.projects or config.work_tree:
        from covey.engine.preparing import health

        unsaid = (text for text in health.problems(workspace, config) if all(text not in n.text for n in found.needs))
        found.needs.extend([Need(NeedKind.STALL, text) for text in unsaid])
    lag = workspace.store.follow()
    if lag:
        found.needs.append(Need(NeedKind.STALL, lag))
    return found


def _chain(chain: Chain) -> str:
    if chain.after:
        return f"{chain.id}, queued after {chain.after}: {one_line(chain.body, 60)}"
    role = chain.steps[chain.step].role
    return f"{chain.id}, round {chain.round} of {chain.rounds}, at {role}: {one_line(chain.body, 60)}"


def _heartbeats(workspace: Workspace, snapshot: Snapshot) -> tuple[list[Upcoming], list[Need]]:
    if not snapshot.read(layout.HEARTBEAT):
        return [], []
    from covey.engine.heartbeats.service import local
    from covey.protocol.heartbeats import beats

    due, problems = beats.outlook(snapshot, local(workspace, snapshot))
    upcoming = [Upcoming(beat.role, beat.title, at=beat.at) for beat in due[:_NEXT]]
    return upcoming, [Need(NeedKind.FILE, text) for text in problems]


def _lanes(workspace: Workspace, snapshot: Snapshot) -> list[Lane]:
    running = open_turns(snapshot)
    lanes = []
    with suppress(BadFile):
        for lane, holder in keyboard.holders(snapshot).items():
            turn = running.get(lane)
            if turn and turn.role == holder:
                lanes.append(Lane(lane, holder, turn.created, turn.id, turn.task, turn.title))
            elif holder == layout.DISPATCHER:
                lanes.append(Lane(lane, holder))
            else:
                lanes.append(Lane(lane, holder, history.changed_at(workspace.store.git, snapshot.commit, layout.STATE)))
    in_changes = [turn for turn in running.values() if turn.change]
    return [*lanes, *(Lane(turn.lane, turn.role, turn.created, turn.id, turn.task, turn.title) for turn in in_changes)]


def _committed(objects: Objects, commit: str, path: str) -> bytes | None:
    """The file without what waits in this clone, which a snapshot for people includes."""
    entry = objects.entry(objects.root(commit), path)
    return objects.read(entry.oid) if entry else None


def _local(workspace: Workspace, snapshot: Snapshot) -> Iterator[Need]:
    """What only this clone knows."""
    store = workspace.store
    reason = store.checkout.unfinished()
    if reason:
        yield Need(NeedKind.STALL, reason)
    waiting = offline_queue.waiting(store)
    if waiting:
        what = "task, entry or event waits" if len(waiting) == 1 else "tasks, entries or events wait"
        why = "for the remote" if store.remote else "to be committed"
        yield Need(NeedKind.STALL, f"{len(waiting)} new {what} here {why}.")
    flagged = workspace.pickup.flagged(snapshot)
    yield from (Need(NeedKind.FILE, text) for text in flagged.values())
    if store.checkout.repo() != workspace.repo or (store.remote and store.checkout.tip() != snapshot.commit):
        return
    roles = os.listdir(workspace.root / layout.ROLES) if (workspace.root / layout.ROLES).is_dir() else []
    role_files = filter(role_name, (f"{layout.ROLES}/{name}" for name in sorted(roles)))
    for path in (layout.STATE, layout.INBOX, layout.HEARTBEAT, *role_files):
        if path in flagged:
            continue
        data = peek(workspace.root / path)
        committed = _committed(store.objects, snapshot.commit, path) if waiting else snapshot.read(path)
        if data.replace(b"\r\n", b"\n") != (committed or b"").replace(b"\r\n", b"\n"):
            try:
                if role_name(path):
                    parse_role(path, data)
                elif path == layout.HEARTBEAT:
                    from covey.protocol.heartbeats import heartbeat_file

                    yield from (Need(NeedKind.FILE, str(each)) for each in heartbeat_file.parse(data).problems)
                elif path == layout.STATE:
                    keyboard.parse(decode(data, path))
                else:
                    inbox_file.parse(decode(data, path))
                yield Need(
                    NeedKind.FILE,
                    f"Your edit of {path} is not committed yet.",
                    "A dispatcher or `covey ja` picks it up.",
                )
            except BadFile as problem:
                yield Need(NeedKind.FILE, problem.message, problem.hint)
