"""A turn's summary, as it is shown to the author."""

import re

from covey.protocol.settings.role import Runtime
from covey.protocol.turns.turn import Turn
from covey.translation import restated


def restated_summary(text: str) -> str:
    """With covey's own sentences in the author's language. They come first, and hold at most one figure."""
    figure = re.search(r"\d\w*", text)
    return restated(text, figure=figure[0] if figure else "")


def without_headline(turn: Turn, summary: str) -> str:
    """A command's summary is headed by a copy of its last line, for the lists that show only one."""
    first, _, rest = summary.partition("\n")
    is_repeated = turn.runtime is Runtime.COMMAND and first == rest.rpartition("\n")[2]
    return rest.lstrip("\n") if is_repeated else summary
