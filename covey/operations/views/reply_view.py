"""A turn's messages for its ticket, below what the customer wrote."""

from covey.operations.replies import Exchange
from covey.operations.views.spans import Span
from covey.protocol.formats.text import one_line, quoted


def exchange(found: Exchange) -> list[Span]:
    view = [Span(f"{found.key}: {one_line(found.title)}" if found.title else found.key, "bold")]
    if found.problem:
        view.append(Span(f"The customer's message cannot be shown. {found.problem}", "yellow"))
    for post in found.posts:
        view += [Span(f"\n{one_line(post.by, 120)}:", "cyan"), Span(quoted(post.text))]
    for message in found.messages:
        to = f" to {one_line(found.recipient)}" if found.recipient and message.noun == "reply" else ""
        heading = f"\n{message.noun.capitalize()} {message.id}{to}, {message.state}. {message.reason}".rstrip()
        view += [Span(heading, "cyan"), Span(message.text)]
    if found.outdated:
        view.append(Span(f"\n{found.outdated} This will not be sent, and goes back to the role.", "yellow"))
    return view
