"""Markdown from roles and people as HTML. Raw HTML stays text, no image is fetched, and only harmless links work."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup, escape

from covey.protocol.formats.text import printable

_OUTSIDE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_HEADINGS_BELOW = 2
"""A text's headings stand below those of the page and its panel."""


def is_outside(address: str) -> bool:
    """Whether it is a web or mail address, the only kinds that may be linked as they are written."""
    return bool(_OUTSIDE.match(address))


def parser(*, breaks: bool) -> MarkdownIt:
    """With `breaks`, a line's end is kept, as in a message."""
    markdown = MarkdownIt("commonmark", {"html": False, "breaks": breaks}).enable(["table", "strikethrough"])
    markdown.core.ruler.push("harmless", _make_harmless)
    markdown.add_render_rule("image", _image_as_words)
    return markdown


def _make_harmless(state: StateCore) -> None:
    for token in state.tokens:
        if "style" in token.attrs:  # a column's alignment; the page allows no inline style
            token.attrSet("class", str(token.attrs.pop("style")).replace("text-align:", "align-"))
        for child in token.children or ():
            if child.type == "link_open" and is_outside(str(child.attrs["href"])):
                child.attrSet("rel", "noopener noreferrer")
            elif child.type == "link_open":
                child.meta["href"] = child.attrs.pop("href")


def _image_as_words(renderer: RendererHTML, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    words = renderer.renderInlineAsText(tokens[at].children, options, env)
    return str(escape(f"[{words or tokens[at].attrs['src']}]"))


def lower_headings(tokens: Sequence[Token], top: int) -> None:
    """Make the text's first level `top`, and let none be skipped."""
    open_levels: list[str] = []
    for token in tokens:
        if token.type == "heading_open":
            open_levels = [*(tag for tag in open_levels if tag < token.tag), token.tag]
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(6, top + len(open_levels) - 1)}"


_MESSAGES = parser(breaks=True)


def markdown(text: str) -> Markup:
    """A report, a question or a message."""
    tokens = _MESSAGES.parse(printable(text))
    lower_headings(tokens, _HEADINGS_BELOW + 1)
    html = _MESSAGES.renderer.render(tokens, _MESSAGES.options, {})
    return Markup(f'<div class="markdown">{printable(html)}</div>')
