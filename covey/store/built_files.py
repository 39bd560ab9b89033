"""The `build/` folder in the author's checkout."""

import os
from pathlib import Path

from covey.errors import CoveyError
from covey.protocol.book.builds import BUILD, RECORD, BuiltFile, parse_record, render_record
from covey.store.repo_paths import RepoPaths


def built_files(root: Path) -> list[BuiltFile]:
    """The newest build of each edition and format, unless its file has been deleted."""
    try:
        recorded = parse_record((root / RECORD).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [file for file in recorded if (root / file.path).is_file()]


def add(repo: RepoPaths, file: BuiltFile, data: bytes) -> None:
    """The folder tells git to ignore it, so no workspace needs a line for that."""
    folder = repo.root / BUILD
    if folder.is_symlink() or folder.is_file():
        raise CoveyError(f"{folder} is not a plain folder.", "Move it aside, and build again.")
    folder.mkdir(exist_ok=True)
    with repo.locked("building"):
        if not (folder / ".gitignore").exists():
            _replace(folder / ".gitignore", b"*\n")
        _replace(repo.root / file.path, data)
        others = [other for other in built_files(repo.root) if other.path != file.path]
        _replace(repo.root / RECORD, render_record([*others, file]))


def _replace(path: Path, data: bytes) -> None:
    """A reader never sees half a file, and a link is replaced, not followed."""
    unfinished = path.with_name(f"{path.name}.part")
    unfinished.unlink(missing_ok=True)
    unfinished.write_bytes(data)
    os.replace(unfinished, path)
