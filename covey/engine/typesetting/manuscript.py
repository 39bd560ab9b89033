"""One edition of the book, read and made ready for every format."""

import re
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from covey.checks.book import languages
from covey.engine.typesetting import programs
from covey.engine.typesetting.cleaning import TextCleaner
from covey.engine.typesetting.elements import (
    Element,
    attributes,
    element,
    from_text,
    plain_text,
    rewritten,
    with_words_joined,
)
from covey.engine.typesetting.prose import as_prose
from covey.engine.typesetting.sources import BookSources
from covey.errors import BadInput
from covey.protocol.book.contents import BookContents
from covey.protocol.formats import frontmatter
from covey.protocol.formats.text import decode, refuse_conflicts
from covey.protocol.settings.typesetting import LOOK, BookLook
from covey.translation import joined, later

_MARKDOWN = (
    "commonmark+footnotes+pipe_tables+strikeout+attributes+bracketed_spans+fenced_divs+raw_attribute+superscript"
)
_NOTE_MARK = re.compile(r"\[\^([^\]\s]+)\]")
# Markdown takes a path with a space only in angle brackets, and would print this as it stands.
_IMAGE_WITH_SPACE = re.compile(r'(!\[[^\]\n]*\]\()([^\s<>"\])]+ [^\n<>"\]]*?\.\w{3,4})(?=\)| ")')
_FRONT_MATTER = re.compile(r"\ufeff?---\s*\n[a-z_-]+:")


@dataclass(frozen=True)
class BookText:
    """A chapter or a piece of paratext."""

    heading: Element
    blocks: list[Element]


@dataclass(frozen=True)
class Manuscript:
    folder: Path
    """A scratch folder that has the images. The programs run in it."""
    look: BookLook
    language: str
    cover: str
    opening: list[BookText]
    front: list[BookText]
    chapters: list[BookText]
    back: list[BookText]
    api_version: list[int]

    @property
    def listed(self) -> list[BookText]:
        """What the table of contents has."""
        return [*self.front, *self.chapters, *self.back]

    def convert(self, blocks: list[Element], target: str, metadata: dict[str, str], *options: str) -> list[str]:
        """Has Pandoc write the file `target` in the folder. Returns its warnings."""
        meta = {name: element("MetaInlines", from_text(text)) for name, text in metadata.items() if text}
        document = {"pandoc-api-version": self.api_version, "meta": meta, "blocks": blocks}
        (self.folder / f"{target}.json").write_bytes(msgspec.json.encode(document))
        return programs.pandoc(self.folder, f"{target}.json", "--from=json", f"--output={target}", *options)


def blocks_of(texts: list[BookText]) -> list[Element]:
    return [block for text in texts for block in (text.heading, *text.blocks)]


def read(
    sources: BookSources, book: BookContents, look: BookLook, language: str, folder: Path, warn: Callable[[str], None]
) -> Manuscript:
    """Without a `language`, the chapters' words decide."""
    markdown = {path: _markdown(sources.read(path), path) for path in book.paths}
    language = language or languages.code_of(" ".join(markdown[path] for path in book.chapters))
    with ThreadPoolExecutor(4) as pool:  # each file by itself, so that all may have a footnote 1
        parsed = list(pool.map(partial(_parsed, folder), range(len(markdown)), markdown.values()))

    texts = {}
    for number, (path, document) in enumerate(zip(markdown, parsed, strict=True), 1):
        warn_here = partial(_warn_in, warn, path)
        _check_footnotes(markdown[path], warn_here)
        cleaner = TextCleaner(partial(sources.copy_image, named_in=path, folder=folder), warn_here)
        has_dialogue = path in book.chapters and not language.startswith("en")
        blocks = as_prose(cleaner.clean(with_words_joined(document["blocks"])), language, has_dialogue=has_dialogue)
        if not any(block["t"] == "Header" for block in blocks[:1]) and path not in book.opening:
            warn_here(later("it does not start with a heading, so the file's name is used. Start it with `# Title`."))
        texts[path] = [_with_heading(part, path, f"text-{number}-{n}") for n, part in enumerate(_chapters(blocks), 1)]

    cover = ""
    if look.cover:
        try:
            cover = sources.copy_image(look.cover, LOOK, folder)
        except BadInput as problem:
            _warn_in(warn, LOOK, joined(" ", problem.sentences))
    opening, front, chapters, back = (
        [text for path in paths for text in texts[path]]
        for paths in (book.opening, book.front, book.chapters, book.back)
    )
    return Manuscript(folder, look, language, cover, opening, front, chapters, back, parsed[0]["pandoc-api-version"])


