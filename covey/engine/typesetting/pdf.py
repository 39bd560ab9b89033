"""The PDF: Pandoc writes the text for Typst, and `book.typ` lays it out."""

import re
from pathlib import Path

import msgspec

from covey.engine.typesetting import programs
from covey.engine.typesetting.elements import Element, attributes, content, element, rewritten
from covey.engine.typesetting.manuscript import Manuscript, blocks_of
from covey.protocol.book.typography import conventions
from covey.protocol.settings.typesetting import MILLIMETRES

# All of ASCII's punctuation, but for commas, question and exclamation marks, and the full stop after a letter.
_MARKUP = re.compile(r"[\"-+\-/:->@\[-`{-~]|(?<![^\W\d])\.")


def write(book: Manuscript, target: str) -> list[str]:
    blocks = [block for text in book.opening for block in _call("opening", text.blocks)]
    if book.look.contents:
        blocks.append(_raw("#contents()"))
    blocks += blocks_of(book.listed)
    warnings = book.convert(rewritten(blocks, _for_typst), "text.typ", {}, "--to=typst", "--wrap=none")

    language, _, region = book.language.partition("-")
    # The settings reach Typst as data, so that no title can be taken for code.
    settings = {
        **msgspec.structs.asdict(book.look),
        "author": book.look.byline,
        "cover": book.cover,
        "size": MILLIMETRES[book.look.paper],
        "language": language,
        "region": region if len(region) == 2 else None,
        "contents": conventions(book.language).contents,
    }
    (book.folder / "look.json").write_bytes(msgspec.json.encode(settings))
    layout = Path(__file__).with_name("book.typ").read_bytes()
    (book.folder / "book.typ").write_bytes(layout + (book.folder / "text.typ").read_bytes())
    return warnings + programs.typst(book.folder, "book.typ", target)


def _raw(code: str) -> Element:
    return element("RawBlock", ["typst", code])


def _call(function: str, *arguments: list[Element]) -> list[Element]:
    blocks = [_raw(f"#{function}[")]
    for argument in arguments:
        blocks += [*argument, _raw("][")]
    return [*blocks[:-1], _raw("]")]


def _for_typst(item: Element) -> list[Element]:
    """What Pandoc's versions write differently is written here."""
    match item["t"], content(item):
        case "Str", text:  # some let `*a*(b)` through as a call with the argument b
            return [element("RawInline", ["typst", _MARKUP.sub(r"\\\g<0>", text)])]
        case "HorizontalRule", _:
            return [_raw("#scene-break()")]
        case "BlockQuote", blocks:
            return _call("quotation", blocks)
        case "Figure", [_, [_, caption], picture]:
            return _call("illustration", picture, caption)
        case "Image", [[_, _, pairs], _, [name, _]]:
            width = dict(pairs).get("width", "auto")
            return [element("RawInline", ["typst", f'#picture("{name}", {width});'])]
        case "Header", [level, _, title]:
            return [element("Header", [level, attributes(), title])]
    return [item]
