"""The one reader of transcripts, for importing them, checking quotations and searching."""

from covey.protocol.formats.text import tidy
from covey.protocol.formats.transcript import speech
from covey.protocol.speech.spoken import SpokenLine

SUFFIXES = (".txt", ".md", ".srt", ".vtt", ".sbv", ".tsv", ".csv", ".json")
"""How the names of transcripts end."""


def read_speech(name: str, text: str) -> list[SpokenLine]:
    """What is said in the file. Empty for prose, such as notes or a letter, which is to be taken as it is written.

    Raises `BadFile` for a file that is neither, such as JSON of an unknown kind.
    """
    return [SpokenLine(*line) for line in speech(name, tidy(text))]
