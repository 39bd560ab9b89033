"""Blame as a role reads it: short, and with nothing from the tasks of unrelated work."""

from datetime import tzinfo
from itertools import groupby

from covey.engine.blame.blaming import Blamed
from covey.protocol.blame.credits import Credit, Touch
from covey.protocol.blame.orders import FirstOrder, OrderKind
from covey.protocol.formats.text import counted, one_line
from covey.protocol.layout import AUTHOR

_MOST_ROWS = 40
_MOST_ACCOUNTS = 3


def text(blamed: Blamed, own_order: FirstOrder | None, zone: tzinfo | None) -> str:
    """`own_order` is the one that the asking role's task goes back to."""
    credits = blamed.credits
    if not credits:
        return f"{blamed.path} is empty."
    names = {touch: _name(blamed, touch, own_order, zone) for touch in blamed.contributions}
    lines = ["Landed work only; your own edits are not in it."]
    if blamed.is_shallow:
        lines.append("This clone lacks older history, so its oldest commit gets the credit.")
    if blamed.wanted:
        lines += [_account(credit, blamed.wanted, names) for credit in credits[:_MOST_ACCOUNTS]]
        if len(credits) > _MOST_ACCOUNTS:
            lines.append(f"[Cut: {counted(len(credits) - _MOST_ACCOUNTS, 'other place')}. Give more words.]")
        return "\n".join(lines)
    runs = [list(run) for _, run in groupby(credits, key=lambda credit: (credit.written, credit.changed))]
    lines += [_row(run, names) for run in runs[:_MOST_ROWS]]
    if len(runs) > _MOST_ROWS:
        lines.append(f"[Cut at line {runs[_MOST_ROWS][0].line}. For a later passage, give some of its words.]")
    return "\n".join(lines)


def _name(blamed: Blamed, touch: Touch, own_order: FirstOrder | None, zone: tzinfo | None) -> str:
    origin, order = blamed.contributions[touch]
    name = f"{origin.who} {origin.id} {origin.when.astimezone(zone):%Y-%m-%d}"
    if order is None:
        return name
    if order == own_order:
        return f"{name} (same order as yours)"
    if order.kind in (OrderKind.HEARTBEAT, OrderKind.EVENT):
        return f"{name} ({order.kind})"
    return f"{name} (author's order {order.id})" if order.by == AUTHOR else name


def _row(run: list[Credit], names: dict[Touch, str]) -> str:
    first = run[0]
    place = f"{first.line}-{run[-1].line}" if len(run) > 1 else str(first.line)
    changed = "" if first.changed == first.written else f", last changed by {names[first.changed]}"
    return f"{place} “{one_line(first.words, 30)}”: {names[first.written]}{changed}"


def _account(credit: Credit, wanted: str, names: dict[Touch, str]) -> str:
    deeds = "".join(f"\n  {deed} by {names[touch]}" for deed, touch in credit.deeds())
    was = "Was at " if credit.removed else ""
    return f"{was}{credit.path}:{credit.line}: {credit.excerpt(wanted)}{deeds}"
