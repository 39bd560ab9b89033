"""git runs the user's filters and helpers at the root of the checkout, so a model's version of one must never land."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from covey.checks.changes import Change, Finding
from covey.checks.paths import PERMISSIONS
from covey.protocol.team.permissions import disk_name
from covey.store.git.command import Git, names

_SETTINGS = (
    r"^(filter\..*\.(clean|smudge|process)|core\.(sshcommand|askpass|gitproxy)|credential\.(.*\.)?helper"
    r"|gpg\.(.*\.)?program|lfs\.(customtransfer|extension)\..*\.(path|args|clean|smudge))$"
)
_IMPORT_NEIGHBOURS = (".py", ".js", ".cjs", ".mjs", ".rb", ".pl")
_PYTHON_FROM_ROOT = re.compile(r"python[\d.]*['\"]?\s+(?:-[A-Za-z]+\s+)*?-[mc]\s*([\w.]*)")
_ROOT_MODULE = re.compile(r"\w+(/__init__)?\.(py|pyc|([\w-]+\.)?so)")


def configured(git: Git) -> dict[str, str]:
    """The commands in the user's settings that covey's own git may start, by setting."""
    found: dict[str, str] = {}
    for item in names(git.attempt("config", "-z", "--get-regexp", _SETTINGS).out):
        setting, _, command = item.partition("\n")
        found[setting] = f"{found.get(setting, '')} {command}"  # git asks every credential helper
    return found


def check(changes: Sequence[Change], commands: Mapping[str, str], checkout: Path) -> Iterator[Finding]:
    for setting, command in commands.items():
        named = _named_paths(command, checkout)
        for change in changes:
            if any(_loads(path, change.path) for path in named) or _python_imports(command, change):
                text = f"git could run it for the author's `{setting}`, so only the author may make this change."
                yield Finding(PERMISSIONS, f"{change.path}: {text} Undo it.")


def _named_paths(command: str, checkout: Path) -> list[PurePosixPath]:
    words = re.split(r"""[\s"';|&()<>=`!]+""", command.replace(f"{checkout}/", ""))
    paths = [os.path.normpath(word.lstrip("/")) for word in words]
    return [PurePosixPath(disk_name(path)) for path in paths if "/" in path or _is_file_name(path, checkout)]


def _is_file_name(word: str, checkout: Path) -> bool:
    return bool(PurePosixPath(word).suffix) or os.path.isfile(checkout / word)


def _loads(program: PurePosixPath, path: str) -> bool:
    file = PurePosixPath(disk_name(path))
    if file.is_relative_to(program):
        return True
    return program.suffix in _IMPORT_NEIGHBOURS and (file.parent, file.suffix) == (program.parent, program.suffix)


def _python_imports(command: str, change: Change) -> bool:
    """`python -m` and `-c` look in the current folder first, where a new module would stand in for a real one."""
    found = _PYTHON_FROM_ROOT.search(command)
    if not found:
        return False
    if change.before is None and _ROOT_MODULE.fullmatch(change.path):
        return True
    package = found[1].partition(".")[0]
    return change.path == f"{package}.py" or change.path.startswith(f"{package}/")
