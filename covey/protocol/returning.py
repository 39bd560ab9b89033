"""A hand-over made with git alone: it ends the turn, or the keyboard goes back to the role."""

from collections.abc import Collection

from msgspec.structs import replace

from covey.protocol import closing, keyboard, news
from covey.protocol.ending import MAX_REPAIRS, Ending
from covey.protocol.layout import CHAT, DISPATCHER, INBOX, LEDGER, MEMORY, STATE, inside
from covey.protocol.record import kind_of
from covey.protocol.snapshot import EXECUTABLE, PLAIN, Draft, Edit
from covey.protocol.task import Task
from covey.protocol.text import quoted
from covey.protocol.turn import Result, Turn


def is_bookkeeping(edit: Edit, role: str, own: Collection[str] = ()) -> bool:
    """What a role does through covey's verbs, and has to do by hand without them. `own` are its turn and task files."""
    path = edit.path
    if edit.after and edit.after.mode not in (PLAIN, EXECUTABLE):
        return False
    filed = edit.before is None and (kind_of(path) is Task or (inside(path, CHAT) and not inside(path, LEDGER)))
    return filed or inside(path, f"{MEMORY}/{role}") or (path in (STATE, INBOX, *own) and edit.after is not None)


def conclude(draft: Draft, turn: Turn, ending: Ending, again: str = "Then hand over again.") -> Turn:
    """The ended turn; or the open one, if `ending` has findings or has not seen all that is there to read."""
    refusals = tuple(dict.fromkeys((*turn.refusals, *ending.refusals)))
    if ending.findings and turn.repairs >= MAX_REPAIRS:
        summary = f"The checks refused the work after {MAX_REPAIRS} repairs."
        keyboard.hand(draft, turn.lane, turn.role)
        return closing.close(draft, turn, replace(ending, result=Result.FAILED, summary=summary, work=(), next=""))
    unread = news.unread(draft, turn.role, draft.get(Task, turn.task), ending.seen)
    if not (ending.findings or unread.events or any(not entry.copy for entry in unread.entries)):
        return closing.close(draft, turn, ending)
    refused = f"The checks refused your work:\n{quoted(ending.findings)}" if ending.findings else ""
    told = "\n\n".join(filter(None, ["## The keyboard is back with you", refused, unread.text(), again]))
    draft.describe(DISPATCHER, f"back to {turn.role}: {'the checks refused the work' if refused else 'unread entries'}")
    if keyboard.holder(draft, turn.lane) != turn.role:
        keyboard.hand(draft, turn.lane, turn.role, f"turn {turn.id}, task {turn.task}")
    shown = tuple(dict.fromkeys((*turn.shown, *unread.ids)))
    repairs = turn.repairs + bool(refused)
    return draft.put(
        replace(turn, body=f"{turn.body}\n{told}\n", repairs=repairs, shown=shown, refusals=refusals, renewed=draft.now)
    )
