"""What a ticket, as it is just before sending, means for a message. These are rules only."""

from covey.outside.contract import Party, Post, Thread
from covey.protocol.tickets import outbox
from covey.protocol.tickets.content import SendPurpose
from covey.protocol.tickets.holding_back import WRITTEN_AGAIN
from covey.protocol.tickets.outbox import Outgoing, Stage


def files_ticket(message: Outgoing) -> bool:
    return message.purpose in (SendPurpose.FILING, SendPurpose.HAND_OVER) and not message.is_draft


def may_have_filed(message: Outgoing) -> bool:
    return files_ticket(message) and message.state is Stage.SENDING


def has_arrived(message: Outgoing, thread: Thread) -> bool:
    """Filing leaves no marker on an issue, and none that can be read once the ticket is in another group."""
    if any(post.marker == message.id for post in thread.posts):
        return True
    shows_markers = outbox.has_notes(message.key) and bool(thread.posts)
    return may_have_filed(message) and thread.ended is not None and not shows_markers


def _unread(message: Outgoing, thread: Thread) -> list[Post]:
    """The posts that the role did not have when it wrote, apart from its own reply."""
    if not message.reading.posts:
        return []
    unread = [post for post in thread.posts if post.party.is_in_conversation and post.ref not in message.reading.posts]
    return [post for post in unread if not (post.marker and post.marker == message.after)]


def is_answered_by_person(message: Outgoing, thread: Thread) -> bool:
    people = [post for post in thread.posts if post.party in (Party.CUSTOMER, Party.STAFF)]
    return bool(people) and people[-1].party is Party.STAFF and people[-1] in _unread(message, thread)


def has_new_question(message: Outgoing, thread: Thread) -> bool:
    is_new = any(post.party is Party.CUSTOMER for post in _unread(message, thread))
    return is_new and not is_answered_by_person(message, thread)


def would_bury_next_customer(message: Outgoing, thread: Thread) -> bool:
    """Only a reply brings the next customer's mail into view, so filing alone would leave it unread."""
    is_waiting = any(post.party is Party.NEXT_CUSTOMER for post in thread.posts)
    return is_waiting and message.purpose is SendPurpose.FILING and not message.is_draft


def why_outdated(message: Outgoing, thread: Thread) -> str:
    """Why the role has to look again, or nothing."""
    if not message.can_be_outdated:
        return ""
    if has_new_question(message, thread):
        return WRITTEN_AGAIN
    if any(post.party is Party.TEAM for post in _unread(message, thread)):
        return "Another reply has reached the ticket since."
    return ""
