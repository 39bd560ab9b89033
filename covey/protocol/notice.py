"""Things that the author should know and that belong to no task."""

from covey.protocol.layout import DISPATCHER, LEDGER
from covey.protocol.record import Facets, Record
from covey.protocol.snapshot import Draft
from covey.protocol.text import new_id, one_line
from covey.protocol.times import stamp


class Notice(Record, frozen=True, kw_only=True):
    folder = f"{LEDGER}/notices"

    def facets(self) -> Facets:
        return Facets(title=self.body, keys=(f"at:{stamp(self.created)}",))


def raise_(draft: Draft, text: str) -> None:
    draft.put(Notice(id=new_id(), body=one_line(text, 600)))
    draft.describe(DISPATCHER, text)
