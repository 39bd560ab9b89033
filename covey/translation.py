"""The language in which covey speaks to the author. It is English unless a door says otherwise, as the page does.

Mark only what is shown. What is committed, or told to a role, stays English.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gettext import GNUTranslations

ENGLISH = "en"
TRANSLATED = ("pl", "de")
LOCALES = Path(__file__).with_name("locales")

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
def _catalogue(code: str) -> "GNUTranslations":
    """All of a language's `.po` files. They are compiled here, so that there is no build step."""
    from gettext import GNUTranslations
    from io import BytesIO

    from babel.messages import Catalog, mofile, pofile

    whole = Catalog(locale=code, fuzzy=False)
    for path in sorted((LOCALES / code).glob("*.po")):
        with path.open("rb") as file:
            for message in pofile.read_po(file, locale=code):
                if message.id:
                    whole[message.id] = message
    compiled = BytesIO()
    mofile.write_mo(compiled, whole)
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
