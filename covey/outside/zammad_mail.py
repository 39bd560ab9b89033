"""Who wrote a ticket's mails, and where a reply goes."""

from collections.abc import Collection, Sequence
from email.parser import BytesHeaderParser
from email.utils import getaddresses
from typing import NamedTuple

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


def reply_addresses(article: Article, own: Collection[str] = ()) -> list[str]:
    """As in Zammad, a mail's Reply-To or else its sender, but never the desk itself."""
    return [each for each in addresses(article.reply_to) or addresses(article.by) if each not in own]


def has_several_senders(written: Sequence[Article]) -> bool:
    return len({tuple(reply_addresses(article)) for article in written} - {()}) > 1


class Correspondence(NamedTuple):
    """A ticket's articles, and the addresses that decide who is answered."""

    articles: Sequence[Article]
    written: Sequence[Article]
    """The customers' articles."""
    customer: str
    merged: Sequence[str]
    """The customers of the tickets that were merged into it."""
    own: Collection[str]

    def _answerable(self) -> list[Article]:
        """Anybody who knows a ticket's number can write on it, so a sender whom it had not named is passed over."""
        known = set(addresses(self.customer, *self.merged))
        found = []
        for article in self.articles:
            is_agents = article.is_public_from("agent")
            if article is self.articles[0] or is_agents or not known.isdisjoint(addresses(article.by)):
                known.update(addresses(article.by, article.reply_to, article.to, article.cc))
                if article in self.written and reply_addresses(article, self.own):
                    found.append(article)
        return found

    def _is_answered(self, mail: Article) -> bool:
        """A person's answer stands for everybody on the ticket, the team's only for those whom it went to."""
        wanted = set(reply_addresses(mail, self.own))
        earlier = {each.message_id for each in self.written if each.id < mail.id and each.message_id}
        for each in self.articles:
            if each.id > mail.id and each.is_public_from("agent") and not each.is_bulk and each not in self.written:
                has_crossed = each.in_reply_to in earlier
                if not each.marker or (wanted.intersection(addresses(each.to)) and not has_crossed):
                    return True
        return False

    def _queue(self) -> list[Article]:
        """After a merge, the mails that wait for an answer."""
        return [mail for mail in self._answerable() if not self._is_answered(mail)] if self.merged else []

    def put_off(self) -> list[Article]:
        """The mails that wait behind another customer's."""
        queue = self._queue()
        return [mail for mail in queue if reply_addresses(mail, self.own) != reply_addresses(queue[0], self.own)]

    def recipients(self) -> tuple[list[str], Article | None]:
        """Where a reply goes, and the article that it answers."""
        put_off = self.put_off()
        mails = [mail for mail in self._queue() if mail not in put_off] or self._answerable()
        if mails:
            return reply_addresses(mails[-1], self.own), mails[-1]
        return [each for each in addresses(self.customer) if each not in self.own], None
