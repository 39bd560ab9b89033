"""Who wrote a ticket's mails, and where a reply goes."""

from collections.abc import Collection, Sequence
from email.parser import BytesHeaderParser
from email.utils import getaddresses

from covey.outside.zammad_types import Article, name_of


def is_automatic_answer(mail: bytes) -> bool:
    """Whether the headers show an absence notice or a bounce. Lists, forwarders and web forms give none of these."""
    headers = BytesHeaderParser().parsebytes(mail)

    def value(name: str) -> str:
        return str(headers.get(name, "")).strip().lower()

    by_exchange = "all" in value("x-auto-response-suppress") and "x-ms-exchange-inbox-rules-loop" in headers
    submitted = value("auto-submitted")
    return by_exchange or "auto-replied" in submitted or "vacation" in submitted or value("precedence") == "auto_reply"


def may_be_form(article: Article) -> bool:
    """Zammad takes a web form that mails from the desk's own address for an agent. Such a mail has a Reply-To."""
    is_mail = article.is_public_from("agent") and name_of(article.type) == "email"
    return is_mail and not article.marker and bool(addresses(article.reply_to))


def mailboxes(*lines: str | None) -> list[tuple[str, str]]:
    """The names and addresses in such headers as From."""
    return [(name, address.lower()) for line in lines if line for name, address in getaddresses([line])]


def addresses(*lines: str | None) -> list[str]:
    return [address for _, address in mailboxes(*lines) if "@" in address]


def recipients(
    articles: Sequence[Article], written: Sequence[Article], customer: str, own: Collection[str]
) -> tuple[list[str], Article | None]:
    """Where a reply goes, and the article that it answers. `written` are the customer's articles.

    As in Zammad, that is the last mail's Reply-To or else its sender, but never the desk itself. Anybody who knows a
    ticket's number can write on it, so a sender whom the ticket had not named before is passed over.
    """
    known = set(addresses(customer))
    found: list[str] = []
    answered = None
    for article in articles:
        wanted = [each for each in addresses(article.reply_to) or addresses(article.by) if each not in own]
        is_agents = article.is_public_from("agent")
        if article is articles[0] or is_agents or not known.isdisjoint(addresses(article.by)):
            known.update(addresses(article.by, article.reply_to, article.to, article.cc))
            if article in written and wanted:
                found = wanted
                answered = article
    return found or [each for each in addresses(customer) if each not in own], answered
