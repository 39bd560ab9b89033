"""The words that other tools, and people, use for a task's state and priority."""

import re
from enum import Enum, auto

from covey.protocol.formats.text import fold


class Standing(Enum):
    OPEN = auto()
    STARTED = auto()
    HELD = auto()
    """Not finished, and not to be worked on now."""
    DONE = auto()
    FAILED = auto()
    CANCELLED = auto()


_STANDINGS = {
    word: standing
    for standing, words in {
        Standing.OPEN: "open todo pending new ready backlog planned notstarted unstarted queued next upnext reopened "
        "readyfordev readyfordevelopment selectedfordevelopment incomplete dozrobienia otwarte nowe offen neu",
        Standing.STARTED: "inprogress doing started active wip ongoing working hooked wtoku wtrakcie inarbeit "
        "inbearbeitung",
        Standing.HELD: "blocked onhold hold waiting paused deferred postponed later someday icebox parked draft idea "
        "proposed triage pinned review inreview needsreview readyforreview codereview testing intesting qa "
        "zablokowane wstrzymane odlozone szkic blockiert wartend entwurf",
        Standing.DONE: "done complete completed closed finished resolved fixed merged shipped released implemented "
        "zrobione gotowe ukonczone zakonczone zamkniete erledigt fertig abgeschlossen geschlossen",
        Standing.FAILED: "failed",
        Standing.CANCELLED: "cancelled canceled wontdo wontfix dropped abandoned rejected obsolete duplicate "
        "superseded archived deleted tombstone skipped notplanned anulowane odrzucone abgebrochen verworfen",
    }.items()
    for word in words.split()
}
PRIORITIES = {
    word: priority
    for priority, words in {
        1: "critical highest urgent blocker asap p0 krytyczny pilne pilny kritisch dringend",
        3: "high major important p1 wysoki hoch",
        5: "medium normal med default none p2 sredni normalny mittel",
        7: "low minor p3 niski niedrig",
        9: "lowest trivial backlog p4 najnizszy",
    }.items()
    for word in words.split()
}
"""The first word for each number is the one that covey writes."""


def _spellings(text: str) -> list[str]:
    """The text without spaces and signs; then only what stands before a remark, as in "Done (1 March)"."""
    start = re.split(r"[(,;|]|\s[-–—]\s|\s(?:on |am )?\d", text, maxsplit=1)[0]
    return [re.sub(r"[\W_]", "", fold(each)) for each in (text, start)]


def standing(text: str) -> Standing | None:
    return next((_STANDINGS[word] for word in _spellings(text) if word in _STANDINGS), None)


def priority(text: str) -> int | None:
    return next((PRIORITIES[word] for word in _spellings(text) if word in PRIORITIES), None)
