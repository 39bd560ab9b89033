"""The support desk's figures for the report."""

from datetime import datetime
from statistics import median

from msgspec import Struct

from covey.protocol.formats import local
from covey.protocol.formats.times import stamp
from covey.protocol.layout import AUTHOR
from covey.protocol.settings.sources import connected
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.task import APPROVAL, UNFINISHED, State, Task
from covey.protocol.team.usage import Usage
from covey.protocol.tickets.content import SendPurpose
from covey.protocol.tickets.outbox import DUE, UNSENT, Outgoing
from covey.protocol.turns.turn import Turn
from covey.protocol.words.statement import tickets_of
from covey.translation import _, ngettext, pgettext


class TicketFigures(Struct, frozen=True, kw_only=True):
    """Each count is of tickets. Those that wait are counted now, the others for the report's time."""

    answered: int
    drafted: int
    handed_over: int
    waiting_for_team: int
    waiting_for_author: int
    waiting_for_customer: int
    first_reply_seconds: float | None
    """The median, from the customer's first message."""
    worked_on: int
    usage: Usage
    usd_each: float

    def rows(self) -> list[tuple[str, str]]:
        waiting = _(
            "{waiting_for_team} for the team, {waiting_for_author} for you, {waiting_for_customer} for the customer"
        ).format(
            waiting_for_team=local.number(self.waiting_for_team),
            waiting_for_author=local.number(self.waiting_for_author),
            waiting_for_customer=local.number(self.waiting_for_customer),
        )
        rows = [(pgettext("tickets", "Answered"), local.number(self.answered))]
        if self.drafted:
            rows.append((_("Drafted for a person"), local.number(self.drafted)))
        rows += [(_("Handed over"), local.number(self.handed_over)), (pgettext("tickets", "Waiting"), waiting)]
        if self.first_reply_seconds is not None:
            rows.append(
                (
                    _("Time to the first reply"),
                    _("{first_reply_seconds} (median)").format(
                        first_reply_seconds=local.duration(self.first_reply_seconds)
                    ),
                )
            )
        if self.usage != Usage():
            each = Usage(usd=self.usd_each, unpriced=self.usage.unpriced, estimated=self.usage.estimated)
            mean = ngettext("{cost} (mean of {count} ticket)", "{cost} (mean of {count} tickets)", self.worked_on)
            rows.append((_("Cost of a ticket"), mean.format(cost=each.cost(), count=local.number(self.worked_on))))
        return rows


def _ticket(snapshot: Snapshot, task: Task | None) -> str:
    """The ticket that the task, or the one that delegated it, is about. Work on a project's issue is a change."""
    keys = tickets_of(snapshot, task) if task and not task.change else ()
    return next((key for key in keys if connected(snapshot.team.config.sources, key)), "")


def _first_reply_seconds(snapshot: Snapshot, reply: Outgoing) -> float | None:
    """An issue is counted from its first task, which is up to one poll late."""
    asked = reply.reading.first_asked
    if not reply.reading.posts:
        earlier = (each for each in snapshot.find(Outgoing, key=f"key:{reply.key}") if each.is_answer and each.sent)
        task = next(snapshot.find(Task, key=f"about:{reply.key}", limit=1), None)
        asked = task.created if task and next(earlier).id == reply.id else None
    return max(0.0, (reply.sent - asked).total_seconds()) if asked and reply.sent else None


def _waiting(snapshot: Snapshot) -> list[str]:
    """For each ticket that waits: for whom."""
    whom = {}
    for task in snapshot.find(Task, state=(*UNFINISHED, State.FAILED), key=("about:", "about:~")):
        if task.key and task.key == _ticket(snapshot, task):
            wait = task.wait if task.state is State.BLOCKED else ""
            if task.state is State.FAILED or wait in (AUTHOR, APPROVAL):
                whom[task.key] = "author"
            else:
                whom[task.key] = "customer" if wait == task.key else "team"
    for message in snapshot.find(Outgoing, state=UNSENT):
        if message.purpose is not SendPurpose.MESSAGE:
            whom[message.key] = "team" if message.state in DUE and whom.get(message.key) != "author" else "author"
    return list(whom.values())


def figures(snapshot: Snapshot, start: datetime, turns: list[Turn]) -> TicketFigures | None:
    """`turns` are those since `start`. `None` if no ticket was worked on or waits."""
    if not snapshot.team.config.sources:
        return None
    sent = list(snapshot.find(Outgoing, key=(f"sent:{stamp(start)}", "sent:~")))
    replies = [message for message in sent if message.purpose is SendPurpose.REPLY]
    tickets = {id: _ticket(snapshot, snapshot.get(Task, id)) for id in {turn.task for turn in turns}}
    worked_on = set(filter(None, tickets.values()))
    waiting = _waiting(snapshot)
    if not (replies or worked_on or waiting):
        return None
    waits = [_first_reply_seconds(snapshot, reply) for reply in replies if reply.is_answer]
    first_waits = [seconds for seconds in waits if seconds is not None]
    usage = sum((turn.usage for turn in turns if turn.usage and tickets[turn.task]), Usage())
    return TicketFigures(
        answered=len({reply.key for reply in replies if reply.is_answer}),
        drafted=len({reply.key for reply in replies if reply.is_draft}),
        handed_over=len({message.key for message in sent if message.purpose is SendPurpose.HAND_OVER}),
        waiting_for_team=waiting.count("team"),
        waiting_for_author=waiting.count("author"),
        waiting_for_customer=waiting.count("customer"),
        first_reply_seconds=median(first_waits) if first_waits else None,
        worked_on=len(worked_on),
        usage=usage,
        usd_each=round(usage.usd / len(worked_on), 6) if worked_on else 0.0,
    )
