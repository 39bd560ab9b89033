"""Zip files, which Word and ODT documents are too. Sizes are judged by the table of contents, before unpacking."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from zipfile import ZipFile, ZipInfo

from covey.errors import BadInput, CoveyError
from covey.translation import later

MAX_UNPACKED_BYTES = 512 << 20
MAX_MARKUP_BYTES = 32 << 20
"""For a document's text with its formatting, which takes far more memory to read than its pictures."""


def is_conversations(name: str) -> bool:
    """A large export is split into numbered files."""
    return re.fullmatch(r"conversations(?:-\d+)?\.json", PurePath(name).name) is not None


@contextmanager
def naming_damage(file: Path) -> Iterator[None]:
    try:
        yield
    except (CoveyError, PermissionError):
        raise
    except Exception:  # the libraries raise nearly anything for a damaged file
        problem = later(
            "{file} is damaged, locked with a password, or not a {suffix} file.", file=file, suffix=file.suffix
        )
        raise BadInput(problem, later("Save or download it again, without a password.")) from None


def refuse_large_document(file: Path) -> None:
    with ZipFile(file) as archive:
        members = archive.infolist()
    markup = [member for member in members if member.filename.lower().endswith((".xml", ".rels"))]
    _refuse_over(MAX_MARKUP_BYTES, file, markup, later("of formatted text"), later("Split it into several documents."))
    _refuse_over(MAX_UNPACKED_BYTES, file, members, later("in all"), later("Save it without its pictures."))


def conversation_files(file: Path) -> list[bytes]:
    """The conversations of a chat export. Its pictures and recordings are not unpacked, and do not count."""
    with naming_damage(file), ZipFile(file) as archive:
        members = [member for member in archive.infolist() if is_conversations(member.filename)]
        hint = later("Unpack it, and import its conversations files one at a time.")
        _refuse_over(MAX_UNPACKED_BYTES, file, members, later("of conversations"), hint)
        contents = []
        for member in members:
            with archive.open(member) as stream:
                contents.append(stream.read(member.file_size))
        return contents


def _refuse_over(limit: int, file: Path, members: Iterable[ZipInfo], what: str, hint: str) -> None:
    if sum(member.file_size for member in members) > limit:
        raise BadInput(
            later("{file} unpacks to more than {size} MiB {what}.", file=file, size=limit >> 20, what=what), hint
        )
