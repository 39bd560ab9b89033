"""Things that the author should know and that belong to no task."""

from datetime import timedelta

from covey.protocol.formats.text import new_id, one_line
from covey.protocol.formats.times import stamp
from covey.protocol.layout import DISPATCHER, LEDGER
from covey.protocol.record import Facets, Record
from covey.protocol.snapshot import Draft

_AGAIN_AFTER = timedelta(days=1)


class Notice(Record, frozen=True, kw_only=True):
    dismissed: bool = False

    folder = f"{LEDGER}/notices"

    def facets(self) -> Facets:
        return Facets(title=self.body, keys=(f"at:{stamp(self.created)}",))


def raise_once(draft: Draft, text: str) -> None:
    """Say nothing if the same was said in the last day. For what every transaction or autosave finds again."""
    body = one_line(draft.masked(text), 600)
    lately = (f"at:{stamp(draft.now - _AGAIN_AFTER)}", "at:~")
    if all(last.body != body for last in draft.find(Notice, key=lately, newest=True, limit=50)):
        raise_(draft, text)


def raise_(draft: Draft, text: str) -> None:
    draft.put(Notice(id=new_id(), body=one_line(draft.masked(text), 600)))
    draft.describe(DISPATCHER, text)
