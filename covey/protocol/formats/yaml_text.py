"""YAML as text: read with every scalar a string, and change one key while the other lines stay.

The parsing is libyaml's, through PyYAML. The round-trip libraries were tried in place of the rest. After a change to
one key, ruamel.yaml 0.19 had also changed another line in 7 of 10 hand-typed files, and strictyaml 1.7 in 5: spacing,
indentation and CRLF. Such changes conflict with the author's own edits. They also take 0.7 ms and 1.5 ms to read a
task, against 0.03 ms here, and every task is read when the cache is built.
"""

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
_TOO_MUCH_HINT = "Use less nesting, fewer values or fewer aliases."

Where = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""

_PLAIN = re.compile(r"[^\W\d_][\w./-]*(?: [\w./()-]+)*|\d{4}-\d\d-\d\dT[\d:.]+Z")
_NOTHING = frozenset({"", "~", "null", "Null", "NULL"})
_RESERVED = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})
_UNPRINTABLE = re.compile("[\x7f-\xa0\u2028\u2029\u202f\ufeff\ufffe\uffff]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class KeySpan(NamedTuple):
    """Where a key and its value stand in the text, counted in characters."""

    start: int
    key_end: int
    value_end: int


class ParsedYaml(NamedTuple):
    data: dict[str, Any]
    lines: dict[Where, int]
    """The line number of each key."""
    spans: dict[str, KeySpan]
    """For the top-level keys only."""


def key_name(key: str) -> str:
    return fold(key).strip().replace("-", "_").replace(" ", "_")


class _Reader:
    """Builds values from libyaml's events, which lets it bound nesting and aliases and name lines."""

    def __init__(self, events: Iterator[Any], path: str, first_line: int, scalar: Callable[[Any], str]) -> None:
        self.events = events
        self.path = path
        self.first_line = first_line
        self.scalar = scalar
        self.anchors: dict[str, tuple[Any, int]] = {}
        """Each anchor's value, and how many nodes that holds."""
        self.lines: dict[Where, int] = {}
        self.spans: dict[str, KeySpan] = {}
        self.nodes = 0
        self.value_end = 0
        """Where the value that was read last ends."""

    def refuse(self, event: Any, problem: str, hint: str) -> BadFile:
        return BadFile(self.path, event.start_mark.line + self.first_line, problem, hint)

    def value(self, event: Any, where: Where) -> Any:
        kind = type(event).__name__
        nodes_before = self.nodes
        self.nodes += 1
        if len(where) > MAX_DEPTH or self.nodes > MAX_NODES:
            raise self.refuse(event, _TOO_MUCH, _TOO_MUCH_HINT)
        value: Any
        if kind == "ScalarEvent":
            self.value_end = event.end_mark.index
            value = None if not event.style and event.value in _NOTHING else self.scalar(event)
        elif kind == "AliasEvent":
            if event.anchor not in self.anchors:
                raise self.refuse(event, f"the alias *{event.anchor} comes before its anchor.", "Put it in quotes.")
            self.value_end = event.end_mark.index
            value, size = self.anchors[event.anchor]
            self.nodes += size
            return value
        elif kind == "SequenceStartEvent":
            value = [self.value(item, (*where, number)) for number, item in enumerate(self.children(event))]
        else:
            value = self.mapping(event, where)
        if event.anchor:
            self.anchors[event.anchor] = value, self.nodes - nodes_before
        return value

    def children(self, start: Any) -> Iterator[Any]:
        while not type(event := next(self.events)).__name__.endswith("EndEvent"):
            yield event
        if start.flow_style:
            self.value_end = event.end_mark.index

    def mapping(self, start: Any, where: Where) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for event in self.children(start):
            if type(event).__name__ != "ScalarEvent":
                raise self.refuse(event, "a key must be a plain word.", "Put the value in quotes.")
            key = self.scalar(event)
            if key in found:
                raise self.refuse(event, f"`{key}` is given twice.", "Keep one of them.")
            self.lines[(*where, key)] = event.start_mark.line + self.first_line
            found[key] = self.value(next(self.events), (*where, key))
            if not where:
                self.spans[key] = KeySpan(event.start_mark.index, event.end_mark.index, self.value_end)
        merged = found.pop("<<", None) or {}
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, dict):
                raise self.refuse(start, "`<<` must name a mapping.", "Write `<<: *name`, where `&name` marks one.")
            found |= {key: value for key, value in base.items() if key not in found}
        return found


def _syntax_error(error: Any, text: str, path: str, first_line: int) -> BadFile:
    if not hasattr(error, "problem_mark"):
        line = text.encode().count(b"\n", 0, error.position) + first_line
        return BadFile(path, line, "the line holds an invisible control character.", "Type it again.")
    at = error.problem_mark
    if text.lstrip().startswith("```"):
        return BadFile(path, first_line, "the settings stand in a Markdown code fence.", "Remove the ``` lines.")
    if "nesting depth" in error.problem:
        return BadFile(path, at.line + first_line, _TOO_MUCH, _TOO_MUCH_HINT)
    if text.startswith("\t", at.index - at.column):
        return BadFile(path, at.line + first_line, "this line is indented with a tab.", "Indent it with spaces.")
    if error.context_mark and "block" not in error.context:
        at = error.context_mark  # where the bracket, the quote or the key began
    hint = "Check the indentation, the space after the colon, and that each bracket and quote is closed."
    return BadFile(path, at.line + first_line, f"broken YAML: {error.problem}.", hint)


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
        raise _syntax_error(error, text, path, first_line) from None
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


def update(text: str, path: str, fields: Mapping[str, Any], line_ending: str = "") -> str:
    """Set top-level keys; `None` removes one. Comments and every other line stay as they are."""
    line_ending = line_ending or newline(text)
    parsed = parse(text, path)
    others = {key: value for key, value in parsed.data.items() if key_name(key) not in fields}
    wanted = {key for key, value in fields.items() if value is not None}
    with suppress(BadFile):
        updated = _in_place(text, parsed, fields, line_ending)
        read_back = parse(updated, path).data
        written = {key_name(key) for key in read_back.keys() - others.keys()}
        if read_back.items() >= others.items() and written == wanted:
            return updated
    # The edit did not read back, so all is written anew. That happens with braces around the whole text,
    # with a `? key`, and with an anchor on a changed value.
    kept = "".join(f"{spell(key)}: {spell(value)}\n" for key, value in others.items())
    return (kept + dump(fields)).replace("\n", line_ending)


def _line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def _in_place(text: str, parsed: ParsedYaml, fields: Mapping[str, Any], line_ending: str) -> str:
    first_key = min((span.start for span in parsed.spans.values()), default=0)
    indent = text[_line_start(text, first_key) : first_key]
    spans = {key_name(key): span for key, span in parsed.spans.items()}
    # The last key comes first, so that an edit does not move those that are still to be made.
    for key in sorted(spans.keys() & fields.keys(), key=lambda key: spans[key].start, reverse=True):
        span = spans[key]
        end = len(text[: span.value_end].rstrip())  # a block scalar takes in its last line break
        if fields[key] is None:
            _, _, lines_below = text[end:].partition("\n")
            text = text[: _line_start(text, span.start)] + lines_below
        else:
            text = f"{text[: span.key_end]}: {spell(fields[key])}{text[end:]}"
    new = {key: value for key, value in fields.items() if key not in spans and value is not None}
    added = "".join(indent + dump({key: value}) for key, value in new.items())
    if added and text and not text.endswith("\n"):
        text += line_ending
    return text + added.replace("\n", line_ending)
