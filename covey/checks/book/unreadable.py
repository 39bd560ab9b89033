"""Transcripts in a form that neither a role nor the quotes check can read."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from covey.checks.changes import is_binary
from covey.checks.script import readable
from covey.protocol.formats.text import MAX_FILE_BYTES
from covey.protocol.team.permissions import selects

_DOCUMENTS = (".doc", ".docx", ".odt", ".pages", ".pdf", ".rtf")
_TEXTS = (".txt", ".md")


def unreadable(root: Path, sources: Sequence[str], paths: Iterable[str]) -> Iterator[str]:
    """A finding for each of those files that is meant as a transcript. Recordings and pictures are not."""
    for path in paths:
        file = root / path
        if not selects(sources, path) or file.name.startswith(".") or not file.is_file():
            continue
        if file.suffix.lower() in _DOCUMENTS:
            if not any(file.with_suffix(suffix).exists() for suffix in _TEXTS):
                yield f"{path} is not plain text, so it is no transcript. Save it as {file.stem}.txt too, in UTF-8."
        elif file.stat().st_size <= MAX_FILE_BYTES:
            data = file.read_bytes()
            if not is_binary(data, path):
                _, problems = readable({path: data})
                yield from problems
