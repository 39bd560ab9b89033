"""What roles want to send to outside systems."""

from typing import TYPE_CHECKING

from covey.protocol.layout import LEDGER
from covey.protocol.record import Facets, Record
from covey.protocol.snapshot import Draft
from covey.protocol.task import Task
from covey.protocol.text import new_id
from covey.protocol.turn import Turn

if TYPE_CHECKING:
    from covey.protocol.closing import Send


class Outgoing(Record, frozen=True, kw_only=True):
    key: str
    task: str
    turn: str
    internal: bool = False

    folder = f"{LEDGER}/outbox"

    def facets(self) -> Facets:
        return Facets(keys=(f"task:{self.task}",))


def post(draft: Draft, turn: Turn, task: Task, sends: "tuple[Send, ...]") -> None:
    for send in sends:
        draft.put(
            Outgoing(id=new_id(), key=task.key, task=task.id, turn=turn.id, body=send.text, internal=send.internal)
        )
