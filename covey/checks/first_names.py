"""Telling a person's full name from other words with capitals, such as a product's."""

import re
from functools import cache
from importlib import import_module

from covey.protocol.book.polish import nominatives

_LOCALES = ("en_US", "en_GB", "de_DE", "pl_PL", "fr_FR", "es_ES", "it_IT")
_POLISH_SURNAME = re.compile(r"\w{3}(?:(?:sk|ck|dzk)(?:i|a|ą|iej|iego|iemu|im)|(?:wicz|czyk)(?:a|owi|em|u)?)$")


@cache
def _first_names() -> frozenset[str]:
    providers = (import_module(f"faker.providers.person.{locale}").Provider for locale in _LOCALES)
    return frozenset(name.lower() for provider in providers for name in provider.first_names)


def is_full_name(first: str, second: str) -> bool:
    """A common first name in any Polish case, or a surname with a Polish ending."""
    return bool(_POLISH_SURNAME.search(second)) or not _first_names().isdisjoint(nominatives(first.lower()))
