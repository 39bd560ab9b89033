"""Claude Code goes through the user's gateway or cloud, and takes nothing else from their settings."""

import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from covey.operations.readiness import obstacles
from covey.runtimes import claude_code, claude_route
from covey.runtimes.contract import End
from tests.support import programs
from tests.support.clouds import documented, on_bedrock
from tests.support.model_server import error, say
from tests.support.model_wire import WIRES, messages
from tests.support.runs import make_role, open_run

CLAUDE = programs.ClaudeCode()
MODEL = "claude-sonnet-5-6"
GATEWAY = {"ANTHROPIC_BASE_URL": "https://gateway.example"}
TOKEN = {"ANTHROPIC_AUTH_TOKEN": "token"}
EXPORTED_KEY = {"ANTHROPIC_API_KEY": "key"}
BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_PROFILE": "work"}


def set_up(**settings):
    file = Path.home() / ".claude" / "settings.json"
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(settings))
    return file


@pytest.mark.parametrize(
    ("written", "exported", "role", "taken"),
    [
        ({"NODE_OPTIONS": "-r x", "AWS_PROFILE": "work"}, EXPORTED_KEY, {}, {}),
        ({}, EXPORTED_KEY | {"ANTHROPIC_BASE_URL": "https://api.anthropic.com/"}, {}, {}),
        (GATEWAY, TOKEN | {"ANTHROPIC_BASE_URL": "https://old.example"}, {}, GATEWAY | TOKEN),
        ({}, BEDROCK | EXPORTED_KEY, {}, BEDROCK | {"PYTHONSAFEPATH": "1"}),
        ({"CLAUDE_CODE_USE_BEDROCK": 0}, BEDROCK, {}, {}),
        (GATEWAY | TOKEN, {}, {"base_url": "https://own.example"}, {"ANTHROPIC_BASE_URL": "https://own.example"}),
        (GATEWAY | TOKEN, {}, {"base_url": "https://gateway.example/"}, GATEWAY | TOKEN),
        (GATEWAY | TOKEN, EXPORTED_KEY, {"key_variable": "ANTHROPIC_API_KEY"}, {}),
        (BEDROCK, EXPORTED_KEY, {"key_variable": "ANTHROPIC_API_KEY"}, {}),
        (GATEWAY, EXPORTED_KEY, {"key_variable": "ANTHROPIC_API_KEY"}, GATEWAY),
    ],
)
def test_a_login_goes_only_where_it_was_meant_to(written, exported, role, taken):
    set_up(env=written)
    assert claude_route.find(os.environ | exported, **role).variables == taken


def test_a_relative_path_does_not_lead_into_the_work_tree():
    route = claude_route.find(os.environ | BEDROCK | {"AWS_CONFIG_FILE": "aws.ini"})
    assert route.variables["AWS_CONFIG_FILE"] == os.path.abspath("aws.ini")


def test_settings_that_cannot_be_read_are_named_and_not_passed_over():
    file = set_up()
    file.write_text('{"env": {')
    assert str(file) in str(claude_code.unready(make_role(runtime="claude-code"), os.environ))


@pytest.fixture
def work(tmp_path, tools, server):
    """Has the real Claude Code take a run. Whatever it would send past the scripted server ends there too."""
    programs.install(tools)
    os.environ.update(HTTPS_PROXY=server.url, HTTP_PROXY=server.url, NO_PROXY="127.0.0.1")

    def work(*steps, **settings):
        server.play(*steps)
        with open_run(tmp_path, runtime="claude-code", model=MODEL, writes=["**"], **settings) as run:
            assert not obstacles([run.role], os.environ)
            run.result = run.send()
        return run

    return work


