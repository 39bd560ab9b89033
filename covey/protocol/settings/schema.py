"""The JSON Schema of `covey.yaml`, made from the structs that read it."""

import json
import re
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec

from covey.protocol.formats.validation import FLAGS, WHOLE, Duration, Money, Shape, field_types
from covey.protocol.settings.config import FORMAT, NEWEST_FORMAT, Config

Schema = dict[str, Any]


def _any_case(words: list[str]) -> Schema:
    """A pattern, since the regular expressions of JSON Schema have no flag for letter case."""
    spelled = (re.sub("[a-z]", lambda c: f"[{c[0]}{c[0].upper()}]", re.sub("[_-]", "[ _-]", word)) for word in words)
    return {"type": "string", "pattern": f"^(?:{'|'.join(spelled)})$"}


_TEXT: Schema = {"type": ["string", "number", "boolean"]}
_VALUES: dict[Any, Schema] = {
    Duration: {"type": "string", "pattern": r"^\s*\d.*[^\d\s]", "description": "A duration such as 90s, 30m or 3d"},
    Money: {"type": ["number", "string"], "minimum": 0, "pattern": r"\d", "description": "US dollars"},
    int: {"type": ["integer", "string"], "pattern": f"^{WHOLE}$"},
    bool: {"anyOf": [{"type": "boolean"}, {"enum": [0, 1]}, _any_case(list(FLAGS))]},
    str: _TEXT,
}


def _schema_of(hint: Any, shapes: dict[str, Schema]) -> Schema:
    origin = get_origin(hint)
    arguments = get_args(hint)
    if hint in _VALUES:
        return _VALUES[hint]
    if origin is Annotated:
        base, *extras = arguments
        if any(map(callable, extras)):
            return _TEXT
        least = next((extra.ge for extra in extras if isinstance(extra, msgspec.Meta)), None)
        return _schema_of(base, shapes) | ({} if least is None else {"minimum": least})
    if origin in (Union, UnionType):
        kinds = [_schema_of(argument, shapes) for argument in arguments if argument is not NoneType]
        return {"anyOf": kinds} if len(kinds) > 1 else kinds[0]
    if origin is tuple:
        item_type, _ = arguments
        item = _schema_of(item_type, shapes)
        return {"anyOf": [{"type": "array", "items": item}, item]}
    if origin is dict:
        _, item_type = arguments
        return {"type": "object", "additionalProperties": _optional(_schema_of(item_type, shapes))}
    if issubclass(hint, Enum):
        values = [member.value for member in hint]
        return {"anyOf": [{"enum": values}, _any_case(values)]}
    if hint.__name__ not in shapes:
        shapes[hint.__name__] = _shape(hint, shapes)
    return {"$ref": f"#/definitions/{hint.__name__}"}


def _optional(schema: Schema) -> Schema:
    """A key with nothing after it keeps its default."""
    return {"anyOf": [*schema.get("anyOf", [schema]), {"type": "null"}]}


def _shape(kind: type[Shape], shapes: dict[str, Schema]) -> Schema:
    values = {name: _schema_of(hint, shapes) for name, hint in field_types(kind).items()}
    required = [field.name for field in msgspec.structs.fields(kind) if field.required]
    whole: Schema = {
        "type": "object",
        "properties": {name: value if name in required else _optional(value) for name, value in values.items()},
        "patternProperties": {"^x[-_]": {}},
        "additionalProperties": False,
    }
    if required:
        whole["required"] = required
    shorthand = getattr(kind, "shorthand", None)
    if shorthand:
        return {"anyOf": [whole, {"not": {"type": "object"}, "allOf": [values[name] for name in shorthand("value")]}]}
    return whole


def schema_text() -> str:
    shapes: dict[str, Schema] = {}
    top = _shape(Config, shapes)
    top["properties"]["format"] = {"enum": [FORMAT, str(FORMAT), NEWEST_FORMAT, str(NEWEST_FORMAT)]}
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "covey.yaml"}
    return json.dumps(head | top | {"definitions": shapes}, indent=1) + "\n"
