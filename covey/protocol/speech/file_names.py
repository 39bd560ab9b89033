"""Where an imported file's transcript goes."""

from covey.protocol.formats.text import slug

TRANSCRIPTS = "zapisy"
_NAME_LENGTH = 60


def transcript_path(name: str, number: int = 1) -> str:
    """`name` is a file's name without its ending, or a title. `number` tells apart sources that share it."""
    stem = slug(name, _NAME_LENGTH) or "zapis"
    return f"{TRANSCRIPTS}/{stem}.md" if number == 1 else f"{TRANSCRIPTS}/{stem}-{number}.md"
