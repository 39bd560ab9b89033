"""The real coding programs, when their provider or their tools say no."""

import pytest

from covey.runtimes.contract import End
from tests.support import programs
from tests.support.model_server import ModelServer, call, error
from tests.support.runs import open_run

pytestmark = pytest.mark.heavy
CLAUDE = programs.PROGRAMS["claude-code"]
DONE, BASH = CLAUDE.verb("done", summary="Built it"), CLAUDE.shell("make")
WRITE = CLAUDE.write("one.md", "text\n")


@pytest.fixture
def outcome(tmp_path, tools):
    programs.install(tools)

    def outcome(program, *steps):
        with ModelServer(*steps) as server, open_run(tmp_path, **programs.settings(program, server)) as run:
            return run.send()

    return outcome


@pytest.mark.parametrize("program", programs.PROGRAMS.values(), ids=programs.PROGRAMS)
@pytest.mark.parametrize(
    "message", ["You're out of extra usage.", "Spend cap reached.", "This setting is not allowed."]
)
def test_any_refusal_before_the_first_step_stops_the_role(outcome, program, message):
    ended = outcome(program, error(400, message, type="invalid_request_error"))
    assert ended.end is End.REJECTED and message[-12:] in ended.text


@pytest.mark.parametrize("program", programs.PROGRAMS.values(), ids=programs.PROGRAMS)
@pytest.mark.parametrize(("message", "end"), [("Spend cap reached.", End.REJECTED), ("Bad input.", End.FAILED)])
def test_a_later_refusal_stops_the_role_only_if_it_is_about_the_account(outcome, program, message, end):
    refused = error(400, message, type="invalid_request_error")
    assert outcome(program, program.write("one.md", "text\n"), refused).end is end


@pytest.mark.parametrize("steps", [[BASH], [call("Glob", pattern="*"), BASH], [call("WebFetch", url="x")]])
def test_done_is_not_believed_after_a_tool_that_is_switched_off(outcome, steps):
    ended = outcome(CLAUDE, *steps, DONE)
    assert ended.end is End.FAILED and f"denied {steps[-1].calls[0].name}" in ended.text


@pytest.mark.parametrize("steps", [[BASH, WRITE], [call("done", summary="Misnamed")], [call("Read", file_path="no")]])
def test_done_is_believed_after_another_way_or_a_mere_slip(outcome, steps):
    assert outcome(CLAUDE, *steps, DONE).end is End.FINISHED
