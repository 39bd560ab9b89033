"""A line of a task's history, which is committed in English, in the author's language."""

from collections.abc import Iterable
from itertools import product

from covey.protocol.formats.state_words import state_word
from covey.protocol.layout import AUTHOR
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns.turn import Turn
from covey.translation import ENGLISH, _, language, restated


def history_line(text: str, task: Task, turns: Iterable[Turn]) -> str:
    """The moves and the common remarks are translated. The rest stays as it was written."""
    if language.get() == ENGLISH:
        return text
    for old, new in product(State, State):
        if text.startswith(f"{old} → {new}"):
            text = text.replace(f"{old} → {new}", f"{state_word(old)} → {state_word(new)}", 1)
    for id in {task.turn, *(turn.id for turn in turns)} - {""}:
        text = text.replace(f"turn {id}", _("turn {turn}").format(turn=id))
    return restated(text, owner=task.owner, wait=AUTHOR)
