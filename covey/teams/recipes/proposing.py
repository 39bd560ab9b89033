"""The ways to install and test a repository, whatever its languages."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from covey.protocol.settings.recipe import Recipe
from covey.store.repo_paths import peek
from covey.teams.recipes import node, python
from covey.teams.recipes.proposal import Way

PRE_COMMIT = Way("pre-commit", "pre-commit install-hooks", "", ('pre-commit run --files "$@"',))


def languages(root: Path) -> list[list[Way]]:
    """For each language that has tests here, its ways, the best first. A Makefile serves where there is no other."""
    found = [ways for ways in (python.ways(root), node.ways(root), _rust(root), _go(root)) if ways]
    made = _make(root)
    if not found:
        return [[made]] if made.test else []
    return [[replace(way, formats=(*way.formats, *made.formats)) for way in ways] for ways in found]


def has_pre_commit(root: Path) -> bool:
    return (root / ".pre-commit-config.yaml").is_file()


def _rust(root: Path) -> list[Way]:
    way = Way("cargo", "cargo fetch", "cargo test --workspace --no-fail-fast", ("cargo fmt --all",))
    return [way] if (root / "Cargo.toml").is_file() else []


def _go(root: Path) -> list[Way]:
    if (root / "go.work").is_file():
        return [Way("go", "go mod download", "go test $(go list -m -f '{{.Path}}/...')", ("gofmt -w .",))]
    return [Way("go", "go mod download", "go test ./...", ("gofmt -w .",))] if (root / "go.mod").is_file() else []


def _make(root: Path) -> Way:
    text = b"\n".join(peek(root / name) for name in ("GNUmakefile", "makefile", "Makefile")).decode(errors="replace")

    def first(*targets: str, options: str = "") -> str:
        found = (target for target in targets if re.search(rf"(?m)^{target}\s*:(?!=)", text))
        return next((f"make {options}{target}" for target in found), "")

    formats = tuple(filter(None, [first("format", "fmt")]))
    return Way("make", first("setup", "deps", "bootstrap"), first("test", "check", "tests", options="-k "), formats)


def combined(ways: Sequence[Way]) -> Recipe:
    """With no `format`. Each language's tests run even if another's fail."""
    tests = [way.test for way in ways if way.test]
    if len(tests) > 1:
        tests = ["failed=0", *(f"{test} || failed=1" for test in tests), "exit $failed"]
    return Recipe(
        setup=" && ".join(way.setup for way in ways if way.setup),
        test="; ".join(tests),
        setup_inputs=tuple(pattern for way in ways for pattern in way.setup_inputs),
    )
