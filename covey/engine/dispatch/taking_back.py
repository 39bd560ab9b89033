"""Noticing that a turn's holder is gone, and taking the turn back."""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from covey.engine.dispatch.liveness import is_ours
from covey.engine.projects import sites
from covey.engine.turns import landing, tree_pool
from covey.engine.workspace import Workspace
from covey.errors import Obstructed, Pruned, Refused
from covey.protocol.formats.times import show_duration
from covey.protocol.projects.changes import HeadMoved
from covey.protocol.snapshot import Draft
from covey.protocol.team.usage import Usage
from covey.protocol.turns import closing
from covey.protocol.turns.applying import Conflict
from covey.protocol.turns.closing import TakenBack, Unread
from covey.protocol.turns.outcome import LANDING, TurnOutcome
from covey.protocol.turns.turn import Result, Turn

_REMEMBERED = 200


def first_seen(workspace: Workspace, what: str) -> datetime:
    """When this clone first saw something, by its own clock. No other machine's clock is ever trusted."""
    seen = workspace.repo.local.load("seen") or {}
    now = workspace.now()
    if what in seen:
        moment = datetime.fromisoformat(seen[what])
        if moment <= now:
            return moment
    workspace.repo.local.save("seen", dict([*seen.items(), (what, now.isoformat())][-_REMEMBERED:]))
    return now


def deadline(workspace: Workspace, turn: Turn, grace: float) -> datetime | None:
    """When to take the turn back. A live dispatcher in this clone keeps its own time."""
    ours = is_ours(workspace, turn)
    if ours and not turn.attached:
        return None
    began = (
        turn.created + timedelta(seconds=1)
        if ours and not turn.renewed
        else first_seen(workspace, f"{turn.id} {turn.renewed}")
    )
    return began + timedelta(seconds=turn.timeout + (0 if ours else grace))


def overdue(workspace: Workspace, turn: Turn) -> Turn | None:
    def take_back(draft: Draft) -> Turn | None:
        now = draft.get(Turn, turn.id)
        if now is None or now.state is not Result.OPEN or now.renewed != turn.renewed:
            return None
        if now.attached and closing.why_taken_back(draft, now.id):
            return None  # it handed over at the last moment
        waited = show_duration(turn.timeout)
        if not now.attached:
            return closing.close(
                draft, now, TurnOutcome(result=Result.LOST, summary=f"Its runner was silent for over {waited}.")
            )
        said = f"It gave no sign for {waited}." if now.renewed else f"It did not show up within {waited}."
        return closing.close(draft, now, TurnOutcome(result=Result.ABSENT, summary=said))

    return workspace.transact(take_back)


def after_death(workspace: Workspace, turn: Turn, why: str = "Its runner died.") -> Turn:
    """Commit the outcome that a dead dispatcher of this clone had saved, or else keep its work and reopen the task."""
    stored = sites.stored_for(workspace, turn)
    kept = tree_pool.rescue(workspace, turn.id, stored, turn.role)
    finished, usage = landing.left_behind(workspace, turn)
    ended = None
    if finished:
        with suppress(TakenBack, Unread, Conflict, Obstructed, Refused, Pruned, HeadMoved):
            land = partial(landing.land, gated=turn.runtime.is_model, project=landing.project_work(workspace, turn))
            ended = workspace.transact(lambda draft: land(draft, turn, finished))
    if usage is None and turn.runtime.is_model:
        usage = Usage()  # no request of its run had ended, so its share of the day's cap is not charged
    lost = TurnOutcome(result=Result.LOST, summary=why, usage=usage, kept=kept)
    ended = ended or workspace.transact(lambda draft: landing.give_up(draft, turn, lost))
    landing.forget(workspace, turn)
    if kept and ended.state in LANDING and not ended.kept:
        stored.objects.set_ref(kept, None)
    return ended
