"""Caps on model roles, counted from committed turns."""

from collections.abc import Iterable
from datetime import datetime, time
from typing import NamedTuple

from covey.protocol.conversation import spent_since
from covey.protocol.layout import CONFIG, ROLES
from covey.protocol.settings.budgets import Cap
from covey.protocol.settings.config import Config
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Snapshot
from covey.protocol.times import next_at, stamp
from covey.protocol.turn import Result, Turn
from covey.protocol.usage import Usage

DEFAULT_RUN = Cap(usd=5.0)
DEFAULT_DAY = Cap(usd=20.0, turns=100)


class Allowance(NamedTuple):
    """A cap and what has been used of it."""

    name: str
    where: str
    cap: Cap
    used: Usage = Usage()
    turns: int = 0
    in_steps: bool = False
    """Within one run, a cap in turns counts the model's steps, as `max_turns` does."""

    def reached(self, more: Usage | None = None) -> str:
        """A sentence if the cap is reached: before a new turn, or with `more` in the middle of one."""
        cap, used = self.cap, self.used + (more or Usage())
        turns = used.requests if self.in_steps else self.turns
        if cap.usd is not None and used.usd >= cap.usd and (used.usd or more is None):
            limit = f"${cap.usd:g}"
        elif cap.tokens is not None and used.tokens >= cap.tokens:
            limit = f"{cap.tokens:,} tokens"
        elif cap.turns is not None and (self.in_steps or more is None) and turns >= cap.turns:
            limit = f"{cap.turns} turns"
        else:
            return ""
        return f"The budget cap of {limit} {self.name} is reached ({self.where})."


def _over(cap: Cap, default: Cap) -> Cap:
    return Cap(
        **{name: getattr(default if getattr(cap, name) is None else cap, name) for name in Cap.__struct_fields__}
    )


def _turned_away(turn: Turn) -> bool:
    """Otherwise a night of retries during an outage would use up the next day's turns."""
    return turn.state in (Result.LIMITED, Result.REJECTED) and not (turn.usage and turn.usage.tokens)


def spent(name: str, where: str, cap: Cap, turns: Iterable[Turn]) -> Allowance:
    counted = [turn for turn in turns if not _turned_away(turn)]
    return Allowance(name, where, cap, sum((turn.usage for turn in counted if turn.usage), Usage()), len(counted))


def per_run(config: Config, role: Role | None = None) -> Allowance:
    cap = _over(config.budgets.run, DEFAULT_RUN)
    if role and role.budget.run != Cap():
        return Allowance("a run", f"budget.run in {ROLES}/{role.name}.md", _over(role.budget.run, cap), in_steps=True)
    return Allowance("a run", f"budgets.run in {CONFIG}", cap, in_steps=True)


def day_end(snapshot: Snapshot) -> datetime:
    return next_at(time(0), snapshot.now, snapshot.team.config.zone)


def shared(
    snapshot: Snapshot, role: Role | None = None, runner: str = "", began: datetime | None = None
) -> list[Allowance]:
    """The caps that outlast a run: the day's, the role's day's, and that of the dispatch that `began` as `runner`."""
    config = snapshot.team.config
    midnight = datetime.combine(snapshot.now.astimezone(config.zone).date(), time(0), config.zone)
    today = list(snapshot.find(Turn, key=(f"model:{stamp(midnight)}", "model:~")))
    day = spent("a day", f"budgets.day in {CONFIG}", _over(config.budgets.day, DEFAULT_DAY), today)
    found = [day._replace(used=day.used + spent_since(snapshot, midnight))]
    if role:
        own = (turn for turn in today if turn.role == role.name)
        mine = spent(f"a day for {role.name}", f"budget.day in {ROLES}/{role.name}.md", role.budget.day, own)
        found.append(mine._replace(used=mine.used + spent_since(snapshot, midnight, role.name)))
    if began and config.budgets.dispatch != Cap():
        ours = (turn for turn in snapshot.find(Turn, key=(f"at:{stamp(began)}", "at:~")) if turn.runner == runner)
        found.append(spent("a dispatch", f"budgets.dispatch in {CONFIG}", config.budgets.dispatch, ours))
    return found


def first_reached(allowances: Iterable[Allowance], more: Usage | None = None) -> str:
    return next(filter(None, (allowance.reached(more) for allowance in allowances)), "")


def describe(config: Config) -> str:
    """The caps in force, in one line."""
    caps = {
        "a run": per_run(config).cap,
        "a day": _over(config.budgets.day, DEFAULT_DAY),
        "a dispatch": config.budgets.dispatch,
    }
    parts = []
    for span, cap in caps.items():
        amounts = (("${:g}", cap.usd), ("{:,} tokens", cap.tokens), ("{} turns", cap.turns))
        if limits := [form.format(amount) for form, amount in amounts if amount is not None]:
            parts.append(f"{' and '.join(limits)} {span}")
    return "Caps on model roles: " + "; ".join(parts) + "."
