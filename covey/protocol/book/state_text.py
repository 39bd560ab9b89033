"""The state of the book in words, for the author and for the lead."""

from collections.abc import Iterator

from covey.protocol.book.corrections import CORRECTIONS
from covey.protocol.book.state import BookState, ChapterState, ChapterWork, Freshness
from covey.protocol.formats.text import listed, one_line


def header(book: BookState) -> list[str]:
    return ["Fact check", "Review", *(f"Translation {edition}" for edition in book.editions), "Build"]


def cells(chapter: ChapterState) -> list[str]:
    return [_cell(work) for work in (chapter.fact_check, chapter.review, *chapter.translations.values(), chapter.build)]


def _cell(work: ChapterWork) -> str:
    if work.state is Freshness.MISSING:
        return "none"
    return "sent back" if work.sent_back and work.state is Freshness.CURRENT else work.state.value


def remarks(book: BookState) -> Iterator[str]:
    """What the table cannot show."""
    for chapter in book.chapters:
        facts = chapter.fact_check.canon_changes
        if facts:
            more = " and more" if facts[1:] else ""
            yield f"{chapter.path}: the canon has changed since its fact check: “{one_line(facts[0], 80)}”{more}."
        if chapter.fact_check.old_names:
            yield _old_names(chapter.path, chapter.fact_check.old_names)
        for edition, work in chapter.translations.items():
            if work.old_names:
                yield _old_names(f"{chapter.path} in {edition}", work.old_names)
    for path, old_names in book.paratext_with_old_names.items():
        yield _old_names(path, old_names)
    for path, used in book.variants.items():
        yield f"{path} is left out, as a version of {used}."
    for line in book.unread_corrections:
        yield f"{CORRECTIONS}:{line}: this is not read as a correction. Write it as `- Old → New`."
    for build in book.builds:
        if build.changed:
            yield f"{build.path} is out of date. Changed since: {listed(build.changed, 5)}."
        elif build.old_names:
            yield _old_names(build.path, build.old_names)


def _old_names(place: str, corrections: tuple[str, ...]) -> str:
    return f"{place} still has an old name: {listed(corrections, 5)}."
