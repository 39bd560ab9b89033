"""Builds one edition of the book in a scratch folder, for the author or for the typesetter."""

import re
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from covey.checks.guard import NAMES, Guard
from covey.engine.typesetting import epub, manuscript, pdf, programs, word
from covey.engine.typesetting.sources import BookSources
from covey.engine.workspace import Workspace
from covey.errors import BadInput, CoveyError
from covey.protocol.book.builds import BookFormat
from covey.protocol.book.contents import CHAPTERS, ORIGINAL, PARATEXT, BookContents, contents, editions, in_edition
from covey.protocol.formats.text import counted, decode_leniently, listed
from covey.protocol.formats.validation import Misspelt
from covey.protocol.settings.typesetting import LOOK, BookLook, look_paths, parse_look
from covey.protocol.snapshot import Edit
from covey.translation import joined, later

_WRITERS = {"epub": epub.write, "pdf": pdf.write, "docx": word.write}


@dataclass
class TypesetBook:
    commit: str
    edition: str
    paths: list[str] = field(default_factory=list)
    """The texts, in reading order."""
    sources: dict[str, str] = field(default_factory=dict)
    files: dict[BookFormat, bytes] = field(default_factory=dict)
    failures: dict[BookFormat, CoveyError] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)


def typeset(
    workspace: Workspace,
    formats: Sequence[BookFormat],
    edition: str,
    work: Sequence[Edit] = (),
    progress: Callable[[str], None] = lambda text: None,
) -> TypesetBook:
    """The shared branch's book, with a role's `work` on top. A format that fails does not stop the others."""
    with workspace.read() as snapshot:
        commit = snapshot.commit
        config = snapshot.team.config
        guard = workspace.guard(snapshot.team)
    sources = BookSources(workspace.store, commit, work)
    if edition == config.language_code and edition not in editions(sources.entries):
        edition = ORIGINAL
    result = TypesetBook(commit, edition)
    look = _look(sources, edition, workspace.root.name, result.warn)
    book = _contents(sources, edition, look, result.warn)
    result.paths = book.paths
    _require(programs.PANDOC)
    if guard.problem:
        result.warn(str(guard.problem))
    for path in book.paths:
        _warn_of_leaks(guard, path, decode_leniently(sources.read(path), path), result.warn)

    with tempfile.TemporaryDirectory(prefix="covey-book-") as scratch, ThreadPoolExecutor() as pool:
        progress(f"Reading {counted(len(book.chapters), 'chapter')}")
        text = manuscript.read(sources, book, look, edition or config.language, Path(scratch), result.warn)
        jobs = {format: pool.submit(_write, text, format) for format in formats}
        for format, job in jobs.items():
            progress(f"Typesetting the {format}")
            try:
                for warning in job.result():
                    result.warn(warning)
                result.files[format] = Path(scratch, f"book.{format}").read_bytes()
            except CoveyError as error:
                result.failures[format] = error
    result.sources = sources.used
    return result


def _require(program: programs.Typesetter) -> None:
    obstacle = programs.obstacle(program)
    if obstacle:
        raise obstacle


def _warn_of_leaks(guard: Guard, path: str, text: str, warn: Callable[[str], None]) -> None:
    """Once for a file: a name that was forbidden late may stand on every page."""
    for check, numbers in guard.lines_to_mend(text, path).items():
        if numbers:
            what = later("a forbidden name") if check == NAMES else later("a key or password")
            place = joined(":", [guard.redact(path, any_case=True), listed(list(map(str, numbers)))])
            warn(later("{place}: holds {what}. Remove it.", place=place, what=what))


def _write(text: manuscript.Manuscript, format: BookFormat) -> list[str]:
    if format == "pdf":
        _require(programs.TYPST)
    return _WRITERS[format](text, f"book.{format}")


def _look(sources: BookSources, edition: str, folder_name: str, warn: Callable[[str], None]) -> BookLook:
    unknown: Misspelt = []
    look = parse_look({path: sources.read(path) for path in look_paths(edition) if path in sources.entries}, unknown)
    for setting in unknown:
        warn(str(setting))
    if look.title:
        return look
    name = " ".join(re.split("[-_ ]+", folder_name)).strip() or "Book"
    warn(
        later(
            "{settings} gives no `title`, so the folder's name is used. Tell sklad the book's title and author.",
            settings=LOOK,
        )
    )
    return replace(look, title=name[0].upper() + name[1:])


def _contents(sources: BookSources, edition: str, look: BookLook, warn: Callable[[str], None]) -> BookContents:
    translations = editions(sources.entries)
    if edition and edition not in translations:
        hint = (
            later("There is {editions}.", editions=", ".join(translations))
            if translations
            else later("Have the chapters translated first.")
        )
        raise BadInput(later("The book has no edition `{edition}`.", edition=edition[:40]), hint)
    for path in (*look.front, *look.leave_out):
        if path not in sources.entries:
            warn(later("{settings} names {path}, which is not in the workspace.", settings=LOOK, path=path))
    left_out = {*look.leave_out, *(in_edition(path, edition) for path in look.leave_out)}
    paths = [path for path in sources.entries if path not in left_out]
    book = contents(paths, edition)
    if not book.chapters:
        raise BadInput(
            later("There is no chapter in {folder}/.", folder=CHAPTERS),
            "If you have written one, run `covey save` on it.",
        )
    for variant, used in book.variants.items():
        warn(later("{variant} is left out, as another version of {used}.", variant=variant, used=used))
    untranslated = [path for path in contents(paths).paths if in_edition(path, edition) not in paths]
    if untranslated:
        warn(later("Not translated, and so left out: {files}.", files=listed(untranslated)))
    not_markdown = [path for path in paths if re.fullmatch(rf"({CHAPTERS}|{PARATEXT})/.*\.(txt|docx?|odt|rtf)", path)]
    if not_markdown:
        warn(later("Only `.md` files are in the book. Left out: {files}.", files=listed(not_markdown)))
    wanted = [path for named in look.front for path in (named, in_edition(named, edition))]
    moved = [path for path in dict.fromkeys(wanted) if path in book.back]
    return book._replace(front=[*book.front, *moved], back=[path for path in book.back if path not in moved])
