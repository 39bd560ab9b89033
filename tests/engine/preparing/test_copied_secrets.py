"""The credentials in a file that `copy` names are never committed, logged or sent to a model."""

import pytest

from covey.checks.guard import Guard
from covey.engine.turns import run_log
from covey.protocol.settings.config import Config
from covey.protocol.settings.recipe import Recipe
from tests.support.model_server import ModelServer, call
from tests.support.projects import Repository, projects

PASSWORD = "invented-Zq81xk"


def guard_with(root, text):
    (root / "local").mkdir()
    (root / "local/settings").write_text(text)
    return Guard(Config(format=2, work_tree=Recipe(copy=("local", "absent"))), (), {}, root)


@pytest.mark.parametrize(
    "text",
    [
        "DB_PASSWORD={}\r\n",
        "export API_KEY='{}' # for tests\n",
        "DATABASE_URL=postgres://shop:{}@localhost/shop\n",
        '{{"db":{{"port":5432,"password":"{}"}}}}',
        "db:\n  client_secret: {}\n",
        "//registry.example.org/:_authToken={}\n",
    ],
)
def test_a_credential_is_found_in_each_kind_of_file(tmp_path, text):
    assert guard_with(tmp_path, text.format(PASSWORD)).redact(f"It is {PASSWORD}.") == "It is [secret]."


def test_other_settings_stay_usable(tmp_path):
    text = (
        "AUTH_PROVIDER=keycloak-21\nAUTH_URL=http://localhost:8080\nDB_PASSWORD=postgres\nKEY_FILE=certs/test.pem\n"
        'sort_key: position\n{"id": "5f3a9c0e7b1d4a2f8c6e0b9d"}\n'
    )
    assert guard_with(tmp_path, text).redact(text) == text


def test_a_role_neither_sees_nor_commits_it(tmp_path, make_team):
    repository = Repository(tmp_path)
    (repository.root / ".env.test").write_text(f"PORT=8123\nDB_PASSWORD={PASSWORD}\n")
    steps = [call("read_file", path=".env.test"), call("write_file", path="a.py", content=PASSWORD), call("done")]
    with ModelServer(*steps) as server:
        role = {"runtime": "anthropic", "model": "claude-sonnet-5-6", "base_url": server.url}
        role |= {"writes": ["**"], "shell": True, "sandbox": False}
        team = make_team({"coder": role}, projects(shop=repository) + "    copy: [.env.test]\n")
        id = team.add(role="coder")
        team.dispatch()
    assert "PORT=8123" in server.requests[1].text and PASSWORD not in server.requests[1].text
    (turn,) = team.turns()
    assert team.task(id).state == "failed" and "a.py:1: holds the value of DB_PASSWORD in .env.test" in turn.body
    assert PASSWORD not in run_log.path_of(team.ws.repo, turn.id).read_text()
