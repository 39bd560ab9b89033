"""Where test runners and linters keep their settings, and which part of a shared file is theirs."""

import ast
import configparser
import json
import tomllib
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

WHOLE = ""
CODE = "<all but fixtures and helpers>"
CARGO = "<what selects tests>"

_PYTHON = {"sitecustomize.py": WHOLE, "usercustomize.py": WHOLE}
_COVERAGE = {".coveragerc": WHOLE, "pyproject.toml": "tool/coverage", "setup.cfg": "coverage:", "tox.ini": "coverage:"}
_PYTEST = {
    **dict.fromkeys(("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"), WHOLE),
    "pyproject.toml": "tool/pytest",
    "setup.cfg": "tool:pytest",
    "tox.ini": "pytest",
    "conftest.py": CODE,
}
_TOX = {"tox.ini": WHOLE, "tox.toml": WHOLE, "toxfile.py": WHOLE, "pyproject.toml": "tool/tox", "setup.cfg": "tox:"}
_NPM = {".npmrc": WHOLE, "package.json": "workspaces", "node_modules/.bin/*": WHOLE}

SETTINGS: Mapping[str, Mapping[str, str]] = {
    "pytest": _PYTEST | _PYTHON,
    "py.test": _PYTEST | _PYTHON,
    "unittest": _PYTHON,
    "coverage": _COVERAGE,
    "--cov": _COVERAGE,
    "tox": _TOX,
    "nox": {"noxfile.py": WHOLE},
    "hatch": {"hatch.toml": WHOLE, "pyproject.toml": "tool/hatch/envs"},
    "pdm": {"pyproject.toml": "tool/pdm/scripts"},
    "poe": {"poe_tasks.*": WHOLE, "pyproject.toml": "tool/poe"},
    "mypy": {"mypy.ini": WHOLE, ".mypy.ini": WHOLE, "pyproject.toml": "tool/mypy", "setup.cfg": "mypy"},
    "ruff": {"ruff.toml": WHOLE, ".ruff.toml": WHOLE, "pyproject.toml": "tool/ruff"},
    "flake8": {".flake8": WHOLE, "setup.cfg": "flake8", "tox.ini": "flake8"},
    "pre-commit": {".pre-commit-config.yaml": WHOLE},
    "npm": _NPM,
    "yarn": _NPM | {".yarnrc*": WHOLE},
    "pnpm": _NPM | {"pnpm-workspace.yaml": WHOLE},
    "bun": _NPM | {"bunfig.toml": WHOLE},
    "turbo": {"turbo.json": WHOLE},
    "lerna": {"lerna.json": WHOLE},
    "nx": {"nx.json": WHOLE, "project.json": "targets"},
    "jest": {"jest.config.*": WHOLE, "jest.setup.*": WHOLE, "package.json": "jest"},
    "vitest": dict.fromkeys(("vitest.config.*", "vitest.workspace.*", "vitest.setup.*", "vite.config.*"), WHOLE),
    "mocha": {".mocharc*": WHOLE, "mocha.opts": WHOLE, "package.json": "mocha"},
    "ava": {"ava.config.*": WHOLE, "package.json": "ava"},
    "tap": {".taprc": WHOLE, "package.json": "tap"},
    "jasmine": {"jasmine.json": WHOLE, "jasmine.*js": WHOLE},
    "karma": {"karma.conf.*": WHOLE},
    "playwright": {"playwright.config.*": WHOLE},
    "nyc": {".nycrc*": WHOLE, "nyc.config.*": WHOLE, "package.json": "nyc"},
    "c8": {".c8rc*": WHOLE, "package.json": "c8"},
    "eslint": {"eslint.config.*": WHOLE, ".eslintrc*": WHOLE, ".eslintignore": WHOLE, "package.json": "eslintConfig"},
    "cargo": {"Cargo.toml": CARGO, ".cargo/config*": WHOLE, ".config/nextest.toml": WHOLE},
    "just": {"[jJ]ustfile": WHOLE, ".justfile": WHOLE},
    "rake": {"Rakefile": WHOLE},
    "rspec": {".rspec": WHOLE, "spec_helper.rb": WHOLE},
    "phpunit": {"phpunit.xml*": WHOLE},
}
"""By the word that starts a tool: patterns for files in any folder, each with the part that is the tool's.

A part is a path of keys in TOML or JSON, or the start of the names of INI sections.
"""


def may_steer_a_runner(path: str) -> bool:
    """Whether the file's name is that of a tool's settings, a makefile or a shell script."""
    patterns = ["[mM]akefile", "GNUmakefile", "*.mk", "*.sh", *(name for files in SETTINGS.values() for name in files)]
    file = PurePosixPath(path)
    return any(file.match(pattern) for pattern in patterns)


def part_of(path: str, data: bytes | None, part: str) -> object:
    """A value to compare: `None` if the file or part is absent, and the bytes if the file cannot be parsed."""
    if data is None or part == WHOLE:
        return data
    try:
        text = data.decode("utf-8-sig")
        if part == CODE:
            return _hooks(text) or None
        if part == CARGO:
            return _cargo(tomllib.loads(text)) or None
        if path.endswith((".toml", ".json")):
            return value_at(tomllib.loads(text) if path.endswith(".toml") else json.loads(text), part)
        sections = configparser.RawConfigParser(strict=False)
        sections.read_string(text)
        return {name: dict(sections[name]) for name in sections if name.startswith(part)} or None
    except (ValueError, SyntaxError, RecursionError, configparser.Error):
        return data


def value_at(document: Any, keys: str) -> Any:
    for key in keys.split("/"):
        document = document.get(key) if isinstance(document, dict) else None
    return document


def _hooks(source: str) -> list[str]:
    """What in a conftest.py can decide which tests run, or how they end."""
    signs = ("pytest_", "collect_ignore", "exit(", "skip(")
    found = []
    for node in ast.parse(source).body:
        text = ast.unparse(node)
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            decorators = " ".join(map(ast.unparse, node.decorator_list))
            is_hook = node.name.startswith("pytest_") or "hookimpl" in decorators
            steers_every_test = "autouse" in decorators and any(word in text for word in ("skip", "xfail", "exit("))
            if is_hook or steers_every_test:
                found.append(text)
        elif not isinstance(node, ast.ClassDef):
            text = text.replace("pytest_asyncio", "") if isinstance(node, ast.Import | ast.ImportFrom) else text
            if any(sign in text for sign in signs):
                found.append(text)
    return found


def _cargo(manifest: dict[str, Any]) -> list[object]:
    keys = ("package/autotests", "lib/test", "lib/doctest", "lib/harness", "workspace/default-members")
    found: list[object] = [(key, value_at(manifest, key)) for key in keys if value_at(manifest, key) is not None]
    for kind in ("bin", "test"):
        targets = manifest.get(kind)
        for target in targets if isinstance(targets, list) else ():
            if isinstance(target, dict) and target.keys() & {"test", "harness", "required-features"}:
                found.append(target)
    return found
