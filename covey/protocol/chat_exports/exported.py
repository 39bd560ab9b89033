"""A conversation with a model, whichever service it was exported from."""

import re
from collections.abc import Mapping
from datetime import datetime, tzinfo
from typing import NamedTuple

from covey.protocol.formats.text import derived_id, printable, word_count
from covey.protocol.speech.spoken import SpokenLine

AUTHOR_LABEL = "Autor"


class ExportedMessage(NamedTuple):
    time: datetime
    speaker: str
    text: str


class ExportedChat(NamedTuple):
    title: str
    messages: list[ExportedMessage]
    """Those of the kept branch that the author saw."""

    @property
    def id(self) -> str:
        """It stays the same when the conversation goes on or gets another title."""
        first = self.messages[0]
        return derived_id(f"{first.time.timestamp()} {printable(first.text)}")

    @property
    def words(self) -> int:
        return sum(word_count(message.text) for message in self.messages)

    def spoken(self, zone: tzinfo) -> list[SpokenLine]:
        """One line for each paragraph, so that nothing inside a message can pass for a speaker's label."""
        return [
            SpokenLine(1, f"{time.astimezone(zone):%Y-%m-%d %H:%M}", speaker, printable(" ".join(paragraph.split())))
            for time, speaker, text in self.messages
            for paragraph in re.split(r"\n\s*\n", text)
        ]


def branch(parents: Mapping[str, str | None], last: str) -> list[str]:
    """The ids from the first message to `last`. Editing a message or asking again leaves other branches behind."""
    ids: list[str] = []
    current: str | None = last
    while current:
        if current not in parents or len(ids) == len(parents):
            raise ValueError("its messages do not lead back to the first one")
        ids.append(current)
        current = parents[current]
    return ids[::-1]
