"""Python: uv, Poetry and pip."""

import configparser
import re
import shlex
import tomllib
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from covey.checks.code.runner_settings import value_at
from covey.protocol.team.permissions import is_plain
from covey.store.repo_paths import peek
from covey.teams.recipes.proposal import Way

_SETTINGS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "tox.toml", "noxfile.py")
_USUAL_GROUPS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = ("*requirements*.txt", "requirements/*.txt", "test*/requirements*.txt")
_COMPILED = ("*.c", "*.cc", "*.cpp", "*.h", "*.hpp", "*.pyx", "*.pxd", "*.rs", "CMakeLists.txt", "meson.build")
# One file that cannot be imported would otherwise hide every other result.
_PYTEST = "python -m pytest -q -rfE --continue-on-collection-errors"


def ways(root: Path) -> list[Way]:
    settings = "".join(_text(root / name) for name in _SETTINGS)
    test = _test(root, settings)
    if not test:
        return []
    project: dict[str, Any] = {}
    with suppress(tomllib.TOMLDecodeError):  # the package manager says what is wrong with it
        project = tomllib.loads(_text(root / "pyproject.toml"))
    needs_pytest = test == _PYTEST
    if needs_pytest:
        test = " ".join([test, *(shlex.quote(f"--ignore={path}") for path in _submodules_with_tests(root))])
    setups = []
    if (root / "uv.lock").is_file():
        setups.append(("uv", _uv(project, needs_pytest, _text(root / "uv.lock"))))
    elif (root / "poetry.lock").is_file() or value_at(project, "tool/poetry"):
        setups.append(("poetry", _poetry(project)))
    wanted = " ".join(_for_pip(root, project, needs_pytest))
    if not wanted and not setups:
        return [Way("python3", "", test.replace("python", "python3", 1))]
    if wanted:
        newer_pip = ".venv/bin/pip install -q -U pip && " if "--group" in wanted else ""
        setups.append(("python3", f"python3 -m venv .venv && {newer_pip}.venv/bin/pip install {wanted}"))
        # uv finds another Python if the project does not run on this one.
        setups.append(("uv", f"uv venv && uv pip install {wanted}"))
    is_compiled = re.search(r"ext[_-]modules|maturin|[Cc]ython|scikit.build|mesonpy|setuptools.rust", settings)
    formats = _formats(root, project)
    return [Way(tool, setup, test, formats, _COMPILED if is_compiled else ()) for tool, setup in setups]


def _text(file: Path) -> str:
    return peek(file).decode("utf-8-sig", "replace")


def _test(root: Path, settings: str) -> str:
    patterns = ("test_*.py", "tests/**/*.py", "test/**/*.py", "*/tests/test_*.py", "src/*/tests/test_*.py")
    sources = list(islice((path for pattern in patterns for path in sorted(root.glob(pattern))), 50))
    if (root / "pytest.ini").is_file() or "pytest" in settings:
        return _PYTEST
    code = "\n".join(map(_text, sources))
    if "unittest" in code and not re.search(r"(?m)pytest|^def test_", code):
        folder = sources[0].relative_to(root).parts[0] if sources[0].parent != root else "."
        top = " -t ." if folder != "." and (root / folder / "__init__.py").is_file() else ""
        return f"python -m unittest discover -s {shlex.quote(folder)}{top}"
    return _PYTEST if "def test" in code else ""


def _submodules_with_tests(root: Path) -> list[str]:
    """pytest would collect those too, though they need other packages and no role can change them."""
    paths = re.findall(r"(?m)^\s*path\s*=\s*(.*\S)", _text(root / ".gitmodules"))
    return [path for path in paths if is_plain(path) and any((root / path).rglob("test_*.py"))]


def _table(project: dict[str, Any], path: str) -> dict[str, Any]:
    found = value_at(project, path)
    return found if isinstance(found, dict) else {}


def _for_tests(groups: dict[str, Any]) -> str:
    """The dependency group or extra that the tests need."""
    usual = [name for name in _USUAL_GROUPS if name in groups]
    with_pytest = [name for name in (*usual, *groups) if "pytest" in str(groups[name])]
    return shlex.quote([*with_pytest, *usual][0]) if with_pytest or usual else ""


def _uv(project: dict[str, Any], needs_pytest: bool, lock: str) -> str:
    words = ["uv sync --frozen"]
    if value_at(project, "tool/uv/workspace"):
        words.append("--all-packages")
    group = _for_tests(_table(project, "dependency-groups"))
    extra = _for_tests(_table(project, "project/optional-dependencies"))
    if group and group != "dev":
        words.append(f"--group {group}")
    if extra:
        words.append(f"--extra {extra}")
    if needs_pytest and 'name = "pytest"' not in lock:
        words.append("&& uv pip install pytest")
    return " ".join(words)


def _poetry(project: dict[str, Any]) -> str:
    groups = _table(project, "tool/poetry/group")
    group = _for_tests(groups)
    extra = _for_tests(_table(project, "project/optional-dependencies") or _table(project, "tool/poetry/extras"))
    words = ["poetry install --no-interaction"]
    if value_at(groups, f"{group}/optional"):
        words.append(f"--with {group}")
    if extra:
        words.append(f"--extras {extra}")
    return " ".join(words)


def _for_pip(root: Path, project: dict[str, Any], needs_pytest: bool) -> list[str]:
    """The arguments of `pip install`."""
    extras = _table(project, "project/optional-dependencies") or _ini(root / "setup.cfg", "options.extras_require")
    if not extras and "extras_require" in _text(root / "setup.py"):
        extras = dict(re.findall(r"""["'](\w+)["']\s*:\s*(\[[^\]]*|\w+)""", _text(root / "setup.py")))
    groups = _table(project, "dependency-groups")
    extra = _for_tests(extras)
    group = _for_tests(groups)
    files = _requirements(root)
    wanted = []
    if project.get("project") or project.get("build-system") or (root / "setup.py").is_file():
        wanted.append(f"-e '.[{extra}]'" if extra else "-e .")
    if group:
        wanted.append(f"--group {group}")
    wanted += [f"-r {shlex.quote(file.relative_to(root).as_posix())}" for file in files]
    declared = "".join([str(extras.get(extra)), str(groups.get(group)), *map(_text, files)])
    if needs_pytest and not re.search(r"pytest(?![\w-])", declared):
        of_tox = _ini(root / "tox.ini", "testenv").get("deps", "").split("\n")
        plain = [line.strip() for line in of_tox if re.fullmatch(r"\s*\w[\w.\[\]<>=!~, -]*", line)]
        wanted += map(shlex.quote, dict.fromkeys(["pytest", *plain]))
    return wanted


def _requirements(root: Path) -> list[Path]:
    """The main file, and the one for tests or else for development."""
    files = [file for pattern in _REQUIREMENTS for file in sorted(root.glob(pattern))]
    main = [file for file in files if file in (root / "requirements.txt", root / "requirements/base.txt")]
    others = [file for word in ("test", "dev") for file in files if word in file.relative_to(root).as_posix()]
    return [*main, *others[:1]]


def _ini(file: Path, section: str) -> dict[str, str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error, KeyError):
        parser.read_string(_text(file))
        return dict(parser[section])
    return {}


def _formats(root: Path, project: dict[str, Any]) -> tuple[str, ...]:
    hooks = _text(root / ".pre-commit-config.yaml")
    formats = []
    if value_at(project, "tool/black") or "id: black" in hooks:
        formats.append("black -q .")
    if value_at(project, "tool/ruff") or "id: ruff-format" in hooks or any(root.glob("*ruff.toml")):
        formats.append("ruff format")
    return tuple(formats)
