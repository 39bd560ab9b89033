"""Blame: a table for a whole file, and an account of each paragraph that holds the words asked about."""

from datetime import datetime
from typing import Any

from covey.engine.blame.blaming import Blamed, Contribution
from covey.operations.views.spans import Span, message, table, when
from covey.protocol.blame.credits import Credit
from covey.protocol.blame.orders import FirstOrder, OrderKind
from covey.protocol.formats.text import counted, one_line
from covey.protocol.layout import AUTHOR

_MOST_ACCOUNTS = 5
SHALLOW = "This clone lacks older history, so its oldest commit gets the credit. `git fetch --unshallow` gets the rest."


def view(blamed: Blamed, now: datetime, most: int | None = None) -> list[Span]:
    """`most` limits the table's rows."""
    credits = blamed.credits
    if not credits:
        return [message(f"{blamed.path} is empty.")]
    notes = [message(SHALLOW)] if blamed.is_shallow else []
    if blamed.wanted and (len(credits) <= _MOST_ACCOUNTS or credits[0].removed):
        return [span for credit in credits[:_MOST_ACCOUNTS] for span in _account(blamed, credit, now)] + notes
    shown = credits[:most]
    if len(shown) < len(credits):
        notes.append(message(f"Not shown: {counted(len(credits) - len(shown), 'row')}. Give words to narrow it."))
    return _overview(blamed, shown, now) + notes


def _overview(blamed: Blamed, credits: list[Credit], now: datetime) -> list[Span]:
    names = {touch: f"{each.origin.id} {each.origin.who}" for touch, each in blamed.contributions.items()}
    rows = [("Line", "Written", "Last changed", credits[0].path)]
    for credit in credits:
        changed = "" if credit.changed == credit.written else names[credit.changed]
        rows.append((str(credit.line), names[credit.written], changed, one_line(credit.words, 60)))
    named = {touch: blamed.contributions[touch] for credit in credits for touch in (credit.written, credit.changed)}
    orders = [("Turn", "When", "Goes back to")]
    for touch, each in sorted(named.items(), key=lambda pair: pair[1].origin.when):
        orders.append((names[touch], when(each.origin.when, now), _cause(each, 80)))
    return [*table(rows), Span(""), *table(orders)]


def _account(blamed: Blamed, credit: Credit, now: datetime) -> list[Span]:
    place = f"{credit.path}:{credit.line}"
    if credit.removed:
        place = f"These words are no longer in {blamed.path}. They stood at {place}:"
    rows = []
    for deed, touch in credit.deeds():
        each = blamed.contributions[touch]
        label = "turn" if each.origin.turn else "commit"
        said = f"{each.origin.who}, {label} {each.origin.id}, {when(each.origin.when, now)}"
        if touch == credit.written and credit.written.path != credit.path:
            said += f", in {credit.written.path}"
        rows += [(deed, said), ("", _cause(each, 300))]
    return [Span(place, "bold"), Span(f"  {credit.excerpt(blamed.wanted)}"), *table(rows, "  ")]


def _cause(contribution: Contribution, limit: int) -> str:
    order = contribution.order
    if order is None:
        return one_line(contribution.origin.summary, limit)
    return f"{_kind_of(order)} ({'chain' if order.kind is OrderKind.CHAIN else 'task'} {order.id}): " + one_line(
        order.text, limit
    )


def _kind_of(order: FirstOrder) -> str:
    if order.kind is OrderKind.HEARTBEAT:
        return "a heartbeat"
    if order.kind is OrderKind.EVENT:
        return f"an event from {order.by}"
    return "your order" if order.by == AUTHOR else f"an order of {order.by}"


def as_json(blamed: Blamed) -> list[dict[str, Any]]:
    changes = {touch: _change_as_json(each) for touch, each in blamed.contributions.items()}
    return [
        {
            "path": credit.path,
            "line": credit.line,
            "text": credit.words,
            "written": changes[credit.written],
            "written_in": credit.written.path,
            "changed": changes[credit.changed],
            "restored": changes[credit.restored] if credit.restored else None,
            "added": changes[credit.added] if credit.added else None,
            "removed": changes[credit.removed] if credit.removed else None,
            "moved_to": credit.moved_to or None,
        }
        for credit in blamed.credits
    ]


def _change_as_json(contribution: Contribution) -> dict[str, Any]:
    origin, order = contribution
    return {
        "turn": origin.turn.id if origin.turn else None,
        "role": origin.who,
        "commit": origin.commit,
        "when": origin.when,
        "summary": origin.summary,
        "order": order._asdict() if order else None,
    }
