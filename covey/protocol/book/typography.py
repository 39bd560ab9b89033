"""A language's quotation marks and dashes, and what a line's end means. No word is changed."""

import re
from typing import NamedTuple


class Conventions(NamedTuple):
    quotes: str
    """The opening mark and the closing one."""
    inner_quotes: str
    single_quotes: str
    contents: str
    """The heading of the table of contents."""


_ENGLISH = Conventions("“”", "‘’", "‘’", "Contents")
_CONVENTIONS = {
    "pl": Conventions("„”", "«»", "‚’", "Spis treści"),
    "de": Conventions("„“", "‚‘", "‚‘", "Inhalt"),
    "cs": Conventions("„“", "‚‘", "‚‘", "Obsah"),
    "fr": Conventions("«»", "“”", "‘’", "Table des matières"),
    "es": Conventions("«»", "“”", "‘’", "Índice"),
    "it": Conventions("«»", "“”", "‘’", "Indice"),
    "uk": Conventions("«»", "„“", "‚‘", "Зміст"),
}
_SENTENCE_END = re.compile(r"[.!?…:][\"'”“’»«)\]]*$")
_LONGEST_VERSE = 55
_BEFORE_OPENING = "([—–-/"
_AFTER_CLOSING = ",;:)"
_SINGLE_PAIR = re.compile(r"(?<![\w.,!?…])'(?=[^\W\d])(.+?)(?<=\S)'(?!\w)")


def conventions(language: str) -> Conventions:
    return _CONVENTIONS.get(language.partition("-")[0], _ENGLISH)


def ends_sentence(line: str) -> bool:
    return bool(_SENTENCE_END.search(line))


def may_be_verse(line: str) -> bool:
    return len(line) <= _LONGEST_VERSE


def with_dashes(text: str) -> str:
    return " ".join(map(_word_with_dashes, text.split(" ")))


def _word_with_dashes(word: str) -> str:
    if "://" in word:
        return word
    if word == "-":
        return "–"
    return word.replace("---", "—").replace("--", "–").replace("...", "…")


def with_quotes(paragraph: str, language: str) -> str:
    """The text keeps its length. Guillemets stay as they were typed, since they point either way."""
    marks = conventions(language)
    opening, closing = list(marks.single_quotes)
    paragraph = _SINGLE_PAIR.sub(lambda pair: f"{opening}{pair[1]}{closing}", paragraph).replace("'", "’")
    letters = list(paragraph)
    depth = 0
    opened_at = -1
    for found in re.finditer('["“”„]', paragraph):
        at = found.start()
        if at == opened_at + 1 or found[0] == "„" or _opens(paragraph[at - 1], paragraph[at + 1 : at + 2], depth):
            letters[at] = (marks.inner_quotes if depth else marks.quotes)[0]
            depth += 1
            opened_at = at
        else:
            depth = max(depth - 1, 0)
            letters[at] = (marks.inner_quotes if depth else marks.quotes)[1]
    return "".join(letters)


def _opens(before: str, after: str, depth: int) -> bool:
    if not after.strip() or after in _AFTER_CLOSING:
        return False
    if before.isspace() or before in _BEFORE_OPENING:
        return after.isalnum() or before.isspace() or not depth
    return before == ":" and not depth
