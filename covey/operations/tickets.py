"""The author's view of the outbox and of tickets."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.operations import replies
from covey.protocol.formats.text import new_id
from covey.protocol.layout import AUTHOR, CONFIG
from covey.protocol.settings.sources import Source, connected
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import backlog
from covey.protocol.tickets import outbox
from covey.protocol.tickets.outbox import DUE, UNSENT, Outgoing, Stage

if TYPE_CHECKING:
    from covey.engine.tickets.post_files import FetchedFile


def messages(workspace: Workspace, latest: int = 20) -> list[Outgoing]:
    """All that are unsent and the latest of the rest, the oldest first."""
    workspace.actor.must_be_author("outbox")
    with workspace.look() as snapshot:
        found = [*snapshot.find(Outgoing, state=UNSENT), *snapshot.find(Outgoing, newest=True, limit=latest)]
        found = [
            replace(each, reason="Paused until `covey resume`.")
            if each.state in DUE and outbox.is_paused(snapshot, each)
            else each
            for each in found
        ]
    return sorted({message.id: message for message in found}.values(), key=lambda message: message.seq)


def texts(workspace: Workspace, found: list[Outgoing]) -> list[str]:
    """Sealed ones are opened, if this machine has the token."""
    with workspace.read() as snapshot:
        return [replies.shown(snapshot, each).text for each in found]


def message(workspace: Workspace, id: str) -> Outgoing:
    workspace.actor.must_be_author("outbox")
    with workspace.look() as snapshot:
        return backlog.by_prefix(snapshot, Outgoing, id, "covey outbox")


def manuals(workspace: Workspace, query: str) -> str:
    """What a role would find in the saved manuals."""
    from covey.engine.tickets.manuals import look_up

    workspace.actor.must_be_author("manuals")
    return look_up(workspace, query)


def _change(workspace: Workspace, id: str, allowed: tuple[Stage, ...], stage: Stage, reason: str) -> Outgoing:
    workspace.actor.must_be_author("outbox")
    claim = new_id()

    def change(draft: Draft) -> Outgoing:
        found = backlog.by_prefix(draft, Outgoing, id, "covey outbox")
        if found.claim == claim:
            return found
        if found.state not in allowed:
            raise BadInput(f"Reply {found.id} is {found.state}, not {' or '.join(allowed)}.")
        draft.describe(AUTHOR, f"reply {found.id} is {stage}")
        return outbox.move(draft, found, stage, reason, claim=claim, attempts=0)

    return workspace.write(change)


def retry(workspace: Workspace, id: str) -> Outgoing:
    return _change(workspace, id, (Stage.FAILED,), Stage.QUEUED, "")


def cancel(workspace: Workspace, id: str) -> Outgoing:
    allowed = (Stage.QUEUED, Stage.FAILED)
    return _change(workspace, id, allowed, Stage.CANCELLED, "The author cancelled it.")


def _about(workspace: Workspace, task_id: str) -> tuple[Source, str]:
    workspace.actor.must_be_outside_turn("ticket TASK")
    with workspace.look() as snapshot:
        task = backlog.lookup(snapshot, task_id)
        source = connected(snapshot.team.config.sources, task.key, task.owner)
    if source is None:
        raise BadInput(f"Task {task.id} is about no ticket or issue that a source in {CONFIG} has a token for.")
    return source, task.key


def ticket(workspace: Workspace, task_id: str, post: int = 0) -> str:
    from covey.engine.tickets import ticket_text
    from covey.outside import connectors

    source, key = _about(workspace, task_id)
    return ticket_text.shown(workspace, key, connectors.connector(source, workspace.now).read(key), post=post)


def attachment(workspace: Workspace, task_id: str, id: int) -> "FetchedFile":
    from covey.engine.tickets import post_files
    from covey.engine.tickets.memo import TicketMemo
    from covey.engine.tickets.reader import TicketReader

    source, key = _about(workspace, task_id)
    with workspace.read() as snapshot:
        reader = TicketReader(workspace, source, key, TicketMemo(), workspace.guard(snapshot.team))
    return post_files.fetch(reader, *post_files.find(reader.read(), id))
