"""Text that a forge shows and does not act on."""

import re

from covey.protocol.formats.text import one_line, quoted

_INVISIBLE = "\u200b"
_ACTIVE = re.compile(
    r"""
      @(?=\S)                               # a mention
    | [#!](?=[^\s#!=])                      # a reference, which closes an issue after `fixes`; an image
    | \bGH-(?=\d)
    | /(?=(?:issues|pulls?)/)               # a reference by its URL
    | <(?=[A-Za-z/!?])                      # HTML, in which text can hide
    | &(?=\w+;)                             # any of those spelt as an entity
    """,
    re.VERBOSE | re.IGNORECASE,
)
_CLOSES = re.compile(
    r"\b((?:close[sd]?|fix(?:e[sd])?|resolve[sd]?|reopen(?:s|ed)?):?\s+)(?=(?:[\w.-]+/[\w.-]+)?[#!]\d|GH-\d|http\S+/\d)",
    re.IGNORECASE,
)


def without_commands(message: str) -> str:
    """A commit message that closes no issue. A forge acts on `fixes #12`, and not on `fixes issue #12`."""
    return _CLOSES.sub(r"\1issue ", message)


def inert(text: str) -> str:
    """An invisible space follows each sign that would act. Escaping would not do: it shows in code, and a forge may
    copy the text into a commit's message, where Markdown means nothing."""
    return _ACTIVE.sub(rf"\g<0>{_INVISIBLE}", text)


def inert_line(text: str, limit: int = 200) -> str:
    return inert(one_line(text, limit))


def inert_quote(text: str, limit: int) -> str:
    """As a block quote, which also ends a code fence that the text leaves open."""
    quote = quoted(inert(text[:limit]))
    return quote if len(quote) <= limit else f"{quote[:limit]}…"
