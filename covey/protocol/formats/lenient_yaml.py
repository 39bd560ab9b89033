"""YAML as people type it: `writes: *.md`, `role: @critic`, `title: Fix: bug #12`.

YAML takes those characters for syntax. `disguise` swaps them for stand-ins before the text is parsed, and `restored`
swaps them back in each value. Every swap keeps the length, so that the parser's positions fit the file.

No library does this. Of 41 such settings in our tests, PyYAML, ruamel.yaml 0.19 and strictyaml 1.7 each read 13 as they
were meant. They refuse 15 to 19, and read the rest differently without a word: `title: Fix bug #12` loses its number,
and the check `! grep -q TODO a.md` loses its `!`, which turns it into its opposite.
"""

import re
from typing import Any

_SYNTAX = "*!@`%&#:[]{}|>\"',?-"
_STAND_INS = "".join(chr(0xFDD0 + number) for number in range(len(_SYNTAX)))
"""Unicode reserves these characters for use inside a program, so they do not occur in text."""
_HIDE = str.maketrans(_SYNTAX, _STAND_INS)
_RESTORE = str.maketrans(_STAND_INS, _SYNTAX)

_WORD_START = re.compile(r"(?<![^\s\[,])(?:\*(?P<alias>[\w-]*)|!(?!!)|[@`])")
"""A `*`, `!`, `@` or backtick at the start of a word."""
_ANCHOR = re.compile(r"(?<!\S)&([\w-]+)")
_TAB_INDENT = re.compile(r"(?m)^\t+")
_SPACE_INDENT = re.compile(r"(?m)^ +[^\s#]")
_TEXT_LINE = re.compile(
    r"(?im)^(?P<key> *+(?:- ++)?(?:title|description|order|note|talk|reason|command|signal)[ \t]*+:[ \t]++)"
    r"(?P<value>[^\r\n]+)"
)
_SHELL_SECTION = re.compile(r"(?im)^(?:checks|probes) *+:.*+(?:\n(?:[ #\r-].*+)?+)*+")
_SHELL_LINE = re.compile(r"(?im)^(?P<key> *+- ++| ++[\w.-]++ *+: ++|checks *+: ++)(?P<value>[^\r\n]+)")
_MEANT_AS_YAML = re.compile(
    # Quoted text, the start of a block of text, or a lone opening bracket; then at most a comment.
    r"""(?:"(?:[^"\\]|\\.)*+(?:"|\\?$)|'(?:[^']|'')*+(?:'|$)|[|>][-+\d]{0,2}|[\[{])\s*+(?:#.*)?"""
    r"""|\[(?![ \[]).*\]\s*+(?:#.*)?"""  # a list, but not the shell's `[ -f x ]` or `[[ -f x ]]`
    r"""|\[ ++["'].*\]\s*+"""  # a list of quoted items
    r"""|\{ *+["']?[\w-]++["']?:.*"""  # a mapping in braces
    r"""|#(?:\s.*)?"""  # only a comment
)
_QUOTED_OR_COMMENT = re.compile(r"""(?<!\w)(?:"[^"]*+"|'[^']*+')|(?P<comment>(?<=\s)#(?!\S|\s\d))""")
_SYNTAX_IN_VALUE = re.compile(r"^.|:(?!\S)|(?<=\s)#")
"""Where YAML looks for syntax in an unquoted value: at its first character, at `: ` and at ` #`."""
_CURLY = re.compile("[“„‘‚]([^“”„]+)[”“’‘]")


def _hide_first_character(found: re.Match[str]) -> str:
    text = found[0]
    return text[0].translate(_HIDE) + text[1:]


def _with_plain_spaces(text: str) -> str:
    if not text.isascii():
        text = text.replace("\xa0", " ").replace("\u202f", " ")
    if "\t" in text and not _SPACE_INDENT.search(text):
        text = _TAB_INDENT.sub(lambda tabs: " " * len(tabs[0]), text)
    return text


def _aliases(text: str) -> set[str]:
    """The names that occur both as `&name` and as `*name`. Only these are YAML's anchors and aliases."""
    if "&" not in text:
        return set()
    return set(_WORD_START.findall(text)) & set(_ANCHOR.findall(text))


def _as_text(line: re.Match[str], aliases: set[str]) -> str:
    """The line with its value disguised up to the comment, unless the value is clearly YAML."""
    value = line["value"]
    is_anchor_or_alias = value.startswith(("&", "*")) and value.split()[0][1:] in aliases
    if is_anchor_or_alias or _MEANT_AS_YAML.fullmatch(value):
        return line[0]
    end = next((found.start() for found in _QUOTED_OR_COMMENT.finditer(value) if found["comment"]), len(value))
    return line["key"] + _SYNTAX_IN_VALUE.sub(_hide_first_character, value[:end]) + value[end:]


def disguise(text: str) -> str:
    """`*.md`, `!draft.md` and `@role` are words, and a title or a shell line runs to its end or to a ` # comment`."""
    text = _with_plain_spaces(text)
    aliases = _aliases(text)

    def as_text(line: re.Match[str]) -> str:
        return _as_text(line, aliases)

    def as_word(start: re.Match[str]) -> str:
        return start[0] if start["alias"] in aliases else _hide_first_character(start)

    text = _TEXT_LINE.sub(as_text, text)
    # The two `if`s only save time: most files have nothing more to disguise.
    lower = text.lower()
    if "checks" in lower or "probes" in lower:
        text = _SHELL_SECTION.sub(lambda section: _SHELL_LINE.sub(as_text, section[0]), text)
    if "*" in text or "!" in text or "@" in text or "`" in text:
        text = _WORD_START.sub(as_word, text)
    return text


def scalar(event: Any) -> str:
    """A parsed value, without the curly quotes that an editor has made of straight ones."""
    value: str = event.value
    if value.isascii() or event.style:  # a style means straight quotes or a block
        return value
    found = _CURLY.fullmatch(value)
    return found[1] if found else value


def restored(event: Any) -> str:
    """A parsed value of a disguised text, as it was typed."""
    return scalar(event).translate(_RESTORE)
