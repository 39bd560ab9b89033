"""Telling from its text that a check or a probe only reads, and so cannot execute what a model wrote."""

import re
import shlex
from collections.abc import Collection

from covey.protocol.formats.text import BOM

_SHIPPED = re.compile(
    re.escape(
        'python=${COVEY_PYTHON:-$(dirname "$(readlink -f "$(command -v covey)")")/python}\n'
        '[ -x "$python" ] || python=python3\n'
        'exec "$python" -E -P -X utf8 -m covey.'
    )
    + r'(checks|probes)\.\w+ "\$@"'
)
READERS = frozenset(
    {"[", ":", "cat", "cksum", "cmp", "cut", "date", "diff", "echo", "exit", "false", "grep", "head", "ls", "sleep"}
    | {"stat", "tail", "test", "tr", "true", "uniq", "wc"}
)
"""Commands that have no way to start another program. `sort` and `find` have one."""
_BEFORE_COMMAND = {"!", "{", "}", "if", "then", "elif", "else", "fi"}
_SEPARATORS = {";", "|", "&&", "||", "&"}
_REDIRECTIONS = {">", ">>", "<", ">&"}
_PUNCTUATION = set(";|&<>()")


def shell_code(script: bytes) -> str | None:
    """A shell script without its comments and empty lines, or `None` if it is for another interpreter."""
    lines = script.decode(errors="replace").removeprefix(BOM).replace("\r\n", "\n").split("\n")
    if lines[0].startswith("#!") and lines[0].rstrip() != "#!/bin/sh":
        return None
    return "\n".join(line for line in lines if line.strip() and not line.startswith("#"))


def is_shipped(script: bytes) -> bool:
    """Whether a script does nothing but start one of covey's own checks or probes."""
    return bool(_SHIPPED.fullmatch(shell_code(script) or ""))


def only_reads(code: str, commands: Collection[str] = READERS) -> bool:
    """Whether shell code runs none but these commands, each named by one or two words. If in doubt, it does not."""
    if "`" in code or "$(" in code:
        return False
    return all(_line_only_reads(line, commands) for line in code.split("\n"))


def _line_only_reads(line: str, commands: Collection[str]) -> bool:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        words = list(lexer)
    except ValueError:
        return False
    starts_command = True
    for place, word in enumerate(words):
        if word in _SEPARATORS:
            starts_command = True
        elif word and set(word) <= _PUNCTUATION and word not in _REDIRECTIONS:
            return False
        elif starts_command and word not in _BEFORE_COMMAND:
            if word not in commands and " ".join(words[place : place + 2]) not in commands:
                return False
            starts_command = False
    return True
