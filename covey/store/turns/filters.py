"""Running the author's git filters for a private work tree, without running anything that a role wrote.

git starts a filter at the root of the work tree, where `./clean.sh` or `python -m tool` would find the role's files.
So each is started in another folder, which holds only the committed files that it names and that no role may write.
"""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from covey.protocol.snapshot import EXECUTABLE, PLAIN, TreeEntry
from covey.protocol.team.permissions import is_plain
from covey.store.git.command import Git, joined, names
from covey.store.git.objects import Objects

_STEPS = ("clean", "smudge", "process")


class Filters(NamedTuple):
    settings: dict[str, str]
    """To be given to git, in place of the author's."""
    files: dict[str, TreeEntry]
    """What the filters' folder has to hold."""
    switched_off: dict[str, str]
    """The filters that name a file which a role may write, each with that file."""


def read(
    git: Git,
    folder: Path,
    checkout: Path,
    committed: Callable[[str], TreeEntry | None],
    writable: Callable[[str], bool],
) -> Filters:
    """The filters of `git`'s repository, fitted to start in `folder`, and its settings for line endings."""
    found = git.attempt("config", "-z", "--get-regexp", r"^(filter\..*\.(clean|smudge|process)|core\.(autocrlf|eol))$")
    filters = Filters({}, {}, {})
    place = shlex.quote(str(folder))
    for item in names(found.out):
        key, has_value, value = item.partition("\n")
        filters.settings[key] = value if has_value else "true"
    for key, command in list(filters.settings.items()):
        name, _, step = key.removeprefix("filter.").rpartition(".")
        if step not in _STEPS or not command:
            continue
        for path in _paths_in(command, checkout):
            entry = committed(path)
            if entry and entry.mode in (PLAIN, EXECUTABLE):
                if writable(path):
                    filters.switched_off[name] = path
                else:
                    filters.files[path] = entry
        start = f"cd {place} || exit; export GIT_WORK_TREE={place}; "
        # git expands `%` in the commands of `clean` and `smudge`.
        filters.settings[key] = (start if step == "process" else start.replace("%", "%%")) + command
    for name in filters.switched_off:
        filters.settings.update({f"filter.{name}.{step}": "" for step in _STEPS})
        filters.settings[f"filter.{name}.required"] = "false"
    return filters


def _paths_in(command: str, checkout: Path) -> list[str]:
    """The words of a command that could be paths in the repository."""
    words = re.split(r"""[\s"';|&()<>=`]+""", command.replace(f"{checkout}/", ""))
    return [path for path in (os.path.normpath(word.lstrip("/")) for word in words) if is_plain(path)]


def fill_folder(folder: Path, filters: Filters, objects: Objects) -> None:
    """Fill an empty or missing folder."""
    folder.mkdir(exist_ok=True)
    for path, entry in filters.files.items():
        file = folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(objects.read(entry.oid) or b"")
        file.chmod(0o755 if entry.mode == EXECUTABLE else 0o644)


def variables(settings: dict[str, str], git: Git) -> dict[str, str]:
    """Settings as variables, after those that `git` is given already. Unlike `-c`, these take any name."""
    first = int(git.env.get("GIT_CONFIG_COUNT") or os.environ.get("GIT_CONFIG_COUNT") or 0)
    found = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings.items(), first):
        found |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return found


def of_paths(git: Git, paths: Sequence[str]) -> dict[str, str]:
    """The `filter` attribute of each path."""
    asked = joined(paths)
    fields = names(git.run("check-attr", "-z", "--stdin", "filter", stdin=asked))
    # git answers with three fields for each: the path, the attribute's name and its value.
    return dict(zip(fields[::3], fields[2::3], strict=True))
