"""Asking an outside system what has happened."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import msgspec
from msgspec.structs import replace

from covey.engine.tickets import last_look
from covey.engine.workspace import Workspace
from covey.outside.contract import Connector, HelpDesk, Incoming, OutsideError
from covey.protocol.layout import CONFIG
from covey.protocol.record import NEVER
from covey.protocol.settings.sources import Source
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import event_waits
from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import UNFINISHED, Task
from covey.protocol.team.team import Team
from covey.protocol.tickets import unanswered
from covey.protocol.tickets.outbox import UNSENT, Outgoing
from covey.protocol.tickets.poll_cursor import Cursor, advance, cursor_id
from covey.protocol.tickets.unanswered import OpenTicket

_OVERLAP = timedelta(seconds=60)
"""A change can show in a listing later than its own time says."""
_LOOK_BACK_SECONDS = 86400.0
_SWEEP_AFTER = timedelta(hours=1)


def unstaffed(team: Team, source: Source) -> str:
    """Why the source's events would be used up without opening their tasks, or nothing."""
    if source.role and not team.name(source.role):
        return f"The source `{source.name}` in {CONFIG}: {team.unknown(source.role)}"
    return ""


def of_projects(workspace: Workspace, team: Team, source: Source) -> set[str]:
    """The source's repositories whose issues are work for changes, and no tickets."""
    if not team.config.projects:
        return set()
    from covey.engine.pulls import upstream

    return upstream.repositories(workspace, team.config, source.name)


def _has_work(snapshot: Snapshot, key: str) -> bool:
    """The team's own filing, while it is under way, is no work that the ticket's end would have to stop."""
    if snapshot.count(Task, key=f"about:{key}", state=UNFINISHED):
        return True
    return not all(map(last_look.may_have_filed, snapshot.find(Outgoing, key=f"key:{key}", state=UNSENT)))


def worth_storing(snapshot: Snapshot, incoming_events: Iterable[Incoming]) -> list[list[Event]]:
    """The events for each of the things that came in."""
    found: list[list[Event]] = []
    new_keys = set[str]()
    for incoming in incoming_events:
        if isinstance(incoming, OpenTicket):
            events = unanswered.events(snapshot, incoming)
        elif incoming.if_handled and not (incoming.event.key in new_keys or _has_work(snapshot, incoming.event.key)):
            events = []
        else:
            events = [incoming.event]
        new_keys.update(event.key for event in events if not snapshot.get(Event, event.id))
        found.append(events)
    return found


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
    start = min(now - timedelta(seconds=source.look_back or _LOOK_BACK_SECONDS), last.created if last else now)
    return _keep(workspace, Cursor(id=id, start=start, since=start))


def _keep(workspace: Workspace, cursor: Cursor) -> Cursor:
    workspace.repo.local.save(f"polls/{cursor.id}", msgspec.to_builtins(cursor))
    return cursor


def _commit(workspace: Workspace, incoming_events: list[Incoming], cursor: Cursor | None) -> None:
    def change(draft: Draft) -> None:
        events = [event for each in worth_storing(draft, incoming_events) for event in each]
        fresh = [event for event in events if not draft.get(Event, event.id)]
        for event in fresh:
            event_waits.receive(draft, event)
        if cursor and events:
            advance(draft, cursor, anyway=bool(fresh))

    if incoming_events:
        workspace.require_name_list()
        workspace.transact(change)


def _moved(cursor: Cursor, at: datetime) -> Cursor:
    return replace(cursor, since=max(cursor.start, (at - _OVERLAP).replace(microsecond=0)))


def _gathered(workspace: Workspace, incoming_events: Iterable[Incoming]) -> list[Incoming]:
    """What a broken poll found is committed, without the cursor."""
    found = list[Incoming]()
    try:
        for incoming in incoming_events:
            found.append(incoming)
    except OutsideError:
        _commit(workspace, found, None)
        raise
    return found


def _start(source: Source, connector: Connector, cursor: Cursor) -> datetime:
    """A customer who waits on an open ticket counts, however long ago they wrote."""
    return NEVER if isinstance(connector, HelpDesk) and source.look_back is None else cursor.start


def poll(workspace: Workspace, source: Source, connector: Connector, feed: str) -> None:
    """Events and cursor share a commit."""
    cursor = _position(workspace, source, cursor_id(source, feed))
    changes = connector.changes(feed, _start(source, connector, cursor), cursor.since)
    found = _gathered(workspace, changes.events)
    cursor = _moved(cursor, changes.at)
    _commit(workspace, found, cursor)
    _keep(workspace, cursor)


def sweep(workspace: Workspace, source: Source, connector: Connector) -> list[str] | None:
    """Once an hour, go through all of a help desk's open tickets, changed or not. `None` if that is not due.

    Returns the keys of those whose customer waits although the team is finished with them.
    """
    id = cursor_id(source, "")
    last: datetime | None = msgspec.convert(workspace.repo.local.load(f"sweeps/{id}"), datetime | None)
    now = workspace.now()
    if not isinstance(connector, HelpDesk) or (last and last <= now < last + _SWEEP_AFTER):
        return None
    found = _gathered(workspace, connector.open_tickets(_start(source, connector, _position(workspace, source, id))))
    _commit(workspace, found, None)
    workspace.repo.local.save(f"sweeps/{id}", msgspec.to_builtins(now))
    tickets = [each for each in found if isinstance(each, OpenTicket)]
    with workspace.read() as snapshot:
        return [ticket.key for ticket in tickets if unanswered.is_left_to_people(snapshot, ticket)]
