"""An agent gets a copy of the user's login, so what is in it counts as a secret."""

import os
from pathlib import Path

import pytest

from covey.checks.guard import Guard
from covey.protocol.settings.config import Config
from tests.support.runs import make_role

KEY = "1//0g-invented.value_42"
HARMLESS = "DASHSCOPE_API_KEY_2 qwen3-coder-plus-2025 /home/me/keys/2025.pem"


@pytest.mark.parametrize(
    ("settings", "file", "text"),
    [
        ({"command": "gemini --acp"}, ".gemini/oauth_creds.json", '{"refresh_token": "SECRET"}'),
        ({"command": "qwen --acp"}, ".qwen/.env", "DASHSCOPE_API_KEY=SECRET\nKEY=/home/me/keys/2025.pem"),
        (
            {"command": "qwen --acp"},
            ".qwen/settings.json",
            '{"envKey": "DASHSCOPE_API_KEY_2", "name": "qwen3-coder-plus-2025", "apiKey": "SECRET"} // mine',
        ),
        (
            {"runtime": "codex", "fallback": {"runtime": "acp", "command": "opencode acp"}},
            ".local/share/opencode/auth.json",
            '{"openai": {"refresh": "SECRET"}}',
        ),
        ({"command": "mine --acp", "reads": ["~/.mine/login.toml"]}, ".mine/login.toml", "token = 'SECRET'"),
    ],
)
def test_a_key_in_an_agents_login_is_masked(tmp_path, settings, file, text):
    (Path.home() / file).parent.mkdir(parents=True)
    (Path.home() / file).write_text(text.replace("SECRET", KEY))
    guard = Guard(Config(format=1), [make_role(**{"runtime": "acp"} | settings)], os.environ, tmp_path)
    assert guard.redact(f"{KEY} {HARMLESS}") == f"[secret] {HARMLESS}"
