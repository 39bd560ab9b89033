"""The lines with which test runners end a run. Code that ends the runner itself leaves them out."""

import os
import re
from pathlib import Path

from covey.checks.testing import go

_RUNNER = re.compile(
    r"\b(?:pytest|unittest|mocha|jest|vitest|ava|tape?|jasmine|cargo (?:test|nextest)|go test)\b(?![./-])"
    r"|\bnode\b.* --test\b"
)
_PYTEST = re.compile(r"^=* ?(?:(?:\d+ [a-z ]+,? )+|no tests ran )in [\d.]+ ?s(?:econds)?\b.*", re.MULTILINE)
_PYTEST_PROGRESS = re.compile(r"\[100%\]$", re.MULTILINE)
_OTHERS = re.compile(
    "|".join(
        (
            r"^Ran \d+ tests? in [\d.]+s\n\n.*",  # unittest
            r"^  \d+ passing \(.*(?:\n  \d+ (?:pending|failing))*",  # mocha
            r"^Tests: +.*\d+ total$",  # jest
            r"^ +Tests  .*\(\d+\)$",  # vitest
            r"^No test(?:s| files) found\b",  # jest and vitest
            r"^[ℹ#] tests \d+$",  # node --test, tape
            r"^# \{ total: \d+.*",  # tap
            r"^  \d+ tests? (?:passed|failed)$",  # ava
            r"^\d+ specs?, \d+ failures?",  # jasmine
            r"^ +Summary \[.*\] .*tests? run:.*",  # cargo nextest
        )
    ),
    re.MULTILINE,
)
_CARGO_BEGINS = re.compile(r"^running \d+ tests?$", re.MULTILINE)
_CARGO_ENDS = re.compile(r"test result: (?:ok|FAILED)\. \d+ passed.*")
_FILE_AS_TEST = re.compile(r"^(?:ok \d+ -|✔) (\S+\.[cm]?[jt]s)(?: \([\d.]+ms\))?$", re.MULTILINE)
_FAILURES = re.compile(r"(?<![\d.])[1-9]\d* (?:tests? )?(?:fail|error)|\bFAILED\b")


def names_runner(command: str) -> bool:
    return bool(_RUNNER.search(command))


def without_tests(output: str, tree: Path | None) -> tuple[str, ...]:
    """The files and packages that ran none of their tests."""
    return (*(_files_without_tests(output, tree) if tree else ()), *go.packages_without_tests(output))


def _files_without_tests(output: str, tree: Path) -> tuple[str, ...]:
    """`node --test` runs each file apart, and passes one that exits before its first test under the file's name."""
    named = (path.removeprefix(f"{tree}/") for path in _FILE_AS_TEST.findall(output))
    return tuple(path for path in named if "test" in path and os.path.isfile(tree / path))


def count(output: str, *, with_failures: bool) -> int:
    """How many runs went to their end. Those that tell of failures count only `with_failures`."""

    def counts(summary: str) -> bool:
        return with_failures or not _FAILURES.search(summary)

    # With `-qq`, pytest ends with its progress.
    of_pytest = _PYTEST.findall(output) or _PYTEST_PROGRESS.findall(output)[:1]
    found = [summary for summary in (*of_pytest, *_OTHERS.findall(output)) if counts(summary)]
    # Cargo's test programs count as one, since ordinary work adds and removes them.
    begun = len(_CARGO_BEGINS.findall(output))
    ended = [summary for summary in _CARGO_ENDS.findall(output) if counts(summary)]
    return len(found) + (0 < begun <= len(ended)) + go.has_summary(output, with_failures=with_failures)
