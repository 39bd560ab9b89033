"""Reads Markdown as the prose of a book: paragraphs, dialogue, verse, scene breaks, pictures and punctuation."""

import re

from covey.engine.typesetting.elements import (
    Element,
    attributes,
    content,
    element,
    from_text,
    leaves,
    plain_text,
    rewritten,
)
from covey.protocol.book import typography

_SCENE_BREAK = re.compile(r"[*⁂~#][* ]*")


def as_prose(blocks: list[Element], language: str, *, has_dialogue: bool) -> list[Element]:
    """With `has_dialogue`, a list of whole sentences is dialogue that was typed with hyphens."""

    def shaped(item: Element) -> list[Element]:
        match item["t"], content(item):
            case "Para", inlines:
                return [_block(part) for part in _paragraphs(inlines)]
            case "BulletList", items if has_dialogue and all(map(_is_sentence, items)):
                return [_opened_with("–", only) for (only,) in items]
            case "OrderedList", [[number, _, {"t": "Period"}], [[{"t": "Plain"} as only]]]:
                return [_opened_with(f"{number}.", only)]  # a paragraph that starts with a year
        return [item]

    def punctuated(item: Element) -> list[Element]:
        if item["t"] in ("Para", "Plain", "Header"):
            _punctuate(item, language)
        return [item]

    prose: list[Element] = rewritten(rewritten(blocks, shaped), punctuated)
    return prose


def _paragraphs(inlines: list[Element]) -> list[list[Element]]:
    """Lines that all end a sentence are paragraphs, short lines are verse, and any others were only wrapped."""
    lines: list[list[Element]] = [[]]
    for item in inlines:
        if item["t"] == "SoftBreak":
            lines.append([])
        else:
            lines[-1].append(item)
    texts = [plain_text(line) for line in lines[:-1]]
    if all(map(typography.ends_sentence, texts)):
        return [line for line in lines if line]
    if all(map(typography.may_be_verse, texts)):
        return [[element("LineBreak") if item["t"] == "SoftBreak" else item for item in inlines]]
    return [inlines]


def _block(inlines: list[Element]) -> Element:
    match inlines:
        case [{"t": "Image", "c": [size, caption, target]}]:
            picture = element("Image", [size, from_text(plain_text(caption)), target])
            captions = [element("Plain", caption)] if caption else []
            return element("Figure", [attributes(), [None, captions], [element("Plain", [picture])]])
    if _SCENE_BREAK.fullmatch(plain_text(inlines)):
        return element("HorizontalRule")
    return element("Para", inlines)


def _is_sentence(blocks: list[Element]) -> bool:
    if len(blocks) != 1 or blocks[0]["t"] not in ("Para", "Plain"):
        return False
    text = plain_text(blocks)
    return not text[:1].islower() and typography.ends_sentence(text)


def _opened_with(word: str, block: Element) -> Element:
    return element("Para", [element("Str", word), element("Space"), *block["c"]])


def _punctuate(block: Element, language: str) -> None:
    """Quotation marks are paired over the whole paragraph, since italics may stand between them."""
    parts = list(leaves(block))
    for part in parts:
        if part["t"] == "Str":
            part["c"] = typography.with_dashes(part["c"])
    text = typography.with_quotes("".join(part.get("c", " ") for part in parts), language)
    start = 0
    for part in parts:
        end = start + len(part.get("c", " "))
        if part["t"] == "Str":
            part["c"] = text[start:end]
        start = end
