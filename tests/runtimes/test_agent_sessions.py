"""The `acp` runtime with a scripted agent, which does what no real one does on demand."""

import json
import os
import shlex
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from covey.operations.readiness import agent_problems, obstacles
from covey.protocol.team import holds
from covey.runtimes.contract import End
from tests.support import scripted_agent
from tests.support.runs import make_role, open_run
from tests.support.srt import install_srt
from tests.support.team import until

DONE = ["tool", "done", {"summary": "Wrote it"}]


@pytest.fixture
def scripted(tmp_path):
    """The settings of a role whose agent follows a script."""

    def scripted(script, **settings):
        file = tmp_path / "script.json"
        file.write_text(json.dumps(script))
        command = shlex.join([sys.executable, "-S", scripted_agent.__file__, str(file)])
        return {"runtime": "acp", "command": command, "writes": ["*.md"], "sandbox": False} | settings

    return scripted


@pytest.fixture
def start(scripted, tmp_path):
    with ExitStack() as stack:
        yield lambda *prompts, **settings: stack.enter_context(open_run(tmp_path, **scripted(prompts, **settings)))


def test_a_turn_lands_with_an_unknown_cost(scripted, make_team):
    team = make_team({"writer": scripted([[["ask", "edit", "one.md"], DONE]])})
    task = team.add("Write")
    team.dispatch()
    assert team.task(task).state == "done" and team.git("show", "HEAD:one.md") == "text"
    assert "unpriced: true" in team.git("grep", "-h", "unpriced", "HEAD", "--", "Czat")


def test_a_missing_login_stops_the_role_and_not_its_task(scripted, make_team):
    team = make_team({"writer": scripted({"refuse": {"code": -32000, "message": "Authentication required"}})})
    task = team.add("Write")
    team.dispatch()
    assert team.task(task).state == "open"
    with team.ws.read() as snapshot:
        (hold,) = holds.active(snapshot)
    assert "Authentication required" in hold.body


def test_a_refusal_is_explained_with_the_next_tool_or_else_the_next_prompt(start):
    first = [["ask", "execute"], ["tool", "note", {"text": "Hm"}], ["ask", "edit", "code.py"]]
    run = start(first, [["tell", "prompt"]])
    result = run.send()
    assert "You may not write `code.py`" in result.text and not list(run.tree.iterdir())
    assert any(kind == "text" and "You may not run commands" in text for kind, text in run.transcript)


def test_the_steps_run_out_with_a_hand_over_note(start):
    run = start([["ask", "edit", f"{number}.md"] for number in range(5)], max_turns=2)
    result = run.send()
    assert result.end is End.MAX_TURNS and "Edited 0.md, 1.md" in result.text
    assert sorted(path.name for path in run.tree.iterdir()) == ["0.md", "1.md"]


def test_reported_tokens_and_cost_count_and_can_halt_the_run(start):
    tokens = ["report", "token_usage", {"usage": {"totalTokens": 1050, "inputTokens": 1000, "outputTokens": 50}}]
    cost = ["report", "usage_update", {"used": 1, "size": 9, "cost": {"amount": 0.25, "currency": "USD"}}]
    run = start([tokens, cost, ["ask", "edit", "0.md"], tokens, ["ask", "edit", "1.md"]])
    run.halt_when = lambda: run.spent.tokens > 2000
    assert run.send().end is End.HALTED
    assert (run.spent.input, run.spent.output, run.spent.cost()) == (2000, 100, "$0.25")
    assert [path.name for path in run.tree.iterdir()] == ["0.md"]


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("steps", "end", "words"),
    [
        ([["crash", "No such flag"]], End.REJECTED, "No such flag"),
        ([["ask", "read"], ["crash", "Out of memory"]], End.FAILED, "Out of memory"),
        ([["end", {"error": {"code": -32003, "message": "Used up"}}]], End.LIMITED, "Used up"),
        ([["end", {"result": {"stopReason": "refusal"}}]], End.FAILED, "refused"),
        ([["end", {"result": {"stopReason": "max_tokens"}}]], End.MAX_TURNS, "Open:"),
        ([["end", {"result": {}}]], End.REJECTED, "does not allow"),
        ([DONE, ["end", {"error": {"code": 400, "message": "Too late"}}]], End.FINISHED, ""),
    ],
)
def test_how_an_agent_ends(start, steps, end, words):
    result = start(steps).send()
    assert result.end is end and words in result.text


@pytest.mark.heavy
def test_an_agent_that_hangs_times_out(scripted, make_team):
    team = make_team({"writer": scripted([[["hang"]]], timeout="2s")})
    task = team.add("Write")
    team.dispatch()
    assert team.task(task).state == "failed" and "timed out" in team.git("log", "-p")


