"""Adding a ticket's text to what a role reads. The connectors are imported only when there is text to fetch."""

import os

from covey.engine.workspace import Workspace
from covey.protocol.settings.sources import connected
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.event import Event, readable_key
from covey.protocol.tasks.task import Task
from covey.protocol.turns.news import News
from covey.protocol.turns.turn import Turn


def _key_to_fetch(snapshot: Snapshot, task: Task) -> str:
    """The key of the task's ticket, if its events were committed without their text."""
    key = readable_key(task)
    events = snapshot.find(Event, key=f"key:{key}", newest=True, limit=20) if key else ()
    return key if any(event.ref for event in events) else ""


def obstacle(snapshot: Snapshot, task: Task | None) -> str | None:
    """Why this machine could not brief a role for the task."""
    key = _key_to_fetch(snapshot, task) if task else ""
    if task and key:
        source = connected(snapshot.team.config.sources, key, task.owner)
        if source and not os.environ.get(source.token_env, "").strip():
            return f"Set {source.token_env}, which reads {key}."
    return None


def ticket_section(workspace: Workspace, turn: Turn, task: Task) -> str:
    """What a brief holds beyond the repository: text that is fetched for the run. Raises `NoTicketText`."""
    with workspace.read() as snapshot:
        key = _key_to_fetch(snapshot, task)
        if not key:
            return ""
        events = [event for id in turn.shown if (event := snapshot.get(Event, id))]
    from covey.engine.tickets import ticket_text

    return f"\n## Ticket\n\n{ticket_text.briefing(workspace, task, key, events)}\n"


def with_text(workspace: Workspace, news: News) -> News:
    """What came during a turn, with the text of the events that were committed without it."""
    if not any(event.ref for event in news.events):
        return news
    from covey.engine.tickets import ticket_text

    return news._replace(events=[ticket_text.filled(workspace, event) for event in news.events])
