"""Importing the author's transcripts, documents and chat exports."""

from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple

from covey.engine.importing import converting, placing
from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.operations import save
from covey.protocol.chat_exports.exported import ExportedChat
from covey.protocol.formats.moments import moment_before
from covey.protocol.formats.text import fold, is_utf8, one_line
from covey.protocol.speech.file_names import TRANSCRIPTS
from covey.translation import joined, later


class ListedChat(NamedTuple):
    id: str
    last_day: date
    words: int
    title: str


class ImportOutcome(NamedTuple):
    texts: list[placing.ImportedText]
    to_choose: list[ListedChat]
    """The conversations of an export, if there are several and the author chose none."""
    left_out: list[str]


def import_files(
    workspace: Workspace,
    files: Sequence[Path],
    *,
    match: Sequence[str] = (),
    since: str = "",
    every: bool = False,
    encoding: str = "",
    encoding_option: str = "--encoding",
) -> ImportOutcome:
    """Commit the files' words under `zapisy/`. If one of them cannot be read, nothing is committed."""
    workspace.actor.must_be_author("import")
    if not files:
        raise BadInput("No file is named.", "Name the files or folders to import.")
    if not all(words.strip() for words in match):
        raise BadInput("`--match` is empty.", "Give words of a conversation's title.")
    with workspace.read() as snapshot:
        config = snapshot.team.config
        guard = workspace.guard(snapshot.team)
    start = moment_before(workspace.now(), since, config.local_zone) if since else None
    found = converting.read_files(files, guard, encoding, encoding_option)
    chats = sorted(found.chats, key=lambda chat: chat.messages[-1].time)
    to_choose = []
    if match or start:
        chats = _chosen(chats, match, start)
        if found.chats and not chats:
            problem = later("None of the {count} conversations fits.", count=len(found.chats))
            if len(found.chats) == 1:
                problem = later("Its only conversation does not fit.")
            hint = later("Import it with no words and no date to list them.")
            raise BadInput(joined("\n", [*found.left_out, problem]), joined(" ", [hint, converting.NOTHING_IMPORTED]))
    elif len(chats) + found.damaged_chats > 1 and not every:
        for chat in chats:
            day = chat.messages[-1].time.astimezone(config.zone).date()
            to_choose.append(ListedChat(chat.id, day, chat.words, one_line(guard.without_secrets(chat.title), 70)))
        chats = []
    in_place = [text for text in found.texts.values() if _is_in_place(workspace, Path(text.source))]
    texts = [text for text in found.texts.values() if text not in in_place]
    texts += [converting.from_chat(chat, guard, config.zone) for chat in chats]
    if in_place and texts:  # they take two commits, so what would refuse the second must be known before the first
        with workspace.store.draft() as trial:
            placing.place(workspace, trial, texts)
    saved = _save(workspace, in_place)
    placed = workspace.write(lambda draft: placing.place(workspace, draft, texts)) if texts else []
    return ImportOutcome(saved + placed, to_choose, found.left_out)


def _chosen(chats: list[ExportedChat], match: Sequence[str], start: datetime | None) -> list[ExportedChat]:
    """Only titles are matched: a word in passing must not bring a private conversation into the book's history."""

    def is_named(chat: ExportedChat) -> bool:
        title = fold(chat.title)
        return any(typed == chat.id or all(word in title for word in fold(typed).split()) for typed in match)

    return [chat for chat in chats if (not match or is_named(chat)) and (not start or chat.messages[-1].time >= start)]


def _is_in_place(workspace: Workspace, file: Path) -> bool:
    """Markdown in UTF-8 under `zapisy/` is a transcript already, and needs no copy."""
    is_inside = file.resolve().is_relative_to(workspace.root / TRANSCRIPTS)
    return is_inside and file.suffix.lower() == ".md" and is_utf8(file.read_bytes().decode(errors="surrogateescape"))


def _save(workspace: Workspace, texts: Sequence[converting.Converted]) -> list[placing.ImportedText]:
    files = [str(Path(text.source).resolve()) for text in texts]
    changed = save.save(workspace, files) if files else []
    saved = []
    for text, path in zip(texts, save.relative(workspace, files), strict=True):
        arrival = placing.Arrival.NEW if path in changed else placing.Arrival.KNOWN
        saved.append(placing.ImportedText(text.source, path, arrival, text.words))
    return saved
