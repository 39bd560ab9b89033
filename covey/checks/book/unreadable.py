"""Transcripts in a form that neither a role nor the quotes check can read."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from shlex import quote

from covey.checks.changes import is_binary
from covey.checks.script import readable
from covey.errors import BadFile
from covey.protocol.formats.text import MAX_FILE_BYTES
from covey.protocol.speech.file_names import transcript_path
from covey.protocol.team.permissions import selects

_TO_IMPORT = (".docx", ".odt", ".pdf", ".zip")
_TO_CONVERT = (".doc", ".pages", ".rtf", ".epub", ".xls", ".xlsx", ".ods")
_TEXTS = (".txt", ".md")
_DATA = (".json", ".tsv", ".csv", ".sbv")
_START = 8000


def unreadable(root: Path, sources: Sequence[str], paths: Iterable[str]) -> Iterator[str]:
    """A finding for each of those files that is meant as a transcript. Recordings and pictures are not."""
    for path in paths:
        file = root / path
        if not selects(sources, path) or file.name.startswith(".") or not file.is_file():
            continue
        if not _is_text(file):
            yield from not_text(root, [path])
        elif file.stat().st_size > MAX_FILE_BYTES:
            yield f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, so no role can read it. Split it."
        else:
            yield from _problems(path, file.read_bytes())


def not_text(root: Path, paths: Iterable[str]) -> Iterator[str]:
    """A finding for each document or export among those files that the checks pass over as binary."""
    for path in paths:
        file = root / path
        suffix = file.suffix.lower()
        if suffix in _DATA and not _is_text(file):
            yield f"{path}:1: the file is not UTF-8, so it was not read. Save it again as UTF-8."
        elif _has_text_copy(root, file):
            continue
        elif suffix in _TO_IMPORT:
            yield f"{path} is not plain text, so it is no transcript. The author can run `covey import {quote(path)}`."
        elif suffix in _TO_CONVERT:
            yield f"{path} is not plain text, so it is no transcript. Save it as {file.stem}.txt too, in UTF-8."


def _has_text_copy(root: Path, file: Path) -> bool:
    """One that the author saved, or that was imported."""
    copies = [root / transcript_path(file.stem), *(file.with_suffix(suffix) for suffix in _TEXTS)]
    return any(copy.exists() for copy in copies)


def is_document(path: str) -> bool:
    return path.lower().endswith((*_TO_IMPORT, *_TO_CONVERT))


def _is_text(file: Path) -> bool:
    with file.open("rb") as opened:
        return not is_document(file.name) and not is_binary(opened.read(_START), file.name)


def _problems(path: str, data: bytes) -> list[str]:
    from covey.protocol.speech.reader import read_any

    texts, problems = readable({path: data})
    if problems:
        return problems
    try:
        read_any(path, texts[path])
    except BadFile as error:
        return [str(error)]
    return []
