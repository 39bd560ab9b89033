"""Markdown that was in `tasks/` before `covey init`. It is no work until `covey task import` takes it."""

from collections.abc import Iterable
from functools import lru_cache

from covey.protocol.formats.text import decode_leniently, encode_leniently, tidy
from covey.protocol.layout import LEDGER

LIST = f"{LEDGER}/not-tasks.txt"
"""One path a line."""


@lru_cache(maxsize=2)
def paths(listing: bytes | None) -> frozenset[str]:
    return frozenset(filter(None, tidy(decode_leniently(listing or b"", LIST)).split("\n")))


def holds(listing: bytes | None, path: str) -> bool:
    return bool(listing) and tidy(path) in paths(listing)


def listing_of(files: Iterable[str]) -> bytes:
    return encode_leniently("".join(f"{tidy(path)}\n" for path in sorted(files)))