def _warn_in(warn: Callable[[str], None], path: str, text: str) -> None:
    warn(joined(": ", [path, text]))


def _markdown(data: bytes, path: str) -> str:
    text = decode(data, path)
    refuse_conflicts(text, path)
    body = frontmatter.split(text, path).body if _FRONT_MATTER.match(text) else text
    return with_spaced_images(body)


def with_spaced_images(markdown: str) -> str:
    return _IMAGE_WITH_SPACE.sub(r"\1<\2>", markdown)


def _parsed(folder: Path, number: int, text: str) -> dict[str, Any]:
    (folder / f"{number}.md").write_text(text, encoding="utf-8")
    programs.pandoc(folder, f"{number}.md", "--sandbox", f"--from={_MARKDOWN}", f"--output={number}.json")
    return msgspec.json.decode((folder / f"{number}.json").read_bytes(), type=dict[str, Any])


def _check_footnotes(text: str, warn: Callable[[str], None]) -> None:
    marks = Counter(_NOTE_MARK.findall(text))
    notes = Counter(re.findall(rf"(?m)^\s*{_NOTE_MARK.pattern}:", text))
    for name, times in marks.items():
        if not notes[name]:
            warn(later("the footnote [^{name}] has no text.", name=name))
        elif notes[name] > 1:
            warn(later("the footnote [^{name}] has several texts, and only one is used.", name=name))
        elif times == 1:
            warn(later("the footnote [^{name}] is left out, because nothing refers to it.", name=name))


def _chapters(blocks: list[Element]) -> list[list[Element]]:
    """One file may hold several, each under a `#` heading."""
    chapters: list[list[Element]] = [[]]
    for block in blocks:
        if block["t"] == "Header" and block["c"][0] == 1 and chapters[-1]:
            chapters.append([])
        chapters[-1].append(block)
    return chapters


def _with_heading(blocks: list[Element], path: str, id: str) -> BookText:
    """The first heading names the text whatever its level, and the others come below it."""
    if blocks and blocks[0]["t"] == "Header":
        (level, _, title), blocks = blocks[0]["c"], blocks[1:]
    else:
        name = re.sub("[-_]", " ", PurePosixPath(path).stem).lstrip("0") or "0"
        level, title = 1, from_text(name[0].upper() + name[1:])
    notes = [item for item in title if item["t"] == "Note"]
    if notes:  # in the heading they would be repeated in the contents and the running heads
        title = [item for item in title if item["t"] != "Note"]
        blocks = _with_notes(blocks, notes)

    def lowered(item: Element) -> list[Element]:
        if item["t"] != "Header":
            return [item]
        return [element("Header", [max(item["c"][0] - level + 1, 2), *item["c"][1:]])]

    return BookText(element("Header", [1, attributes(id), title]), rewritten(blocks, lowered))


def _with_notes(blocks: list[Element], notes: list[Element]) -> list[Element]:
    if blocks and blocks[0]["t"] == "Para":
        return [element("Para", [*blocks[0]["c"], *notes]), *blocks[1:]]
    return [element("Para", notes), *blocks]


def title_of(text: BookText) -> str:
    return plain_text(text.heading)
