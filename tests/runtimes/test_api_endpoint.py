import os
import subprocess
import sys

import pytest

from covey.runtimes.api import driver
from covey.runtimes.api.endpoint import locate
from tests.support.model_server import ModelServer, say
from tests.support.runs import make_role, open_run

KEYS = {"OPENAI_API_KEY": "vendor", "OTHER_KEY": "other"}


def role(**settings):
    return make_role(**{"runtime": "openai", "model": "m"} | settings)


@pytest.mark.parametrize(
    ("settings", "environ", "named"),
    [
        ({}, {}, "OPENAI_API_KEY"),
        ({"runtime": "anthropic"}, {"ANTHROPIC_API_KEY": " "}, "ANTHROPIC_API_KEY"),
        ({"base_url": "https://api.openai.com/v1"}, {}, "OPENAI_API_KEY"),
        ({"base_url": "http://localhost:8000/v1", "api_key_env": "MINE"}, KEYS, "MINE"),
        ({}, {"OPENAI_API_KEY": "sk-…"}, "Copy the key again"),
        ({"base_url": "localhost:11434"}, KEYS, "base_url"),
        ({"base_url": "http://localhost:port"}, KEYS, "base_url"),
        ({"mcp": {"desk": {"url": "https://desk.example", "token_env": "DESK"}}}, KEYS, "DESK"),
    ],
)
def test_what_is_missing_is_named(settings, environ, named):
    assert named in str(driver.unready(role(**settings), environ))


@pytest.mark.parametrize(
    ("settings", "key", "speaks"),
    [
        ({}, "vendor", "responses"),
        ({"base_url": "https://eu.api.openai.com/v1"}, "vendor", "responses"),
        ({"base_url": "http://localhost:11434/v1"}, "vendor", "chat"),
        ({"base_url": "http://[::1]:8080/v1", "api": "responses"}, "vendor", "responses"),
        ({"base_url": "https://models.example/v1"}, "no-key", "chat"),
        ({"base_url": "http://api.openai.com/v1"}, "no-key", "chat"),
        ({"base_url": "https://api.openai.com.example/v1"}, "no-key", "chat"),
        ({"base_url": "https://models.example/v1", "api_key_env": "OTHER_KEY"}, "other", "chat"),
    ],
)
def test_the_vendors_key_goes_to_no_stranger(settings, key, speaks):
    endpoint = locate(role(**settings), KEYS)
    assert (endpoint.key, endpoint.api) == (key, speaks)
    assert key not in repr(endpoint).replace("OTHER_KEY", "")


@pytest.mark.parametrize("runtime", ["anthropic", "openai"])
def test_headers_from_the_environment_go_to_no_stranger(tmp_path, monkeypatch, runtime):
    prefix, headers = runtime.upper(), "X-Gateway: secret\nauthorization: Bearer secret"
    os.environ.update({f"{prefix}_API_KEY": "secret", f"{prefix}_CUSTOM_HEADERS": headers, "OPENAI_ORG_ID": "secret"})
    with ModelServer(say(".")) as server, open_run(tmp_path, runtime=runtime, model="m", base_url=server.url) as run:
        run.send()
        monkeypatch.setattr("covey.runtimes.api.endpoint._is_loopback", lambda host: False)
        run.send()
    local, stranger = server.requests
    assert local.headers["x-gateway"] == "secret"
    assert "secret" not in str(stranger.headers)


@pytest.mark.parametrize(("runtime", "path"), [("anthropic", "/v1/messages"), ("openai", "/v1/chat/completions")])
@pytest.mark.parametrize("ending", ["", "/v1/"])
def test_a_local_server_needs_no_key_and_no_exact_address(tmp_path, runtime, path, ending):
    with (
        ModelServer(say("Hello.")) as server,
        open_run(tmp_path, runtime=runtime, model="llama3", base_url=server.url + ending) as run,
    ):
        assert driver.unready(run.role, os.environ) is None
        assert run.send().text == "Hello."
    assert server.requests[0].path == path
    assert run.spent.cost() == "$0.01 estimated"


@pytest.mark.parametrize(("runtime", "path"), [("anthropic", "/v1/messages"), ("openai", "/v1/responses")])
def test_the_sdks_own_variables_work(tmp_path, runtime, path):
    with ModelServer(say("Hello.")) as server, open_run(tmp_path, runtime=runtime, model="m") as run:
        os.environ.update({f"{runtime.upper()}_BASE_URL": server.url, f"{runtime.upper()}_API_KEY": "invented\r\n"})
        run.send()
    assert (server.requests[0].path, server.requests[0].key) == (path, "invented")


def test_asking_whether_a_role_is_ready_imports_no_sdk():
    modules = "covey.runtimes.api.driver, covey.runtimes.api.one_answer"
    code = f"import sys, {modules}; print({{'anthropic', 'openai', 'mcp', 'asyncio'}} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
