import pytest

from covey.errors import BadFile
from covey.protocol.team.team import Team

API = "runtime: anthropic\nmodel: claude-sonnet-4-6\nbase_url: http://gateway.test\napi_key_env: KEY\nprice: 1"
LOCAL = "runtime: openai\nmodel: qwen\nbase_url: http://localhost:1/v1\nprice: 0"
CODEX = "runtime: codex"


def role(keys, lead=API):
    files = {
        "roles/lead.md": lead,
        "roles/agent.md": f"name: some-agent\ndescription: Use it: often\ncolor: red\n{keys}",
    }
    roles = {path: f"---\n{head}\n---\nWork.\n".encode() for path, head in files.items()}
    return Team(b"format: 1\nlead: lead", roles).role("agent")


@pytest.mark.parametrize(
    ("keys", "lead", "runs_on"),
    [
        ("", API, ("anthropic", "claude-sonnet-4-6", True)),
        ("model: inherit", API, ("anthropic", "claude-sonnet-4-6", True)),
        ("model: inherit\nruntime: anthropic", API, ("anthropic", "claude-sonnet-4-6", False)),
        ("model: Opus", API, ("anthropic", "claude-opus-5-6", False)),
        ("model: haiku", "runtime: claude-code\nmodel: opus", ("claude-code", "haiku", False)),
        ("model: inherit", "runtime: claude-code", ("claude-code", "", False)),
        ("model: sonnet", LOCAL, ("openai", "qwen", True)),
        ("model: sonnet", "runtime: attached", ("claude-code", "sonnet", False)),
    ],
)
def test_it_runs_on_what_the_team_runs_on(keys, lead, runs_on):
    found = role(keys, lead)
    assert (found.runtime, found.model, found.price is not None) == runs_on


def test_a_key_goes_only_with_its_server():
    assert (role("model: opus").base_url, role("model: opus").api_key_env) == ("http://gateway.test", "KEY")
    assert role("runtime: anthropic").api_key_env == ""


@pytest.mark.parametrize(
    ("keys", "writes", "shell", "tools"),
    [
        ("", ("**",), True, "read_file search_files write_file edit_file delegate"),
        ("tools: Read, Grep", (), False, "read_file search_files"),
        (
            "tools: [read, MultiEdit, WebFetch(domain:a.test), Task(a, b)]",
            ("**",),
            False,
            "read_file edit_file delegate",
        ),
        ("tools: Read Write Bash\nwrites: [a/]\nshell: false", ("a/",), False, "read_file write_file"),
        ("disallowedTools: Write, Edit", (), True, "read_file search_files delegate"),
        ("tools: Read, Bash\ndisallowedTools: Bash", (), False, "read_file"),
        ("tools: '*'\npermissionMode: plan", (), True, "read_file search_files delegate"),
        ("allowed-tools: Read", (), False, "read_file"),
        ("tools: []", (), False, ""),
    ],
)
def test_tools_give_and_withhold(keys, writes, shell, tools):
    found = role(keys)
    usable = filter(found.may_use, ("read_file", "search_files", "write_file", "edit_file", "delegate"))
    assert (found.writes, found.shell, " ".join(usable)) == (writes, shell, tools)


@pytest.mark.parametrize(("tools", "unset"), [("Read, Edit, Bash", ("writes", "shell")), ("Read, Bash", ("shell",))])
def test_tools_grant_nothing_to_a_role_with_its_own_runtime(tools, unset):
    found = role(f"{API}\ntools: {tools}")
    assert (found.writes, found.shell, found.subagent.unset) == ((), False, unset)


def test_no_other_verb_stands_in_for_a_withheld_tool():
    assert not any(map(role("tools: Glob").may_use, ("separate", "queue", "history", "diff", "manuals")))


def test_the_other_keys():
    servers = (
        "mcpServers:\n- db: {command: db, args: [a b], env: {URL: '${URL}'}}\n- web: {url: 'http://a.test'}\n- github"
    )
    found = role(f"maxTurns: 7\npermissionMode: default\neffort: low\ndisallowedTools: mcp__web\n{servers}")
    assert (found.max_turns, found.approval, found.effort) == (7, True, "low")
    assert {name: (each.command, each.env) for name, each in found.mcp.items()} == {"db": ("db 'a b'", ("URL",))}
    assert found.subagent.lacking == ("github",)


@pytest.mark.parametrize(
    ("keys", "lead", "said"),
    [
        ("tools: Read, Bash(git diff:*)", API, "Bash(git diff:*)"),
        ("disallowedTools: Read(./.env)", API, "Read(./.env)"),
        ("disallowedTools: Wriet", API, "deny nothing"),
        ("tools: codebase, fetch", API, "no tools of"),
        ("tools: {write: false}", API, "names of tools"),
        ("tools: Read, mcp__db__query\nmcp: {db: db}", API, "mcp__db__query"),
        ("hooks: {PreToolUse: [{matcher: Bash}]}", API, "no hooks"),
        ("permissionMode: careful", API, "no mode"),
        ("tools: Read\nshell: true", API, "no Bash"),
        ("tools: Read", CODEX, "cannot keep Bash"),
        ("tools: Read\nfallback: {runtime: codex}", API, "cannot keep Bash"),
        ("tools: Read\nruntime: attached", API, "cannot keep"),
        ("model: claude-opus-5", CODEX, "has no `claude-opus-5`"),
        ("maxTurns: 0", API, "max_turns"),
    ],
)
def test_what_cannot_be_honoured_stops_the_role(keys, lead, said):
    with pytest.raises(BadFile) as refused:
        role(keys, lead)
    assert str(refused.value).startswith("roles/agent.md:5: ") and said in str(refused.value)


def test_a_description_of_several_lines_that_are_not_indented():
    text = '---\nname: a\ndescription: Use it.\n<example>\nContext: a bug\nuser: "Why"\n</example>\ntools: Read\n---\n'
    found = Team(b"format: 1", {"roles/a.md": text.encode()}).role("a")
    assert found.description.endswith("</example>") and (found.writes, found.shell) == ((), False)
