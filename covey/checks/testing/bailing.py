"""Runners that stop at the first failure, so that an old one hides the new ones: preventing that, or noticing it."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

_GOING_ON = {"PYTEST_ADDOPTS": "--maxfail=0", "MOCHA_OPTIONS": "--no-bail", "GOFLAGS": "-test.v"}
"""They outrank the repository's settings, and not the command line. `-test.v` is the `-v` of `go test` alone."""
_OPTION = re.compile(
    r" --bail\b(?![= ](?:false|0)\b)|\bmocha\b.* -b\b|\bunittest\b.* -[bcv]*f[bcv]*\b| --?failfast\b(?!=false)"
)
_SAID = re.compile(r"`--fail-fast` is on|tests? (?:was|were) not run due to")
_JEST_FILES = re.compile(r"^Test Suites: (.*), \d+ of (\d+) total$", re.MULTILINE)
_VITEST_TOTALS = re.compile(r"^ +(?:Test Files|Tests)  (.*) \((\d+)\)$", re.MULTILINE)
_MOCHA_BAILED = re.compile(r"^  [12] failing$", re.MULTILINE)
"""The second failure can be that of a hook which cleans up."""
_MOCHA_SETTINGS = (".mocharc*", "package.json", "test/mocha.opts")
_MOCHA_SETTING = re.compile(
    r"""^[^#/\n]*(?:\bbail["']?\s*:\s*(?!["'\s]|false\b|0)|--bail\b)|^-b$""", re.MULTILINE | re.IGNORECASE
)


def going_on(env: Mapping[str, str]) -> dict[str, str]:
    """The variables, with those that make runners go through all tests, and show that they did."""
    return {**env, **{name: f"{env.get(name, '')} {option}".strip() for name, option in _GOING_ON.items()}}


def is_asked_for(command: str) -> bool:
    return bool(_OPTION.search(command))


def shows_in(output: str) -> bool:
    """jest and vitest give a total that their other numbers do not add up to."""
    totals = [*_JEST_FILES.findall(output), *_VITEST_TOTALS.findall(output)]
    is_short = any(sum(map(int, re.findall(r"\d+", parts))) < int(total) for parts, total in totals)
    return is_short or bool(_SAID.search(output))


def is_set_for_mocha(output: str, tree: Path) -> bool:
    """A mocha that bails does not say so, and an old one does not read `MOCHA_OPTIONS`."""
    if not _MOCHA_BAILED.search(output):
        return False
    for folder in _packages(tree):
        settings = (_text(file, tree) for pattern in _MOCHA_SETTINGS for file in folder.glob(pattern))
        if any(map(_MOCHA_SETTING.search, settings)) and not _reads_variable(folder, tree):
            return True
    return False


def _packages(tree: Path) -> Iterator[Path]:
    yield tree
    for pattern in ("*/", "*/*/"):
        yield from (folder for folder in tree.glob(pattern) if "node_modules" not in folder.relative_to(tree).parts)


def _reads_variable(package: Path, tree: Path) -> bool:
    for folder in (package, tree):
        sources = list(folder.glob("node_modules/mocha/lib/cli/options.*js"))
        if sources:
            return "MOCHA_OPTIONS" in _text(sources[0], tree)
    return False


def _text(file: Path, tree: Path) -> str:
    """Nothing for what a role could have pointed out of the tree."""
    is_inside = file.is_file() and file.resolve().is_relative_to(tree.resolve())
    return file.read_text(errors="replace") if is_inside and os.access(file, os.R_OK) else ""
