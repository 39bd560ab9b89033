"""Keeps secrets and forbidden names out of everything that is committed."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from covey.checks.changes import Change, Finding, Hit, locate
from covey.checks.forbidden import WORD, Forbidden, listed_names, require_current_list, split_names
from covey.checks.searching import FileSearch, introduced
from covey.checks.secrets import Secrets
from covey.errors import BadFile
from covey.protocol.layout import CONFIG
from covey.protocol.settings.config import Config
from covey.protocol.settings.role import Role
from covey.protocol.team.permissions import selects

if TYPE_CHECKING:
    from covey.checks.personal import DetailFinder, PersonalDetails

SECRETS = "secrets"
NAMES = "names"
CUSTOMER = "customer data"


class Guard:
    """`root` is the author's checkout, against which the path of the list of forbidden names is resolved."""

    def __init__(
        self,
        config: Config,
        roles: Iterable[Role],
        environ: Mapping[str, str],
        root: Path,
        *,
        allow: Iterable[str] = (),
    ) -> None:
        """`allow` adds to `names.allow`: its words never count as forbidden names."""
        roles = list(roles)
        self._role_names = [role.name for role in roles]
        self.customer: DetailFinder | None = None
        self._settings = config.names
        self._secrets = Secrets.of_team(config, roles, environ, root)
        self.problem: BadFile | None = None
        """Why the list of names is missing or out of date. While it is set, nothing passes."""
        names = []
        try:
            names = listed_names(config.names, root)
            require_current_list(config.names, root)
        except BadFile as problem:
            self.problem = problem
        allowed = [*config.names.allow, *WORD.findall(" ".join(allow))] if names else []
        self._names = names
        self._forbidden = Forbidden(names, allowed)

    def withhold(self, names: Sequence[str]) -> None:
        """Treat these names as forbidden too, while their ban awaits the author's answer."""
        if names:
            self._names = [*self._names, *((name, "you have proposed its ban") for name in names)]
            self._forbidden = Forbidden(self._names, self._settings.allow)

    def protect(self, details: "PersonalDetails") -> None:
        """From now on, mask these details of a ticket's customer in texts, and refuse files that hold them."""
        from covey.checks.personal import DetailFinder

        self.customer = DetailFinder(details, allow=self._role_names)

    def without_customer(self, text: str, *, any_case: bool = False) -> str:
        if self.customer is None:
            return text
        from covey.checks.personal import masked

        return masked(text, self.customer.of_anybody(text, any_case=any_case))

    def _customer_in(self, changes: Sequence[Change]) -> Iterator[Finding]:
        if self.customer is None:
            return
        for path in (change.path for change in changes if change.before is None):
            for hit in self.customer.of_ticket(path, any_case=True):
                yield Finding(CUSTOMER, f"{path}: the file's name holds a customer's {hit.what}. Remove it.")
        for place in introduced(changes, FileSearch(self.customer.of_ticket, skips_binary=True)):
            yield Finding(CUSTOMER, f"{place.path}:{place.line}: holds a customer's {place.hit.what}. Remove it.")

    def findings(self, text: str, label: str) -> list[Finding]:
        """What must not be committed in a summary, note, memory or report. `label` says which it is."""
        found = []
        for check, scan in ((SECRETS, self._secrets.scan), (NAMES, self._forbidden.scan)):
            for place in locate(label, text, scan(text)):
                where = f"{label}:{place.line}" if "\n" in text else label
                found.append(Finding(check, f"{self.redact(where, any_case=True)}: {_ask_to_remove(place.hit)}"))
        return [*self._unreadable(), *dict.fromkeys(found)]

    def lines_to_mend(self, text: str, path: str) -> dict[str, list[int]]:
        """For `SECRETS` and `NAMES`, the numbers of the file's lines that hold one."""
        found = {SECRETS: self._secrets.scan(text), NAMES: self._forbidden.scan(text)}
        return {check: sorted({place.line for place in locate(path, text, hits)}) for check, hits in found.items()}

    def in_changes(self, changes: Sequence[Change]) -> Iterator[Finding]:
        """What the changes introduced, in files and in their names. Not yet redacted."""
        yield from self._unreadable()
        yield from self._in_paths(changes)
        yield from self._customer_in(changes)
        yield from (finding for _, finding in self.in_lines(changes))

    def leaks(self, changes: Sequence[Change]) -> list[str]:
        """The findings of `in_changes` as redacted text, but none for an unreadable list of names: see `problem`."""
        found = [*self._in_paths(changes), *(finding for _, finding in self.in_lines(changes))]
        return [self.redact(finding.text, any_case=True) for finding in found]

    def _in_paths(self, changes: Sequence[Change]) -> Iterator[Finding]:
        for path in (change.path for change in changes if change.before is None):
            for hit in self._secrets.scan(path):
                yield Finding(SECRETS, f"{path}: the file's name {_ask_to_remove(hit)}")
        for path in (change.path for change in self._public(changes) if change.before is None):
            for hit in self._forbidden.scan(path, any_case=True):
                yield Finding(NAMES, f"{path}: the file's name {_ask_to_remove(hit)}")

    def in_lines(self, changes: Sequence[Change]) -> Iterator[tuple[range, Finding]]:
        """What the changes introduced in files, each with the numbers of its lines."""
        searches = ((SECRETS, changes, self._secrets.search), (NAMES, self._public(changes), self._forbidden.search))
        for check, scanned, search in searches:
            for place in introduced(scanned, search):
                if not (check == NAMES and place.path == CONFIG and self._is_listed_openly(place.hit)):
                    numbers = range(place.line, place.line + place.hit.key.count("\n") + 1)
                    yield numbers, Finding(check, f"{place.path}:{place.line}: {_ask_to_remove(place.hit)}")

    def _public(self, changes: Sequence[Change]) -> list[Change]:
        return [change for change in changes if not self.may_name(change.path)] if self._names else []

    def _is_listed_openly(self, hit: Hit) -> bool:
        """covey.yaml may hold the names that it lists itself, but not those of the private list."""
        listed = Forbidden((name, "") for line in self._settings.forbidden for name in split_names(line))
        return any(listed.scan(hit.key, any_case=True))

    def redact(self, text: str, *, any_case: bool = False) -> str:
        """The text with every secret and forbidden name replaced. Redact before shortening, never after.

        `any_case` also hides a short name in lower case, which in prose is more likely an ordinary word.
        """
        text = self.without_customer(self.without_secrets(text), any_case=any_case)
        return _mask(text, self._forbidden.scan(text, any_case=any_case), "[name]")

    def without_secrets(self, text: str) -> str:
        return _mask(text, self._secrets.scan(text), "[secret]")

    def without_copied_secrets(self, text: str) -> str:
        """For what a model reads. Other keys in a file stay as they are, since it may write the file back."""
        copied = self._secrets.copied
        if not copied:
            return text
        return _mask(text, (hit for hit in self._secrets.scan(text) if hit.key in copied), "[secret]")

    def may_name(self, path: str) -> bool:
        """Whether the file is allowed to hold forbidden names."""
        return path == os.path.normpath(self._settings.forbidden_file) or selects(self._settings.forbidden_except, path)

    def cannot_screen(self, path: str) -> bool:
        """Whether the file must wait for the list of names. covey.yaml does not, since it says where that is."""
        return self.problem is not None and path != CONFIG and not self.may_name(path)

    def _unreadable(self) -> list[Finding]:
        return [Finding(NAMES, str(self.problem))] if self.problem else []


def _ask_to_remove(hit: Hit) -> str:
    return f"holds {hit.what}. Remove it."


def _mask(text: str, hits: Iterable[Hit], mask: str) -> str:
    pieces = []
    position = 0
    for hit in sorted(hits):
        if hit.start >= position:
            pieces += [text[position : hit.start], mask]
        position = max(position, hit.end)
    return "".join(pieces) + text[position:]
