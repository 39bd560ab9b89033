"""Sealing a message's content with a key that is derived from its source's token: whoever can send it can open it."""

import hmac
import os

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from covey.errors import CoveyError
from covey.outside.contract import Locked
from covey.protocol.settings.sources import Source
from covey.protocol.tickets.content import MessageContent


class OtherToken(CoveyError):
    """The content was sealed with another token, or has been altered."""


def _derived(source: Source, use: bytes) -> bytes:
    token = os.environ.get(source.token_env, "").strip()
    if not token:
        raise Locked(f"The variable {source.token_env} does not hold a token for {source.name}.")
    return HKDF(SHA256(), length=64, salt=None, info=use).derive(token.encode(errors="replace"))


def _cipher(source: Source) -> AESSIV:
    return AESSIV(_derived(source, b"covey outbox"))


def seal(source: Source, key: str, content: MessageContent) -> str:
    """It opens only for the same ticket. The same content gives the same text, so a repeated note is seen as one."""
    return _cipher(source).encrypt(msgspec.json.encode(content), [key.encode()]).hex()


def unseal(source: Source, key: str, sealed: str) -> MessageContent:
    try:
        opened = _cipher(source).decrypt(bytes.fromhex(sealed), [key.encode()])
    except (InvalidTag, ValueError):
        raise OtherToken(f"It was sealed with another token than the one in {source.token_env}.") from None
    return msgspec.json.decode(opened, type=MessageContent)


def digest(source: Source, text: str) -> str:
    """Equal for equal texts, and without the token no way to test a guess."""
    return hmac.new(_derived(source, b"covey digest"), text.encode(errors="replace"), "sha256").hexdigest()[:16]
