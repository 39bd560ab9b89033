"""What trying the models will cost, and what came of it."""

from collections.abc import Iterator, Sequence

from covey.engine.trials.trying import ToolUse
from covey.operations.doctor.live import Trial, TrialReport
from covey.operations.views.spans import Span
from covey.protocol.formats.text import counted
from covey.protocol.team.usage import Usage

_TOOL_USE = {
    ToolUse.WORKS: "it called a tool, read the result and called it again",
    ToolUse.FIRST_CALL_ONLY: "it called a tool, but did not go on from the result",
    ToolUse.NONE: "it did not call the tool",
    ToolUse.NOT_TRIED: "not tried",
}


def price_notice(trials: Sequence[Trial]) -> str:
    estimates = [trial.estimate for trial in trials]
    priced = [estimate for estimate in estimates if not estimate.unpriced]
    tokens = sum(estimate.tokens for estimate in estimates if estimate.unpriced)
    parts = []
    if priced:
        parts.append(f"about {sum(priced, Usage()).cost()}")
    if tokens:
        parts.append(f"about {round(tokens, -3):,} tokens on a coding program's own login")
    return f"Trying {counted(len(trials), 'model')} costs {', and '.join(parts)}."


def _title(report: TrialReport) -> str:
    users = [*report.roles, *(f"{name}'s fallback" for name in report.fallback_of)]
    if report.triage:
        users.append("triage")
    named = filter(None, [report.runtime, report.command, report.model, report.server and f"at {report.server}"])
    return f"{' '.join(named)} ({', '.join(users)})"


def _login(report: TrialReport) -> str:
    state = "accepted" if report.result.answered else "not confirmed"
    if report.key_variable:
        return f"the key in {report.key_variable}, {state}"
    return f"no key, {state}" if report.server else f"the program's own, {state}"


def _price(report: TrialReport) -> str:
    usage = report.result.usage
    spent = f"{usage.cost()} for {usage.tokens:,} tokens" if usage.tokens else usage.cost()
    if report.input_price is not None and report.output_price is not None:
        return f"{spent}, at ${report.input_price:g} in and ${report.output_price:g} out a million"
    return f"{spent}, at an assumed price: give the real one with `price:`" if usage.estimated else spent


def render(reports: Sequence[TrialReport]) -> Iterator[Span]:
    for report in reports:
        result = report.result
        yield Span(f"{_title(report)}: {'works' if report.ok else 'does not work'}", "green" if report.ok else "red")
        if result.problem:
            yield Span(f"  {result.problem}", "red")
        if result.answered or result.usage.requests:
            yield Span(f"  login: {_login(report)}")
            yield Span(f"  model: {f'answered ({result.seconds:g} s)' if result.answered else 'no answer'}")
            yield Span(f"  tools: {_TOOL_USE[result.tool_use]}")
            yield Span(f"  price: {_price(report)}")
