"""Reading the author's files into Markdown. Nothing is written here."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple

from covey.checks.guard import Guard
from covey.engine.importing import archives, documents
from covey.engine.importing.finding import UnknownFormat, files_in, refuse_unknown
from covey.errors import BadInput
from covey.protocol.chat_exports.exported import ExportedChat
from covey.protocol.chat_exports.reading import ChatExport, read_export
from covey.protocol.formats.text import BOM, derived_id, one_line, printable, tidy, word_count, words
from covey.protocol.speech.reader import read_speech
from covey.protocol.speech.spoken import as_markdown, heading
from covey.translation import joined, later

NOTHING_IMPORTED = later("Nothing was imported.")


class Converted(NamedTuple):
    source: str
    """The file's path, or the conversation's title."""
    name: str
    """What the transcript is named after."""
    text: str
    words: int
    """Without times and speakers."""
    had_secrets: bool
    """They are masked before the text is cut into paragraphs, where a key of many lines would no longer be known."""
    is_chat: bool = False


@dataclass
class FilesRead:
    guard: Guard
    encoding_option: str
    """What the author writes before the name of an encoding, if anything."""
    texts: dict[tuple[Path, str], Converted] = field(default_factory=dict)
    """By the file's path without its ending, and its words: Whisper writes one recording in five formats."""
    chats: list[ExportedChat] = field(default_factory=list)
    damaged_chats: int = 0
    left_out: list[str] = field(default_factory=list)
    """A sentence for each file, page or conversation that was passed over."""


def read_files(paths: Sequence[Path], guard: Guard, encoding: str = "", encoding_option: str = "") -> FilesRead:
    """Raises one error that names every file that cannot be read."""
    _refuse_unknown_encoding(encoding)
    found = FilesRead(guard, encoding_option)
    problems: list[str] = []
    for path in paths:
        for file in files_in(path) if path.is_dir() else [path]:
            try:
                _read(file, encoding, found)
            except BadInput as error:
                if isinstance(error, UnknownFormat) and file != path:
                    found.left_out.append(joined(" ", error.sentences))
                else:
                    problems.append(joined(" ", error.sentences))
    if not (problems or found.texts or found.chats):
        problems = [*found.left_out, later("There is no text in {files}.", files=", ".join(map(str, paths)))]
    if problems:
        raise BadInput(joined("\n", [*problems, NOTHING_IMPORTED]))
    return found


def from_chat(chat: ExportedChat, guard: Guard, zone: tzinfo) -> Converted:
    messages = [message._replace(text=guard.without_secrets(message.text)) for message in chat.messages]
    masked = ExportedChat(guard.without_secrets(chat.title), messages)
    title = printable(" ".join(masked.title.split())) or chat.id
    paragraphs = [f"# {title}\n", *(f"{heading(line)}{line.text}\n" for line in masked.spoken(zone))]
    day = messages[0].time.astimezone(zone).date()
    return Converted(title, f"{day} {title}", tidy("\n".join(paragraphs)), chat.words, masked != chat, is_chat=True)


def _read(file: Path, encoding: str, found: FilesRead) -> None:
    if not file.is_file():
        raise BadInput(f"There is no file {file}.")
    refuse_unknown(file)
    suffix = file.suffix.lower()
    if suffix == ".zip":
        for part in _zipped_export(file):
            _add_chats(file, part, found)
        return
    if file.stat().st_size > archives.MAX_UNPACKED_BYTES:
        raise BadInput(
            later("{file} is larger than {size} MiB.", file=file, size=archives.MAX_UNPACKED_BYTES >> 20),
            later("Split it."),
        )
    if suffix in documents.SUFFIXES:
        document = documents.read(file)
        if document.scanned_pages:
            pages = ", ".join(map(str, document.scanned_pages))
            found.left_out.append(
                later(
                    "{file} has pages that are only pictures: {pages}. {hint}",
                    file=file,
                    pages=pages,
                    hint=documents.OCR_HINT,
                )
            )
        _add_text(file, f"{file}.txt", document.text, found)
        return
    text = _decode(file, file.read_bytes(), encoding, found.encoding_option)
    export = _export(file, text) if suffix == ".json" else None
    if export is None:
        _add_text(file, str(file), text, found)
    else:
        _add_chats(file, export, found)


def _add_chats(file: Path, export: ChatExport, found: FilesRead) -> None:
    found.chats += export.chats
    found.damaged_chats += len(export.damaged)
    for which in export.damaged:
        shown = one_line(found.guard.without_secrets(which), 80)
        found.left_out.append(
            later("{file}: conversation {title} is damaged. If you need it, save it as text.", file=file, title=shown)
        )


def _add_text(file: Path, read_as: str, text: str, found: FilesRead) -> None:
    written = tidy(text).replace("\r", "\n").replace("\f", "\n")
    text = found.guard.without_secrets(written)
    spoken = read_speech(read_as, text)
    said = " ".join(line.text for line in spoken) or text
    size = word_count(said)
    if not size:
        raise UnknownFormat(
            later("{file} holds no text.", file=file),
            later("If it shows scanned pages, run it through an OCR program."),
        )
    markdown = printable(as_markdown(spoken) if spoken else text.strip("\n") + "\n")
    key = (file.with_suffix(""), derived_id(" ".join(words(said))))
    if key not in found.texts or len(markdown) > len(found.texts[key].text):  # the longer has times or speakers
        found.texts[key] = Converted(str(file), file.stem, markdown, size, had_secrets=text != written)


def _zipped_export(file: Path) -> list[ChatExport]:
    contents = archives.conversation_files(file)
    if not contents:
        raise UnknownFormat(
            later("{file} holds no conversations.json.", file=file), later("Unpack it, and import the folder.")
        )
    parts = []
    for data in contents:
        part = _export(file, _decode(file, data, "", ""))
        if part is None:
            raise BadInput(
                later("{file} is not an export of ChatGPT or Claude.", file=file),
                later("Save the conversation as text."),
            )
        parts.append(part)
    return parts


def _export(file: Path, text: str) -> ChatExport | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        raise BadInput(
            later("{file} holds JSON that is damaged or cut short.", file=file), later("Export or download it again.")
        ) from None
    return ChatExport([], []) if value == [] else read_export(value)


def _refuse_unknown_encoding(encoding: str) -> None:
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise BadInput(f"There is no encoding `{one_line(encoding, 40)}`.", "Try cp1250, cp1252 or utf-16.") from None


def _decode(file: Path, data: bytes, encoding: str, option: str) -> str:
    """UTF-8 stays UTF-8, so that one `--encoding` serves a folder of old and new files."""
    is_wide = b"\0" in data
    for name in ("utf-8", encoding or "utf-8"):
        with suppress(UnicodeError):
            text = data.decode(name)
            if "\0" not in text:
                return text.removeprefix(BOM)
    wide, polish, western = (f"{option} {name}".strip() for name in ("utf-16", "cp1250", "cp1252"))
    likely = (
        f"`{wide}`"
        if is_wide
        else later("`{polish}` (Polish) or `{western}` (Western)", polish=polish, western=western)
    )
    tried = later(" or {encoding}", encoding=encoding) if encoding else ""
    raise BadInput(
        later("{file} is not UTF-8{tried} text.", file=file, tried=tried),
        later("Name its encoding, such as {likely}.", likely=likely),
    )
