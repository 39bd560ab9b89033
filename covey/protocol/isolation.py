"""A bad record stops only itself."""

from collections.abc import Iterator
from contextlib import contextmanager

from covey.errors import BadInput
from covey.protocol.alerts import notice
from covey.protocol.record import Record
from covey.protocol.snapshot import Draft


@contextmanager
def alone(draft: Draft, record: Record) -> Iterator[None]:
    """If a rule cannot be applied to the record, undo what it wrote, tell the author and go on."""
    try:
        with draft.attempt():
            yield
    except BadInput as error:
        notice.raise_once(draft, f"{record.path} cannot go on. {error}")
