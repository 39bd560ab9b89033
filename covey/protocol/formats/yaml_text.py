"""YAML as text: read with every scalar a string, and change one key while the other lines stay."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from covey.errors import BadFile
from covey.protocol.formats.text import fold, newline, refuse_bare_returns

MAX_DEPTH = 32
MAX_NODES = 100_000
_TOO_MUCH = f"YAML is limited to {MAX_DEPTH} levels and {MAX_NODES:,} values."

Where = tuple[str | int, ...]

_PLAIN = re.compile(r"[^\W\d_][\w./-]*(?: [\w./()-]+)*|\d{4}-\d\d-\d\dT[\d:.]+Z")
_NOTHING = frozenset({"", "~", "null", "Null", "NULL"})
_RESERVED = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})
_UNPRINTABLE = re.compile("[\x7f-\xa0\u2028\u2029\u202f\ufeff\ufffe\uffff]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class ParsedYaml(NamedTuple):
    data: dict[str, Any]
    lines: dict[Where, int]
    spans: dict[str, tuple[int, int, int]]
    """For each top-level key: where the key starts and ends, and where its value ends."""


def key_name(key: str) -> str:
    return fold(key).strip().replace("-", "_").replace(" ", "_")


class _Reader:
    """Builds values from libyaml's events, which lets it bound nesting and aliases and name lines."""

    def __init__(self, events: Iterator[Any], path: str, offset: int, scalar: Callable[[Any], str]) -> None:
        self.events, self.path, self.offset, self.scalar = events, path, offset, scalar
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
            raise self.refuse(event, _TOO_MUCH, "Simplify it.")
        value: Any
        if kind == "ScalarEvent":
            self.end = event.end_mark.index
            value = None if not event.style and event.value in _NOTHING else self.scalar(event)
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
            key = self.scalar(event)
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
            found |= {key: value for key, value in base.items() if key not in found}
        return found


def _broken(error: Any, text: str, path: str, first_line: int) -> BadFile:
    if not hasattr(error, "problem_mark"):
        line = text.encode().count(b"\n", 0, error.position) + first_line
        return BadFile(path, line, "the line holds an invisible control character.", "Type it again.")
    at, problem = error.problem_mark, error.problem
    if text.lstrip().startswith("```"):
        return BadFile(path, first_line, "the settings stand in a Markdown code fence.", "Remove the ``` lines.")
    if "nesting depth" in problem:
        return BadFile(path, at.line + first_line, _TOO_MUCH, "Simplify it.")
    if text.startswith("\t", at.index - at.column):
        return BadFile(path, at.line + first_line, "this line is indented with a tab.", "Indent it with spaces.")
    if error.context_mark and "block" not in error.context:
        at = error.context_mark  # where the bracket, the quote or the key began
    hint = "Check the indentation, the space after the colon, and that each bracket and quote is closed."
    return BadFile(path, at.line + first_line, f"broken YAML: {problem}.", hint)


@lru_cache(maxsize=8)
def parse(text: str, path: str, first_line: int = 1) -> ParsedYaml:
    """The result is shared between callers, who must not change it."""
    import yaml

    from covey.protocol.formats import lenient_yaml

    refuse_bare_returns(text, path)
    source = lenient_yaml.disguise(text)
    events = yaml.parse(source, Loader=yaml.CBaseLoader)
    reader = _Reader(events, path, first_line, lenient_yaml.scalar if source == text else lenient_yaml.restored)
    data = None
    try:
        for event in events:
            if type(event).__name__ == "DocumentStartEvent":
                if data is not None:
                    raise reader.refuse(event, "a second YAML document starts here.", "Remove the `---` line.")
                data = reader.value(next(events), ())
    except yaml.YAMLError as error:
        raise _broken(error, text, path, first_line) from None
    if not isinstance(data, dict | None):
        raise BadFile(path, first_line, "expected lines of the form `key: value`.", "Put a space after the colon.")
    return ParsedYaml(data or {}, reader.lines, reader.spans)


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
    parsed = parse(text, path)
    others = {key: value for key, value in parsed.data.items() if key_name(key) not in fields}
    with suppress(BadFile):
        updated = _in_place(text, parsed, fields, ending)
        data = parse(updated, path).data
        written = {key_name(key) for key in data.keys() - others.keys()}
        if data.items() >= others.items() and written == {key for key, value in fields.items() if value is not None}:
            return updated
    # Braces around the whole, a `? key` or an anchor on a changed value leave no lines to keep.
    kept = "".join(f"{spell(key)}: {spell(value)}\n" for key, value in others.items())
    return (kept + dump(fields)).replace("\n", ending)


def _in_place(text: str, parsed: ParsedYaml, fields: Mapping[str, Any], ending: str) -> str:
    first = min(parsed.spans.values(), default=(0,))[0]
    indent = text[text.rfind("\n", 0, first) + 1 : first]
    spans = {key_name(key): span for key, span in parsed.spans.items()}
    for key in sorted(spans.keys() & fields.keys(), key=spans.__getitem__, reverse=True):
        start, key_end, end = spans[key]
        end = len(text[:end].rstrip())  # a block scalar takes in its last line break
        if fields[key] is None:
            text = text[: text.rfind("\n", 0, start) + 1] + text[text.find("\n", end) + 1 or len(text) :]
        else:
            text = f"{text[:key_end]}: {spell(fields[key])}{text[end:]}"
    new = {key: value for key, value in fields.items() if key not in spans and value is not None}
    added = "".join(indent + dump({key: value}) for key, value in new.items())
    return text + (ending if added and text and not text.endswith("\n") else "") + added.replace("\n", ending)
