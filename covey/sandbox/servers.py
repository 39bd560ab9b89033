"""An MCP server runs with the user's rights, so no model may have a say in its code."""

import os
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from covey.protocol.settings.role import Role
from covey.protocol.team.permissions import may_write

_ENTRY_POINTS = ("__main__.py", "pyproject.toml", "package.json", "index.js", "Makefile", "Cargo.toml", "go.mod")


class WritableServer(ValueError):
    """A model may write the server's code."""

    def __init__(self, problem: str) -> None:
        self.problem = problem
        self.remedy = "Move the server to scripts/."
        super().__init__(f"{problem} {self.remedy}")


def command_line(command: str, checkout: Path, writers: Sequence[Role]) -> list[str]:
    """The server's command as a list, with each workspace file's name replaced by its path in the checkout.

    Raises `WritableServer` if one of `writers` may write that file, or a module beside it.
    """
    checkout = checkout.resolve()
    words = [os.path.expanduser(word) for word in shlex.split(command)]
    if not words:
        raise ValueError("give it a `command:` or a `url:`")
    program = None if "/" in words[0] else shutil.which(words[0])
    if program:
        _refuse_writable(Path(program), checkout, writers)
    for place, word in enumerate(words):
        value = word.partition("=")[2]
        if os.path.isabs(value):
            _refuse_writable(Path(value), checkout, writers)
        elif os.path.isabs(word):
            _refuse_writable(Path(word), checkout, writers)
        elif (place > 0 or "/" in word) and _is_workspace_file(checkout / word, checkout):
            _refuse_writable(checkout / word, checkout, writers)
            words[place] = str(checkout / word)
    return words


def _is_workspace_file(path: Path, checkout: Path) -> bool:
    return os.path.isfile(path) and Path(os.path.realpath(path)).is_relative_to(checkout)


def _refuse_writable(path: Path, checkout: Path, writers: Sequence[Role]) -> None:
    """A folder counts as the program that it holds, as in `node FOLDER`."""
    path = Path(os.path.realpath(path))
    files = [path / name for name in _ENTRY_POINTS] if os.path.isdir(path) else [path]
    for file in files:
        if not _is_workspace_file(file, checkout):
            continue
        name = file.relative_to(checkout)
        for role in writers:
            if may_write(role, name.as_posix()) or may_write(role, name.with_name(f"any{name.suffix}").as_posix()):
                raise WritableServer(f"{role.name} may write {name} or files beside it.")
