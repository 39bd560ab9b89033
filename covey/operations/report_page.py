"""The report as one page: sections of plain text, and their Markdown."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from covey.operations.chains import Summary
from covey.operations.report import Delay, MorningReport, ReportedTurn
from covey.protocol.alerts.attention import foremost
from covey.protocol.formats.text import counted, one_line
from covey.protocol.formats.times import show_duration
from covey.protocol.team.usage import Usage
from covey.protocol.turns.turn import Result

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


def headline(report: MorningReport) -> str:
    span = f"{report.since:%a %d %b %H:%M} to {report.now:%a %d %b %H:%M}"
    if not report.timeline:
        return f"{span}: no turns."
    failed = [entry for entry in report.timeline if entry.result is Result.FAILED]
    parts = [counted(len(report.timeline), "turn"), f"{sum(len(work.delivered) for work in report.roles):,} delivered"]
    if failed:
        parts.append(f"{len(failed):,} failed")
    if report.usage != Usage():
        parts.append(f"cost {report.usage.cost()}")
    return f"{span}: {', '.join(parts)}."


def chain_line(chain: Summary) -> str:
    state = f"{chain.state}." if chain.cause else f"is in round {chain.round} of {chain.rounds}, at {chain.role}."
    if not (chain.cause or chain.task):
        state = "has not started."
    reason = f" {chain.reason}" if chain.reason else ""
    cost = f", cost {chain.usage.cost()}" if chain.usage != Usage() else ""
    return f"Chain {chain.id} {state}{reason} ({counted(chain.turns, 'turn')}{cost})"


def sections(report: MorningReport) -> list[Section]:
    """What needs the author comes first. Empty sections are left out."""
    return [section for section in _sections(report) if section.rows]


def _sections(report: MorningReport) -> Iterator[Section]:
    def when(moment: datetime) -> str:
        local = moment.astimezone(report.now.tzinfo)
        hours = (report.now - moment).total_seconds() / 3600
        if hours < 23:
            return f"{local:%H:%M}"
        return f"{local:%a %H:%M}" if hours < 6 * 24 else f"{local:%Y-%m-%d %H:%M}"

    def latest(title: str, rows: Sequence[Row], most: int, header: Row = ()) -> Section:
        return Section(title, rows[-most:], header, max(0, len(rows) - most))

    def delivery(entry: ReportedTurn) -> str:
        notes = [counted(entry.files, "file")] if entry.files else []
        if entry.result is not Result.DONE:
            notes.append(entry.result)
        notes.append(f"turn {entry.turn}")
        return f"{when(entry.at)} {entry.summary} ({', '.join(notes)})"

    def refusal(entry: ReportedTurn) -> Row:
        outcome = "repaired" if entry.result in (Result.DONE, Result.PROPOSED, Result.BLOCKED) else entry.result
        return (f"{when(entry.at)} {entry.role}: {', '.join(entry.refusals)}; {outcome} (turn {entry.turn})",)

    def stall(found: Delay) -> Row:
        lasted = "with no turn since" if found.seconds is None else f"for {show_duration(found.seconds)}"
        return (f"{when(found.at)} {found.role}, task {found.task}, {lasted}: {found.cause}",)

    needs = [(need.text, need.action) if need.action else (need.text,) for need in foremost(report.needs, NEEDS)]
    yield Section("Needs you", needs or [("Nothing.",)], left_out=len(report.needs) - len(needs))
    if report.tickets:
        yield Section("Tickets", [(f"{what}: {figure}",) for what, figure in report.tickets.rows()])
    chains = [(f"{' → '.join(c.roles)}: {one_line(c.mandate, 80)}", chain_line(c)) for c in report.chains]
    yield latest("Chains", chains, TROUBLES)
    delivered = []
    for work in (work for work in report.roles if work.delivered):
        title = work.role
        if len(work.delivered) > DELIVERIES:
            title += f" (the last {DELIVERIES} of {len(work.delivered):,})"
        delivered.append((title, *map(delivery, work.delivered[-DELIVERIES:])))
    yield Section("Delivered", delivered)
    yield latest("Refused by the checks", [refusal(entry) for entry in report.refused], TROUBLES)
    yield latest("Stalls", [stall(found) for found in report.stalls], TROUBLES)
    costs = [(work.role, f"{work.turns:,}", show_duration(work.seconds), *_used(work.usage)) for work in report.roles]
    if report.chat != Usage():
        costs.append(("(chat, doctor --live)" if report.has_trials else "(chat)", "-", "-", *_used(report.chat)))
    if len(costs) > 1:
        seconds = sum(work.seconds for work in report.roles)
        costs.append(("Total", f"{len(report.timeline):,}", show_duration(seconds), *_used(report.usage)))
    yield Section("Time and cost", costs, ("Role", "Turns", "Time", "Tokens", "Cost"))
    timeline = [
        (when(entry.at), entry.role, entry.result.value, show_duration(entry.seconds), one_line(entry.summary, 60))
        for entry in report.timeline[-TIMELINE:]
    ]
    yield Section(
        "Timeline", timeline, ("Start", "Role", "Result", "Time", "Summary"), len(report.timeline[:-TIMELINE])
    )


def _used(usage: Usage) -> Row:
    return ("-", "-") if usage == Usage() else (f"{usage.tokens:,}", usage.cost())


def left_out(section: Section) -> str:
    return f"{section.left_out:,} more are in `covey report --json`." if section.left_out else ""


def _escaped(text: str) -> str:
    """Text that Markdown shows as it is. A command of covey's in backticks stays code, where nothing is markup."""
    parts = _CODE.split(one_line(text, 2000))
    escaped = "".join(part if at % 2 else _MARKUP.sub(r"\\\g<0>", part) for at, part in enumerate(parts))
    return _NUMBERED.sub(r"\1\\\2", escaped.replace("\\``", "\\` `"))


def markdown(report: MorningReport) -> str:
    blocks = ["# Report", _escaped(headline(report))]
    for section in sections(report):
        rows = [[_escaped(cell) for cell in row] for row in section.rows]
        if section.header:
            table = [section.header, ["---"] * len(section.header), *rows]
            lines = [f"| {' | '.join(row)} |" for row in table]
        else:
            lines = ["\n  - ".join([f"- {item}", *below]) for item, *below in rows]
        blocks += [f"## {section.title}", "\n".join(lines), left_out(section)]
    return "\n\n".join(filter(None, blocks)) + "\n"
