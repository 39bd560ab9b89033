"""The rules of the `acp` runtime that need no process: permissions, errors, usage, logins and `init`."""

import json
import os
from pathlib import Path

import pytest

from covey.checks.rights import _changed_rights
from covey.errors import BadInput
from covey.protocol.settings.agents import AGENTS, COPILOT, GEMINI, OPENCODE, agent_of
from covey.protocol.settings.role import parse_role
from covey.protocol.team.usage import Usage
from covey.runtimes.acp import driver, failures
from covey.runtimes.acp.home import AgentHome
from covey.runtimes.acp.metering import AgentMeter
from covey.runtimes.acp.permissions import Gatekeeper
from covey.runtimes.contract import End
from covey.teams.choose_runtimes import Wish, choose
from tests.support.runs import make_role

PATH = "roles/writer.md"


def role_of(agent, **settings):
    return make_role(runtime="acp", command=agent.command, **settings)


def put(name, text):
    file = Path.home() / name
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


@pytest.mark.parametrize(
    ("kind", "paths", "allowed"),
    [
        ("edit", ["src/a.py"], True),
        ("edit", ["src/a.py", "canon.md"], False),
        ("delete", ["canon.md"], False),
        ("move", ["src/a.py", "../a.py"], False),
        ("edit", ["src/link/a.py"], False),
        ("edit", [".gemini/settings.json"], False),
        ("read", ["canon.md"], True),
        ("read", ["../granted/notes"], True),
        ("read", ["src/link/secret"], False),
        ("other", ["/proc/self/environ"], False),
        ("other", [], True),
        ("execute", [], False),
        ("fetch", [], False),
        ("switch_mode", [], False),
    ],
)
def test_permission_follows_the_roles_rights(tmp_path, kind, paths, allowed):
    tree = tmp_path / "tree"
    (tree / "src").mkdir(parents=True)
    (tree / "src" / "link").symlink_to(tmp_path)
    role = role_of(GEMINI, writes=["src/**", ".gemini/**"], shell=True)
    gatekeeper = Gatekeeper(role, tree, [tmp_path / "granted"], GEMINI.project_settings)
    assert (gatekeeper.refusal(kind, paths) == "") == allowed


@pytest.mark.parametrize(
    ("code", "text", "end"),
    [
        (-32000, "Authentication required", End.REJECTED),
        (400, "API key not valid. Please pass a valid API key.", End.REJECTED),
        (-32603, "401 Something went wrong.", End.REJECTED),
        (-32603, "Your credit balance is too low.", End.REJECTED),
        (429, "You exceeded your current quota, please check your plan and billing details.", End.LIMITED),
        (0, "503 Something went wrong.", End.LIMITED),
        (400, "The input token count exceeds the maximum number of tokens allowed", End.MAX_TURNS),
        (-32603, "The prompt was flagged.", End.FAILED),
        (-32603, "Line 404 is odd.", None),
    ],
)
def test_errors_are_told_apart(code, text, end):
    assert failures.meaning(code, text) is end


def spent_by(agent, *totals, **settings):
    """After prompts of two requests each, which end in these totals."""
    spent = []
    meter = AgentMeter(agent, role_of(agent, **settings), spent.append)
    for total in totals:
        meter.on_context(900)
        meter.on_context(900)
        meter.on_end(total)
    return sum(spent, Usage())


def test_totals_correct_what_was_counted_meanwhile():
    first = {"totalTokens": 2100, "inputTokens": 2000, "outputTokens": 100, "thoughtTokens": 40}
    both = {"totalTokens": 4200, "inputTokens": 4000, "outputTokens": 200}
    price = {"input": 1000, "output": 2000}
    assert spent_by(GEMINI, first, first, price=price) == Usage(requests=4, input=4000, output=280, usd=4.56)
    assert spent_by(COPILOT, first, both, price=price) == Usage(requests=4, input=4000, output=200, usd=4.4)
    assert spent_by(GEMINI, None, price=price).cost() == "$1.80 estimated"
    assert spent_by(GEMINI, first).cost() == spent_by(GEMINI, {"totalTokens": "many"}).cost() == "unknown"


