"""A Markdown file set for reading. Each paragraph leads to who wrote it, and each quotation to its transcript."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any
from urllib.parse import unquote

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.footnote import footnote_plugin

from covey.engine.book.quotation_sources import PlacedQuotation
from covey.engine.typesetting.manuscript import with_spaced_images
from covey.protocol.book import typography
from covey.protocol.formats.text import one_line, printable
from covey.translation import _
from covey.web import markdown

# Unicode keeps these for a program's own use. They carry a quotation's number and its ends through the parser.
_OPENS, _NUMBERED, _CLOSES = "\ufdd0", "\ufdd1", "\ufdd2"
_EDGE = re.compile(f"({_OPENS}\\d+{_NUMBERED}|{_CLOSES})")
_RESERVED = re.compile(f"[{_OPENS}-{_CLOSES}]")
_FRONT_MATTER = re.compile(r"\A---(\n\w[\w-]*:.*?\n)(?:---|\.\.\.)$", re.DOTALL | re.MULTILINE)
_PANDOC_ATTRIBUTES = re.compile(r"\A\{[\w.#-]+=?[^}]*\}| \{[.#-][^}]*\}\Z")
_COMMENT = re.compile(r"<!--((?!-->).)*-->", re.DOTALL)
_NOTE_MARK = re.compile(r"\[\^[^\]\s]+\]")
_NOTE = re.compile(rf"^({_NOTE_MARK.pattern}):", re.MULTILINE)
_BLOCKS = ("paragraph_open", "heading_open", "tr_open")


@dataclass(frozen=True)
class TextLinks:
    """The addresses that a text leads to."""

    passage: Callable[[int, int], str]
    """By its first and last line."""
    quotation: Callable[[int], str]
    file: Callable[[str], str]
    image: Callable[[str], str]
    """By the path as it is written. Both are empty for what is not committed."""


def _footnote_ref(renderer: RendererHTML, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    number, use = tokens[at].meta["id"] + 1, tokens[at].meta.get("subId", 0)
    link = '<sup><a id="fnref{0}-{1}" class="note" href="#fn{0}" aria-label="{2}">{0}</a></sup>'
    return str(Markup(link).format(number, use, _("Footnote {number}").format(number=number)))


def _footnote_anchor(renderer: RendererHTML, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    number, use = tokens[at].meta["id"] + 1, tokens[at].meta["subId"]
    link = ' <a class="back" href="#fnref{}-{}" aria-label="{}">↑</a>'
    return str(Markup(link).format(number, use, _("Back to the text")))


_PARSER = markdown.parser(breaks=False).use(footnote_plugin, inline=False)
_PARSER.add_render_rule("footnote_ref", _footnote_ref)
_PARSER.add_render_rule("footnote_anchor", _footnote_anchor)


def typeset(
    text: str, links: TextLinks, quotations: Sequence[PlacedQuotation] = (), *, language: str = "", here: int = 0
) -> Markup:
    """With a `language` it is a book's prose, and gets that language's marks. The line `here` is pointed out."""
    source = with_spaced_images(_with_unused_notes_shown(_with_edges(text, quotations)))
    source = _FRONT_MATTER.sub(r"```\1```", source)
    env: dict[str, Any] = {}
    tokens = _PARSER.parse(printable(source), env)
    markdown.lower_headings(tokens, 2)
    words = _InlineSetter(links, language)
    for before, token in pairwise(tokens):
        if token.children and _COMMENT.fullmatch(token.content):
            before.attrSet("class", "meta")
            token.children = [Token("text", "", 0, content=token.content[4:-3].strip())]
        if token.children:
            token.children = words.set(token.children)
    for at, token in enumerate(tokens):
        if token.type in _BLOCKS and token.map:
            inline = next(later for later in tokens[at : at + 3] if later.type == "inline")
            _mark_block(tokens, at, inline, links, here)
    html = _PARSER.renderer.render(tokens, _PARSER.options, env)
    return Markup(printable(_EDGE.sub("", html)))


def _with_edges(text: str, quotations: Sequence[PlacedQuotation]) -> str:
    text = _RESERVED.sub("\ufffd", text)
    parts = []
    done = 0
    for number, (_quotation, start, end) in enumerate(quotations, 1):
        if start >= done:
            parts += [text[done:start], f"{_OPENS}{number}{_NUMBERED}", text[start:end], _CLOSES]
            done = end
    return "".join([*parts, text[done:]])


def _with_unused_notes_shown(text: str) -> str:
    """The parser would drop a footnote to which nothing refers."""
    uses = Counter(_NOTE_MARK.findall(text))
    return _NOTE.sub(lambda note: note[0] if uses[note[1]] > 1 else f"\\{note[0]}", text)


def _mark_block(tokens: list[Token], at: int, inline: Token, links: TextLinks, here: int) -> None:
    block = tokens[at]
    assert block.map
    first, last = block.map[0] + 1, block.map[1]
    if block.hidden:  # the paragraphs of a tight list have no element of their own
        block.hidden = tokens[at + 2].hidden = False
    block.attrs |= {"id": "here" if first <= here <= last else f"L{first}", "data-line": first}
    label = _("Who wrote “{words}”?").format(words=one_line(_EDGE.sub("", inline.content), 40))
    link = Markup('<a class="pilcrow" href="{}" aria-label="{}"></a>').format(links.passage(first, last), label)
    inline.children = [_html(link), *(inline.children or ())]


def _html(html: str) -> Token:
    return Token("html_inline", "", 0, content=str(html))


class _InlineSetter:
    """Sets one paragraph after another, since a quotation can run on through several."""

    def __init__(self, links: TextLinks, language: str) -> None:
        self._links = links
        self._language = language
        self._quotation = ""
        """The number of the one that is open."""
        self._begun: set[str] = set()

    def set(self, tokens: list[Token]) -> list[Token]:
        tokens = [piece for token in tokens for piece in self._split(token)]
        if self._language:
            _keep_lines(tokens)
            _punctuate(tokens, self._language)
        return list(self._linked(tokens))

    def _split(self, token: Token) -> Iterator[Token]:
        """Each piece of text knows the quotation that it is part of."""
        words = _PANDOC_ATTRIBUTES.sub("", token.content) if self._language and token.type == "text" else token.content
        for part in filter(None, _EDGE.split(words)):
            if _EDGE.fullmatch(part):
                self._quotation = part.strip(_OPENS + _NUMBERED + _CLOSES)
            elif token.type == "text":
                yield Token("text", "", 0, content=part, meta={"quotation": self._quotation})
        if token.type != "text":
            yield token

    def _linked(self, tokens: list[Token]) -> Iterator[Token]:
        in_link = False
        for token in tokens:
            if token.type in ("link_open", "link_close"):
                in_link = token.type == "link_open"
            address = self._links.file(_path_in(token.meta["href"])) if token.meta.get("href") else ""
            if address:
                token.attrSet("href", address)
            if token.type == "image":
                yield self._image(token)
            elif token.meta.get("quotation") and not in_link:
                yield self._quoted(token.meta["quotation"], token.content)
            else:
                yield token

    def _quoted(self, number: str, words: str) -> Token:
        """Italics or a line's end cut a quotation into pieces. The Tab key stops only at the first."""
        stop = Markup(' tabindex="-1"') if number in self._begun else ""
        self._begun.add(number)
        link = Markup('<a class="quotation" href="{}" draggable="false" aria-describedby="quotation-hint"{}>{}</a>')
        return _html(link.format(self._links.quotation(int(number)), stop, words))

    def _image(self, token: Token) -> Token:
        address = self._links.image(_path_in(str(token.attrs["src"])))
        if not address:
            return token
        words = "".join(child.content for child in token.children or ())
        image = '<img src="{0}" alt="{1}" loading="lazy"><span class="caption" aria-hidden="true">{1}</span>'
        return _html(Markup(image).format(address, words))


def _path_in(address: str) -> str:
    return unquote(address.partition("#")[0])


def _keep_lines(tokens: list[Token]) -> None:
    """As in the built book: lines that each end a sentence are paragraphs, and short ones are verse."""
    lines = "".join("\n" if token.type == "softbreak" else token.content for token in tokens).split("\n")[:-1]
    are_paragraphs = all(map(typography.ends_sentence, lines))
    if are_paragraphs or all(map(typography.may_be_verse, lines)):
        line_end = '<br><span class="indent"></span>' if are_paragraphs else "<br>"
        tokens[:] = [_html(f"{line_end}\n") if token.type == "softbreak" else token for token in tokens]


def _punctuate(tokens: list[Token], language: str) -> None:
    """Quotation marks are paired over the whole paragraph, since italics may stand between them."""
    parts = [
        token for token in tokens if token.type in ("text", "softbreak", "hardbreak", "html_inline", "code_inline")
    ]
    texts = [typography.with_dashes(token.content) if token.type == "text" else " " for token in parts]
    whole = typography.with_quotes("".join(texts), language)
    start = 0
    for token, text in zip(parts, texts, strict=True):
        if token.type == "text":
            token.content = whole[start : start + len(text)]
        start += len(text)
