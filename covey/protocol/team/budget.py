"""Caps on model roles, counted from committed turns and from what running ones have spent."""

from collections.abc import Iterable, Mapping
from datetime import datetime, time
from typing import NamedTuple, Self

from covey.protocol.chat.message import Message, spent_since
from covey.protocol.formats import local
from covey.protocol.formats.times import next_at, stamp
from covey.protocol.layout import CONFIG, ROLES
from covey.protocol.settings.budgets import Cap
from covey.protocol.settings.config import Config
from covey.protocol.settings.role import Role
from covey.protocol.settings.sources import SourceKind, resolved
from covey.protocol.snapshot import Snapshot
from covey.protocol.team.usage import Usage
from covey.protocol.turns.turn import Result, Turn, open_turns
from covey.translation import _, ngettext

DEFAULT_RUN = Cap(usd=5.0)
DEFAULT_DAY = Cap(usd=20.0, turns=100)
_DESK_TURNS = 1000
"""A help desk takes a short turn for each mail, so there the money is the limit that counts."""


class Allowance(NamedTuple):
    """A cap and what has been used of it."""

    name: str
    where: str
    cap: Cap
    used: Usage = Usage()
    turns: int = 0
    in_steps: bool = False
    """Within one run, a cap in turns counts the model's steps, as `max_turns` does."""
    counted: tuple[Turn, ...] = ()

    def with_running(self, running: Mapping[str, Usage]) -> Self:
        """With what runs have spent and not yet committed. `running` has that by turn."""
        used = self.used
        for turn in self.counted:
            if turn.id in running:
                now = running[turn.id]
                booked = turn.usage or Usage()
                usd = max(0.0, now.usd - booked.usd)
                tokens = max(0, now.tokens - booked.tokens)
                used += Usage(usd=usd, input=tokens, estimated=now.estimated)
        return self._replace(used=used)

    def without(self, turn_id: str) -> Self:
        """Without the cost that the turn has committed so far. Its own run adds the whole cost itself."""
        booked = next((turn.usage for turn in self.counted if turn.id == turn_id and turn.usage), Usage())
        return self._replace(used=self.used + Usage(usd=-booked.usd, input=-booked.tokens))

    def reached(self, more: Usage | None = None) -> str:
        """A sentence if the cap is reached: before a new turn, or with `more` in the middle of one."""
        cap = self.cap
        used = self.used + (more or Usage())
        turns = used.requests if self.in_steps else self.turns
        remark = ""
        if cap.usd is not None and used.usd >= cap.usd and (used.usd or more is None):
            limit = local.exact_dollars(cap.usd)
            if used.estimated:
                remark = " " + _("Some of the cost is estimated; `price:` in a role's file gives a model's real price.")
        elif cap.tokens is not None and used.tokens >= cap.tokens:
            limit = ngettext("{count} token", "{count} tokens", cap.tokens).format(count=local.number(cap.tokens))
        elif cap.turns is not None and (self.in_steps or more is None) and turns >= cap.turns:
            limit = ngettext("{count} turn", "{count} turns", cap.turns).format(count=cap.turns)
        else:
            return ""
        return _("The budget cap of {limit} {span} is reached ({where}).{remark}").format(
            limit=limit, span=self.name, where=self.where, remark=remark
        )


def _over(cap: Cap, default: Cap) -> Cap:
    """The cap, with the default's value for each limit that it does not set."""
    return Cap(
        **{name: getattr(default if getattr(cap, name) is None else cap, name) for name in Cap.__struct_fields__}
    )


def _turned_away(turn: Turn) -> bool:
    """Whether the provider refused the turn at once. It is not counted, or an outage would use up the day's turns."""
    return turn.state in (Result.LIMITED, Result.REJECTED) and not (turn.usage and turn.usage.tokens)


def spent(name: str, where: str, cap: Cap, turns: Iterable[Turn]) -> Allowance:
    counted = tuple(turn for turn in turns if not _turned_away(turn))
    used = sum((turn.usage for turn in counted if turn.usage), Usage())
    return Allowance(name, where, cap, used, len(counted), counted=counted)