def test_only_the_account_is_taken_from_the_users_settings(tmp_path):
    put(".gemini/oauth_creds.json", "{}")
    put(
        ".gemini/settings.json",
        '// mine\n{"security": {"auth": {"selectedType": "oauth-personal"}}, "hooks": {"a": 1}}',
    )
    AgentHome(tmp_path / "login", GEMINI).furnish(role_of(GEMINI), {"ours": 1}, [])
    written = json.loads((tmp_path / "login/.gemini/settings.json").read_text())
    assert written == {"security": {"auth": {"selectedType": "oauth-personal"}}, "ours": 1}
    assert (tmp_path / "login/.gemini/oauth_creds.json").exists()
    AgentHome(tmp_path / "key", GEMINI).furnish(role_of(GEMINI, api_key_env="KEY"), {}, [])
    assert not (tmp_path / "key/.gemini/oauth_creds.json").exists()


def test_renewed_tokens_go_back_to_the_user_and_nothing_else_does(tmp_path):
    (name,) = OPENCODE.login_files
    login = {"type": "oauth", "refresh": "old"}
    original = put(name, json.dumps({"one": login, "two": login}))
    home = AgentHome(tmp_path, OPENCODE)
    home.furnish(role_of(OPENCODE), {}, [])
    original.write_text(json.dumps({"one": login, "two": login | {"refresh": "the user's"}}))
    changed = {"type": "wellknown", "refresh": "new", "enterpriseUrl": "elsewhere"}
    (tmp_path / name).write_text(json.dumps({"one": changed, "two": login, "added": changed}))
    home.return_login()
    assert json.loads(original.read_text()) == {
        "one": login | {"refresh": "new"},
        "two": login | {"refresh": "the user's"},
    }


def test_what_keeps_an_agent_from_starting():
    def reason(role):
        return str(driver.unready(role, os.environ))

    assert "npm install -g opencode-ai" in reason(role_of(OPENCODE))
    put("bin/opencode", "").chmod(0o755)
    os.environ["PATH"] += f":{Path.home() / 'bin'}"
    assert "opencode auth login" in reason(role_of(OPENCODE))
    assert "needs a `model:`" in reason(role_of(OPENCODE, base_url="http://localhost:1/v1"))
    assert "does not know how" in reason(make_role(runtime="acp", command="sh", base_url="http://localhost:1/v1"))
    assert "quotation marks" in reason(make_role(runtime="acp", command="sh 'open"))
    put(".config/opencode/opencode.json", "{broken")
    assert "opencode.json cannot be read" in reason(role_of(OPENCODE))


def moved(text, runtime, **environ):
    text = choose(Wish(runtime), environ).applied_to({PATH: text})[PATH]
    return text, parse_role(PATH, text.encode())


@pytest.mark.parametrize("name", AGENTS)
def test_init_moves_a_role_to_an_agent_and_back(name):
    text, role = moved("---\nruntime: openai\nmodel: gpt-6.2-sol\napi_key_env: MINE\n---\nWrite.\n", name)
    assert (role.runtime, agent_of(role.command), role.model) == ("acp", AGENTS[name], "")
    assert role.api_key_env == ("COPILOT_GITHUB_TOKEN" if name == "copilot" else "")
    assert moved(text, "qwen")[1].command == "qwen --acp"
    assert moved(text, "codex")[0] == "---\nruntime: codex\n---\nWrite.\n"


def test_init_prefers_a_login_to_a_key_and_needs_a_program():
    text = "---\nruntime: codex\n---\n"
    assert moved(text, "Gemini", GEMINI_API_KEY="k")[1].api_key_env == "GEMINI_API_KEY"
    on_gemini, _ = moved(text, "gemini")
    assert moved(on_gemini, "gemini", GEMINI_API_KEY="k")[1].api_key_env == "GEMINI_API_KEY"
    put(".gemini/oauth_creds.json", "{}")
    assert moved(text, "gemini", GEMINI_API_KEY="k")[1].api_key_env == ""
    with pytest.raises(BadInput, match="needs a program"):
        moved(text, "acp")


def test_only_the_author_sets_an_agents_command():
    role = b"---\nruntime: acp\ncommand: gemini --acp\n---\n"
    assert _changed_rights(PATH, None, role) == ["`command`"]
    assert _changed_rights(PATH, role, role.replace(b"gemini", b"other")) == ["`command`"]
    assert _changed_rights(PATH, role, role + b"Be brief.") == []
