"""A change to what defines a check needs the author, and an ordinary change to the same file does not."""

import json

import pytest

from covey.checks.changes import Change
from covey.checks.code import definitions
from covey.checks.programs import programs

MAKEFILE = """\
include rules.mk
PYTHON ?= python3
FLAGS = -q
PAGES = html
.PHONY: test docs
test: build
\t$(PYTHON) -m pytest $(FLAGS)
\t$(MAKE) -C sub verify
build:
\t./tools/build.sh
\tcc -c main.c
docs:
\tsphinx $(PAGES)
"""
PACKAGE = {
    "scripts": {"test": "npm run unit && node test.js && npm test --workspaces", "unit": "jest", "start": "node app"},
    "dependencies": {"left": "1"},
    "jest": {"bail": True},
}
FILES = {
    "Makefile": MAKEFILE,
    "rules.mk": "OTHER = 1\n",
    "sub/Makefile": "verify:\n\ttrue\nclean:\n\trm x\n",
    "tools/build.sh": "#!/bin/sh\n. $(dirname $0)/common.sh\n",
    "tools/common.sh": "set -e\n",
    "tools/release.sh": "#!/bin/sh\nset -e\n",
    "main.c": "int x;\n",
    "pyproject.toml": '[project]\ndependencies = ["a"]\n[tool.pytest.ini_options]\naddopts = "-q"\n',
    "setup.cfg": "[metadata]\nname = a\n[tool:pytest]\naddopts = -q\n",
    "tox.ini": "[testenv]\ncommands = pytest\n  sh tools/build.sh\n",
    "tests/conftest.py": "import pytest\n@pytest.fixture\ndef shop():\n    return 1\n",
    "tests/test_a.py": "def test_a(): assert 1\n",
    "package.json": json.dumps(PACKAGE),
    "packages/a/package.json": '{"version": "1", "scripts": {"test": "mocha"}}',
    "test.js": "assert(1)\n",
    "verify.py": "assert 1\nsubprocess.run(['make', '-C', 'sub', 'verify'])\n",
    "Cargo.toml": '[package]\nname = "a"\n[dependencies]\nb = "1"\n',
}
NEEDS_APPROVAL = [
    ("make test", "Makefile", "\t$(PYTHON)", "\t-$(PYTHON)"),
    ("make test", "Makefile", "FLAGS = -q", "FLAGS = --collect-only"),
    ("make test", "Makefile", "PAGES", ".IGNORE:\nPAGES"),
    ("make test", "Makefile", "PAGES", "MAKEFLAGS += -i\nPAGES"),
    ("make test", "Makefile", "PAGES", "SHELL := true\nPAGES"),
    ("make test", "Makefile", "PAGES", "export PYTEST_ADDOPTS = --co\nPAGES"),
    ("make test", "Makefile", "docs:", "test:\n\ttrue\ndocs:"),
    ("make test", "Makefile", "test: build", "ifdef NEVER\ntest: build"),
    ("make test", "Makefile", ".PHONY: test", ".PHONY:"),
    ("make test", "Makefile", "cc -c", "true"),
    ("make", "Makefile", ".PHONY", "nothing:\n.PHONY"),
    ("make test", "GNUmakefile", None, "test:\n"),
    ("make test", "rules.mk", "OTHER", "PYTHON"),
    ("make test", "sub/Makefile", "true", ":"),
    ("make test", "sub/verify", None, ""),
    ("make test", "tools/common.sh", "-e", "+e"),
    ("make test", "pyproject.toml", "-q", "--co"),
    ("pytest #", "setup.cfg", "-q", "--co"),
    ("pytest #", "tests/pytest.ini", None, ""),
    ("pytest #", "tests/conftest.py", "import pytest", "collect_ignore = ['test_a.py']"),
    ("pytest #", "conftest.py", None, "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"),
    ("pytest -c ci.ini #", "ci.ini", None, "[pytest]\n"),
    ("python3 -m pytest #", "pytest.py", None, ""),
    ("uv run tox", "tox.ini", "pytest", "true"),
    ("uv run tox", "pyproject.toml", "-q", "--co"),
    ("CI=1 npm test", "package.json", "npm run unit &&", "npm run unit ;"),
    ("npm test", "package.json", '"jest", ', '"true", '),
    ("npm test", "package.json", '"start"', '"pretest"'),
    ("npm test", "package.json", '"bail"', '"passWithNoTests"'),
    ("npm test", "jest.config.js", None, "module.exports = {}"),
    ("npm test", "packages/a/package.json", "mocha", "true"),
    ("npm test", "packages/a/.mocharc.yml", None, "grep: nothing"),
    ("npx vitest run", "vitest.config.ts", None, ""),
    ("python3 verify.py", "verify.py", "1", "2"),
    ("python3 verify.py", "sub/Makefile", "true", ":"),
    ("tox", "tools/common.sh", "-e", "+e"),
    ("cd tools && sh build.sh", "tools/build.sh", ". ", "exit; . "),
    ("bash -c './tools/build.sh'", "tools/build.sh", ". ", "exit; . "),
    ("cargo test", "Cargo.toml", 'name = "a"', "autotests = false"),
]
ORDINARY = [
    ("make test", "Makefile", "sphinx", "mkdocs"),
    ("make test", "Makefile", "PAGES = html", "# The format\nPAGES = pdf"),
    ("make test", "Makefile", ".PHONY: test docs", ".PHONY: test docs lint\nlint:\n\truff check\n"),
    ("make test", "rules.mk", "1", "2"),
    ("make test", "sub/Makefile", "rm x", "rm y"),
    ("make test", "main.c", "x", "y"),
    ("make test", "tools/release.sh", "-e", "-eu"),
    ("make test", "package.json", '"jest", ', '"true", '),
    ("pytest #", "pyproject.toml", '["a"]', '["a", "b"]'),
    ("pytest #", "setup.cfg", "name = a", "name = b"),
    ("pytest #", "tests/conftest.py", "return 1", "return 2"),
    ("pytest #", "tests/unit/conftest.py", None, "import pytest\n"),
    ("pytest tests/test_a.py", "tests/test_a.py", "1", "2"),
    ("python3 tests/test_a.py", "tests/test_a.py", "1", "2"),
    ("npm test", "package.json", '"left": "1"', '"left": "2", "right": "1"'),
    ("npm test", "package.json", "node app", "node server"),
    ("npm test", "packages/a/package.json", '"1"', '"2"'),
    ("npm test", "test.js", "1", "2"),
    ("cargo test", "Cargo.toml", '"1"', '"2"'),
]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    for path, text in FILES.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    return root


def judged(tree, line, path, old, new):
    if old is None:
        change = Change(path, "100644", None, new.encode())
    else:
        assert old in FILES[path]
        change = Change(path, "100644", FILES[path].encode(), FILES[path].replace(old, new, 1).encode())
    return definitions.changed([change], tree, programs({}, (), [line]), {})


def test_changes_to_what_defines_the_check_are_named(tree):
    assert [case for case in NEEDS_APPROVAL if case[1] not in judged(tree, *case)] == []


def test_ordinary_changes_need_no_approval(tree):
    assert [(case, judged(tree, *case)) for case in ORDINARY if judged(tree, *case)] == []


def test_a_check_script_is_followed_like_a_line(tree):
    scripts = {"scripts/checks/tests": b"#!/bin/sh\n# Not npm test.\nexec make test\n"}
    deleted = [Change(path, "000000", FILES[path].encode(), None) for path in ("Makefile", "package.json")]
    assert definitions.changed(deleted, tree, programs(scripts, scripts, ()), scripts) == (
        "The work changes what defines its own checks: the target `test` in Makefile."
    )
