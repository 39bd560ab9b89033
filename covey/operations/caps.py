"""Seeing and changing the caps on spending."""

from enum import StrEnum
from typing import NamedTuple

import msgspec

from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.protocol.formats import frontmatter, nested_yaml
from covey.protocol.formats.text import BOM, decode, fold, one_line
from covey.protocol.layout import AUTHOR, CONFIG, ROLES
from covey.protocol.settings.budgets import Cap
from covey.protocol.settings.chains import parse_cap
from covey.protocol.settings.role import Role, role_name
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.team import budget
from covey.translation import later


class CapSpan(StrEnum):
    RUN = "run"
    DAY = "day"
    DISPATCH = "dispatch"


class CapInForce(NamedTuple):
    span: CapSpan
    role: str
    """Empty for the team's."""
    cap: Cap
    is_reached: bool = False
    """Known only of a day's."""


def in_force(snapshot: Snapshot) -> list[CapInForce]:
    """The team's caps, and those that roles have of their own."""
    config = snapshot.team.config
    day = budget.per_day(snapshot)
    found = [
        CapInForce(CapSpan.DAY, "", day.cap, bool(day.reached())),
        CapInForce(CapSpan.RUN, "", budget.per_run(config).cap),
    ]
    if config.budgets.dispatch != Cap():
        found.append(CapInForce(CapSpan.DISPATCH, "", config.budgets.dispatch))
    for role in snapshot.team.roles:
        if role.budget.day != Cap():
            own = budget.shared(snapshot, role)[-1]
            found.append(CapInForce(CapSpan.DAY, role.name, own.cap, bool(own.reached())))
        if role.budget.run != Cap():
            found.append(CapInForce(CapSpan.RUN, role.name, budget.per_run(config, role).cap))
    return found


def set_(workspace: Workspace, span: str, amount: str, role: str = "") -> CapInForce:
    """`amount` is written as a chain's budget is. The limits that it does not name stay as they are."""
    workspace.actor.must_be_author("cap")
    spans = [each.value for each in CapSpan if not (role and each is CapSpan.DISPATCH)]
    if fold(span) not in spans:
        typed = one_line(span, 40)
        raise BadInput(later("There is no cap `{span}`. Name one of: {spans}.", span=typed, spans=", ".join(spans)))
    chosen = CapSpan(fold(span))

    def change(draft: Draft) -> CapInForce:
        owner = draft.team.role(role) if role else None
        name = owner.name if owner else ""
        cap = parse_cap(amount, getattr(owner.budget if owner else draft.team.config.budgets, chosen))
        limits = {unit: limit for unit, limit in msgspec.structs.asdict(cap).items() if limit is not None}
        draft.describe(AUTHOR, f"cap {name or 'the team'} at {amount} a {chosen}")
        if owner:
            _write_in_role(draft, owner, chosen, limits)
        else:
            text = decode(draft.read(CONFIG) or b"", CONFIG)
            start = BOM if text.startswith(BOM) else ""
            updated = nested_yaml.update(text.removeprefix(BOM), CONFIG, ("budgets", chosen.value), limits)
            draft.write(CONFIG, (start + updated).encode())
        return next(each for each in in_force(draft) if (each.span, each.role) == (chosen, name))

    return workspace.write(change)


def _write_in_role(draft: Draft, role: Role, span: CapSpan, limits: dict[str, float]) -> None:
    path = next(path for path in draft.files(ROLES) if fold(role_name(path) or "") == fold(role.name))
    document = frontmatter.split(decode(draft.read(path) or b"", path), path)
    caps = msgspec.to_builtins(role.budget) | {span.value: limits}
    draft.write(path, document.with_fields(path, {"budget": caps}).text().encode())
    draft.team.role(role.name)  # raises if the file no longer reads