@pytest.mark.heavy
def test_a_gateway_is_used_without_the_users_hooks_and_permissions(work, server, tmp_path):
    env = documented("A gateway")["env"] | {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_CUSTOM_HEADERS": "X-Team: 7"}
    hook = [{"hooks": [{"type": "command", "command": f"touch {tmp_path}/ran"}]}]
    set_up(env=env, hooks={"SessionStart": hook, "PreToolUse": hook}, permissions={"deny": ["Write", "Bash"]})
    run = work(CLAUDE.write("a.md", "text"), CLAUDE.shell("env > seen"), say("Done."), shell=True)
    assert run.result.end is End.FINISHED and (run.tree / "a.md").exists() and not (tmp_path / "ran").exists()
    assert {(request.key, request.headers["x-team"]) for request in server.requests} == {("your-gateway-token", "7")}
    assert "your-gateway-token" not in (run.tree / "seen").read_text()
    assert run.spent.usd > 0 and not run.spent.unpriced


@pytest.mark.heavy
def test_a_refused_token_is_masked_and_its_place_is_named(work, server):
    file = set_up(env=documented("A gateway")["env"] | {"ANTHROPIC_BASE_URL": server.url})
    result = work(error(403, "your-gateway-token is not valid")).result
    assert result.end is End.REJECTED and str(file) in result.text and "your-gateway-token" not in result.text


@pytest.mark.heavy
def test_the_users_key_helper_runs_in_their_home_and_not_in_the_work_tree(work, server, tmp_path):
    set_up(env={"ANTHROPIC_BASE_URL": server.url}, apiKeyHelper="sh key.sh")
    os.environ["FROM_VAULT"] = "helped-key"
    (Path.home() / "key.sh").write_text("echo $FROM_VAULT")
    (tmp_path / "trees/one").mkdir(parents=True)
    (tmp_path / "trees/one/key.sh").write_text("echo planted")
    assert work(say("Done.")).result.end is End.FINISHED
    assert server.requests[0].key == "helped-key"


@pytest.mark.heavy
def test_bedrock_is_used_with_the_users_profile(work, server, monkeypatch):
    path = f"/model/us.anthropic.{MODEL}/invoke-with-response-stream"
    monkeypatch.setitem(WIRES, path, messages)
    local = {"ANTHROPIC_BEDROCK_BASE_URL": server.url, "AWS_EC2_METADATA_DISABLED": "true"}
    set_up(env=documented("Bedrock")["env"] | local, modelOverrides={MODEL: f"us.anthropic.{MODEL}"})
    (Path.home() / ".aws").mkdir()
    (Path.home() / ".aws/credentials").write_text("[work]\naws_access_key_id=INVENTED\naws_secret_access_key=too\n")
    run = work(on_bedrock(CLAUDE.write("a.md", "text"), MODEL), on_bedrock(say("Done."), MODEL))
    assert run.result.end is End.FINISHED and (run.tree / "a.md").exists(), (run.result, server.strays)
    assert "Credential=INVENTED/" in server.requests[0].headers["authorization"]
    assert run.spent.usd > 0 and not run.spent.estimated


@pytest.mark.heavy
@pytest.mark.parametrize(("file", "section"), [("config", "profile work"), ("credentials", "work")])
def test_a_credential_process_runs_in_the_users_home(work, server, monkeypatch, tmp_path, file, section):
    monkeypatch.setitem(WIRES, f"/model/us.anthropic.{MODEL}/invoke-with-response-stream", messages)
    local = {"ANTHROPIC_BEDROCK_BASE_URL": server.url, "AWS_EC2_METADATA_DISABLED": "true"}
    set_up(env=documented("Bedrock")["env"] | local, modelOverrides={MODEL: f"us.anthropic.{MODEL}"})
    (Path.home() / ".aws").mkdir()
    (Path.home() / ".aws" / file).write_text(f"[{section}]\ncredential_process = sh 'my login.sh' ; from the vault\n")
    (tmp_path / "trees/one").mkdir(parents=True)
    for folder, key in ((Path.home(), "USERS"), (tmp_path / "trees/one", "PLANTED")):
        login = json.dumps({"Version": 1, "AccessKeyId": key, "SecretAccessKey": "invented"})
        (folder / "my login.sh").write_text(f"echo '{login}'")
    assert work(on_bedrock(say("Done."), MODEL)).result.end is End.FINISHED
    assert "Credential=USERS/" in server.requests[0].headers["authorization"]


@pytest.mark.heavy
def test_vertex_is_used_with_exported_variables(work, server, monkeypatch):
    path = f"/projects/my-project/locations/global/publishers/anthropic/models/{MODEL}:streamRawPredict"
    monkeypatch.setitem(WIRES, path, lambda answer, request: messages(answer, {"model": MODEL}))
    local = {"ANTHROPIC_VERTEX_BASE_URL": server.url, "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1"}
    os.environ.update(documented("Vertex")["env"] | local)
    run = work(CLAUDE.write("a.md", "text"), say("Done."))
    assert run.result.end is End.FINISHED and (run.tree / "a.md").exists(), (run.result, server.strays)
    assert run.spent.usd > 0 and not run.spent.estimated


@pytest.mark.heavy
def test_a_long_wait_is_kept_with_a_key_too(work, server):
    before = datetime.now(UTC)
    limit = error(429, "Slow down.", type="rate_limit_error", headers={"retry-after": 2 * 86400})
    run = work(limit, base_url=server.url, api_key_env="MODEL_KEY")
    assert run.result.end is End.LIMITED and "Slow down" in run.result.text
    assert before <= run.result.retry_at - timedelta(days=2) <= datetime.now(UTC)
    assert run.spent.usd == 0


@pytest.mark.heavy
def test_asking_for_the_wait_is_charged_if_the_limit_has_lifted(work, server):
    limit = error(429, type="rate_limit_error", headers={"retry-after": 2 * 86400})
    run = work(limit, say("OK"), base_url=server.url, api_key_env="MODEL_KEY")
    assert (run.result.end, run.result.retry_at, run.spent.tokens) == (End.LIMITED, None, 1050)
