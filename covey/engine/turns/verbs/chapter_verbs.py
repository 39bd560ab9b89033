"""The lead's verb for the state of the book."""

from covey.engine.turns.open_turn import OpenTurn
from covey.engine.turns.verbs.base import Verb
from covey.engine.turns.verbs.chain_verbs import may_queue, plan_chains
from covey.protocol.book.state import FACT_CHECKER
from covey.protocol.formats.text import counted
from covey.protocol.tasks import chain_queue


class Chapters(Verb, frozen=True):
    """Show what is behind; `update` queues that work."""

    update: bool = False

    @classmethod
    def is_offered(cls, open_turn: OpenTurn) -> bool:
        with open_turn.workspace.read() as snapshot:
            return may_queue(open_turn, snapshot) and bool(snapshot.team.name(FACT_CHECKER))

    def perform(self, open_turn: OpenTurn) -> str:
        from covey.engine.book.surveying import book_state
        from covey.protocol.book import state_text, updating

        edits = open_turn.work_so_far()
        with open_turn.workspace.read() as snapshot:
            book = book_state(open_turn.workspace, snapshot, edits)
            orders = chain_queue.unqueued(snapshot, updating.orders(snapshot.team, book)) if self.update else []
            room = chain_queue.room(snapshot)
            unfinished = chain_queue.mandates(snapshot)
        if self.update:
            if not orders:
                return "Every fact check and translation is up to date, or queued already."
            said = plan_chains(open_turn, orders[:room])
            return f"{said} No room is left for {len(orders) - room} more: tell the author." if orders[room:] else said
        lines = []
        for chapter in book.chapters:
            cells = zip(state_text.header(book), state_text.cells(chapter), strict=True)
            work = "; ".join(f"{name}: {cell}" for name, cell in cells)
            lines.append(f"{chapter.path}, {counted(chapter.words, 'word')}. {work}")
        lines += [*state_text.remarks(book), *(f"Unfinished chain: {mandate}" for mandate in unfinished)]
        return open_turn.guard.redact("\n".join(lines)) or "There are no chapters yet."


VERBS = (Chapters,)
