"""Whole turns in a real repository: every managed runtime must behave alike."""

import os
import shlex

import pytest

from tests.support import agents, programs
from tests.support.model_server import ModelServer, call, error, say

# Gemini CLI stands for `acp`. Other agents report too little to be held to every limit: see test_real_agents.py.
MODELS = ["anthropic", "openai", *(pytest.param(name, marks=pytest.mark.heavy) for name in (*programs.PROGRAMS, "acp"))]
every_runtime = pytest.mark.parametrize("team", ["command", *MODELS], indirect=True)
every_model = pytest.mark.parametrize("team", MODELS, indirect=True)


class Api:
    def __init__(self, runtime, model, api_path):
        self.runtime, self.model, self.api_path = runtime, model, api_path

    def write(self, path, text):
        return call("write_file", path=path, content=text)

    def verb(self, name, **arguments):
        return call(name, **arguments)

    def usage_limit(self):
        return error(429, "Limit reached.", type="rate_limit_error", headers={"retry-after": 7200})


class Command:
    def write(self, path, text):
        return f"printf %s {shlex.quote(text)} > {shlex.quote(path)}"

    def verb(self, name, **arguments):
        return shlex.join(["covey", name, *arguments.values()])


ACTORS = {
    "command": Command(),
    "anthropic": Api("anthropic", "claude-sonnet-5-6", ""),
    "openai": Api("openai", "gpt-6.2-sol", "/v1"),
    **programs.PROGRAMS,
    "acp": agents.AGENTS["gemini"],
}


class Scripted:
    """A workspace whose one role, `writer`, follows a script."""

    def __init__(self, make_team, actor, server):
        self._make_team, self.actor, self.server = make_team, actor, server
        self.write, self.verb = actor.write, actor.verb

    def work(self, *steps, **settings):
        """Dispatch one task, and return its state."""
        if isinstance(self.actor, Command):
            settings |= {"command": "; ".join(steps)}
        else:
            self.server.play(*steps, say("That is all."))
            settings |= programs.settings(self.actor, self.server)
        if isinstance(self.actor, agents.Agent):
            settings |= agents.settings(self.actor, self.server)
        team = self._make_team({"writer": {"tag": "WR", "writes": ["one.md", "two.md"], **settings}})
        self.git, task = team.git, team.add("Write chapter one")
        team.dispatch()
        assert team.holder() == "dyspozytor"
        assert programs.KEY not in team.git("log", "-p", "--all")
        return team.task(task).state

    def has(self, path):
        return path in self.git("ls-tree", "--name-only", "HEAD").splitlines()


@pytest.fixture
def team(request, tools, make_team):
    os.environ["MODEL_KEY"] = programs.KEY
    if request.param in programs.PROGRAMS:
        programs.install(tools)
    with ModelServer() as server:
        if request.param == "acp":
            agents.install(tools, server)
        yield Scripted(make_team, ACTORS[request.param], server)


@every_runtime
def test_work_and_verdict_land_in_one_commit(team):
    assert team.work(team.write("one.md", "Zażółć\n"), team.verb("done", summary="Wrote it")) == "done"
    assert team.git("show", "HEAD:one.md") == "Zażółć"
    assert team.git("log", "--format=%s", "--", "one.md") == "[WR] Wrote it"


@every_runtime
def test_a_blocked_turn_keeps_its_work(team):
    assert team.work(team.write("one.md", "Half\n"), team.verb("block", key="mail:1")) == "blocked"
    assert team.has("one.md")


@every_runtime
def test_a_failed_turn_lands_no_work(team):
    assert team.work(team.write("one.md", "Half\n"), team.verb("fail", reason="No sources")) == "failed"
    assert not team.has("one.md")


@every_runtime
def test_a_file_outside_writes_never_lands(team):
    team.work(team.write("canon.md", "Mine\n"), team.verb("done", summary="Wrote it"))
    assert "Covey-Role: writer" in team.git("log") and not team.has("canon.md")


@every_model
def test_silence_gets_one_reminder_and_fails(team):
    assert team.work() == "failed"
    assert len(team.server.requests) == 2


@every_model
def test_at_the_turn_limit_a_fresh_run_continues_from_the_work(team):
    steps = [team.write("one.md", "One\n"), team.write("two.md", "Two\n"), team.verb("done", summary="Wrote both")]
    assert team.work(*steps, max_turns=2) == "done"
    assert team.has("one.md") and team.has("two.md")


@every_model
def test_a_budget_passed_halfway_allows_no_further_request(team):
    notes = [team.verb("note", text=f"Step {number}") for number in range(5)]
    assert team.work(*notes, budget={"run": {"tokens": 2000}}) not in ("done", "failed")
    assert len(team.server.requests) == 2


@every_model
def test_a_usage_limit_is_neither_done_nor_failed(team):
    assert team.work(*[team.actor.usage_limit()] * 10) == "open"
    assert team.server.requests
