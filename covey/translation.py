"""The language in which covey speaks to the author. It is English unless a door says otherwise, as the page does.

What is committed, or told to a role, stays English: every transaction runs in English. There are three marks:
`_` translates at once, `later` is for errors, which may be raised in a transaction, and `stored` is for a sentence
that is committed and shown afterwards.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gettext import GNUTranslations

    from babel.messages import Catalog

ENGLISH = "en"
TRANSLATED = ("pl", "de")
LOCALES = Path(__file__).with_name("locales")
STORED = "stored"
"""The context of the catalogue's entries that `stored` marks."""

language: ContextVar[str] = ContextVar("language", default=ENGLISH)


@contextmanager
def speaking(code: str) -> Iterator[None]:
    """A language with no catalogue means English."""
    before = language.set(code if code in TRANSLATED else ENGLISH)
    try:
        yield
    finally:
        language.reset(before)


@cache
def _entries(code: str) -> "Catalog":
    """All of a language's `.po` files."""
    from babel.messages import Catalog, pofile

    whole = Catalog(locale=code, fuzzy=False)
    for path in sorted((LOCALES / code).glob("*.po")):
        with path.open("rb") as file:
            for message in pofile.read_po(file, locale=code):
                if message.id:
                    whole[message.id] = message
    return whole


@cache
def _catalogue(code: str) -> "GNUTranslations":
    """It is compiled here, so that there is no build step."""
    from gettext import GNUTranslations
    from io import BytesIO

    from babel.messages import mofile

    compiled = BytesIO()
    mofile.write_mo(compiled, _entries(code))
    compiled.seek(0)
    return GNUTranslations(compiled)


def _(text: str) -> str:
    code = language.get()
    return text if code == ENGLISH else _catalogue(code).gettext(text)


def ngettext(one: str, many: str, count: int) -> str:
    code = language.get()
    if code == ENGLISH:
        return one if count == 1 else many
    return _catalogue(code).ngettext(one, many, count)


def pgettext(context: str, text: str) -> str:
    """For a word that is translated in several ways, such as "Open"."""
    code = language.get()
    return text if code == ENGLISH else _catalogue(code).pgettext(context, text)


class Later(str):
    """An English text that `translated` can say again in another language."""

    say: Callable[[], str]

    def __new__(cls, say: Callable[[], str]) -> "Later":
        with speaking(ENGLISH):
            text = super().__new__(cls, say())
        text.say = say
        return text

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


def later(text: str, /, **values: object) -> Later:
    def say() -> str:
        shown = {name: translated(value) if isinstance(value, str) else value for name, value in values.items()}
        return _(text).format(**shown)

    return Later(say)


def translated(text: str) -> str:
    return text.say() if isinstance(text, Later) else text


def joined(separator: str, texts: Sequence[str]) -> Later:
    """Like `str.join`, which would lose the translations. Empty texts are passed over."""
    return Later(lambda: separator.join(translated(text) for text in texts if text))


def stored(text: str, /, **values: object) -> str:
    """Always English. `restated` translates it, given the same values."""
    return text.format(**values)


@cache
def _stored_sentences(code: str) -> list[tuple[str, str]]:
    """The longest first, since one may hold another."""
    pairs = [(str(entry.id), str(entry.string)) for entry in _entries(code) if entry.context == STORED]
    return sorted(pairs, key=lambda pair: -len(pair[0]))


def restated(text: str, /, **values: object) -> str:
    """The text with each sentence translated that `stored` makes from these values. The rest stays as it is."""
    code = language.get()
    if code == ENGLISH or not text:
        return text
    for english, translation in _stored_sentences(code):
        with suppress(KeyError):  # the sentence needs other values
            old, new = english.format(**values), translation.format(**values)
            text = text.replace(old, new).replace(_capitalised(old), _capitalised(new))
    return text


def restated_quoting(text: str, sentence: str) -> str:
    """Like `restated`, for one sentence of `later`'s whose values are recorded nowhere but in the committed text."""
    translation = _(sentence)
    if translation == sentence:
        return text
    for old, new in ((sentence, translation), (_capitalised(sentence), _capitalised(translation))):
        pattern = re.sub(r"\\{(\w+)\\}", r"(?P<\1>.{1,500}?)", re.escape(old))
        text = re.sub(pattern, re.sub(r"{(\w+)}", r"\\g<\1>", new), text)
    return text


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
