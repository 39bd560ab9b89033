"""How far an outside system has been polled."""

from datetime import datetime, timedelta
from hashlib import blake2s

from msgspec.structs import replace

from covey.protocol.formats.text import slug
from covey.protocol.layout import DISPATCHER, LEDGER
from covey.protocol.record import Record
from covey.protocol.settings.sources import Source
from covey.protocol.snapshot import Draft

_STALE = timedelta(days=1)


class Cursor(Record, frozen=True, kw_only=True):
    start: datetime
    """What happened before this is never taken in."""
    since: datetime
    """Whatever last changed before this has been taken in."""

    folder = f"{LEDGER}/cursors"

    def new_path(self) -> str:
        return f"{self.folder}/{self.id}.yaml"


def cursor_id(source: Source, feed: str) -> str:
    """`feed` is a repository, or nothing for all of a source's tickets."""
    digest = blake2s(f"{source.name}\0{feed}".encode(errors="replace"), digest_size=4).hexdigest()
    return "-".join(filter(None, (slug(source.name), slug(feed), digest)))


def advance(draft: Draft, cursor: Cursor, *, anyway: bool) -> None:
    """Store the cursor: `anyway` when the poll found events, and otherwise once a day at most, to save commits."""
    stored = draft.get(Cursor, cursor.id)
    if stored is None or cursor.since - stored.since > (timedelta() if anyway else _STALE):
        draft.put(replace(stored or cursor, since=cursor.since))
        draft.describe(DISPATCHER, f"polled {cursor.id}")
