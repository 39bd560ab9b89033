"""Why a role gets no turns for now."""

from datetime import datetime, timedelta, tzinfo
from enum import StrEnum

from covey.protocol.formats import local
from covey.protocol.formats.text import fold, one_line
from covey.protocol.layout import LEDGER
from covey.protocol.record import Facets, Record
from covey.protocol.snapshot import Draft, Snapshot
from covey.translation import _

EVERYONE = ""
_SHORTEST_RETRY = timedelta(seconds=15)
_FIRST_RETRY = timedelta(minutes=15)
_LAST_RETRY = timedelta(hours=1)


class HoldReason(StrEnum):
    PAUSED = "paused"
    LIMITED = "limited"
    REJECTED = "rejected"
    ABSENT = "absent"


class Hold(Record, frozen=True, kw_only=True):
    role: str = EVERYONE
    why: HoldReason
    fallback: bool = False
    """Whether it is the role's fallback that is held."""
    until: datetime | None = None
    attempts: int = 0
    with_team: bool = False
    """It is what is left of the team's pause, since the author has resumed another role."""

    folder = f"{LEDGER}/holds"

    @property
    def is_of_team(self) -> bool:
        return self.role == EVERYONE or self.with_team

    def facets(self) -> Facets:
        return Facets(self.why, fold(self.role), title=self.body)

    def new_path(self) -> str:
        return f"{self.folder}/{self.id}.yaml"


def active(snapshot: Snapshot) -> list[Hold]:
    return [hold for hold in snapshot.find(Hold) if hold.until is None or hold.until > snapshot.now]


def cause(hold: Hold, zone: tzinfo) -> str:
    if hold.with_team:
        return _("The team is paused, but for the roles that you have resumed.")
    name = _("{role}'s fallback").format(role=hold.role) if hold.fallback else hold.role or _("The team")
    until = local.day_and_time(hold.until, zone) if hold.until else None
    text = {
        HoldReason.PAUSED: _("{name} is paused.").format(name=name),
        HoldReason.LIMITED: _("{name} has to wait and goes on by itself at {until}. {body}").format(
            name=name, until=until, body=hold.body
        ),
        HoldReason.REJECTED: _("{name} is stopped: {body}").format(name=name, body=hold.body),
        HoldReason.ABSENT: _("{name} did not finish in time.").format(name=name),
    }[hold.why].strip()
    return f"{text}." if text[-1].isalnum() else text


def remedy(hold: Hold) -> str:
    return {
        HoldReason.PAUSED: _("`covey resume {role}` lifts that.").format(role=hold.role)
        if not hold.is_of_team
        else _("`covey resume` lifts that."),
        HoldReason.LIMITED: "",
        HoldReason.REJECTED: _("Remove the cause, then run `covey resume {role}`.").format(role=hold.role),
        HoldReason.ABSENT: _("Its tasks wait for its next `covey ja {role}`.").format(role=hold.role),
    }[hold.why]


def _id(role: str, why: HoldReason, fallback: bool) -> str:
    return "-".join(filter(None, (why, "fallback_of" if fallback else "", fold(role))))


def impose(
    draft: Draft, role: str, why: HoldReason, text: str, until: datetime | None = None, fallback: bool = False
) -> Hold:
    """Put a hold on the role. After a limit with no known end, each new try waits longer than the last."""
    earlier = draft.get(Hold, _id(role, why, fallback))
    attempts = earlier.attempts + 1 if earlier else 0
    if why is HoldReason.LIMITED and (until is None or until <= draft.now):
        until = draft.now + min(_FIRST_RETRY * 2 ** min(attempts, 4), _LAST_RETRY)
    elif why is HoldReason.LIMITED and until and attempts:  # the reset that was promised last time did not help
        until = max(until, draft.now + min(_SHORTEST_RETRY * 2 ** min(attempts, 6), _FIRST_RETRY))
    hold = Hold(
        id=_id(role, why, fallback),
        role=role,
        why=why,
        fallback=fallback,
        body=one_line(text, 500),
        until=until,
        attempts=attempts,
    )
    return draft.put(hold)


def lift_team_pause(draft: Draft) -> list[Hold]:
    """A role's own pause stays."""
    lifted = [hold for hold in draft.find(Hold, state=HoldReason.PAUSED) if hold.is_of_team]
    for hold in lifted:
        draft.write(hold.path, None)
    return lifted


def split_team_pause(draft: Draft) -> None:
    """Give each role its part of the team's pause, so that one role's can be lifted."""
    if lift(draft, EVERYONE, HoldReason.PAUSED):
        for role in draft.team.roles:
            id = f"{HoldReason.PAUSED}-with_team-{fold(role.name)}"
            draft.put(Hold(id=id, role=role.name, why=HoldReason.PAUSED, with_team=True))


def lift(draft: Draft, role: str | None, *reasons: HoldReason, fallback: bool | None = None) -> list[Hold]:
    """Remove the holds of one role, or with `None` of all; for the given reasons, or for any."""
    found = draft.find(Hold, role=None if role is None else fold(role), state=reasons)
    lifted = [hold for hold in found if fallback in (None, hold.fallback)]
    for hold in lifted:
        draft.write(hold.path, None)
    return lifted
