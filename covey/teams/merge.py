"""Bringing the changes between two shipped versions of a file into the author's edited copy."""

from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from covey.errors import BadFile
from covey.protocol.formats import frontmatter, yaml_text
from covey.protocol.formats.text import BOM, newline
from covey.protocol.formats.yaml_text import key_name
from covey.protocol.layout import CONFIG
from covey.protocol.settings.role import RuntimeSettings, role_name
from covey.store.git.objects import Objects


class Merged(NamedTuple):
    text: str
    """Wherever both sides changed the same part, it has the shipped one."""
    clean: bool


_RUNS_ON = set(RuntimeSettings.__struct_fields__) - {"effort", "max_tokens"}
"""The shipped roles set those two, which suit the work rather than the runtime."""


def merge(path: str, original: str, own: str, shipped: str, objects: Objects) -> Merged:
    """The result has the line endings of the author's copy, and its BOM if it has one."""
    plain = own.removeprefix(BOM).replace("\r\n", "\n")
    if role_name(path):
        merged = _role(path, original, plain, shipped, objects)
    elif path == CONFIG:
        merged = _config(original, plain, shipped, objects)
    else:
        merged = _lines(original, plain, shipped, objects)
    start = BOM if own.startswith(BOM) else ""
    return Merged(start + merged.text.replace("\n", newline(own)), merged.clean)


def _lines(original: str, own: str, shipped: str, objects: Objects) -> Merged:
    if shipped in (original, own):
        return Merged(own, True)
    if not own.endswith("\n"):
        own += "\n"
    versions = original.encode(), own.encode(), shipped.encode()
    text, clean = objects.merge(*versions)
    if not clean:
        text, _ = objects.merge(*versions, "--theirs")
    return Merged(text.decode(), clean)


def _config(original: str, own: str, shipped: str, objects: Objects) -> Merged:
    """By line, which also brings the shipped comments. Where that fails, by key, so that no other setting is lost."""
    by_line = _lines(original, own, shipped, objects)
    if by_line.clean:
        with suppress(BadFile):  # both sides have added the same key
            _config_settings(by_line.text)
            return by_line
    was, mine, new = map(_config_settings, (original, own, shipped))
    typed = _typed(shipped)
    changed = {key: typed.get(key) for key in was | new if new.get(key) not in (was.get(key), mine.get(key))}
    return Merged(yaml_text.update(own, CONFIG, changed), all(mine.get(key) == was.get(key) for key in changed))


def _typed(shipped: str) -> dict[str, Any]:
    """covey's own reader gives every value as text, and a number would then be written in quotes."""
    return msgspec.yaml.decode(shipped, type=dict[str, Any])


def _config_settings(text: str) -> dict[str, Any]:
    return {key_name(key): value for key, value in yaml_text.parse(text, CONFIG).data.items()}


def _role(path: str, original: str, own: str, shipped: str, objects: Objects) -> Merged:
    """Settings are merged by key, since neighbouring lines have nothing to do with each other."""
    was, mine, new = (frontmatter.split(text, path) for text in (original, own, shipped))
    was_set, mine_set, new_set = (_settings(document, path) for document in (was, mine, new))
    body, clean = _lines(was.body, mine.body, new.body, objects)
    changed: dict[str, Any] = {}
    for key in {**was_set, **new_set}:
        before = was_set.get(key)
        here = mine_set.get(key)
        after = new_set.get(key)
        if key in _RUNS_ON or after in (before, here):
            continue  # what a role runs on is the author's choice
        if key == "reads":  # it differs from machine to machine, so it only grows
            added = [place for place in _listed(after) if place not in (*_listed(here), *_listed(before))]
            if added:
                changed[key] = [*_listed(here), *added]
            continue
        changed[key] = _typed(new.head).get(key)
        clean = clean and here == before
    return Merged(mine.with_fields(path, changed)._replace(body=body).text(), clean)


def _settings(document: frontmatter.Document, path: str) -> dict[str, Any]:
    return {key_name(key): value for key, value in document.parse(path).data.items()}


def _listed(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [value] if value else []
