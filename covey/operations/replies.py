"""A reply beside the customer's message: reading it, editing it and approving it."""

from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from covey.engine.workspace import Workspace
from covey.errors import BadInput, CoveyError
from covey.protocol.formats.text import fold, new_id
from covey.protocol.layout import AUTHOR, CONFIG
from covey.protocol.settings.sources import Source, connected
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import Task
from covey.protocol.tickets import outbox
from covey.protocol.tickets.content import MessageContent
from covey.protocol.tickets.outbox import MAX_REPLY_CHARS, UNCLAIMED, Outgoing, Stage
from covey.protocol.turns.turn import Turn
from covey.protocol.words.statement import tickets_of

if TYPE_CHECKING:
    from covey.checks.personal import PersonalDetails
    from covey.outside.contract import Post, Thread

_POSTS = 5
_POST_CHARS = 6000


class ShownPost(NamedTuple):
    by: str
    text: str


class ShownMessage(NamedTuple):
    id: str
    noun: str
    state: Stage
    reason: str
    text: str
    is_editable: bool


class Exchange(NamedTuple):
    """What a turn wrote for its ticket, with what that answers. None of it comes from git in plain text."""

    key: str
    messages: list[ShownMessage]
    title: str = ""
    posts: tuple[ShownPost, ...] = ()
    recipient: str = ""
    problem: str = ""
    """Why the ticket cannot be shown."""
    outdated: str = ""
    """Why an unsent reply will be held back."""

    @property
    def editable(self) -> ShownMessage | None:
        return next((message for message in self.messages if message.is_editable), None)


def _source(snapshot: Snapshot, key: str, preferred: str) -> Source:
    source = connected(snapshot.team.config.sources, key, preferred)
    if source is None:
        raise BadInput(f"No source in {CONFIG} has a token for {key}.")
    return source


def _is_reply(message: Outgoing) -> bool:
    return message.noun in ("reply", "draft")


def shown(snapshot: Snapshot, message: Outgoing) -> ShownMessage:
    from covey.engine.tickets import contents

    is_editable = _is_reply(message) and message.state in UNCLAIMED
    try:
        text = str(contents.opened(connected(snapshot.team.config.sources, message.key, message.source), message))
    except CoveyError as error:
        text = f"[Sealed. {error.message}]"
        is_editable = False
    return ShownMessage(message.id, message.noun, message.state, message.reason, text, is_editable)


def of_turn(snapshot: Snapshot, turn: Turn) -> list[Outgoing]:
    return [message for message in snapshot.find(Outgoing, key=f"task:{turn.task}") if message.turn == turn.id]


def held(workspace: Workspace, id: str) -> list[Outgoing]:
    """What approving the task or the turn with this id would send."""
    with workspace.look() as snapshot:
        turns = [] if not id or snapshot.starting(Task, fold(id)) else snapshot.starting(Turn, fold(id))
        turn = turns[0] if turns else snapshot.get(Turn, backlog.lookup(snapshot, id).turn)
        return [message for message in of_turn(snapshot, turn) if message.state is Stage.HELD] if turn else []


def exchange(workspace: Workspace, messages: list[Outgoing]) -> Exchange:
    """For messages of one turn. The ticket is fetched now."""
    from covey.engine.tickets import last_look, ticket_text
    from covey.outside import connectors
    from covey.outside.contract import HelpDesk

    first = messages[0]
    with workspace.read() as snapshot:
        found = Exchange(first.key, [shown(snapshot, message) for message in messages])
    try:
        with workspace.read() as snapshot:
            connector = connectors.connector(_source(snapshot, first.key, first.source), workspace.now)
        if isinstance(connector, HelpDesk):
            thread, customer = connector.read_with_customer(first.key)
            found = found._replace(recipient=customer.recipient)
        else:
            thread = connector.read(first.key)
    except CoveyError as error:
        return found._replace(problem=error.message)
    with workspace.read() as snapshot:
        asked = [ticket_text.screened(snapshot, post) for post in _answered_by(thread, messages)]
    posts = [ShownPost(post.by, post.text[:_POST_CHARS] + ticket_text.files_line(post)) for post in asked]
    reasons = [last_look.why_outdated(message, thread) for message in messages if message.state in UNCLAIMED]
    return found._replace(title=thread.title, posts=tuple(posts), outdated=next(filter(None, reasons), ""))


