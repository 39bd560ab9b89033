"""Who made a commit: a role in a turn, the author, or covey itself."""

import re
from bisect import bisect_left
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from covey.errors import BadFile
from covey.protocol.formats.text import fold
from covey.protocol.layout import AUTHOR, DISPATCHER
from covey.protocol.snapshot import Row, Snapshot
from covey.protocol.team.team import subject_tag
from covey.protocol.turns.outcome import ACCEPTED
from covey.protocol.turns.turn import Turn

_TRAILER = re.compile(r"^Covey-([\w-]+): (.*)$", re.MULTILINE)
_COMMITTED = re.compile(r"^committer .* (\d{1,11}) [+-]\d+$", re.MULTILINE)


class Origin(NamedTuple):
    commit: str
    when: datetime
    who: str
    """A role's name, `AUTHOR` or `DISPATCHER`."""
    summary: str
    """The commit's subject, without its tag."""
    turn: Turn | None = None
    """`None` also for a role's commit out of turn, or if the turn's file has been deleted."""
    is_approved: bool = False
    """The work landed when the author approved it."""

    @property
    def id(self) -> str:
        """What a person or a role calls the change."""
        return self.turn.id if self.turn else self.commit[:10]


def origin(snapshot: Snapshot, commit: str) -> Origin:
    head, _, message = (snapshot.blob(commit) or b"").decode(errors="replace").partition("\n\n")
    seconds = _COMMITTED.search(head)
    when = datetime.fromtimestamp(int(seconds[1]) if seconds else 0, UTC)
    subject = message.partition("\n")[0]
    role = snapshot.team.tagged(subject)
    is_tagged = role is not None or subject_tag(subject) in (AUTHOR, DISPATCHER)
    trailers: dict[str, list[str]] = {}
    for name, value in _TRAILER.findall(message.rstrip().rpartition("\n\n")[2]):
        trailers.setdefault(name, []).append(value)
    summary = subject.partition("]")[2].strip() if is_tagged or "Id" in trailers else subject
    found = Origin(commit, when, AUTHOR, summary)
    if "Id" not in trailers:
        return found._replace(who=role.name, turn=_turn_around(snapshot, commit, role.name)) if role else found
    if "Turn" in trailers and "Role" in trailers:
        # One commit can end several turns. Only an accepted one brings work.
        turns = [turn for id in trailers["Turn"] if (turn := snapshot.get(Turn, id))]
        turn = max(turns, key=lambda turn: (turn.state in ACCEPTED, turn.changed), default=None)
        who = turn.role if turn else trailers["Role"][0]
        return found._replace(who=who, turn=turn, is_approved="Approved-By" in trailers)
    return found._replace(who=DISPATCHER) if subject_tag(subject) == DISPATCHER else found


def _turn_around(snapshot: Snapshot, commit: str, role: str) -> Turn | None:
    """The turn in which an attached role made a commit of its own: the first that had not ended by then."""

    def as_it_was(turn: Turn | None) -> Turn | None:
        with suppress(BadFile):
            data = snapshot.blob(f"{commit}:{turn.path}") if turn and turn.path.isprintable() else None
            return Turn.parse(turn.path, data) if turn and data else None
        return None

    def had_not_ended(row: Row) -> bool:
        then = as_it_was(snapshot.get(Turn, row.id))
        return then is None or then.ended is None

    rows = snapshot.rows(Turn, role=fold(role))
    at = bisect_left(rows, True, key=had_not_ended)
    turn = snapshot.get(Turn, rows[at].id) if at < len(rows) else None
    if turn is None or not turn.attached:
        return None
    # A turn that was taken with git alone can be claimed after its first commits.
    if as_it_was(turn) or any(other.oid == commit for other in snapshot.by_others(turn.base)):
        return turn
    return None
