"""Which of the files that the author names, or that lie in their folders, are in a format that can be imported."""

from collections.abc import Iterator
from pathlib import Path

from covey.engine.importing import archives, documents
from covey.errors import BadInput
from covey.protocol.speech import reader
from covey.translation import later

_READABLE = (*reader.SUFFIXES, *documents.SUFFIXES, ".zip")
_RECORDINGS = (
    *(".aac", ".aiff", ".amr", ".dss", ".ds2", ".flac", ".m4a", ".mp3", ".ogg", ".opus", ".wav", ".wma"),
    *(".3gp", ".avi", ".mkv", ".mov", ".mp4", ".webm"),
)
_PICTURES = (".bmp", ".gif", ".heic", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
_OTHER_DOCUMENTS = (".doc", ".pages", ".rtf", ".wps", ".gdoc")
_ONLY_IN_EXPORTS = ("chat.html", "user.json", "users.json", "export_manifest.json")


class UnknownFormat(BadInput):
    """In a folder, such a file is passed over."""


def refuse_unknown(file: Path) -> None:
    suffix = file.suffix.lower()
    if suffix in _RECORDINGS:
        hint = later("Transcribe it first, with Whisper or your recorder's app, and import the text.")
        raise UnknownFormat(later("{file} is a recording, not its transcript.", file=file), hint)
    if suffix in _PICTURES:
        raise UnknownFormat(later("{file} is a picture.", file=file), documents.OCR_HINT)
    if suffix in _OTHER_DOCUMENTS:
        raise UnknownFormat(
            later("{file} is a kind of document that covey cannot read.", file=file), later("Save it as .docx.")
        )
    if suffix not in _READABLE:
        raise UnknownFormat(
            later("{file} is in no format that covey knows.", file=file),
            later("Save it as one of {formats}.", formats=", ".join(_READABLE)),
        )


def files_in(folder: Path) -> Iterator[Path]:
    """Without hidden files and Word's lock files. Of an unpacked chat export, only the conversations."""
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$")))
    conversations = [entry for entry in entries if archives.is_conversations(entry.name)]
    if conversations and any(entry.name in _ONLY_IN_EXPORTS for entry in entries):
        entries = conversations
    for entry in entries:
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not entry.is_symlink():
            yield from files_in(entry)
