"""What a role has learned: Markdown under `memory/<role>/`."""

import re
from typing import Self

from covey.protocol.formats.text import decode, fold, new_id, slug, tidy, words
from covey.protocol.layout import MEMORY
from covey.protocol.record import Facets, Record
from covey.protocol.snapshot import Draft, Snapshot

BRIEF_CHARS = 2400
_PASSAGE_CHARS = 800
_MAX_WORDS = 48
_FILLERS = frozenset(
    words("the and for that this with from what are was you not have")
    + words("nie się jest jak dla czy ale oraz")
    + words("der die das und ist ein eine nicht mit von den für")
)


class Memory(Record, frozen=True, kw_only=True):
    folder = MEMORY

    def facets(self) -> Facets:
        _, folder, *below = self.path.split("/")
        return Facets(role=fold(folder if below else folder[: -len(".md")]), words=self.body)

    @classmethod
    def parse(cls, path: str, data: bytes) -> Self:
        return cls(id=path, path=path, body=tidy(decode(data, path)).strip())


def remember(draft: Draft, role: str, text: str) -> None:
    text = draft.masked(text)
    if not any(known.body == text for known in draft.search(Memory, words(text)[:8], role=fold(role), limit=20)):
        name = f"{slug(text) or 'note'}-{new_id(4)}.md"
        draft.write(f"{MEMORY}/{role}/{draft.now:%Y-%m}/{name}", f"{text}\n".encode())


def _stem(word: str) -> str:
    """Cutting the ending works well enough across Polish, German and English, where a stemmer needs the language."""
    return word if any(map(str.isdigit, word)) else word[: min(7, max(4, len(word) - 3))]


def stems(query: str) -> list[str]:
    """The starts of the words that a search for the query looks for."""
    telling = (word for word in words(query[:4000]) if word not in _FILLERS and (len(word) > 2 or not word.isalpha()))
    return list(dict.fromkeys(map(_stem, telling)))[:_MAX_WORDS] or words(query)[:_MAX_WORDS]


def recall(snapshot: Snapshot, role: str, query: str, size: int = BRIEF_CHARS) -> list[str]:
    """The role's passages that fit the query best, within `size` characters."""
    sought = stems(query)
    found = []
    for memory in snapshot.search(Memory, sought, every=False, role=fold(role), limit=12):
        for passage in _passages(memory.body, sought):
            if len(passage) <= size:
                found.append(passage)
                size -= len(passage)
    return found


def _passages(text: str, sought: list[str]) -> list[str]:
    """A short file whole; from a long one, the paragraphs or list items that hold most of the stems."""
    if len(text) <= _PASSAGE_CHARS:
        return [text]
    pattern = re.compile(rf"\b(?:{'|'.join(sought)})")
    parts = re.split(r"\n\s*\n|\n(?=\s*[-*] )", text)
    pieces = [part[at : at + _PASSAGE_CHARS].strip() for part in parts for at in range(0, len(part), _PASSAGE_CHARS)]
    scored = [(len(set(pattern.findall(fold(piece)))), piece) for piece in pieces]
    return [piece for score, piece in sorted(scored, key=lambda pair: -pair[0])[:3] if score]
