"""The folders that a search of a project passes over: those that git ignores, such as installed packages."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from covey.errors import BadInput


def finder(root: Path, read: Callable[[Path], str]) -> Callable[[Path], bool]:
    """Tells whether a folder below `root` is ignored. `read` gives a file's text, or raises."""

    @cache
    def rules(file: Path) -> GitIgnoreSpec:
        lines = []
        with suppress(BadInput, OSError):
            lines = read(file).splitlines()
        return GitIgnoreSpec.from_lines(filter(_is_pattern, lines))

    def is_ignored(folder: Path) -> bool:
        above = [parent for parent in folder.parents if parent.is_relative_to(root)]
        files = [*((parent, parent / ".gitignore") for parent in above), (root, root / ".git/info/exclude")]
        for start, file in files:  # the nearest one that says anything decides
            verdict = rules(file).check_file(f"{folder.relative_to(start).as_posix()}/").include
            if verdict is not None:
                return verdict
        return False

    return is_ignored


def _is_pattern(line: str) -> bool:
    """git passes over a malformed line."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True
