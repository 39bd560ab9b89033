"""Every runtime can undo its work on a file, with a shell or without."""

import json
import os

import pytest

from tests.runtimes.test_contract import ACTORS, MODELS
from tests.support import agents, programs
from tests.support.model_server import ModelServer, call, say

FILES = {"out/a": "one\n", ".gitignore": ".venv\n"}
HEAVY = pytest.mark.heavy


@pytest.fixture
def play(runtime, tools, make_team):
    """Dispatch a task for a model that takes these steps and ends. Returns the team, and the model's last request."""
    os.environ["MODEL_KEY"] = programs.KEY
    if runtime in programs.PROGRAMS:
        programs.install(tools)

    def run(*steps, **settings):
        actor = ACTORS[runtime]
        with ModelServer() as server:
            server.play(*steps, actor.verb("done", summary="Done"), say("That is all."))
            if runtime == "acp":
                agents.install(tools, server)
            runs_on = (agents if runtime == "acp" else programs).settings(actor, server)
            team = make_team({"writer": runs_on | settings}, files=FILES)
            team.write(".venv/pyvenv.cfg", "")
            team.write(".venv/bin/pytest", "#!/bin/sh\necho own-pytest\n")
            task = team.add()
            team.dispatch()
        assert team.task(task).state == "done", team.turns()[-1].body
        return team, server.requests[-1].text

    return run


@pytest.mark.parametrize("runtime", ["openai", pytest.param("claude-code", marks=HEAVY)])
def test_the_verb_puts_a_file_back_and_deletes_a_new_one(play, runtime):
    actor = ACTORS[runtime]
    read = [call("Read", file_path="out/a")] if runtime == "claude-code" else []
    writes = [actor.write(f"out/{name}", "written\n") for name in "abc"]
    team, heard = play(*read, *writes, actor.verb("restore", path="out/a"), actor.verb("restore", path="./out/b"))
    assert team.git("ls-files", "out").split() == ["out/a", "out/c"] and team.read("out/a") == "one\n"
    assert "restored out/a" in heard and "deleted out/b, which was new" in heard


@pytest.mark.parametrize("runtime", ["openai"])
def test_the_verb_takes_only_a_file_of_the_work_tree(play):
    paths = ["out", "out/missing", "../0.index", ".git/config", "tasks", ""]
    team, heard = play(*(call("restore", path=path) for path in paths))
    assert all(f"`{path}` is not a file of the work tree" in heard for path in paths)
    assert team.read("out/a") == "one\n"


@pytest.mark.parametrize("runtime", ["openai"])
def test_a_role_that_writes_nothing_is_not_offered_the_verb(play):
    _, heard = play(writes=[])
    assert json.dumps("done") in heard and json.dumps("restore") not in heard


@HEAVY
@pytest.mark.parametrize("runtime", MODELS)
def test_a_shell_has_git_and_the_projects_tools(play, runtime):
    line = "(echo x > out/a; git status -s; git restore out/a; git log --format=%s; pytest) > out/seen 2>&1"
    step = ACTORS[runtime].shell(line) if runtime in programs.PROGRAMS else ACTORS[runtime].verb("shell", command=line)
    team, _ = play(step, shell=True, reads=[".venv"])
    raising = "Committed with covey\n" if runtime == "acp" else ""  # its first turn raises the format
    assert team.read("out/seen") == f" M out/a\n?? out/seen\nThe start of this turn\n{raising}Start\nown-pytest\n"
    assert team.read("out/a") == "one\n"
