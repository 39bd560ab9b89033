"""A message in the team's chat."""

from datetime import datetime

from covey.protocol.record import CONVERSATIONS, Facets, Record
from covey.protocol.snapshot import Snapshot
from covey.protocol.times import stamp
from covey.protocol.usage import Usage


class Message(Record, frozen=True, kw_only=True):
    usage: Usage | None = None

    folder = CONVERSATIONS

    def facets(self) -> Facets:
        return Facets(keys=(f"model:{stamp(self.created)}",) if self.usage else ())


def spent_since(snapshot: Snapshot, start: datetime) -> Usage:
    messages = snapshot.find(Message, key=(f"model:{stamp(start)}", "model:~"))
    return sum((message.usage for message in messages if message.usage), Usage())
