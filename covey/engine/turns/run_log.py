"""A run's full transcript. It stays in this clone and is never committed."""

import time
from contextlib import suppress
from pathlib import Path

from covey.store.cleaning import folders
from covey.store.repo_paths import RepoPaths, lstat

FOLDER = "transcripts"
KEEP_DAYS = 14
KEEP_BYTES = 200 * 1024 * 1024
MAX_BYTES = 16 * 1024 * 1024


def path_of(repo: RepoPaths, turn: str) -> Path:
    return repo.state / FOLDER / f"{turn}.txt"


def add(repo: RepoPaths, turn: str, text: str) -> None:
    path = path_of(repo, turn)
    with suppress(OSError):  # a full disk must not end the run
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with path.open("ab") as file:
            if file.tell() < MAX_BYTES:
                file.write(text.encode(errors="replace"))


def stored(repo: RepoPaths) -> list[Path]:
    return [path for path in folders.inside(repo.state / FOLDER) if path.suffix == ".txt"]


def expired(repo: RepoPaths) -> list[Path]:
    """The oldest transcripts, past an age and a total size."""
    room = KEEP_BYTES
    oldest = time.time() - KEEP_DAYS * 86400
    present = [(stat, path) for path in stored(repo) if (stat := lstat(path))]
    found = []
    for stat, path in sorted(present, key=lambda pair: -pair[0].st_mtime):
        room -= stat.st_size
        if room < 0 or stat.st_mtime < oldest:
            found.append(path)
    return found


def prune(repo: RepoPaths) -> None:
    with suppress(OSError):
        folders.delete(expired(repo))
