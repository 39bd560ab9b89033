"""Where a probe or a signal starts. It needs the user's rights, so it has no sandbox. Models' files are hidden."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from covey.protocol.layout import WORKSPACE_VARIABLE
from covey.protocol.settings.role import Role
from covey.protocol.team.permissions import may_write_within
from covey.sandbox import harmless, imports

_GIT_READERS = {f"git {verb}" for verb in ("log", "show", "ls-files", "ls-remote", "rev-list", "rev-parse")}
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH", "PERL5LIB", "RUBYLIB")


class Place(NamedTuple):
    folder: Path
    env: Mapping[str, str]
    hidden: Sequence[str] = ()

    def hint(self) -> str:
        """A sentence to add when the command fails, since the hidden files may be the cause."""
        if not self.hidden:
            return ""
        names = ", ".join(self.hidden[:5])
        return f"It does not see what models may write: {names}. It can read them as data under ${WORKSPACE_VARIABLE}."


def only_reads(code: str | None) -> bool:
    return code is not None and harmless.only_reads(code, harmless.READERS | _GIT_READERS)


@contextmanager
def place(checkout: Path, writers: Sequence[Role], *, reads_only: bool) -> Iterator[Place]:
    """The checkout, or else a folder of links to those of its files and folders that none of `writers` can change."""
    if not writers:
        yield Place(checkout, dict(os.environ))
        return
    env = dict(os.environ)
    for variable in env.keys() & _SEARCH_PATHS:
        folders = [
            directory
            for directory in env.pop(variable).split(os.pathsep)
            if _models_cannot_write(directory, checkout, writers)
        ]
        if folders:
            env[variable] = os.pathsep.join(folders)
    if reads_only:
        yield Place(checkout, env)
        return
    env = imports.guarded(env, checkout, writers)
    names = sorted(set(os.listdir(checkout)) - {".git"})  # git would take the hidden files for deleted
    hidden = [name for name in names if any(may_write_within(role, name) for role in writers)]
    with TemporaryDirectory(prefix="covey-view-") as folder:
        for name in set(names) - set(hidden):
            os.symlink(checkout / name, Path(folder, name))
        yield Place(Path(folder), env | {WORKSPACE_VARIABLE: str(checkout)}, hidden)


def _models_cannot_write(directory: str, checkout: Path, writers: Sequence[Role]) -> bool:
    """Whether no model can put a program into this folder of a search path."""
    if not os.path.isabs(directory):
        return False
    folder = Path(os.path.realpath(directory))
    checkout = checkout.resolve()
    if not folder.is_relative_to(checkout):
        return True
    parts = folder.relative_to(checkout).parts
    return bool(parts) and not any(may_write_within(role, parts[0]) for role in writers)
