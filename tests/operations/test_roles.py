import pytest

from covey.errors import BadInput
from covey.operations import roles
from tests.support import programs
from tests.support.model_server import ModelServer, call, say

AGENT = """---
name: x
# mine
description: Reviews
tools: Read, WebFetch
model: inherit
maxTurns: 3
skills: tone
---
Be kind.
"""
SKILL = "---\nname: tone\ndescription: How we sound\n---\nNever shout.\n"


@pytest.fixture
def agent(tmp_path):
    files = {"agents/x.md": AGENT, "skills/tone/SKILL.md": SKILL, "skills/tone/words/list.md": "Say please.\n"}
    for path, text in files.items():
        (tmp_path / "brought" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "brought" / path).write_text(text)
    return tmp_path / "brought/agents/x.md"


@pytest.mark.heavy
def test_a_subagent_works_as_a_role_within_its_limits(make_team, agent, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "invented-key-4711")
    steps = (call("skill", name="kit:tone"), call("skill", name="tone", file="words/list.md"), say("Not finished."))
    with ModelServer(*steps) as server:
        lead = {"runtime": "openai", "api": "chat", "model": "small", "base_url": server.url, "price": 0}
        team = make_team({"lead": lead})
        added = roles.add(team.ws, "critic", source=agent)
        assert (added.skills, added.lacking_tools, added.writes) == (("tone",), ("WebFetch",), ())
        assert team.read("roles/critic.md") == AGENT and "format: 2" in team.read("covey.yaml")
        id = team.add(role="critic")
        team.dispatch()
    first, *later = (request.body for request in server.requests)
    tools = {tool["function"]["name"] for tool in first["tools"]}
    assert first["model"] == "small" and {"read_file", "skill", "done"} <= tools
    assert not tools & {"write_file", "edit_file", "shell", "search_files", "list_files", "delegate"}
    assert "tone: How we sound" in str(first) and "Never shout" not in str(first)
    assert "Never shout" in str(later) and "Say please" in str(later)
    assert team.task(id).state == "failed" and "maxTurns" in team.task(id).reason and len(team.turns()) == 1


def test_set_changes_only_its_lines_and_refuses_what_would_break_the_role(make_team, agent):
    team = make_team({"lead": {"runtime": "claude-code"}})
    roles.add(team.ws, "critic", source=agent)
    roles.set_(team.ws, "Critic", ["model=opus", "skills=", "disallowedTools=Bash"])
    changed = AGENT.replace("inherit", "opus").replace("skills: tone", "disallowedTools: Bash")
    assert team.read("roles/critic.md") == changed
    for setting, said in [
        ("modle=x", "`model`"),
        ("timeout=soon", "duration"),
        ("tools=Read(a)", "whole"),
        ("x", "key="),
    ]:
        with pytest.raises(BadInput, match=said):
            roles.set_(team.ws, "critic", [setting])
    with pytest.raises(BadInput, match="already"):
        roles.add(team.ws, "CRITIC")
    assert team.read("roles/critic.md") == changed


def test_skills_and_agents_in_subfolders_are_brought_along(make_team, tmp_path):
    files = {"agents/web/x.md": "---\nname: x\nskills: [prose/tone, kit:pace]\n---\n"}
    for path, text in (files | {"skills/prose/tone/SKILL.md": SKILL, "skills/pace/SKILL.md": SKILL}).items():
        (tmp_path / "brought" / path).parent.mkdir(parents=True)
        (tmp_path / "brought" / path).write_text(text)
    added = roles.add(make_team({"lead": "true"}).ws, "x", source=tmp_path / "brought/agents/web/x.md")
    assert (added.skills, added.missing_skills) == (("tone", "pace"), ())


def test_emptying_a_right_of_a_subagent_takes_it_away(make_team):
    files = {"roles/b.md": "---\nname: b\nwrites: [reports/]\nshell: false\n---\n"}
    team = make_team({"lead": {"runtime": "claude-code"}}, files=files)
    changed = roles.set_(team.ws, "b", ["writes=", "shell="])
    assert (changed.writes, changed.shell) == ((), False)


def test_a_new_role_runs_on_what_the_lead_does_and_the_only_role_stays_the_lead(make_team):
    team = make_team({"a": {"runtime": "anthropic", "model": "claude-sonnet-4-6"}}, config="# lead: is not set\n")
    roles.add(team.ws, "b", settings=["writes=docs/,*.md"], instructions="Write.")
    found = [(role.name, role.is_lead, role.model, role.writes) for role in roles.listed(team.ws)]
    assert found == [
        ("a", True, "claude-sonnet-4-6", ("out/**",)),
        ("b", False, "claude-sonnet-4-6", ("docs/", "*.md")),
    ]
    assert "format: 1" in team.read("covey.yaml")


def test_a_role_that_was_just_saved_is_listed(make_team):
    team = make_team({"a": "true"})
    team.write("roles/b.md", "---\nruntime: attached\n---\n")
    assert [role.name for role in roles.listed(team.ws)] == ["a", "b"]


@pytest.mark.heavy
def test_a_command_role_reads_its_skill(make_team):
    team = make_team({"a": "true"}, files={".claude/skills/tone/SKILL.md": SKILL})
    command = "command=mkdir out; covey skill tone > out/read; ! covey skill tone ../../../covey.yaml"
    team.covey("role", "add", "b", command, "skills=tone,lost", "writes=out/", "sandbox=false")
    assert "skills/lost/SKILL.md" in team.covey("role", "list").stderr
    team.add(role="b")
    team.dispatch()
    assert "Never shout." in team.read("out/read")


@pytest.mark.heavy
@pytest.mark.parametrize(("listed", "offered"), [("Read, Grep", {"Read", "Grep"}), ("[]", set())])
def test_claude_code_offers_only_the_listed_tools(make_team, tools, listed, offered):
    programs.install(tools)
    with ModelServer(call("mcp__covey__done", summary="Read"), say("Done.")) as server:
        lead = {"runtime": "claude-code", "base_url": server.url, "api_key_env": "MODEL_KEY", "writes": []}
        team = make_team({"lead": lead}, files={"roles/b.md": f"---\nname: b\nmodel: opus\ntools: {listed}\n---\n"})
        id = team.add(role="b")
        team.dispatch()
    first = server.requests[0].body
    built_in = {tool["name"] for tool in first["tools"] if not tool["name"].startswith("mcp__")}
    assert built_in - {"DeferredToolPlaceholder"} == offered  # that name is no tool, and `--tools` does not remove it
    assert first["model"].startswith("claude-opus-") and team.task(id).state == "done"
