"""Deliveries from any script or service that can send a bearer token."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from covey.errors import BadInput
from covey.outside.contract import IncomingEvent, WebhookRequest
from covey.outside.webhook_request import decoded, has_bearer
from covey.protocol.formats.text import decode, fold, new_id, tidy
from covey.protocol.layout import AUTHOR
from covey.protocol.settings.sources import Source
from covey.protocol.tasks.event import Effect, Event, event_id
from covey.protocol.tasks.event_waits import valid_key
from covey.protocol.tasks.task import APPROVAL, TASK_KEY


class _Fields(Struct):
    key: str | int | None = None
    title: str | None = None
    body: str | None = None
    priority: Annotated[int, Meta(ge=1, le=9)] | None = None
    dedup_key: str | int | None = None


def _fields(request: WebhookRequest) -> _Fields:
    text = tidy(decode(request.body, "the body")).strip()
    if not text:
        raise BadInput("The body is empty.")
    try:
        data: Any = decoded(request.body, object)
    except BadInput:
        if "json" in request.headers.get("content-type", "").lower():
            raise
        data = None
    if not isinstance(data, dict) or data.keys().isdisjoint(_Fields.__struct_fields__):
        return _Fields(body=text)
    fields = decoded(request.body, _Fields)
    if fields.body is None and data.keys() - _Fields.__struct_fields__:
        fields.body = text  # the other fields are the message
    return fields


class Generic:
    def __init__(self, source: Source) -> None:
        self._source = source

    def proves(self, request: WebhookRequest, secret: str) -> bool:
        return has_bearer(request.headers.get("authorization", ""), secret)

    def is_push(self, request: WebhookRequest) -> bool:
        return False

    def events(self, request: WebhookRequest) -> list[IncomingEvent]:
        source = self._source
        fields = _fields(request)
        once = fields.dedup_key if fields.dedup_key not in (None, "") else request.headers.get("idempotency-key")
        id = event_id(source.name, new_id(16) if once in (None, "") else str(once))
        has_key = fields.key not in (None, "")
        key = valid_key(str(fields.key) if has_key else f"{source.name}:{id[:10]}")
        if fold(key) in (AUTHOR, APPROVAL) or key.startswith(TASK_KEY):
            raise BadInput(f"The key `{key}` is reserved for covey.", "Send the event with another key.")
        body = fields.body or ""
        first = body.strip().partition("\n")[0]
        heading = body if first in ("{", "[") else first
        event = Event(
            id=id,
            key=key,
            source=source.name,
            title=fields.title or ("" if has_key else heading),
            body=body,
            effect=Effect.OPEN if source.role or fields.title or not has_key else Effect.FOLLOW,
            role=source.role,
            priority=fields.priority or 5,
        )
        return [IncomingEvent(event)]
