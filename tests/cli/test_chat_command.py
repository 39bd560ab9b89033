import json
import os
import pty
import select
import subprocess

import pytest
from typer.testing import CliRunner

from covey.cli import terminal
from covey.cli.main import app
from tests.support.chat import ANSWERS, decide, triage_on
from tests.support.model_server import ModelServer
from tests.support.team import COVEY, until


@pytest.mark.heavy
def test_say_shows_the_answer_without_a_dispatcher(make_team, monkeypatch):
    with ModelServer(decide("answer", "Yes, yesterday.")) as server:
        team = make_team({"writer": ANSWERS}, triage_on(server))
        monkeypatch.setattr(terminal, "workspace", lambda: team.ws)
        assert "writer: Yes, yesterday." in CliRunner().invoke(app, ["say", "Did that go out?"]).stdout


def test_each_piped_line_is_a_message_and_a_task_says_what_it_needs(make_team):
    team = make_team({"writer": ANSWERS})
    assert "covey dispatch" in team.covey("chat", "writer", stdin="\ufeffOne\r\n\r\nTwo\r\n").stderr
    shown = json.loads(team.covey("chat", "writer", "--last", 5, "--json").stdout)
    assert [message["body"] for message in shown["messages"]] == ["One", "Two"] and len(shown["underway"]) == 2


@pytest.mark.heavy
def test_on_a_terminal_a_result_arrives_while_the_prompt_waits(make_team):
    team, seen = make_team({"writer": ANSWERS}), bytearray()
    ours, theirs = pty.openpty()

    def shows(text):
        while select.select([ours], [], [], 0)[0]:
            seen.extend(os.read(ours, 4096))
        return text in seen

    with subprocess.Popen(
        [*COVEY, "chat", "writer"], cwd=team.root, stdin=theirs, stdout=theirs, stderr=theirs
    ) as child:
        try:
            until(lambda: shows(b"> "))
            os.write(ours, b"Count chapter 3\n")
            until(lambda: shows(b"is queued"))
            team.dispatch()
            until(lambda: shows(b"4,100 words"))
            os.write(ours, b"\x04")
            assert child.wait(30) == 0
        finally:
            child.kill()
            os.close(ours)
            os.close(theirs)
