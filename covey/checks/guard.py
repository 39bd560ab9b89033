"""Keeps secrets and forbidden names out of everything that is committed."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from covey.checks.changes import Change, Finding, Hit, introduced, is_binary, locate
from covey.checks.forbidden import Forbidden, listed_names
from covey.checks.secrets import Secrets, key_variables
from covey.errors import BadFile
from covey.protocol.layout import CONFIG
from covey.protocol.permissions import selects
from covey.protocol.settings.config import Config
from covey.protocol.settings.role import Role

SECRETS = "secrets"
NAMES = "names"


class Guard:
    """`root` is the author's checkout, against which the path of the list of forbidden names is resolved."""

    def __init__(self, config: Config, roles: Iterable[Role], environ: Mapping[str, str], root: Path) -> None:
        self._settings = config.names
        self._secrets = Secrets([*config.secrets, *key_variables((config, *roles))], environ)
        self.problem: BadFile | None = None
        """Why the list of names could not be read. While it is set, nothing passes."""
        try:
            names = listed_names(config.names, root)
        except BadFile as problem:
            self.problem, names = problem, []
        self._forbidden = Forbidden(names, config.names.allow)
        self._has_names = bool(names)

    def findings(self, text: str, label: str) -> list[Finding]:
        """What must not be committed in a summary, note, memory or report. `label` says which it is."""
        found = []
        for check, scan in ((SECRETS, self._secrets.scan), (NAMES, self._forbidden.scan)):
            for place in locate(label, text, scan(text)):
                where = f"{label}:{place.line}" if "\n" in text else label
                found.append(Finding(check, f"{self.redact(where, any_case=True)}: {_remove(place.hit)}"))
        return [*self._unreadable(), *dict.fromkeys(found)]

    def in_changes(self, changes: Sequence[Change]) -> Iterator[Finding]:
        """What the changes introduced, in files and in their names. Not yet redacted."""
        yield from self._unreadable()
        public = [change for change in changes if not self._may_name(change.path)] if self._has_names else []
        for path in (change.path for change in changes if change.before is None):
            for hit in self._secrets.scan(path):
                yield Finding(SECRETS, f"{path}: the file's name {_remove(hit)}")
        for path in (change.path for change in public if change.before is None):
            for hit in self._forbidden.scan(path, any_case=True):
                yield Finding(NAMES, f"{path}: the file's name {_remove(hit)}")
        for place in introduced(changes, self._secrets.scan):
            yield Finding(SECRETS, f"{place.path}:{place.line}: {_remove(place.hit)}")
        for place in introduced(
            [item for item in public if not is_binary(item.after or b"", item.path)], self._forbidden.scan
        ):
            yield Finding(NAMES, f"{place.path}:{place.line}: {_remove(place.hit)}")

    def redact(self, text: str, *, any_case: bool = False) -> str:
        """The text with every secret and forbidden name replaced. Redact before shortening, never after.

        `any_case` also hides a short name in lower case, which in prose is more likely an ordinary word.
        """
        text = _replace(text, self._secrets.scan(text), "[secret]")
        return _replace(text, self._forbidden.scan(text, any_case=any_case), "[name]")

    def _may_name(self, path: str) -> bool:
        lists = (CONFIG, os.path.normpath(self._settings.forbidden_file))
        return path in lists or selects(self._settings.forbidden_except, path)

    def _unreadable(self) -> list[Finding]:
        return [Finding(NAMES, str(self.problem))] if self.problem else []


def _remove(hit: Hit) -> str:
    return f"holds {hit.what}. Remove it."


def _replace(text: str, hits: Iterable[Hit], mask: str) -> str:
    pieces, position = [], 0
    for hit in sorted(hits):
        if hit.start >= position:
            pieces += [text[position : hit.start], mask]
        position = max(position, hit.end)
    return "".join(pieces) + text[position:]
