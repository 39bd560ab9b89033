"""How a code project runs its tests, and what they need to read inside the sandbox."""

import json
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from covey.checks import dependencies
from covey.protocol.layout import CHECKS, ROLES
from covey.store.repo_paths import peek
from covey.teams.files import Files, with_settings

SCRIPT = f"{CHECKS}/tests"
BUILDER = f"{ROLES}/implementer.md"
PLANNER = f"{ROLES}/planner.md"
_SYSTEM = ("/usr", "/bin", "/opt", "/nix/store")
_PYTHON_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", "requirements.txt")
_DEPENDENCIES = '"$COVEY_PYTHON" -P -m covey.checks.dependencies'
_OWN_CODE_FIRST = "# The work tree's code must win over an editable install of your checkout.\n" + (
    'export PYTHONPATH="$PWD/src:$PWD" PYTHONDONTWRITEBYTECODE=1\n'
)


class Tests(NamedTuple):
    name: str
    marker: str
    """The file that shows what kind of project this is."""
    script: str
    reads: tuple[str, ...] = ()


def _outside_system(paths: Iterable[Path]) -> tuple[str, ...]:
    """The paths that a sandbox lacks, written as in `reads`. The home folder and ~/.local are never granted whole."""
    home = Path.home()
    wanted = [
        path
        for path in paths
        if not any(map(path.is_relative_to, _SYSTEM)) and not (home / ".local").is_relative_to(path)
    ]
    return tuple(f"~/{p.relative_to(home)}" if p.is_relative_to(home) else str(p) for p in dict.fromkeys(wanted))


def _installed(program: str) -> tuple[str, ...]:
    """The folder above a program's `bin`."""
    found = shutil.which(program)
    return _outside_system([Path(found).parent.parent, Path(found).resolve().parent.parent] if found else [])


def _python(root: Path) -> Tests | None:
    sources = [*root.glob("test_*.py"), *(p for top in ("tests", "test") for p in (root / top).rglob("*.py"))]
    markers = [name for name in _PYTHON_FILES if (root / name).is_file()]
    settings = b"".join(peek(root / name) for name in markers)
    if "pytest.ini" in markers:
        settings += b"pytest"
    if not sources and b"pytest" not in settings:
        return None
    code = settings + b"".join(map(peek, sources[:50]))
    plain = b"unittest" in code and not re.search(rb"pytest|\ndef test_|\Adef test_", code)
    folder = sources[0].relative_to(root).parts[0] if sources and sources[0].parent != root else "."
    runner = f"unittest discover -s {folder}" if plain else "pytest -q -p no:cacheprovider"
    prepare = ""
    python = "exec python3"
    reads = _installed("python3")
    for venv in (".venv", "venv"):
        venv_config = peek(root / venv / "pyvenv.cfg")
        if venv_config:
            homes = re.findall(r"(?m)^home\s*=\s*(.*\S)", venv_config.decode(errors="replace"))
            bases = [*(Path(home).parent for home in homes), (root / venv / "bin/python").resolve().parent.parent]
            prepare = (
                "venv=$(mktemp -d) || exit\ntrap 'rm -rf \"$venv\"' EXIT\n"
                f'{_DEPENDENCIES} python {venv} "$venv" || exit\n'
                'export PATH="$venv/bin:$PATH"\n'
            )
            python = '"$venv/bin/python"'
            reads = (venv, *_outside_system(base for base in bases if base != root / venv))
            break
    marker = markers[0] if markers else str(sources[0].relative_to(root))
    return Tests(runner.split()[0], marker, f"{_OWN_CODE_FIRST}{prepare}{python} -m {runner}\n", reads)


def _node(root: Path) -> Tests | None:
    with suppress(ValueError, LookupError, TypeError):
        if "no test specified" not in json.loads(peek(root / "package.json"))["scripts"]["test"]:
            script = (
                "# Your installed packages, with the project's own taken from the work tree.\n"
                f"{_DEPENDENCIES} node || exit\n"
                "CI=1 npm test\n"
            )
            installed = [(folder / "node_modules").as_posix() for folder in dependencies.node_projects(root, root)]
            reads = dict.fromkeys(["node_modules", *installed, *_installed("node")])
            return Tests("npm test", "package.json", script, tuple(reads))
    return None


def _rust(root: Path) -> Tests | None:
    reads = ("~/.cargo/bin", "~/.cargo/registry", "~/.cargo/git", "~/.rustup")
    script = "CARGO_TARGET_DIR=$(mktemp -d) || exit\ntrap 'rm -rf \"$CARGO_TARGET_DIR\"' EXIT\n" + (
        "export CARGO_TARGET_DIR\ncargo test --offline --quiet\n"
    )
    return Tests("cargo test", "Cargo.toml", script, reads) if (root / "Cargo.toml").is_file() else None


def _go(root: Path) -> Tests | None:
    reads = ("~/go/pkg/mod", *_installed("go"))
    return Tests("go test", "go.mod", "exec go test ./...\n", reads) if (root / "go.mod").is_file() else None


def _make(root: Path) -> Tests | None:
    target = re.search(rb"(?m)^(test|check)\s*:(?!=)", peek(root / "Makefile"))
    return Tests(f"make {target[1].decode()}", "Makefile", f"exec make {target[1].decode()}\n") if target else None


def detect(root: Path) -> Tests | None:
    return next(filter(None, (kind(root) for kind in (_rust, _go, _python, _node, _make))), None)


def with_tests(files: Files, tests: Tests | None) -> Files:
    """The software team's files, fitted to the project. With no tests to run there is no check."""
    if tests is None:
        return {path: text for path, text in files.items() if path != SCRIPT}
    builder = with_settings(files[BUILDER], BUILDER, {"reads": tests.reads or None})
    return files | {SCRIPT: files[SCRIPT] + tests.script, BUILDER: builder}


def for_other_repositories(files: Files) -> Files:
    """The software team's files for a workspace with `projects`, in whose history no plan belongs."""
    return with_tests(files, None) | {PLANNER: with_settings(files[PLANNER], PLANNER, {"writes": None})}
