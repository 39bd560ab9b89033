"""A ban on a name, proposed by the lead. It points into the author's own words, so no commit repeats the name."""

import msgspec

from covey.errors import BadInput
from covey.protocol.book.corrections import find_name, name_words
from covey.protocol.history import undo_records
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks.task import APPROVAL, Task
from covey.protocol.turns import shelf
from covey.protocol.turns.turn import Turn
from covey.protocol.words import statement as statements
from covey.protocol.words.statement import WINDOW, Statement

_PROPOSAL = "covey forbids the name when the author approves. If this comes back to you, do as the author answers."


class BannedWord(msgspec.Struct, frozen=True):
    """Letters of the statement, and the ending that makes a nominative of them."""

    start: int
    end: int
    ending: str


class Ban(msgspec.Struct, frozen=True):
    statement: str
    words: tuple[BannedWord, ...]

    def name(self, snapshot: Snapshot) -> str:
        said = snapshot.get(Statement, self.statement)
        if said is None:
            return ""
        words = [said.body[word.start : word.end] + word.ending for word in self.words]
        return " ".join(word[:1].upper() + word[1:] for word in words)


def locate(snapshot: Snapshot, name: str) -> tuple[Ban, Statement]:
    """The latest of the author's words that hold the name."""
    for said in list(snapshot.find(Statement, role="", newest=True, limit=WINDOW)):
        found = find_name(said.body, name)
        if found and statements.stands(snapshot, said):
            words = []
            for (start, end), word in zip(found, name_words(name.lower()), strict=True):
                shared = max(n for n in range(len(word) + 1) if said.body[start:end].lower().startswith(word[:n]))
                words.append(BannedWord(start, start + shared, word[shared:]))
            return Ban(said.id, tuple(words)), said
    raise BadInput("That name is not in the author's own words.", "Give it in the nominative, or ask the author.")


def of_task(snapshot: Snapshot, task: Task) -> Ban | None:
    """The ban that the task's latest turn proposes."""
    return shelf.proposal(snapshot, task.id, task.turn, Ban)


def waiting(snapshot: Snapshot) -> list[str]:
    """The names whose ban awaits the author's answer."""
    bans = [of_task(snapshot, task) for task in snapshot.find(Task, key=f"wait:{APPROVAL}")]
    return [name for ban in bans if ban and (name := ban.name(snapshot))]


def propose(draft: Draft, ban: Ban, title: str, parent: Task, role: str) -> Turn | None:
    """Nothing if the author has been asked already."""
    if ban.name(draft) in waiting(draft):
        return None
    turn = undo_records.put_to_author(draft, undo_records.PlannedUndo(title, ()), parent, role, _PROPOSAL)
    shelf.store_proposal(draft, turn.task, turn.id, ban)
    return turn
