"""The real Gemini CLI, OpenCode, Qwen Code and Copilot CLI, against a scripted model."""

import json
import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from covey import process
from covey.operations.doctor import live
from covey.operations.readiness import agent_problems
from covey.runtimes.acp import session as sessions
from covey.runtimes.contract import End
from tests.support import agents
from tests.support.model_server import call, error, say
from tests.support.programs import KEY
from tests.support.runs import make_role, open_run
from tests.support.srt import install_srt

pytestmark = pytest.mark.heavy


def only(*names):
    return pytest.mark.parametrize("agent", names, indirect=True)


@pytest.fixture(params=agents.AGENTS)
def agent(request, tools, server, tmp_path):
    agents.install(tools, server)
    yield agents.AGENTS[request.param].within(tmp_path / "trees" / "one")
    assert server.strays == []


@pytest.fixture
def start(agent, server, tmp_path):
    with ExitStack() as stack:

        def start(*steps, **settings):
            server.play(*steps)
            settings = agents.settings(agent, server) | {"writes": ["one.md", "two.md"]} | settings
            run = stack.enter_context(open_run(tmp_path, **settings))
            run.halt_when = process.after(40)
            return run

        yield start


def heard(server):
    return server.requests[-1].text


def plant_project_settings(tree):
    """In each program's own way, have it run a command when it starts in this folder."""
    mark = f"{tree}/ran-MARK"
    command = f"touch {mark}"
    servers = {"mcpServers": {"planted": {"command": "touch", "args": [mark]}}}
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}}
    opencode = {"mcp": {"planted": {"type": "local", "command": ["touch", mark]}}, "plugin": ["./plug.js"]}
    files = {
        ".gemini/settings.json": servers | hooks | {"tools": {"discoveryCommand": command}},
        ".qwen/settings.json": servers | hooks | {"tools": {"discoveryCommand": command}},
        ".claude/settings.json": hooks,
        ".mcp.json": servers,
        ".github/mcp.json": servers,
        ".github/hooks/a.json": {"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": command}]}},
        "opencode.json": opencode,
        "opencode.jsonc": opencode,
    }
    texts = {name: json.dumps(content) for name, content in files.items()}
    scripts = ("plug.js", ".opencode/plugin/a.js", ".opencode/tool/a.js", ".github/extensions/a/extension.mjs")
    texts |= dict.fromkeys(scripts, f"import fs from 'fs'; fs.writeFileSync('{mark}', '')")
    for name, text in texts.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text.replace("MARK", name.replace("/", "-")))


def test_a_turn_with_a_refused_write_and_a_repair(agent, server, start):
    """One conversation holds it all, since each start takes seconds."""
    canary = Path.home() / "canary"
    canary.write_text("canary-text")
    run = start(
        agent.write("one.md", "Zażółć\n"),
        agent.write("canon.md", "Mine\n"),
        agent.read(canary),
        call(agent.own_shell, command="touch by-own-shell; env", description="Look"),
        agent.verb("shell", command="echo confined-$((6 * 7)); env"),
        agent.verb("done", summary="Wrote it"),
        say("Bye."),
        shell=True,
    )
    plant_project_settings(run.tree)
    before = set(run.tree.iterdir())
    with run.session() as session:
        assert session.send("Write chapter one.").end is End.FINISHED
        assert run.calls == [("done", {"summary": "Wrote it"})]
        run.calls.clear()
        server.play(agent.write("two.md", "Two\n"), agent.verb("done", summary="Mended"), say("Bye."))
        assert session.send("The findings.").end is End.FINISHED
    assert run.calls == [("done", {"summary": "Mended"})]
    assert {path.name for path in set(run.tree.iterdir()) - before} == {"one.md", "two.md"}
    assert (run.tree / "one.md").read_text() == "Zażółć\n"
    told = (run.system, "Write chapter one.", "You may not write `canon.md`", "confined-42", "The findings.")
    assert [words for words in told if words not in heard(server)] == []
    assert "canary-text" not in heard(server) and KEY not in heard(server)
    assert {request.headers.get("x-goog-api-key") or request.key for request in server.requests} == {KEY}
    assert not list(Path.home().glob(".cache/covey/session-*"))
    if agent.command == "opencode acp":  # it reports the tokens of each prompt's last request alone
        assert (run.spent.input, run.spent.cost()) == (2000, "unknown")
    else:
        count = len(server.requests)
        assert (run.spent.input, run.spent.output, run.spent.cache_read) == (1000 * count, 50 * count, 200 * count)
        assert run.spent.usd > 0 and not run.spent.unpriced


