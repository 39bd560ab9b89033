"""What Zammad's API and webhooks send, as far as covey reads it."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import Struct, field

from covey.outside.contract import PostFile
from covey.protocol.formats.text import fold
from covey.protocol.record import NEVER
from covey.protocol.settings.sources import SourceKind

_MARKER = re.compile(r"\[ref (\w{12})\]\s*\Z")


class Related(Struct):
    """A webhook sends some relations as objects; the API sends their names."""

    name: str = ""
    login: str = ""


def name_of(related: str | Related | None) -> str:
    if isinstance(related, Related):
        return fold(related.name or related.login)
    return fold(related or "")


class ZammadTicket(Struct):
    id: int
    title: str = ""
    state: str | Related | None = None
    group: str | Related | None = None
    owner: str | Related | None = None
    priority: str | Related | None = None
    owner_id: int | None = None
    customer_id: int | None = None
    updated_at: datetime = NEVER

    @property
    def key(self) -> str:
        return f"{SourceKind.ZAMMAD}:ticket:{self.id}"


class _StoredFile(Struct):
    id: int = 0
    filename: str = ""
    preferences: dict[str, Any] | None = None


class Article(Struct):
    id: int = 0
    sender: str | Related | None = None
    type: str | Related | None = None
    internal: bool = False
    by: str | None = field(name="from", default=None)
    to: str | None = None
    cc: str | None = None
    reply_to: str | None = None
    message_id: str | None = None
    in_reply_to: str | None = None
    body: str | None = None
    content_type: str | None = None
    preferences: dict[str, Any] | None = None
    attachments: list[_StoredFile] = []
    created_at: datetime = NEVER

    @property
    def ref(self) -> str:
        return f"article:{self.id}"

    def is_public_from(self, sender: str) -> bool:
        return name_of(self.sender) == sender and not self.internal

    @property
    def is_bulk(self) -> bool:
        """Zammad sets this for mail from lists and programs alike, so a customer may well have written it."""
        return bool((self.preferences or {}).get("is-auto-response"))

    @property
    def marker(self) -> str:
        found = _MARKER.search((self.body or "")[-100:]) if name_of(self.sender) == "agent" else None
        return found[1] if found else ""

    def text(self) -> str:
        body = self.body or ""
        if "html" in (self.content_type or ""):
            from markdownify import markdownify

            with suppress(RecursionError):  # if it is nested too deeply, the markup itself is still readable
                body = markdownify(body, strip=["img"], escape_asterisks=False, escape_underscores=False)
        return body.strip()

    def files(self) -> tuple[PostFile, ...]:
        """Zammad lists a mail's HTML version as an attachment, and an image in the text only by its address there."""
        listed = [each for each in self.attachments if not (each.preferences or {}).get("content-alternative")]
        inline = re.findall(rf'src="/api/v1/ticket_attachment/\d+/{self.id}/(\d{{1,18}})\b', self.body or "")
        names = {int(id): "an image in the text" for id in inline} | {each.id: each.filename for each in listed}
        return tuple(PostFile(id, name) for id, name in names.items())


class ZammadPayload(Struct):
    ticket: ZammadTicket
    article: Article | None = None


class ZammadUser(Struct):
    firstname: str | None = None
    lastname: str | None = None
    email: str | None = None
    phone: str | None = None
    mobile: str | None = None
    fax: str | None = None
    street: str | None = None
    zip: str | None = None
    city: str | None = None
    address: str | None = None


class OwnAddress(Struct):
    email: str = ""


class Choice(Struct):
    """A state, a priority or a group."""

    id: int
    name: str
    active: bool = True
    state_type: str = ""
