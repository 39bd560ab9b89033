"""How long a saved inbox must be quiet before its last line is taken for a whole one."""

import re
import time
from pathlib import Path

from covey.protocol.inbox import is_go
from covey.store.site import Site, peek

QUIET_SECONDS = 0.3
OPEN_LINE_SECONDS = 0.7
"""For a last line with neither a line break nor a full stop, which is how many editors save a whole one."""
TYPING_SECONDS = 3.0
"""For one that breaks off, and for every open line of an editor that was seen saving in the middle of one."""
_REMEMBERED_SECONDS = 30 * 24 * 3600
_MEMO = "autosave"
_FINISHED = re.compile(r"(?:[\r\n]|[.!?…][\"”»)*_]*)[ \t]*\Z")
_BROKEN_OFF = re.compile(
    r"(?:[\s,:;(„«—–-]|@[\w.-]*|\b(?:[aiouwz]|do|na|od|po|że|się|nie|ale|oraz|an|the|to|of|in|and|but|not))\Z"
)


class Typist:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._open = ""
        """The file as last seen, if it ended in an open line."""

    def pause(self, file: Path) -> float:
        text = peek(file).decode(errors="replace")
        earlier, self._open = self._open, "" if _FINISHED.search(text[-40:]) else text
        if earlier and text.startswith(earlier) and text[len(earlier) :].partition("\n")[0].strip():
            self._site.keep(_MEMO, time.time())
        last = text.rpartition("\n")[2]
        if not self._open:
            return QUIET_SECONDS
        autosaves = time.time() - (self._site.recall(_MEMO) or 0) < _REMEMBERED_SECONDS
        words = last.lstrip("-*+ ").split()
        lone = len(words) < 2 and not is_go("".join(words))
        typing = autosaves or lone or _BROKEN_OFF.search(last[-40:])
        return TYPING_SECONDS if typing else OPEN_LINE_SECONDS