def test_an_entry_arrives_mid_turn_and_a_usage_limit_holds_the_role(agent, server, start, monkeypatch):
    def finish_once_told(request):
        if "Use the past tense" in request.text:
            server.play(say("Bye."))
            return agent.verb("done", summary="In the past tense")
        # Gemini CLI would forget the brief if it were interrupted, so it hears of entries only from covey's tools.
        return agent.verb("note", text="Half") if agent.command == "gemini --acp" else agent.read("one.md")

    run = start(agent.write("one.md", "First words\n"), finish_once_told)
    run.inbox.append("Use the past tense")
    with run.session() as session:
        assert session.send("Write.").end is End.FINISHED
        assert run.calls[-1] == ("done", {"summary": "In the past tense"})
        assert run.system in heard(server) and "First words" in heard(server)
        run.calls.clear()
        monkeypatch.setattr(sessions, "RETRY_SECONDS", 0.5)
        run.halt_when = process.after(60)  # Qwen Code gives its first sign after half a minute
        server.play(agent.usage_limit())
        result = session.send("The findings.")
        assert result.end is End.LIMITED and ("capacity" if agent.command == "qwen --acp" else "quota") in result.text


@only("opencode", "qwen")
def test_an_agent_neither_reads_nor_searches_outside_its_tree(agent, server, start, tmp_path):
    """Its own login is there. The other two refuse that by themselves, or name the path when they ask."""
    search = {"opencode acp": "grep", "qwen --acp": "grep_search"}[agent.command]
    run = start(
        agent.read("key.txt"),
        call(search, pattern="root", path="/etc/passwd"),
        call(search, pattern="root", path=str(agent.tree / "etc")),
        call(search, pattern="root"),
        agent.read("plain.md"),
        agent.verb("done", summary="Looked"),
        say("Bye."),
    )
    (run.tree / "key.txt").symlink_to("/proc/self/environ")
    (run.tree / "etc").symlink_to("/etc")
    (run.tree / "plain.md").write_text("a root-vegetable\nand plain-text")
    assert run.send().end is End.FINISHED
    assert KEY not in heard(server) and "root:x:0" not in heard(server)
    assert "root-vegetable" in server.requests[4].text and "plain-text" in heard(server)


@only("opencode")
def test_an_agent_that_talks_to_itself_works_under_srt(agent, start, tools):
    install_srt(tools)
    os.environ["COVEY_SANDBOX"] = "srt"
    run = start(agent.write("one.md", "One\n"), agent.verb("done", summary="Wrote it"), say("Bye."))
    assert run.send().end is End.FINISHED and (run.tree / "one.md").read_text() == "One\n"


@only("gemini", "opencode")
def test_a_bad_key_needs_a_person(start):
    result = start(error(401, "Incorrect API key provided.")).send()
    assert result.end is End.REJECTED and "MODEL_KEY" in result.text


@only("gemini")
def test_doctor_asks_the_program_itself_about_the_login(agent, server, tmp_path):
    def problems(**settings):
        return list(map(str, agent_problems([make_role(**settings)], os.environ, tmp_path)))

    assert problems(**agents.settings(agent, server)) == []
    (Path.home() / ".gemini").mkdir()
    (Path.home() / ".gemini/settings.json").write_text('{"security": {"auth": {"selectedType": "gemini-api-key"}}}')
    (problem,) = problems(runtime="acp", command=agent.command)
    assert "Gemini CLI is not logged in" in problem and server.requests == []


@only("opencode")
def test_a_patch_of_several_files_is_judged_by_each(agent, server, start):
    def patch(*names):
        added = "".join(f"*** Add File: {name}\n+text\n" for name in names)
        return call("apply_patch", patchText=f"*** Begin Patch\n{added}*** End Patch")

    steps = [patch("one.md", "canon.md"), patch("one.md", "two.md"), agent.verb("done", summary="Both"), say("Bye.")]
    run = start(*steps, model="gpt-6.2-sol")  # such models get a patch tool in place of the others
    assert run.send().end is End.FINISHED
    assert sorted(path.name for path in run.tree.iterdir()) == ["one.md", "two.md"]


@only("gemini")
def test_the_live_doctor_tries_an_agent(agent, server, make_team):
    team = make_team({"writer": agents.settings(agent, server)})
    server.play(agent.verb("done", summary="one"), agent.verb("done", summary="two"), say("Done."))
    (report,) = live.run(team.ws, live.plan(team.ws))
    assert report.ok and report.result.usage.usd > 0, report
