"""The report as one page: sections of plain text, and their Markdown."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from covey.operations.chains import Summary
from covey.operations.report import Delay, MorningReport, ReportedTurn
from covey.protocol.alerts.attention import foremost
from covey.protocol.formats import local
from covey.protocol.formats.state_words import state_word
from covey.protocol.formats.text import one_line
from covey.protocol.tasks.chain_wording import chain_reason
from covey.protocol.tasks.chains import ChainState
from covey.protocol.team.usage import Usage
from covey.protocol.turns.turn import Result
from covey.translation import _, ngettext, pgettext

# The most rows that a page shows of each.
NEEDS = 12
DELIVERIES = 5
TROUBLES = 8
TIMELINE = 20

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#!@]|:(?=//)|(?<=www)\.|^[-+=]", re.IGNORECASE)
_NUMBERED = re.compile(r"^(\d+)([.)](?= |$))")
_CODE = re.compile(r"(`(?:covey|git) [^`|]*[^`|\s]`(?=[ .,]|$)|`- \w+: …`(?= ))")

Row = tuple[str, ...]


class Section(NamedTuple):
    title: str
    rows: Sequence[Row]
    header: Row = ()
    """Without one the rows are a list: each is an item and the lines below it."""
    left_out: int = 0


def _turns(count: int) -> str:
    return ngettext("{count} turn", "{count} turns", count).format(count=local.number(count))


def _files(count: int) -> str:
    return ngettext("{count} file", "{count} files", count).format(count=local.number(count))


def _cost(usage: Usage) -> str:
    return _("cost {cost}").format(cost=usage.cost())


def headline(report: MorningReport) -> str:
    start, end = (f"{local.weekday(each)} {local.day(each)} {each:%H:%M}" for each in (report.since, report.now))
    span = _("{start} to {end}").format(start=start, end=end)
    if not report.timeline:
        return _("{span}: no turns.").format(span=span)
    delivered = sum(len(work.delivered) for work in report.roles)
    failed = [entry for entry in report.timeline if entry.result is Result.FAILED]
    parts = [_turns(len(report.timeline)), _("{delivered} delivered").format(delivered=local.number(delivered))]
    if failed:
        parts.append(_("{count} failed").format(count=local.number(len(failed))))
    if report.usage != Usage():
        parts.append(_cost(report.usage))
    return f"{span}: {', '.join(parts)}."


def chain_line(chain: Summary) -> str:
    if chain.cause and chain.state is ChainState.FINISHED:
        state = _("Chain {chain} finished.").format(chain=chain.id)
    elif chain.cause:
        state = _("Chain {chain} stopped.").format(chain=chain.id)
    elif chain.task:
        state = _("Chain {chain} is in round {round} of {rounds}, at {role}.").format(
            chain=chain.id, round=chain.round, rounds=chain.rounds, role=chain.role
        )
    else:
        state = _("Chain {chain} has not started.").format(chain=chain.id)
    used = [_turns(chain.turns), _cost(chain.usage)] if chain.usage != Usage() else [_turns(chain.turns)]
    return " ".join(filter(None, [state, chain_reason(chain), f"({', '.join(used)})"]))


def after_refusal(entry: ReportedTurn) -> str:
    """How a turn ended whose work the checks refused."""
    return _("repaired") if entry.is_delivered else _result(entry)


def _result(entry: ReportedTurn) -> str:
    return state_word("running" if entry.result is Result.OPEN else entry.result)


def sections(report: MorningReport) -> list[Section]:
    """What needs the author comes first. Empty sections are left out."""
    return [section for section in _sections(report) if section.rows]


def _sections(report: MorningReport) -> Iterator[Section]:
    def when(moment: datetime) -> str:
        there = moment.astimezone(report.now.tzinfo)
        hours = (report.now - moment).total_seconds() / 3600
        if hours < 23:
            return f"{there:%H:%M}"
        return f"{local.weekday(there)} {there:%H:%M}" if hours < 6 * 24 else f"{there:%Y-%m-%d %H:%M}"

    def latest(title: str, rows: Sequence[Row], most: int, header: Row = ()) -> Section:
        return Section(title, rows[-most:], header, max(0, len(rows) - most))

    def delivery(entry: ReportedTurn) -> str:
        notes = [_files(entry.files)] if entry.files else []
        if entry.result is not Result.DONE:
            notes.append(_result(entry))
        notes.append(_("turn {turn}").format(turn=entry.turn))
        return f"{when(entry.at)} {entry.summary} ({', '.join(notes)})"

    def refusal(entry: ReportedTurn) -> Row:
        turn = _("turn {turn}").format(turn=entry.turn)
        return (f"{when(entry.at)} {entry.role}: {', '.join(entry.refusals)}; {after_refusal(entry)} ({turn})",)

    def stall(found: Delay) -> Row:
        lasted = (
            _("with no turn since")
            if found.seconds is None
            else _("for {seconds}").format(seconds=local.duration(found.seconds))
        )
        task = _("task {task}").format(task=found.task)
        return (f"{when(found.at)} {found.role}, {task}, {lasted}: {found.cause} {found.remedy}".strip(),)

    needs = [(need.text, need.action) if need.action else (need.text,) for need in foremost(report.needs, NEEDS)]
    yield Section(_("Needs you"), needs or [(_("Nothing."),)], left_out=len(report.needs) - len(needs))
    if report.tickets:
        yield Section(_("Tickets"), [(f"{what}: {figure}",) for what, figure in report.tickets.rows()])
    chains = [(f"{' → '.join(c.roles)}: {one_line(c.mandate, 80)}", chain_line(c)) for c in report.chains]
    yield latest(_("Chains"), chains, TROUBLES)
    delivered = []
    for work in (work for work in report.roles if work.delivered):
        title = work.role
        if len(work.delivered) > DELIVERIES:
            title = _("{title} (the last {deliveries} of {count})").format(
                title=title, deliveries=DELIVERIES, count=local.number(len(work.delivered))
            )
        delivered.append((title, *map(delivery, work.delivered[-DELIVERIES:])))
    yield Section(_("Delivered"), delivered)
    yield latest(_("Refused by the checks"), [refusal(entry) for entry in report.refused], TROUBLES)
    yield latest(_("Stalls"), [stall(found) for found in report.stalls], TROUBLES)
    costs = [
        (work.role, local.number(work.turns), local.duration(work.seconds), *_used(work.usage)) for work in report.roles
    ]
    if report.chat != Usage():
        costs.append((_("(chat, doctor --live)") if report.has_trials else _("(chat)"), "-", "-", *_used(report.chat)))
    if len(costs) > 1:
        seconds = sum(work.seconds for work in report.roles)
        costs.append((_("Total"), local.number(len(report.timeline)), local.duration(seconds), *_used(report.usage)))
    yield Section(_("Time and cost"), costs, (_("Role"), _("Turns"), _("Time"), _("Tokens"), _("Cost")))
    timeline = [
        (when(entry.at), entry.role, _result(entry), local.duration(entry.seconds), one_line(entry.summary, 60))
        for entry in report.timeline[-TIMELINE:]
    ]
    yield Section(
        _("Timeline"),
        timeline,
        (pgettext("column", "Start"), _("Role"), _("Result"), _("Time"), _("Summary")),
        len(report.timeline[:-TIMELINE]),
    )


def _used(usage: Usage) -> Row:
    return ("-", "-") if usage == Usage() else (local.number(usage.tokens), usage.cost())


def left_out(section: Section) -> str:
    return (
        _("{left_out} more are in `covey report --json`.").format(left_out=local.number(section.left_out))
        if section.left_out
        else ""
    )


def _escaped(text: str) -> str:
    """Text that Markdown shows as it is. A command of covey's in backticks stays code, where nothing is markup."""
    parts = _CODE.split(one_line(text, 2000))
    escaped = "".join(part if at % 2 else _MARKUP.sub(r"\\\g<0>", part) for at, part in enumerate(parts))
    return _NUMBERED.sub(r"\1\\\2", escaped.replace("\\``", "\\` `"))


def markdown(report: MorningReport) -> str:
    blocks = ["# " + _("Report"), _escaped(headline(report))]
    for section in sections(report):
        rows = [[_escaped(cell) for cell in row] for row in section.rows]
        if section.header:
            table = [section.header, ["---"] * len(section.header), *rows]
            lines = [f"| {' | '.join(row)} |" for row in table]
        else:
            lines = ["\n  - ".join([f"- {item}", *below]) for item, *below in rows]
        blocks += [f"## {section.title}", "\n".join(lines), left_out(section)]
    return "\n\n".join(filter(None, blocks)) + "\n"
