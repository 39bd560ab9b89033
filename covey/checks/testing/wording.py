"""What the role and the author are told of a command's result."""

from collections.abc import Sequence

from covey.checks.testing import output
from covey.checks.testing.fault import AtFault, Ruling
from covey.protocol.formats.text import one_line
from covey.protocol.formats.times import show_duration

_NAMED = 8


def names(tests: Sequence[str]) -> str:
    shown = ", ".join(one_line(test, 120) for test in tests[:_NAMED])
    return f"{shown} and {len(tests) - _NAMED} more" if len(tests) > _NAMED else shown


def refusal(line: str, ruling: Ruling, seconds: float) -> str:
    attempt = ruling.attempt
    new = [test for test in ruling.new if test in attempt.tests]
    if ruling.old and not new:
        new = [error for error in ruling.new if error in attempt.errors]
    parts = []
    if attempt.code is None and line:
        parts.append(f"`{line}` did not finish within {show_duration(seconds)} (`check_timeout`).")
    elif attempt.lacks_summary:
        parts.append(
            "Tests exited with code 0 before their runner had reported a pass. Without your work they run to "
            "their end. Look for code that ends the process, such as `os._exit`, `process.exit` or `os.Exit`."
        )
        if attempt.without_tests:
            parts.append(f"These ran no test: {names(attempt.without_tests)}.")
    elif new:
        parts.append(f"These fail with your work, and not without it: {names(new)}.")
    elif line:
        parts.append(f"`{line}` exited with code {attempt.code}.")
    if ruling.old:
        parts.append(f"These fail without your work too, and do not hold it back: {names(ruling.old)}.")
    return "\n".join([*parts, output.excerpt(attempt.output, new)]).strip()


def result(check: str, ruling: Ruling) -> str:
    """A sentence or two for a reviewer, of work that the check let through."""
    if ruling.attempt.lacks_summary:
        return f"The check `{check}` has no new failure, but lacks a summary of tests that it prints without this work."
    if ruling.fault is AtFault.UNKNOWN:
        return f"The check `{check}` fails without this work too, before it can show anything about it."
    text = f"The check `{check}` passed"
    if ruling.old:
        text += f", apart from what fails without this work too: {names(ruling.old)}"
    by_chance = [test for test in ruling.flaky if test not in ruling.old]
    return f"{text}. Failed in one run and not in another: {names(by_chance)}." if by_chance else f"{text}."
