"""Takes out of a text all that could make Pandoc or Typst read, fetch or run something.

What is left has no raw block, no attribute of the writer's, and no image but those that covey has copied.
"""

import html
import re
from collections.abc import Callable

from covey.engine.typesetting.elements import Element, attributes, content, element, from_text, plain_text, rewritten
from covey.errors import BadInput
from covey.translation import joined, later

_PATH = r"[/?]([\w./?=&+,;:@~()!-]|%[0-9a-fA-F]{2})*"
_WEB_ADDRESS = re.compile(rf"https?://\w[\w.-]*(:\d+)?({_PATH})?(#[\w./-]*)?|mailto:[\w.+-]+@[\w.-]+")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_SCRIPT = re.compile(r"<(script|style)\b.*?</\1>", re.DOTALL | re.IGNORECASE)
# Any other word in angle brackets, such as <inaudible>, is the author's text.
_TAG_NAMES = (
    "a|b|i|u|s|p|q|em|strong|small|big|sub|sup|span|div|center|font|cite|mark|del|ins|code|pre|blockquote|h[1-6]|hr"
    "|ul|ol|li|dl|dt|dd|table|thead|tbody|tr|th|td|figure|figcaption|section|aside|details|summary|html|head|body"
)
_TAG = re.compile(rf"</?({_TAG_NAMES})\s*/?>|<[a-z][a-z0-9]*\s[^<>]*=[^<>]*>|</[a-z][a-z0-9]*>")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")


class TextCleaner:
    def __init__(self, copy_image: Callable[[str], str], warn: Callable[[str], None]) -> None:
        self._copy_image = copy_image
        self._warn = warn

    def clean(self, blocks: list[Element]) -> list[Element]:
        cleaned: list[Element] = rewritten(blocks, self._cleaned)
        return cleaned

    def _cleaned(self, item: Element) -> list[Element]:
        match item["t"], content(item):
            case "Str", text:
                return [element("Str", _CONTROLS.sub("", text))]
            case (("Div" | "Span"), [_, inner]):
                return list(inner)
            case "Header", [level, _, inner]:
                return [element("Header", [level, attributes(), inner])] if plain_text(inner).strip() else []
            case "Table", [_, *parts]:
                return [element("Table", [attributes(), *parts])]
            case (("Code" | "Math"), [_, text]):
                return _lines(text)
            case "CodeBlock", [_, text]:
                return _paragraphs(text)
            case "RawInline", [kind, text]:
                return _lines(self._without_markup(kind, text))
            case "RawBlock", [kind, text]:
                return _paragraphs(self._without_markup(kind, text))
            case "Link", [_, inner, [address, _]]:
                is_web = _WEB_ADDRESS.fullmatch(address)
                return [element("Link", [attributes(), inner, [address, ""]])] if is_web else list(inner)
            case "Image", [[_, _, pairs], caption, [address, _]]:
                return self._image(address, caption, dict(pairs).get("width", ""))
        return [item]

    def _without_markup(self, kind: str, text: str) -> str:
        if kind != "html":
            self._warn(later("raw {kind} is left out. Write it as Markdown.", kind=kind[:20]))
            return ""
        text = re.sub(r"<br\s*/?>", "\n", _COMMENT.sub("", text))
        words = _TAG.sub("", _SCRIPT.sub("", text))
        if words != text:
            self._warn(later("HTML tags are left out. Write them as Markdown."))
        return html.unescape(words)

    def _image(self, address: str, caption: list[Element], width: str) -> list[Element]:
        try:
            name = self._copy_image(address)
        except BadInput as problem:
            self._warn(joined(" ", problem.sentences))
            return caption
        size = {"width": width} if re.fullmatch(r"[1-9]\d?%|100%", width) else {}
        return [element("Image", [attributes(pairs=size), caption, [name, ""]])]


def _lines(text: str) -> list[Element]:
    lines = _CONTROLS.sub("", text).split("\n")
    return [part for line in lines for part in (element("LineBreak"), *from_text(line))][1:]


def _paragraphs(text: str) -> list[Element]:
    return [element("Para", _lines(part.strip())) for part in re.split(r"\n\s*\n", text) if part.strip()]
