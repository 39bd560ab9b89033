"""Which of the author's statements are worth reading for a quotation. After a year there are thousands."""

import re
from collections.abc import Iterable, Mapping

MANY = 200


def likely_sources(said: Mapping[str, str], quotations: Iterable[str]) -> dict[str, str]:
    """Those that hold the longest word of one of the quotations. It is a guess: a corrected name can hide one."""
    longest = {max(re.findall(r"\w+", text.lower()), key=len, default="") for text in quotations}
    lowered = {path: text.lower() for path, text in said.items()}
    return {path: said[path] for path, text in lowered.items() if any(word in text for word in longest)}