def _answered_by(thread: "Thread", messages: list[Outgoing]) -> "list[Post]":
    """The posts since the last answer; for a message that has gone out, those before it."""
    from covey.outside.contract import Party

    ids = {message.id for message in messages}
    end = next((number for number, post in enumerate(thread.posts) if post.marker in ids), len(thread.posts))
    posts = thread.posts[:end]
    is_help_desk = any(post.party is Party.CUSTOMER for post in posts)
    asked: list[Post] = []
    for post in reversed(posts):
        is_answer = post.party in (Party.STAFF, Party.TEAM) if is_help_desk else bool(post.marker)
        if is_answer and asked:
            break
        if not is_answer and (post.party is Party.CUSTOMER or not is_help_desk):
            asked.insert(0, post)
    return asked[-_POSTS:]


def current(workspace: Workspace, messages: list[Outgoing]) -> list[Outgoing]:
    with workspace.read() as snapshot:
        return [snapshot.get(Outgoing, message.id) or message for message in messages]


def require_current(workspace: Workspace, messages: list[Outgoing], found: Exchange) -> None:
    """Give outdated messages back to their role at once, and refuse their approval."""
    from covey.protocol.tickets import holding_back

    def change(draft: Draft) -> None:
        message = draft.get(Outgoing, messages[0].id)
        if message and message.state in UNCLAIMED:
            holding_back.give_back(draft, message, found.outdated)

    workspace.actor.must_be_author_to_answer()
    if found.outdated:
        workspace.write(change)
        raise BadInput(f"Not sent. {found.outdated}", "The role reads that, and writes a new reply.")


def _details(workspace: Workspace, source: Source, key: str) -> "PersonalDetails | None":
    """`None` for an issue, whose texts are not private. Raises `OutsideError`."""
    from covey.checks.personal import PersonalDetails
    from covey.engine.tickets.reader import details_of
    from covey.outside import connectors
    from covey.outside.contract import HelpDesk

    connector = connectors.connector(source, workspace.now)
    if not isinstance(connector, HelpDesk):
        return None
    return details_of(*connector.read_with_customer(key), PersonalDetails())


def edit(workspace: Workspace, messages: list[Outgoing], text: str) -> bool:
    """Put the author's text in place of the reply among the messages. Returns whether it differs."""
    from covey.engine.tickets import contents, earlier_replies

    workspace.actor.must_be_author_to_answer()
    reply = next(filter(_is_reply, messages), None)
    text = backlog.clean(text)
    if reply is None:
        raise BadInput("There is no reply to edit.", "`covey outbox` lists them.")
    if not text or len(text) > MAX_REPLY_CHARS:
        raise BadInput(f"A reply has 1 to {MAX_REPLY_CHARS:,} characters.", "To send none, send the work back.")
    workspace.refuse_secrets_and_names(text, "the reply")
    with workspace.read() as snapshot:
        source = _source(snapshot, reply.key, reply.source)
    was = contents.opened(source, reply)
    if text == was.text:
        return False
    unedited = was.unedited or was.text
    lesson = earlier_replies.lesson(unedited, text, _details(workspace, source, reply.key))
    content = MessageContent(text=text, unedited=unedited, lesson=lesson)
    claim = new_id()

    def change(draft: Draft) -> None:
        message = draft.get(Outgoing, reply.id) or reply
        if message.claim == claim:
            return
        if message.state not in UNCLAIMED:
            raise BadInput(f"Reply {message.id} is {message.state}, and can no longer be edited.", message.reason)
        turn = draft.get(Turn, message.turn)
        draft.describe(AUTHOR, f"edit reply {message.id} to {message.key}")
        edited = replace(contents.holding(source, message, content), claim=claim, corrects=turn.role if turn else "")
        outbox.put(draft, edited)
        task = draft.get(Task, message.task)
        if task:
            backlog.save(draft, task, f"the author edited reply {message.id}")

    workspace.write(change)
    return True


def without_customer(workspace: Workspace, task_id: str, text: str) -> str:
    """The author's words on a ticket's task, with that ticket's details masked. The role can read those there."""
    with workspace.read() as snapshot:
        keys: list[str] = []
        with suppress(BadInput):  # the operation itself names a wrong id
            keys = list(filter(outbox.has_notes, tickets_of(snapshot, backlog.lookup(snapshot, task_id))))
        source = connected(snapshot.team.config.sources, keys[0]) if keys else None
        roles = [role.name for role in snapshot.team.roles]
    if source is None:
        return text
    from covey.checks import personal

    try:
        details = _details(workspace, source, keys[0]) or personal.PersonalDetails()
    except CoveyError as error:
        workspace.warn(f"{error.message} So a customer's name in your words is committed as it is.")
        return personal.masked(text, personal.DetailFinder(personal.PersonalDetails()).of_anybody(text))
    return personal.masked(text, personal.DetailFinder(details, roles).of_ticket(text))
