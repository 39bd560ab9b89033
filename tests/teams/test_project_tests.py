"""The software team's check runs a project's own tests inside the implementer's sandbox."""

import sys
import venv
from contextlib import ExitStack

import pytest

from covey.operations import init, save
from covey.teams import projects
from covey.teams.template import Template
from tests.support.team import Team, role_file

UNITTEST = "import unittest, answer, dependency\nclass T(unittest.TestCase):\n  def test(self): assert answer.X == 42\n"
NODE_TEST = "require('dependency'); process.exit(require('./answer') === 42 ? 0 : 1)"

FINDER = """import sys, importlib.util
class Finder:
    def find_spec(name, *_):
        return importlib.util.spec_from_file_location(name, "{path}") if name == "answer" else None
sys.meta_path.append(Finder)
"""


@pytest.fixture
def project(tmp_path):
    with ExitStack() as opened:
        team = Team(tmp_path / "work", opened)
        team.write(".gitignore", ".venv/\nnode_modules/\n")
        team.git("init", "-qb", "main", "--template=")
        yield team


def python(project):
    venv.create(project.root / ".venv", symlinks=True)
    packages = f".venv/lib/python3.{sys.version_info.minor}/site-packages"
    project.write(f"{packages}/dependency.py", "")
    project.write(f"{packages}/editable.pth", f"{project.root}/src\n")
    project.write("tests/test_answer.py", UNITTEST)
    return "src/answer.py", "X = {}\n"


def npm(project):
    project.write("package.json", '{"scripts": {"test": "node test.js"}}')
    project.write("node_modules/dependency/index.js", "")
    project.write("test.js", NODE_TEST)
    return "answer.js", "module.exports = {}\n"


def python_with_an_import_hook(project):
    """As setuptools installs a package whose folder has another name."""
    python(project)
    packages = f".venv/lib/python3.{sys.version_info.minor}/site-packages"
    project.write(f"{packages}/editable.pth", "import __editable___finder\n")
    project.write(f"{packages}/__editable___finder.py", FINDER.format(path=f"{project.root}/lib/core.py"))
    return "lib/core.py", "X = {}\n"


def python_in_a_subfolder(project):
    python(project)
    packages = f".venv/lib/python3.{sys.version_info.minor}/site-packages"
    project.write(f"{packages}/editable.pth", f"{project.root}/packages/answer/src\n")
    return "packages/answer/src/answer.py", "X = {}\n"


def npm_workspaces(project):
    """The test reaches the package through an installed plugin, and the package has a dependency of its own."""
    project.write("package.json", '{"workspaces": ["packages/*"], "scripts": {"test": "node test.js"}}')
    project.write("test.js", "process.exit(require('plugin') + require('@shop/answer') === 84 ? 0 : 1)")
    project.write("packages/answer/package.json", '{"name": "@shop/answer"}')
    project.write("packages/answer/node_modules/nested/index.js", "")
    project.write("node_modules/plugin/package.json", '{"peerDependencies": {"@shop/answer": "*"}}')
    project.write("node_modules/plugin/index.js", "module.exports = require('@shop/answer')")
    (project.root / "node_modules/@shop").mkdir()
    (project.root / "node_modules/@shop/answer").symlink_to("../../packages/answer")
    return "packages/answer/index.js", "require('nested'); module.exports = {}\n"


def make(project):
    project.write("Makefile", "test:\n\tgrep -q 42 answer\n")
    return "answer", "{}\n"


@pytest.mark.heavy
@pytest.mark.parametrize("kind", [python, python_with_an_import_hook, python_in_a_subfolder, make, npm, npm_workspaces])
def test_a_change_that_breaks_the_tests_is_refused(project, kind):
    path, text = kind(project)
    project.write(path, text.format(42))
    project.commit("Start")
    init.init(init.survey(project.root))

    def refusals():
        report = save.check(project.ws, [str(project.root / path)], "implementer")
        return [finding.check for finding in report.findings], report

    assert refusals()[0] == [], refusals()[1]
    project.write(path, text.format(41))
    assert refusals()[0] == ["tests"]
    project.write("plans/next.md", "A plan.\n")
    assert not save.check(project.ws, [str(project.root / "plans")], "planner").findings


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"pyproject.toml": "[tool.pytest.ini_options]\n"}, "pytest"),
        ({"tests/unit/test_a.py": "from unittest import mock\ndef test_a(): ...\n"}, "pytest"),
        ({"package.json": '\ufeff{"scripts": {"test": "jest"}}'}, "npm test"),
        ({"package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'}, None),
        ({"package.json": "[", "Makefile": "check: all\r\n"}, "make check"),
        ({"Makefile": "test := 1\n"}, None),
        ({"Cargo.toml": ""}, "cargo test"),
        ({"go.mod": ""}, "go test"),
    ],
)
def test_the_runner_follows_from_the_projects_files(project, files, name):
    for path, text in files.items():
        project.write(path, text)
    assert getattr(projects.detect(project.root), "name", None) == name


def test_a_project_without_tests_gets_no_check_and_is_told(project):
    result = init.init(init.survey(project.root), Template.SOFTWARE)
    assert projects.SCRIPT not in result.committed
    assert "No tests were found" in result.notes[0]


@pytest.mark.heavy
@pytest.mark.parametrize("kind", [python_in_a_subfolder, npm_workspaces])
def test_the_roles_code_is_tested_even_where_the_checkout_can_be_read(project, kind):
    path, text = kind(project)
    project.write(path, text.format(42))
    project.commit("Start")
    init.init(init.survey(project.root))
    command = f"perl -pi -e s/42/41/ {path}"
    project.write("roles/breaker.md", role_file({"command": command, "writes": ["**"], "sandbox": False}))
    project.commit("Add a role")
    id = project.add(role="breaker")
    project.dispatch(roles=frozenset(["breaker"]))
    assert project.task(id).state == "failed" and set(project.turns()[0].refusals) == {"tests"}
