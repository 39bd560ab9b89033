"""Seeing the state of the book, and bringing it up to date."""

from msgspec import Struct
from msgspec.structs import replace

from covey.engine.book.surveying import book_state
from covey.engine.workspace import Workspace
from covey.protocol.book import updating
from covey.protocol.book.contents import CHAPTERS, PARATEXT
from covey.protocol.book.state import BookState
from covey.protocol.inbox import intake
from covey.protocol.layout import AUTHOR
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import chain_queue
from covey.protocol.tasks.chains import Chain
from covey.store.git import worktree


class BookUpdate(Struct, frozen=True):
    queued: list[Chain]
    queued_already: int
    left_out: int
    """For lack of room in the queue."""


def state(workspace: Workspace) -> BookState:
    with workspace.look() as snapshot:
        book = book_state(workspace, snapshot)
    changed = worktree.status(workspace.store.git, [CHAPTERS, PARATEXT])
    return replace(book, unsaved=tuple(file.path for file in changed))


def update(workspace: Workspace) -> BookUpdate:
    """Queue a chain for each fact check and each translation that is behind."""
    workspace.actor.must_be_author("book update")
    workspace.catch_up(patient=True)
    book = state(workspace)

    def change(draft: Draft) -> BookUpdate:
        due = list(updating.orders(draft.team, book))
        orders = chain_queue.unqueued(draft, due)
        fitting = orders[: chain_queue.room(draft)]
        if fitting:
            draft.describe(AUTHOR, "bring the book up to date")
            intake.free_from_author(draft)
        queued = [chain_queue.add(draft, order) for order in fitting]
        return BookUpdate(queued, len(due) - len(orders), len(orders) - len(fitting))

    return workspace.write(change)
