"""JavaScript and TypeScript: npm, pnpm and Yarn."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from covey.checks import dependencies
from covey.teams.recipes.proposal import Way

_IN_EACH_PACKAGE = {
    "npm": "npm run {} --workspaces --if-present",
    "pnpm": "pnpm -r --no-bail run {}",
    "yarn": "yarn workspaces run {}",
}
_FORMATS = {
    "@biomejs/biome": 'biome format --write --no-errors-on-unmatched --files-ignore-unknown=true "$@"',
    "prettier": 'prettier --write --ignore-unknown "$@"',
}


def ways(root: Path) -> list[Way]:
    top = dependencies.manifest(root)
    tool, setup = _manager(root, top)
    members = _members(root)
    test = _command(tool, "test", root, members)
    if not test:
        return []
    # The build belongs to the test, not to `setup`: packages that import its result must get the work's code.
    own = _scripts(root)
    builds_already = "build" in own.get("pretest", "") + own.get("test", "")
    if not builds_already and any(map(_is_imported_as_built, [root, *members])):
        test = " && ".join(filter(None, [_command(tool, "build", root, members), test]))
    declared = top.get("devDependencies")
    formats = tuple(line for name, line in _FORMATS.items() if isinstance(declared, dict) and name in declared)
    has_packages = members or any(key.lower().endswith("dependencies") and top[key] for key in top)
    return [Way(tool, setup if has_packages else "", test, formats)]


def _manager(root: Path, top: dict[str, Any]) -> tuple[str, str]:
    named = str(top.get("packageManager", ""))
    if (root / "pnpm-lock.yaml").is_file():
        return "pnpm", "pnpm install --frozen-lockfile"
    if named.startswith("pnpm@") or (root / "pnpm-workspace.yaml").is_file():
        return "pnpm", "pnpm install --no-lockfile"
    if (root / "package-lock.json").is_file() or (root / "npm-shrinkwrap.json").is_file():
        return "npm", "npm ci"
    if (root / "yarn.lock").is_file():
        return "yarn", "yarn install"
    return "npm", "npm install --no-package-lock"


def _members(root: Path) -> list[Path]:
    """The packages of a monorepo."""
    if (root / "pnpm-workspace.yaml").is_file():
        return [file.parent for depth in ("*", "*/*", "*/*/*") for file in root.glob(f"{depth}/package.json")]
    return [folder for _, folder in dependencies.workspaces(root)]


def _scripts(package: Path) -> dict[str, str]:
    scripts = dependencies.manifest(package).get("scripts")
    found = scripts.items() if isinstance(scripts, dict) else ()
    return {name: line for name, line in found if isinstance(line, str) and "no test specified" not in line}


def _command(tool: str, script: str, root: Path, members: list[Path]) -> str:
    if script in _scripts(root):
        return f"{tool} test" if script == "test" else f"{tool} run {script}"
    if any(script in _scripts(member) for member in members):
        return _IN_EACH_PACKAGE[tool].format(script)
    return ""


def _is_imported_as_built(package: Path) -> bool:
    """Whether its entry point is a file that is not in the repository."""
    manifest = dependencies.manifest(package)
    entries = _strings([manifest.get("main"), manifest.get("exports")])
    return any(re.fullmatch(r"[^*]+\.[cm]?js", entry) and not (package / entry).exists() for entry in entries)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)
