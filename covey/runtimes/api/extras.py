"""What covey puts into a request unasked: cache marks, and whatever the server attached to its own replies.

One server insists on a field that the next refuses, and some refuse the very fields that they sent. So each is sent
until the server refuses it by name.
"""

import re

from covey.runtimes.api.conversation import Json

_REFUSAL = r"unsupported|not (supported|permitted|allowed)|not support|unknown|unrecognized|unexpected|extra.forbidden"


class Extras:
    def __init__(self) -> None:
        self._sent: set[str] = set()
        self._refused: set[str] = set()

    def sends(self, name: str) -> bool:
        if name in self._refused:
            return False
        self._sent.add(name)
        return True

    def of(self, fields: Json) -> Json:
        """Those of the fields that the server has not refused."""
        return {name: value for name, value in fields.items() if self.sends(name)}

    def give_up(self, complaint: str) -> list[str]:
        """The fields that an error refuses by name. They are sent no more."""
        if not re.search(_REFUSAL, complaint, re.IGNORECASE):
            return []
        named = self._sent & set(re.findall(r"\w+", complaint))
        self._sent -= named
        self._refused |= named
        return sorted(named)
