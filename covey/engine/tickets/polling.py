"""Asking an outside system what has happened."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import msgspec
from msgspec.structs import replace

from covey.engine.workspace import Workspace
from covey.outside.contract import Connector, IncomingEvent, OutsideError
from covey.protocol.layout import CONFIG
from covey.protocol.settings.sources import Source
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import event_waits
from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import UNFINISHED, Task
from covey.protocol.team.team import Team
from covey.protocol.tickets.outbox import UNSENT, Outgoing
from covey.protocol.tickets.poll_cursor import Cursor, advance, cursor_id

_OVERLAP = timedelta(seconds=60)
"""A change can show in a listing later than its own time says."""


def unstaffed(team: Team, source: Source) -> str:
    """Why the source's events would be used up without opening their tasks, or nothing."""
    if source.role and not team.name(source.role):
        return f"The source `{source.name}` in {CONFIG}: {team.unknown(source.role)}"
    return ""


def worth_storing(snapshot: Snapshot, incoming_events: Iterable[IncomingEvent]) -> list[Event]:
    events: list[Event] = []
    for event, if_handled in incoming_events:
        if (
            not if_handled
            or snapshot.count(Task, key=f"about:{event.key}", state=UNFINISHED)
            or snapshot.count(Outgoing, key=f"key:{event.key}", state=UNSENT)
            or any(earlier.key == event.key and not snapshot.get(Event, earlier.id) for earlier in events)
        ):
            events.append(event)
    return events


def _position(workspace: Workspace, source: Source, id: str) -> Cursor:
    """The committed cursor, or where this clone has got to since without finding anything."""
    with workspace.read() as snapshot:
        stored = snapshot.get(Cursor, id)
        last = next(snapshot.find(Event, key=f"source:{source.name}", newest=True, limit=1), None)
    local: Cursor | None = msgspec.convert(workspace.repo.local.load(f"polls/{id}"), Cursor | None)
    if stored:
        return replace(stored, since=max(stored.since, (local or stored).since))
    if local:
        return local
    now = workspace.now().replace(microsecond=0)
    start = min(now - timedelta(seconds=source.look_back), last.created if last else now)
    return _keep(workspace, Cursor(id=id, start=start, since=start))


def _keep(workspace: Workspace, cursor: Cursor) -> Cursor:
    workspace.repo.local.save(f"polls/{cursor.id}", msgspec.to_builtins(cursor))
    return cursor


def _commit(workspace: Workspace, incoming_events: list[IncomingEvent], cursor: Cursor | None) -> None:
    def change(draft: Draft) -> None:
        events = worth_storing(draft, incoming_events)
        fresh = [event for event in events if not draft.get(Event, event.id)]
        for event in fresh:
            event_waits.receive(draft, event)
        if cursor and events:
            advance(draft, cursor, anyway=bool(fresh))

    if incoming_events:
        workspace.transact(change)


def _moved(cursor: Cursor, at: datetime) -> Cursor:
    return replace(cursor, since=max(cursor.start, (at - _OVERLAP).replace(microsecond=0)))


def poll(workspace: Workspace, source: Source, connector: Connector, feed: str) -> None:
    """Events and cursor share a commit. What a broken poll found is committed without the cursor."""
    cursor = _position(workspace, source, cursor_id(source, feed))
    found = list[IncomingEvent]()
    changes = connector.changes(feed, cursor.start, cursor.since)
    try:
        for incoming in changes.events:
            found.append(incoming)
    except OutsideError:
        _commit(workspace, found, None)
        raise
    cursor = _moved(cursor, changes.at)
    _commit(workspace, found, cursor)
    _keep(workspace, cursor)