def per_run(config: Config, role: Role | None = None) -> Allowance:
    cap = _over(config.budgets.run, DEFAULT_RUN)
    if role and role.budget.run != Cap():
        return Allowance("a run", f"budget.run in {ROLES}/{role.name}.md", _over(role.budget.run, cap), in_steps=True)
    return Allowance("a run", f"budgets.run in {CONFIG}", cap, in_steps=True)


def day_end(snapshot: Snapshot) -> datetime:
    return next_at(time(0), snapshot.now, snapshot.team.config.zone)


def _turns_since(snapshot: Snapshot, start: datetime) -> list[Turn]:
    """Models' turns that run or have ended since then. One that runs over midnight counts for the day it ends on."""
    turns = {turn.id: turn for turn in snapshot.find(Turn, key=(f"model:{stamp(start)}", "model:~"))}
    running = {turn.id: turn for turn in open_turns(snapshot).values() if turn.runtime.is_model}
    return list((turns | running).values())


def per_dispatch(snapshot: Snapshot, runner: str, began: datetime) -> Allowance:
    """`runner` is a dispatcher's id, which starts with its clone's, or only the clone's. Triage counts by clone."""
    clone = runner.partition("-")[0]
    cap = snapshot.team.config.budgets.dispatch
    turns = snapshot.find(Turn, key=(f"at:{stamp(began)}", "at:~"))
    found = spent(
        _("a dispatch"),
        _("budgets.dispatch in {config}").format(config=CONFIG),
        cap,
        (t for t in turns if t.runner.startswith(runner)),
    )
    for message in snapshot.find(Message, key=(f"model:{stamp(began)}", "model:~")):
        if any(payer.startswith(clone) for payer in (*message.paid, *message.expected)):
            found = found._replace(used=found.used + message.charged)
    return found


def _midnight(snapshot: Snapshot) -> datetime:
    zone = snapshot.team.config.zone
    return datetime.combine(snapshot.now.astimezone(zone).date(), time(0), zone)


def _day_cap(config: Config) -> Cap:
    has_desk = any(source.kind is SourceKind.ZAMMAD for source in resolved(config.sources))
    return _over(config.budgets.day, Cap(usd=DEFAULT_DAY.usd, turns=_DESK_TURNS) if has_desk else DEFAULT_DAY)


def _day(snapshot: Snapshot, today: list[Turn]) -> Allowance:
    day = spent(_("a day"), _("budgets.day in {config}").format(config=CONFIG), _day_cap(snapshot.team.config), today)
    return day._replace(used=day.used + spent_since(snapshot, _midnight(snapshot)))


def per_day(snapshot: Snapshot) -> Allowance:
    return _day(snapshot, _turns_since(snapshot, _midnight(snapshot)))


def shared(
    snapshot: Snapshot, role: Role | None = None, runner: str = "", began: datetime | None = None
) -> list[Allowance]:
    """The caps that outlast a run: the day's, the role's day's, and that of the dispatch that `began` as `runner`."""
    config = snapshot.team.config
    midnight = _midnight(snapshot)
    today = _turns_since(snapshot, midnight)
    found = [_day(snapshot, today)]
    if role:
        own = (turn for turn in today if turn.role == role.name)
        mine = spent(
            _("a day for {role}").format(role=role.name),
            _("budget.day in {roles}/{role}.md").format(roles=ROLES, role=role.name),
            role.budget.day,
            own,
        )
        found.append(mine._replace(used=mine.used + spent_since(snapshot, midnight, role.name)))
    if began and config.budgets.dispatch != Cap():
        found.append(per_dispatch(snapshot, runner, began))
    return found


def first_reached(allowances: Iterable[Allowance], more: Usage | None = None) -> str:
    return next(filter(None, (allowance.reached(more) for allowance in allowances)), "")


def describe(config: Config) -> str:
    """The caps in force, in one line."""
    caps = {
        "a run": per_run(config).cap,
        _("a day"): _day_cap(config),
        _("a dispatch"): config.budgets.dispatch,
    }
    parts = []
    for span, cap in caps.items():
        amounts = (("${:g}", cap.usd), ("{:,} tokens", cap.tokens), ("{} turns", cap.turns))
        limits = [form.format(amount) for form, amount in amounts if amount is not None]
        if limits:
            parts.append(f"{' and '.join(limits)} {span}")
    return "Caps on model roles: " + "; ".join(parts) + "."
