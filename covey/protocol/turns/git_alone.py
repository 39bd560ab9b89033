"""Work pushed with git alone: it ends the turn, goes back to the role, or comes off the branch."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from covey.protocol.alerts import notice
from covey.protocol.formats.text import listed, quoted
from covey.protocol.layout import CHAT, DISPATCHER, INBOX, LEDGER, MEMORY, STATE, inside
from covey.protocol.record import kind_of
from covey.protocol.snapshot import EXECUTABLE, PLAIN, Draft, Edit, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns import applying, keyboard
from covey.protocol.turns.outcome import MAX_REPAIRS, TurnOutcome
from covey.protocol.turns.turn import Turn, open_turns


def is_bookkeeping(edit: Edit, role: str, own: Collection[str] = ()) -> bool:
    """Whether the edit does by hand what covey's verbs would do. `own` are the files of the role's turn and task."""
    path = edit.path
    if edit.after and edit.after.mode not in (PLAIN, EXECUTABLE):
        return False
    filed = edit.before is None and (kind_of(path) is Task or (inside(path, CHAT) and not inside(path, LEDGER)))
    return filed or inside(path, f"{MEMORY}/{role}") or (path in (STATE, INBOX, *own) and edit.after is not None)


def close_or_hand_back(draft: Draft, turn: Turn, outcome: TurnOutcome, again: str = "Then hand over again.") -> Turn:
    """Close the turn, or hand the keyboard back if the checks refused the work or something is unread."""
    from covey.protocol.turns import closing  # `status` reads this module, and has no use for that one

    if outcome.is_refused and turn.repairs >= MAX_REPAIRS:
        keyboard.hand(draft, turn.lane, turn.role)
        return closing.close(draft, turn, outcome.out_of_repairs())
    unread = closing.unread(draft, turn, outcome.result, outcome.seen)
    if not (outcome.is_refused or unread):
        return closing.close(draft, turn, outcome)
    refused = f"The checks refused your work:\n{quoted(outcome.findings)}" if outcome.is_refused else ""
    told = "\n\n".join(filter(None, ["## The keyboard is back with you", refused, unread.text(), again]))
    draft.describe(DISPATCHER, f"back to {turn.role}: {'the checks refused the work' if refused else 'unread entries'}")
    if keyboard.holder(draft, turn.lane) != turn.role:
        keyboard.hand(draft, turn.lane, turn.role, f"turn {turn.id}, task {turn.task}")
    back = replace(
        turn,
        body=f"{turn.body}\n{told}\n",
        repairs=turn.repairs + 1 if refused else turn.repairs,
        shown=tuple(dict.fromkeys((*turn.shown, *unread.ids))),
        refusals=tuple(dict.fromkeys((*turn.refusals, *outcome.refusals))),
        refused=outcome.refused,
        renewed=draft.now,
    )
    return draft.put(back)


class Withdrawal(Struct, frozen=True, kw_only=True):
    """How the pushed work of an ended turn comes off the branch."""

    edits: tuple[Edit, ...]
    told: str
    findings: str = ""
    """Those that the turn's report does not have yet."""
    entangled: tuple[str, ...] = ()
    """Files in which others have rewritten the role's lines since."""
    kept: str = ""


def settle(draft: Draft, turn: Turn, withdrawal: Withdrawal | None) -> bool:
    """Take an ended turn's pushed work off the branch, or let it stay. False if somebody else has settled it."""
    if draft.get(Turn, turn.id) != turn:
        return False
    settled = replace(turn, unsettled=False, refused=())
    if withdrawal is None:
        draft.describe(DISPATCHER, f"what {turn.role} pushed in turn {turn.id} is checked, and stays")
        draft.put(settled)
        return True
    draft.describe(DISPATCHER, f"take off what {turn.role} pushed in turn {turn.id}: it did not pass the checks")
    applying.land(draft, withdrawal.edits)
    told = f"{withdrawal.told}\n\nFindings:\n{quoted(withdrawal.findings)}" if withdrawal.findings else withdrawal.told
    draft.put(replace(settled, changed=0, kept=withdrawal.kept or turn.kept, body=f"{turn.body}\n{told}\n"))
    task = draft.get(Task, turn.task)
    if task and task.state is not State.DONE:
        if withdrawal.kept and task.turn == turn.id:
            task = replace(task, kept=withdrawal.kept, resume=True)
        backlog.note(draft, task, DISPATCHER, withdrawal.told)
    if withdrawal.entangled:
        notice.raise_(
            draft,
            f"Some refused work of {turn.role} may be left on the branch, because others have changed it since. "
            f"Compare `covey log {turn.id}` with {', '.join(withdrawal.entangled)}.",
        )
    return True


def postpone(draft: Draft, turn: Turn, withdrawal: Withdrawal) -> bool:
    """Record that the work has failed, while it cannot be taken off. False if that is known already."""
    if turn.refused or not withdrawal.edits or draft.get(Turn, turn.id) != turn:
        return False
    draft.describe(DISPATCHER, f"what {turn.role} pushed in turn {turn.id} did not pass the checks")
    body = f"{turn.body}\nFindings:\n{quoted(withdrawal.findings)}\n"
    draft.put(replace(turn, refused=tuple(edit.path for edit in withdrawal.edits), body=body))
    return True


class OnBranch(NamedTuple):
    text: str
    action: str
    task: str


def on_branch(snapshot: Snapshot) -> Iterator[OnBranch]:
    """Pushed work that is on the branch although it has failed the checks, or its turn ended before them."""
    for turn in open_turns(snapshot).values():
        if turn.refused:
            yield OnBranch(_failing(turn), "covey takes it off if the turn ends without a repair.", turn.task)
    for turn in snapshot.find(Turn, key="unsettled"):
        unchecked = f"What {turn.role} pushed in turn {turn.id} is on the branch and has not been checked."
        action = "`covey dispatch` takes off what fails, unless you have uncommitted changes in those files."
        yield OnBranch(_failing(turn) if turn.refused else unchecked, action, turn.task)


def _failing(turn: Turn) -> str:
    return f"Work of {turn.role} that failed the checks is on the branch: {listed(turn.refused)}."
