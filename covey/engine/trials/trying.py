"""One trial, through the same driver as a turn."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from covey import process
from covey.engine.trials.trial_run import MOST_USD, PROMPT, TrialRun
from covey.errors import CoveyError
from covey.protocol.formats.text import one_line
from covey.protocol.formats.times import show_duration
from covey.protocol.settings.role import Role, RuntimeSettings
from covey.protocol.team.usage import Usage
from covey.runtimes import channel
from covey.runtimes.api import one_answer
from covey.runtimes.contract import End, RunResult
from covey.runtimes.drivers import driver
from covey.sandbox.private_folders import PrivateFolders, scratch_folder

_SECONDS = 120.0
"""A local server may have to load its model first."""
_STEPS = 6
_ANSWER_TOKENS = 2000


class ToolUse(StrEnum):
    WORKS = "works"
    FIRST_CALL_ONLY = "first call only"
    NONE = "none"
    NOT_TRIED = "not tried"


class TrialResult(Struct, frozen=True, kw_only=True):
    answered: bool = False
    """The model replied, so the login and the model's name are right."""
    tool_use: ToolUse = ToolUse.NOT_TRIED
    problem: str = ""
    limited: bool = False
    """The problem is a limit or an outage, which passes by itself."""
    seconds: float = 0.0
    usage: Usage = Usage()


def _converse(run: TrialRun) -> RunResult:
    try:
        with channel.serve(run.address, run.answer), closing(driver(run.role.runtime).start(run)) as session:
            result = session.send(PROMPT)
            if result.end is End.FINISHED and not run.has_verdict():  # a turn gets one reminder too
                result = session.send("Call the `done` tool now.")
            return result
    except (CoveyError, OSError) as error:
        return RunResult(End.REJECTED, str(error))


def _problem(run: TrialRun, result: RunResult, seconds: float) -> str:
    if run.has_verdict():
        return ""
    if result.end is End.HALTED and run.usage.usd >= MOST_USD:
        return f"It was stopped at {run.usage.cost()}. Check the model's `price:`."
    if result.end is End.HALTED:
        return f"It did not finish within {show_duration(seconds)}."
    if result.end in (End.FINISHED, End.MAX_TURNS):
        said = f" It said: {one_line(result.text, 200)}" if result.end is End.FINISHED and result.text else ""
        return f"It did not call the tool as it was asked. Choose a model and a server that can call tools.{said}"
    return result.text or f"It ended as {result.end}."


def _tool_use(run: TrialRun) -> ToolUse:
    if run.has_verdict():
        return ToolUse.WORKS
    if run.calls:
        return ToolUse.FIRST_CALL_ONLY
    return ToolUse.NONE if run.has_answered else ToolUse.NOT_TRIED


def try_role(role: Role, private: PrivateFolders, writers: Sequence[Role], stop: Callable[[], bool]) -> TrialResult:
    unready = driver(role.runtime).unready(role, os.environ)
    if unready:
        return TrialResult(problem=str(unready))
    began = time.monotonic()
    seconds = min(role.timeout, _SECONDS)
    time_is_up = process.after(seconds)
    private.trees.mkdir(parents=True, exist_ok=True)
    with (
        TemporaryDirectory(prefix="trial-", dir=private.trees, ignore_cleanup_errors=True) as tree,
        scratch_folder() as scratch,
    ):
        run = TrialRun(
            replace(role, max_turns=_STEPS),
            tree=Path(tree),
            scratch=scratch,
            private=private,
            writers=[] if role.sandbox is False else writers,
            stop=lambda: stop() or time_is_up(),
        )
        result = _converse(run)
    return TrialResult(
        answered=run.has_answered,
        tool_use=_tool_use(run),
        problem=_problem(run, result, seconds),
        limited=result.end is End.LIMITED,
        seconds=round(time.monotonic() - began, 1),
        usage=run.usage,
    )


def try_triage(settings: RuntimeSettings) -> TrialResult:
    """Triage calls no tool, so it is only asked a question."""
    began = time.monotonic()
    try:
        _, usage = one_answer.ask(settings, "This is a test of the connection.", "Say OK.", _ANSWER_TOKENS)
    except one_answer.NoAnswer as error:
        return TrialResult(problem=str(error), usage=error.usage)
    return TrialResult(answered=True, seconds=round(time.monotonic() - began, 1), usage=usage)
