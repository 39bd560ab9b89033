"""Paragraphs as HTML in which each word stands alone, so that two texts can be compared word by word."""

import re

from markupsafe import escape

from covey.web import markdown

_PARSER = markdown.parser(breaks=False)
_HEADING = re.compile(r"#{1,6} ")
_BULLET = re.compile(r"\A[-*+] ")
_SCENE_BREAK = re.compile(r"([-*_])( ?\1){2,}")
_IMAGE_SIZE = re.compile(r"(?<=\))\{width=[^}]*\}")
_NOTE_MARK = re.compile(r"\[\^([\w-]+)\]:?")
_MARKUP = re.compile(r"[*_~`\[\\&]")
_STYLES = {"em": "em", "strong": "strong", "s": "s", "a": "u"}


def as_written(paragraph: str) -> str:
    return str(escape(paragraph))


def styled(paragraph: str) -> str:
    """Markdown without its marks. No tag holds a space or spans one."""
    if _SCENE_BREAK.fullmatch(paragraph):
        return "* * *"
    heading = _HEADING.match(paragraph)
    text = paragraph[heading.end() :] if heading else _BULLET.sub("– ", paragraph)
    if not (heading or _MARKUP.search(text)):
        return as_written(text)
    (inline,) = _PARSER.parseInline(_IMAGE_SIZE.sub("", text))
    open_styles = ["strong"] if heading else []
    parts = []
    for token in inline.children or ():
        if token.nesting > 0:
            open_styles.append(_STYLES[token.tag])
        elif token.nesting < 0:
            open_styles.pop()
        else:
            words = f"[{token.content or token.attrs['src']}]" if token.type == "image" else token.content
            parts.append(" ".join(_word(word, open_styles) for word in words.split(" ")))
    return "".join(parts)


def _word(word: str, styles: list[str]) -> str:
    html = _NOTE_MARK.sub(r"<sup>\1</sup>", as_written(word))
    for style in styles if word else ():
        html = f"<{style}>{html}</{style}>"
    return html
