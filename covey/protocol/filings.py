"""New tasks, entries, events and messages: what can wait while the remote is away. Filing one twice changes nothing."""

from msgspec import Struct

from covey.protocol import backlog, chatting, intake, waking
from covey.protocol.conversation import Message
from covey.protocol.event import Event
from covey.protocol.layout import AUTHOR
from covey.protocol.snapshot import Draft
from covey.protocol.task import Task


class NewTask(Struct, frozen=True, tag=True):
    task: Task

    def apply(self, draft: Draft) -> bool:
        if new := not draft.get(Task, self.task.id):
            task = backlog.add(draft, self.task)
            draft.describe(AUTHOR, f"task {task.id} for {task.role}: {task.title}")
        return new


class NewEntry(Struct, frozen=True, tag=True):
    id: str
    text: str

    def apply(self, draft: Draft) -> bool:
        intake.say(draft, self.text, id=self.id)
        return True


class NewEvent(Struct, frozen=True, tag=True):
    event: Event

    def apply(self, draft: Draft) -> bool:
        return waking.receive(draft, self.event)


class NewMessage(Struct, frozen=True, tag=True):
    message: Message

    def apply(self, draft: Draft) -> bool:
        chatting.send(draft, self.message)
        return True


Filing = NewTask | NewEntry | NewEvent | NewMessage
