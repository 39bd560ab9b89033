"""YAML as people type it. Characters that they mean as text are hidden from the parser, and restored in its values.

Every replacement keeps the length, so that the parser's positions fit the file.
"""

import re
from typing import Any

_SYNTAX = "*!@`%&#:[]{}|>\"',?-"
_STAND_INS = "".join(chr(0xFDD0 + number) for number in range(len(_SYNTAX)))
"""Unicode keeps these for a program's inner use."""
_HIDE, _RESTORE = str.maketrans(_SYNTAX, _STAND_INS), str.maketrans(_STAND_INS, _SYNTAX)

_WORD_START = re.compile(r"(?<![^\s\[,])(?:\*([\w-]*)|!(?!!)|[@`])")
_ANCHOR = re.compile(r"(?<!\S)&([\w-]+)")
_TABS = re.compile(r"(?m)^\t+")
_SPACES = re.compile(r"(?m)^ +[^\s#]")
_TEXT_LINE = re.compile(
    r"(?im)^( *+(?:- ++)?(?:title|description|order|note|talk|reason|command|signal)[ \t]*+:[ \t]++)([^\r\n]+)"
)
_SHELL_SECTION = re.compile(r"(?im)^(?:checks|probes) *+:.*+(?:\n(?:[ #\r-].*+)?+)*+")
_SHELL_LINE = re.compile(r"(?im)^( *+- ++| ++[\w.-]++ *+: ++|checks *+: ++)([^\r\n]+)")
_MEANT_AS_YAML = re.compile(
    r"""(?:"(?:[^"\\]|\\.)*+(?:"|\\?$)|'(?:[^']|'')*+(?:'|$)|[|>][-+\d]{0,2}|[\[{])\s*+(?:#.*)?"""
    r"""|\[(?![ \[]).*\]\s*+(?:#.*)?|\[ ++["'].*\]\s*+|\{ *+["']?[\w-]++["']?:.*|#(?:\s.*)?"""
)
_PIECE = re.compile(r"""(?<!\w)(?:"[^"]*+"|'[^']*+')|(?P<comment>(?<=\s)#(?!\S|\s\d))""")
_CUTS = re.compile(r"^.|:(?!\S)|(?<=\s)#")
_CURLY = re.compile("[“„‘‚]([^“”„]+)[”“’‘]")


def _hidden(found: re.Match[str]) -> str:
    return found[0][0].translate(_HIDE) + found[0][1:]


def disguise(text: str) -> str:
    """`*.md`, `!draft.md` and `@role` are words, and a title or a shell line runs to its end or to a ` # comment`."""
    if not text.isascii():
        text = text.replace("\xa0", " ").replace("\u202f", " ")
    if "\t" in text and not _SPACES.search(text):
        text = _TABS.sub(lambda tabs: " " * len(tabs[0]), text)
    shared = {name for name in _WORD_START.findall(text) if name} & set(_ANCHOR.findall(text)) if "&" in text else ()

    def literal(line: re.Match[str]) -> str:
        value = line[2]
        if _MEANT_AS_YAML.fullmatch(value) or (value[0] in "&*" and value.split()[0][1:] in shared):
            return line[0]
        end = next((piece.start() for piece in _PIECE.finditer(value) if piece["comment"]), len(value))
        return line[1] + _CUTS.sub(_hidden, value[:end]) + value[end:]

    text = _TEXT_LINE.sub(literal, text)
    if "checks" in (lower := text.lower()) or "probes" in lower:
        text = _SHELL_SECTION.sub(lambda section: _SHELL_LINE.sub(literal, section[0]), text)
    if "*" in text or "!" in text or "@" in text or "`" in text:
        text = _WORD_START.sub(lambda start: start[0] if start[1] in shared else _hidden(start), text)
    return text


def scalar(event: Any) -> str:
    """A parsed value, without the curly quotes that an editor has made of straight ones."""
    value: str = event.value
    found = None if value.isascii() or event.style else _CURLY.fullmatch(value)
    return found[1] if found else value


def restored(event: Any) -> str:
    return scalar(event).translate(_RESTORE)
