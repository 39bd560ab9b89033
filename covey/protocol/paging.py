"""Going back through records. A page is named by a `seq`, so new records do not shift it."""

from itertools import islice
from typing import TypeVar

from covey.protocol.record import Record
from covey.protocol.snapshot import Snapshot

R = TypeVar("R", bound=Record)


def newest_before(snapshot: Snapshot, kind: type[R], before: int | None, limit: int, key: str = "") -> list[R]:
    """The newest first."""
    if before is None:
        return list(snapshot.find(kind, key=key, newest=True, limit=limit))
    newer = max(0, snapshot.last_seq(kind) - before + 1)
    found = snapshot.find(kind, key=key, newest=True, limit=newer + limit)
    return list(islice((record for record in found if record.seq < before), limit))