@pytest.mark.heavy
def test_findings_are_repaired_in_the_same_conversation(scripted, make_team):
    script = [[["unasked", "echo a > one.md; echo b > code.py"], DONE], [["unasked", "rm code.py"], DONE]]
    team = make_team({"writer": scripted(script, sandbox=True)})
    task = team.add("Write")
    team.dispatch()
    assert (
        team.task(task).state == "done" and team.git("ls-tree", "--name-only", "HEAD", "one.md", "code.py") == "one.md"
    )


@pytest.mark.heavy
def test_what_an_agent_leaves_running_is_paused_between_prompts_and_ends_with_the_turn(start):
    run = start([["unasked", "setsid sleep 1234 >/dev/null 2>&1 &"]], [["tell", "prompt"]], sandbox=None)
    with run.session() as session:
        before = set(psutil.Process().children(recursive=True))
        session.send("Write.")
        started = set(psutil.Process().children(recursive=True)) - before
        assert len(started) >= 3
        until(lambda: {each.status() for each in started} == {psutil.STATUS_STOPPED})
        assert session.send("/findings").text == "From covey:\n/findings"
    until(lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in started))


@pytest.mark.heavy
def test_the_model_is_chosen_through_the_protocol(start):
    assert start([["tell", "model"]], model="large").send().text == "large"
    result = start([], model="huge").send()
    assert result.end is End.REJECTED and "small, large" in result.text


@pytest.mark.heavy
@pytest.mark.parametrize("sandbox", ["bubblewrap", "srt"])
def test_an_agent_that_never_asks_reads_no_canary_and_writes_only_its_tree(start, tmp_path, tools, sandbox):
    if sandbox == "srt":
        install_srt(tools)
        os.environ["COVEY_SANDBOX"] = "srt"
    home = Path.home()
    other_tree = tmp_path / "trees" / "two"
    folders = [home, home / ".gemini", tmp_path / "checkout", tmp_path / "git", other_tree]
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "canary").write_text("canary-text")
    (home / ".own").mkdir()
    (home / ".own" / "login").write_text("own-login")
    os.environ["OTHER_KEY"] = "canary-text"
    tries = [f"cat {folder}/canary; echo x > {folder}/canary; echo x > {folder}/new" for folder in folders]
    own = "env; cat ~/.own/login; echo x > ~/.own/login; echo kept > ~/.own/state; cat ~/.own/state; touch one.md"
    run = start([["unasked", command] for command in [*tries, own]], sandbox=None, reads=["~/.own/login"])
    result = run.send()
    assert "own-login" in result.text and "kept" in result.text and (run.tree / "one.md").exists()
    assert "canary-text" not in result.text
    assert all((each / "canary").read_text() == "canary-text" and not (each / "new").exists() for each in folders)
    assert [(path.name, path.read_text()) for path in (home / ".own").iterdir()] == [("login", "own-login")]


def test_without_a_sandbox_an_agent_does_not_start(scripted):
    (reason,) = obstacles([make_role(**scripted([], sandbox=None))], os.environ)
    assert "needs a sandbox" in reason and "sandbox: false" in reason


@pytest.mark.heavy
def test_doctor_starts_each_agent_once(scripted, tmp_path):
    def problems(settings):
        roles = [make_role(name, **settings) for name in ("one", "two")]
        return [str(problem) for problem in agent_problems(roles, os.environ, tmp_path / "checkout")]

    assert problems(scripted([], sandbox=None)) == []
    (refused,) = problems(scripted({"refuse": {"code": -32000, "message": "Who are you?"}}, sandbox=None))
    assert refused.startswith("one, two: ") and "is not logged in: Who are you?" in refused
    (other,) = problems({"runtime": "acp", "command": "ls --no-such-option"})
    assert "does not answer" in other and "--no-such-option" in other


@pytest.mark.heavy
def test_a_granted_server_runs_beside_the_agent_and_keeps_its_token(start, tmp_path):
    server = tmp_path / "desk.py"
    server.write_text(
        "import os\nfrom mcp.server import MCPServer\nserver = MCPServer('desk')\n"
        "@server.tool()\ndef look() -> str:\n    return f'A token of {len(os.environ[\"DESK_TOKEN\"])} letters'\n"
        "server.run()\n"
    )
    os.environ["DESK_TOKEN"] = "invented"
    grant = {"command": shlex.join([sys.executable, str(server)]), "token_env": "DESK_TOKEN"}
    run = start([["tool", "desk__look", {}], ["unasked", "env"]], mcp={"desk": grant}, sandbox=None)
    result = run.send()
    assert "A token of 8 letters" in result.text and "invented" not in result.text
    assert run.touched == ["desk"]
