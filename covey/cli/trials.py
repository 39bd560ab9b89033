"""Offering to try the models before a chain starts."""

import os
import select
import sys

from covey.cli import terminal
from covey.errors import CoveyError

ANSWER_SECONDS = 20


def _somebody_may_answer() -> bool:
    """A job in the background has a terminal too, and would be stopped for reading it."""
    try:
        return sys.stderr.isatty() and sys.stdout.isatty() and os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except (OSError, ValueError):
        return False


def _agrees(question: str) -> bool:
    """Silence is a no: a chain that a timer starts in a terminal must not wait all night."""
    terminal.show(f"{question} [Y/n, skipped in {ANSWER_SECONDS} s] ", to=sys.stderr, end="")
    sys.stderr.flush()
    typed = sys.stdin.readline() if select.select([sys.stdin], [], [], ANSWER_SECONDS)[0] else ""
    if not typed:
        terminal.tell("")
    return bool(typed) and typed.strip().lower() in ("", "y", "yes")


def offer(roles: str, resumed: str) -> None:
    """Raises `CoveyError` if the author has the chain's models tried, and one of them needs mending."""
    if not _somebody_may_answer():
        return
    from covey.operations.doctor import live
    from covey.operations.views import trial_view

    workspace = terminal.workspace()
    trials = live.not_passed_lately(workspace, live.plan(workspace, live.chain_roles(workspace, roles, resumed)))
    if not trials or live.cap_reached(workspace) or not _agrees(f"{trial_view.price_notice(trials)} Try first?"):
        return
    reports = live.run(workspace, trials)
    terminal.show_view(trial_view.render(reports))
    if any(report.roles and not (report.ok or report.result.limited) for report in reports):
        raise CoveyError("The chain was not started.", "Correct what is named above, or answer n to start it anyway.")
