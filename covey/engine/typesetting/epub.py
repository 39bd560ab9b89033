"""The EPUB."""

import uuid
from pathlib import Path

from covey.engine.typesetting.elements import Element, attributes, element, paragraph, rewritten, styled
from covey.engine.typesetting.manuscript import BookText, Manuscript
from covey.protocol.book.typography import conventions


def write(book: Manuscript, target: str) -> list[str]:
    look = book.look
    blocks = [
        *_sections(book.opening, "frontmatter", "opening", "unlisted"),
        *_sections(book.front, "preface"),
        *_sections(book.chapters, "chapter"),
        *_sections(book.back, "appendix"),
    ]
    scene_break = styled("Scene Break", [paragraph(look.scene_break)])
    blocks = rewritten(blocks, lambda item: [scene_break if item["t"] == "HorizontalRule" else item])
    # Readers keep their place and their notes while the identifier stays the same.
    identifier = uuid.uuid5(uuid.NAMESPACE_OID, f"{look.title}\n{look.byline}\n{book.language}")
    metadata = {
        "title": look.title,
        "subtitle": look.subtitle,
        "author": look.byline,
        "rights": look.rights,
        "lang": book.language,
        "identifier": identifier.urn,
        "toc-title": conventions(book.language).contents,
    }
    options = ["--to=epub3", "--toc-depth=1", f"--css={Path(__file__).with_name('book.css')}"]
    if look.contents:
        options.append("--toc")
    if book.cover:
        options.append(f"--epub-cover-image={book.cover}")
    return book.convert(blocks, target, metadata, *options)


def _sections(texts: list[BookText], kind: str, *classes: str) -> list[Element]:
    blocks = []
    for text in texts:
        level, (id, _, _), title = text.heading["c"]
        blocks += [element("Header", [level, attributes(id, classes, {"epub:type": kind}), title]), *text.blocks]
    return blocks
