"""Which of the author's files are picked up, in what order and up to what size, and how one is rewritten."""

import re
from pathlib import Path

from covey.protocol import layout
from covey.protocol.formats.text import MAX_FILE_BYTES
from covey.protocol.layout import CONFIG, INBOX, ROLES, STATE
from covey.protocol.record import kind_of
from covey.store.repo_paths import identity

_INBOX_BYTES = 8 * MAX_FILE_BYTES
"""More than other files, so that one overlong entry does not hold up the rest."""
_LITTER = re.compile(r"(?:^|/)(?:[.#][^/]*|\d+|[^/]*(?:~|\.(?:tmp|swp|bak|orig|rej|pyc)))$")
"""Temporary files and backups that editors and tools leave."""


def is_candidate(path: str) -> bool:
    if not layout.is_protocol(path) or _LITTER.search(path) or layout.inside(path, layout.LEDGER):
        return False
    return path == CONFIG or path.lower().endswith(".md") or layout.inside(path, layout.CHECKS)


def is_bookkeeping(path: str) -> bool:
    return layout.inside(path, layout.LEDGER) and not _LITTER.search(path)


def may_be_outdated(path: str) -> bool:
    """Whether saving an old version of the file undoes nothing that covey did since."""
    return path == INBOX or (kind_of(path) is not None and not layout.inside(path, layout.MEMORY))


def commit_order(path: str) -> tuple[int, str]:
    """Settings first, since the others are read by them; the inbox last."""
    return {CONFIG: 0, ROLES: 1, STATE: 3, INBOX: 4}.get(path.partition("/")[0], 2), path


def most_bytes(path: str) -> int:
    return _INBOX_BYTES if path == INBOX else MAX_FILE_BYTES


def file_size(file: Path) -> int:
    try:
        return file.lstat().st_size
    except (FileNotFoundError, NotADirectoryError):
        return 0


def replace_file(file: Path, data: bytes, seen: tuple[int, ...]) -> None:
    """In one step, and not if the author has saved it again meanwhile."""
    new = file.with_name(f".{file.name}.tmp")
    try:
        new.write_bytes(data)
        new.chmod(file.stat().st_mode)
        if identity(file) == seen:
            new.replace(file)
    finally:
        new.unlink(missing_ok=True)
