"""Following the remedies that covey names, through the real command line but in the test's process."""

import os
import re
import shlex
from contextlib import chdir

from typer.testing import CliRunner

from covey.cli import terminal
from covey.cli.main import app
from covey.errors import CoveyError
from covey.operations import stalls


def run(team, *words):
    """The exit code and all that was printed."""
    terminal.workspace.cache_clear()
    saved = dict(os.environ)
    try:
        with chdir(team.root):
            done = CliRunner().invoke(app, list(map(str, words)))
            if terminal.workspace.cache_info().currsize:
                terminal.workspace().store.close()
    finally:
        terminal.workspace.cache_clear()
        os.environ.update(saved)
    if isinstance(done.exception, CoveyError):
        return done.exception.code, f"{done.output}{done.exception}"
    if not isinstance(done.exception, SystemExit | None):
        raise done.exception
    return done.exit_code, done.output


def stall(team, id):
    return stalls.of_task(team.ws, id)[1]


def follow(team, remedy, which=0):
    """Run one of the commands that stand in a remedy, word for word."""
    command = re.findall(r"`covey ([^`]+)`", remedy)[which]
    code, said = run(team, *shlex.split(command))
    assert code == 0, f"covey {command}: {said}"
    return said


def task_file(id, **fields):
    """A task as somebody writes it by hand, as `{path: text}`."""
    lines = "".join(f"{name}: {value}\n" for name, value in ({"id": id, "title": f"Do {id}"} | fields).items())
    return {f"tasks/{id}.md": f"---\n{lines}---\n"}
