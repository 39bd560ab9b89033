"""Faults in a workspace's own files that `covey upgrade` mends. Cheap enough to ask at every start."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from covey.protocol.formats import frontmatter, yaml_text
from covey.protocol.formats.text import BOM, newline
from covey.protocol.layout import CONFIG, ROLES
from covey.protocol.settings.role import role_name
from covey.protocol.snapshot import Snapshot
from covey.teams import projects
from covey.teams.choose_runtimes import needs_zero_price
from covey.teams.files import with_settings

REMEDY = "`covey upgrade` mends that."
_UNPRICED = "runs on a local server and has no `price:`, so it counts against the caps at the assumed price."

_SET_PRICE = "Write `price: 0` there if the model is free, or else its real price."
_SET_LINES = "The lines that replace the faulty ones are in docs/how-to/upgrade.md."

_TESTS_CHECKOUT = "can test your checkout instead of the role's code."
_FAULTY_PIECES = (
    (projects.SCRIPT, b"-exec ln -s {} node_modules/", _TESTS_CHECKOUT),
    (projects.SCRIPT, b'exec "$COVEY_WORKSPACE/.venv/bin/python"', _TESTS_CHECKOUT),
    (projects.SCRIPT, b'exec "$COVEY_WORKSPACE/venv/bin/python"', _TESTS_CHECKOUT),
)
"""A shipped file, a piece that an earlier version of it had, and what goes wrong because of it."""


_BLOCK_START = re.compile(r" *:(?:[ \t]*(?:#.*)?\r?\n)+(?P<indent> +)(?=\w)")
"""From the end of a section's name, past any comments, to its first key."""


class Mend(NamedTuple):
    path: str
    fault: str
    by_hand: str
    """What to do if the upgrade does not write the file."""
    rewrite: Callable[[str], str] | None = None
    """Corrects the file's text. Without it, merging in the shipped version is the correction."""


def due(snapshot: Snapshot) -> Iterator[Mend]:
    for path, piece, fault in _FAULTY_PIECES:
        if piece in (snapshot.read(path) or b""):
            yield Mend(path, f"{path} {fault}", _SET_LINES)
    team = snapshot.team
    paths = {role_name(path): path for path in snapshot.files(ROLES)}
    for role in team.roles:
        path = paths[role.name]
        if needs_zero_price(role):
            make_free = partial(with_settings, path=path, fields={"price": 0})
            yield Mend(path, f"{role.name} {_UNPRICED}", _SET_PRICE, make_free)
        if role.fallback and needs_zero_price(role.fallback):
            yield Mend(path, f"The fallback of {role.name} {_UNPRICED}", _SET_PRICE, partial(_free_fallback, path))
    if team.config.triage and needs_zero_price(team.config.triage.runtime_settings):
        yield Mend(CONFIG, f"Triage {_UNPRICED}", _SET_PRICE, _free_triage)


def _free_fallback(path: str, text: str) -> str:
    document = frontmatter.split(text, path)
    return document._replace(head=_with_zero_price(document.head, path, "fallback")).text()


def _free_triage(text: str) -> str:
    start = BOM if text.startswith(BOM) else ""
    return start + _with_zero_price(text.removeprefix(BOM), CONFIG, "triage")


def _with_zero_price(text: str, path: str, section: str) -> str:
    """A section that is written over several lines gains one, so that its comments stay."""
    parsed = yaml_text.parse(text, path)
    key = next(key for key in parsed.data if yaml_text.key_name(key) == section)
    block = _BLOCK_START.match(text, parsed.spans[key].key_end)
    if block is None or "price" in map(yaml_text.key_name, parsed.data[key]):
        return yaml_text.update(text, path, {section: parsed.data[key] | {"price": 0}})
    return f"{text[: block.end()]}price: 0{newline(text)}{block['indent']}{text[block.end() :]}"
