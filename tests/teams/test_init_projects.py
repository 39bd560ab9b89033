"""`covey init --project` finds a repository's base, forge and commands, and says how they do on the base."""

import json
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from covey.errors import BadInput
from covey.operations import init, upgrade
from covey.operations.project_entries import NewProjects
from covey.outside import hosting
from covey.protocol.formats import nested_yaml
from covey.protocol.settings.config import parse_config
from covey.teams import projects
from tests.support.projects import Repository, changed_files, coder
from tests.support.team import Team, role_file

heavy = pytest.mark.heavy
MAKEFILE = (
    "deps:\n\techo 1 > generated\nformat:\n\tsed -i s/ONE/one/ app\ntest:\n\tgrep -q one app && test -e generated\n"
)
FILES = {"Makefile": MAKEFILE, "app": "one\n", ".gitignore": "generated\n"}


@pytest.fixture
def team(tmp_path):
    with ExitStack() as opened:
        yield Team(tmp_path / "team", opened)


def set_up(team, *repositories):
    return init.init(init.survey(team.root), places=[str(each.root) for each in repositories])


def config(team):
    return parse_config(team.read("covey.yaml").encode())


def test_the_base_and_the_source_come_from_the_checkout(tmp_path):
    first, second = Repository(tmp_path), Repository(tmp_path)
    for each, name in ((first, "shop"), (second, "till")):
        each.git("remote", "add", "origin", f"git@github.com:acme/{name}.git")
    first.git("switch", "-qc", "my-feature")
    second.git("branch", "release")
    second.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/release")
    new = NewProjects([str(first.root), str(second.root)], tmp_path / "team")
    text = new.added_to("format: 1\n# Mine.\n")
    found = parse_config(text.encode())
    assert [(name, each.base, each.source, each.repository) for name, each in found.projects.items()] == [
        ("shop", "main", "github", "acme/shop"),
        ("shop2", "release", "github", "acme/till"),
    ]
    assert found.sources["github"].repositories == ("acme/shop", "acme/till") and found.format == 2
    assert "# Mine." in text and new.added_to(text) == text


@pytest.mark.parametrize(("answer", "is_gitea"), [({"version": "1.24"}, True), ({"error": "404"}, False)])
def test_another_host_is_asked_whether_it_is_a_gitea(answer, is_gitea):
    class Answering(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(answer if self.path == "/git/api/v1/version" else {}).encode())

    with HTTPServer(("127.0.0.1", 0), Answering) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/git"
        assert hosting.of_remote(f"{url}/acme/shop.git") == (("gitea", url, "acme/shop") if is_gitea else None)
    assert hosting.of_remote("/srv/acme/shop") is None


@pytest.mark.parametrize(
    ("place", "said"),
    [
        ("{tmp}/nowhere", "there is no folder"),
        ("{tmp}", "is not a git repository"),
        ("file://{tmp}/nowhere", "cannot be reached"),
        ("https://me:word@git.example/a/b", "holds a password"),
        ("", "expected the path"),
    ],
)
def test_a_project_that_cannot_be_used_makes_nothing(team, tmp_path, place, said):
    with pytest.raises(BadInput, match=said):
        init.init(init.survey(team.root), places=[place.format(tmp=tmp_path)])
    assert not team.root.exists()


@pytest.mark.parametrize(
    "text",
    [
        "projects:\n    a:  # the first\n        repo: x\n# b is next\n    b: y\n\n# The end.\nlead: me\n",
        "projects: {a: {repo: x}, b: y}  # the first\n# The end.\nlead: me\n",
    ],
)
def test_a_projects_settings_are_edited_in_place(text):
    edited = nested_yaml.update(f"format: 2\n{text}", "covey.yaml", ("projects", "a"), {"test": "a: #b"})
    found = parse_config(edited.encode())
    assert (found.projects["a"].test, found.projects["b"].repo, found.lead) == ("a: #b", "y", "me")
    assert "# the first" in edited and "\n# The end.\n" in edited


@heavy
def test_the_commands_are_tried_and_then_judge_the_work(team, tmp_path):
    (fitting,) = set_up(team, Repository(tmp_path, FILES)).code
    shop = config(team).projects["shop"]
    assert (shop.setup, shop.format, shop.test) == ("make deps", "make format", "make -k test") and fitting.is_green
    assert "writes" not in team.read(projects.PLANNER) and not upgrade.plan(team.ws).files
    for name, command in {"good": "echo ONE >> app", "bad": "echo two > app"}.items():
        team.write(f"roles/{name}.md", role_file(coder(command, sandbox=True)))
    team.commit("Add roles")
    good, bad = team.add(role="good"), team.add(role="bad")
    team.dispatch(roles=frozenset(["good", "bad"]))
    assert changed_files(team, good) == ["app"] and team.task(bad).state == "failed"


@heavy
def test_a_second_project_joins_and_what_is_wrong_with_each_is_said(team, tmp_path):
    unformatted = Repository(tmp_path, FILES | {"app": "one ONE\n"})
    (fitting,) = set_up(team, unformatted).code
    assert not fitting.format and "it would rewrite app" in fitting.notes[0]
    broken = Repository(tmp_path, {"Makefile": "deps:\n\t@echo no compiler; false\ntest:\n"})
    shown = team.covey("init", "--project", broken.root, "--project", unformatted.root).stdout
    assert list(config(team).projects) == ["shop", "shop2"]
    assert "`make deps` exited with code 2" in " ".join(shown.split()) and "no compiler" in shown
    assert "no compiler" in team.covey("status").stdout


@heavy
def test_inside_a_repository_the_same_commands_are_found(tmp_path):
    unignored = MAKEFILE.replace("echo 1 > generated", "mkdir .venv; touch .venv/a").replace("generated", ".venv/a")
    repository = Repository(tmp_path, {"Makefile": unignored, "app": "one\n"})
    with ExitStack() as opened:
        team = Team(repository.root, opened)
        assert init.init(init.survey(team.root)).code[0].is_green
        assert config(team).work_tree.setup == "make deps" and not (team.root / projects.SCRIPT).exists()
        assert not upgrade.plan(team.ws).files
        team.covey("check", "--role", "implementer", "app")
        team.write("app", "two\n")
        assert "tests:" in team.covey("check", "--role", "implementer", "app", code=None).stdout
