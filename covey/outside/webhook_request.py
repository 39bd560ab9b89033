"""Checking and decoding what a webhook delivers."""

import hmac
from typing import TypeVar

import msgspec

from covey.errors import BadInput
from covey.outside.contract import WebhookRequest
from covey.protocol.formats.text import BOM

T = TypeVar("T")


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.strip().encode(errors="replace"), expected.encode(errors="replace"))


def is_signed(request: WebhookRequest, secret: str, header: str, algorithm: str, prefix: str = "") -> bool:
    digest = hmac.new(secret.encode(errors="surrogateescape"), request.body, algorithm).hexdigest()
    return _same(request.headers.get(header, "").lower(), prefix + digest)


def has_bearer(authorization: str, token: str) -> bool:
    scheme, _, given = authorization.partition(" ")
    return bool(token) and scheme.lower() == "bearer" and _same(given, token)


def decoded(body: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(body.removeprefix(BOM.encode()), type=shape, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(f"The body is not the expected JSON: {error}.") from None
