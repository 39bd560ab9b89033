"""Adding a ticket's text to what a role reads. The connectors are imported only when there is text to fetch."""

import os

from covey.checks.guard import Guard
from covey.engine.tickets.memo import TicketMemo
from covey.engine.workspace import Workspace
from covey.protocol.formats.text import quoted
from covey.protocol.settings.sources import connected
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.event import Event, readable_key
from covey.protocol.tasks.task import Task
from covey.protocol.team import memory
from covey.protocol.tickets import outbox
from covey.protocol.turns.news import News
from covey.protocol.turns.turn import Turn

_PASSAGES = 4


def _key_to_fetch(snapshot: Snapshot, task: Task) -> str:
    """The key of the task's ticket, if that is a help desk's or its events were committed without their text."""
    key = readable_key(task)
    if outbox.has_notes(task.key) and connected(snapshot.team.config.sources, key, task.owner):
        return key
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


def sections(workspace: Workspace, turn: Turn, task: Task, memo: TicketMemo, guard: Guard) -> str:
    """What a brief holds beyond the repository's plain text. Raises `NoTicketText`."""
    if task.change or not readable_key(task):
        return ""
    with workspace.read() as snapshot:
        key = _key_to_fetch(snapshot, task)
        events = [event for id in turn.shown if (event := snapshot.get(Event, id))]
    if not (key or task.key):
        return ""
    from covey.engine.tickets import earlier_replies, manuals

    parts = {}
    topic = "\n".join([*(event.text for event in reversed(events)), task.title])
    if key:
        from covey.engine.tickets import ticket_text

        parts["Ticket"], topic = ticket_text.briefing(workspace, task, key, events, memo, guard)
    with workspace.read() as snapshot:
        parts["Your last messages for this ticket"] = earlier_replies.on_ticket(snapshot, task.key)
        parts["How the author edited your replies to other customers"] = earlier_replies.lessons(
            snapshot, turn.role, task.key
        )
        recalled = memory.recall(snapshot, turn.role, topic) if key and topic else []
    parts["From your memory, for this ticket"] = "\n\n".join(map(quoted, recalled))
    parts["From the manuals"] = manuals.search(workspace, topic, _PASSAGES)
    return "".join(f"\n## {title}\n\n{text}\n" for title, text in parts.items() if text)


def with_text(workspace: Workspace, news: News, memo: TicketMemo, guard: Guard) -> News:
    """What came during a turn, with the text of the events that were committed without it."""
    if not any(event.ref for event in news.events):
        return news
    from covey.engine.tickets import ticket_text

    return news._replace(events=[ticket_text.filled(workspace, event, memo, guard) for event in news.events])
