"""What came of reordering a task and of changing a cap."""

from covey.operations.caps import CapInForce, CapSpan
from covey.operations.outcomes import Reordered
from covey.protocol.formats import local
from covey.protocol.formats.text import one_line
from covey.protocol.settings.budgets import Cap
from covey.translation import _, ngettext


def reordered(outcome: Reordered) -> str:
    task = outcome.task
    text = _("“{task}” now comes after “{other}”.") if outcome.is_behind else _("“{task}” now comes before “{other}”.")
    sentences = [text.format(task=one_line(task.title, 50), other=one_line(outcome.other.title, 50))]
    if task.priority != outcome.priority_was:
        sentences.append(_("Its priority is now {priority}.").format(priority=task.priority))
    return " ".join(sentences)


def limits(cap: Cap) -> str:
    parts = []
    if cap.usd is not None:
        parts.append(local.exact_dollars(cap.usd))
    if cap.tokens is not None:
        parts.append(ngettext("{count} token", "{count} tokens", cap.tokens).format(count=local.number(cap.tokens)))
    if cap.turns is not None:
        parts.append(ngettext("{count} turn", "{count} turns", cap.turns).format(count=local.number(cap.turns)))
    return ", ".join(parts)


def cap_name(cap: CapInForce) -> str:
    if cap.role:
        text = _("Daily cap of {role}") if cap.span is CapSpan.DAY else _("Cap on one run of {role}")
        return text.format(role=cap.role)
    return {
        CapSpan.DAY: _("Daily cap of the team"),
        CapSpan.RUN: _("Cap on one run"),
        CapSpan.DISPATCH: _("Cap on one dispatcher's work"),
    }[cap.span]


def cap_set(cap: CapInForce) -> str:
    text = f"{cap_name(cap)}: {limits(cap.cap)}."
    return " ".join([text, _("Today has used that up already.")]) if cap.is_reached else text
