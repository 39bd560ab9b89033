"""YAML as text: read with every scalar a string, and change one key while the other lines stay."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from covey.errors import BadFile
from covey.protocol.text import fold, newline

MAX_DEPTH = 32
MAX_NODES = 100_000

Where = tuple[str | int, ...]

# `writes: [*.md]` starts with what YAML takes for an alias. A private character hides the star from the parser.
_STAR = "\ue000"
_BARE_STAR = re.compile(r"(?:(?<=[\s\[,])|^)\*([\w-]*)")
_ANCHOR = re.compile(r"(?<!\S)&([\w-]+)")
_PLAIN = re.compile(r"[^\W\d_][\w./-]*(?: [\w./()-]+)*|\d{4}-\d\d-\d\dT[\d:.]+Z")
_RESERVED = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})
_UNPRINTABLE = re.compile("[\x7f-\xa0\u2028\u2029\ue000\ufeff\ufffe\uffff]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Parsed(NamedTuple):
    data: dict[str, Any]
    lines: dict[Where, int]
    spans: dict[str, tuple[int, int, int]]
    """For each top-level key: where the key starts and ends, and where its value ends."""


def key_name(key: str) -> str:
    return fold(key).strip().replace("-", "_").replace(" ", "_")


class _Reader:
    """Builds values from libyaml's events, which lets it bound nesting and aliases and name lines."""

    def __init__(self, events: Iterator[Any], path: str, offset: int, starred: bool) -> None:
        self.events, self.path, self.offset, self.starred = events, path, offset, starred
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.lines: dict[Where, int] = {}
        self.spans: dict[str, tuple[int, int, int]] = {}
        self.nodes = self.end = 0

    def refuse(self, event: Any, problem: str, hint: str = "") -> BadFile:
        return BadFile(self.path, event.start_mark.line + self.offset, problem, hint)

    def value(self, event: Any, where: Where) -> Any:
        kind, before = type(event).__name__, self.nodes
        self.nodes += 1
        if len(where) > MAX_DEPTH or self.nodes > MAX_NODES:
            raise self.refuse(event, f"YAML is limited to {MAX_DEPTH} levels and {MAX_NODES} values.", "Simplify it.")
        value: Any
        if kind == "ScalarEvent":
            self.end = event.end_mark.index
            value = event.value.replace(_STAR, "*") if self.starred else event.value
            if not event.style and value in ("", "~", "null"):
                value = None
        elif kind == "AliasEvent":
            if event.anchor not in self.anchors:
                raise self.refuse(event, f"the alias *{event.anchor} comes before its anchor.", "Put it in quotes.")
            self.end = event.end_mark.index
            value, size = self.anchors[event.anchor]
            self.nodes += size
            return value
        elif kind == "SequenceStartEvent":
            value = [self.value(item, (*where, number)) for number, item in enumerate(self.children(event))]
        else:
            value = self.mapping(event, where)
        if event.anchor:
            self.anchors[event.anchor] = value, self.nodes - before
        return value

    def children(self, start: Any) -> Iterator[Any]:
        while not type(event := next(self.events)).__name__.endswith("EndEvent"):
            yield event
        if start.flow_style:
            self.end = event.end_mark.index

    def mapping(self, start: Any, where: Where) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for event in self.children(start):
            if type(event).__name__ != "ScalarEvent":
                raise self.refuse(event, "a key must be a plain word.", "Put the value in quotes.")
            key = event.value
            if key in found:
                raise self.refuse(event, f"`{key}` is given twice.", "Keep one of them.")
            self.lines[(*where, key)] = event.start_mark.line + self.offset
            found[key] = self.value(next(self.events), (*where, key))
            if not where:
                self.spans[key] = event.start_mark.index, event.end_mark.index, self.end
        shared = found.pop("<<", None) or {}
        for base in shared if isinstance(shared, list) else [shared]:
            if not isinstance(base, dict):
                raise self.refuse(start, "`<<` must name a mapping.")
            found = base | found
        return found


def parse(text: str, path: str, first_line: int = 1) -> Parsed:
    import yaml

    # Each replacement keeps the length, so that the spans fit the original text.
    source = text.replace("\xa0", " ")
    if starred := "*" in source:
        anchors = set(_ANCHOR.findall(source))
        source = _BARE_STAR.sub(lambda star: star[0] if star[1] in anchors else _STAR + star[1], source)
    events = yaml.parse(source, Loader=yaml.CBaseLoader)
    reader = _Reader(events, path, first_line, starred)
    data = None
    try:
        for event in events:
            if type(event).__name__ == "DocumentStartEvent":
                if data is not None:
                    raise reader.refuse(event, "a second YAML document starts here.", "Remove the `---` line.")
                data = reader.value(next(events), ())
    except yaml.YAMLError as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or getattr(error, "reason", "")
        hint = "Check the brackets and the indentation, and put text that holds `: ` in quotes."
        raise BadFile(path, (mark.line if mark else 0) + first_line, f"broken YAML: {problem}.", hint) from None
    if not isinstance(data, dict | None):
        raise BadFile(path, first_line, "expected lines of the form `key: value`.", "Put a space after the colon.")
    return Parsed(data or {}, reader.lines, reader.spans)


def spell(value: Any) -> str:
    """A value on one line, quoted wherever any YAML reader could take it for something else."""
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(spell, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{spell(key)}: {spell(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _RESERVED:
        return value
    spelled = _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False))
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", spelled)


def dump(fields: Mapping[str, Any]) -> str:
    return "".join(f"{key}: {spell(value)}\n" for key, value in fields.items() if value is not None)


def update(text: str, path: str, fields: Mapping[str, Any], ending: str = "") -> str:
    """Set top-level keys; `None` removes one. Comments and every other line stay as they are."""
    ending = ending or newline(text)
    spans = {key_name(key): span for key, span in parse(text, path).spans.items()}
    for key in sorted(spans.keys() & fields.keys(), key=spans.__getitem__, reverse=True):
        start, key_end, end = spans[key]
        end = len(text[:end].rstrip())  # a block scalar takes in its last line break
        if fields[key] is None:
            text = text[: text.rfind("\n", 0, start) + 1] + text[text.find("\n", end) + 1 or len(text) :]
        else:
            text = f"{text[:key_end]}: {spell(fields[key])}{text[end:]}"
    added = dump({key: value for key, value in fields.items() if key not in spans})
    return text + (ending if added and text and not text.endswith("\n") else "") + added.replace("\n", ending)
