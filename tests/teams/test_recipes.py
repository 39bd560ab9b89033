"""The commands that `init` proposes follow from a repository's files."""

import json

import pytest

from covey.engine.preparing import package_files
from covey.protocol.settings.recipe import Recipe
from covey.teams.recipes import proposing

PYTEST = "python -m pytest -q -rfE --continue-on-collection-errors"
PIP = "python3 -m venv .venv && .venv/bin/pip install "
A_TEST = {"tests/test_a.py": "def test_a(): ...\n"}


def package(**fields):
    return json.dumps({"devDependencies": {"prettier": "3"}, **fields})


def proposed(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    return proposing.combined([ways[0] for ways in proposing.languages(root)])


@pytest.mark.parametrize(
    ("files", "setup", "test"),
    [
        (
            {"uv.lock": 'name = "pytest"', "pyproject.toml": '[dependency-groups]\ndev = []\nqa = ["pytest"]'},
            "uv sync --frozen --group qa",
            PYTEST,
        ),
        (
            {".gitmodules": '[submodule "a"]\n\tpath = suite\n', "suite/test_own.py": "", **A_TEST},
            PIP + "pytest",
            PYTEST + " --ignore=suite",
        ),
        ({"poetry.lock": "", **A_TEST}, "poetry install --no-interaction", PYTEST),
        ({"pyproject.toml": '[project.optional-dependencies]\ntest = ["pytest"]'}, PIP + "-e '.[test]'", PYTEST),
        ({"requirements.txt": "attrs", **A_TEST}, PIP + "-r requirements.txt pytest", PYTEST),
        ({"pyproject.toml": "[not toml", **A_TEST}, PIP + "pytest", PYTEST),
        ({"tests/test_a.py": "import unittest"}, "", "python3 -m unittest discover -s tests"),
        ({"package.json": package(scripts={"test": "mocha"}), "package-lock.json": ""}, "npm ci", "npm test"),
        (
            {
                "package.json": package(workspaces=["packages/*"]),
                "packages/a/package.json": package(name="a", main="dist/a.js", scripts={"test": "t", "build": "b"}),
            },
            "npm install --no-package-lock",
            "npm run build --workspaces --if-present && npm run test --workspaces --if-present",
        ),
        (
            {"package.json": package(scripts={"test": "vitest"}), "pnpm-lock.yaml": ""},
            "pnpm install --frozen-lockfile",
            "pnpm test",
        ),
        (
            {
                "package.json": package(),
                "pnpm-workspace.yaml": "packages: [packages/*]",
                "packages/a/package.json": package(name="a", main="dist/a.js", scripts={"test": "t", "build": "b"}),
            },
            "pnpm install --no-lockfile",
            "pnpm -r --no-bail run build && pnpm -r --no-bail run test",
        ),
        ({"Cargo.toml": ""}, "cargo fetch", "cargo test --workspace --no-fail-fast"),
        ({"Makefile": "deps:\ncheck: all\n"}, "make deps", "make -k check"),
        (
            {"go.mod": "", "package.json": '{"scripts": {"test": "node --test"}}'},
            "go mod download",
            "failed=0; npm test || failed=1; go test ./... || failed=1; exit $failed",
        ),
        ({"package.json": "[", "README.md": ""}, "", ""),
    ],
)
def test_the_commands_follow_from_the_files(tmp_path, files, setup, test):
    recipe = proposed(tmp_path, files)
    assert (recipe.setup, recipe.test) == (setup, test)


def test_setup_depends_on_package_files_and_on_what_it_names():
    inputs = ["a/package.json", "requirements/dev.txt", "schema.proto", "tools/prepare.sh", "uv.lock"]
    recipe = Recipe(setup="sh ./tools/prepare.sh", setup_inputs=("*.proto",))
    paths = {path.encode() for path in (*inputs, "src/a.py", "notes.txt", "not-package.json")}
    assert package_files.inputs(recipe, paths) == inputs


def test_a_changed_manifest_updates_the_nearest_lock_file():
    paths = {b"uv.lock", b"package-lock.json", b"web/pnpm-lock.yaml"}
    (line,) = package_files.lock_updates(["web/packages/a/package.json", "src/a.py"], paths)
    assert "cd ./web && pnpm install --lockfile-only" in line
