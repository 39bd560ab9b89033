"""From loosely typed YAML to validated, frozen structs."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin, get_type_hints

import msgspec

from covey.errors import BadFile
from covey.protocol.text import suggest, tidy
from covey.protocol.times import parse_duration
from covey.protocol.yamltext import Parsed, Where, key_name

S = TypeVar("S", bound="Shape")
Misspelt = list[BadFile]


class Shape(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Base of everything that is read from YAML.

    A field typed `Annotated[T, function]` is read by that function. A class with a `shorthand(text) -> dict`
    static method may also be written as one value.
    """


def _money(text: str) -> float:
    number = re.sub(r"(?i)usd|[$\s]", "", text)
    if not re.fullmatch(r"\d+(?:\.\d+|,\d\d?)?", number):
        raise ValueError(f"`{text[:40]}` is not an amount of US dollars such as 5 or $2.50")
    return float(number.replace(",", "."))


def _whole(text: str) -> int:
    found = re.fullmatch(r"(?i)(-?\d{1,15}|\d{1,3}(?:[ _,]\d{3}){1,4})(?:\.0)? ?([km]?)", text.strip())
    if not found:
        raise ValueError(f"`{text[:40]}` is not a whole number")
    return int(re.sub("[ _,]", "", found[1])) * {"": 1, "k": 1000, "m": 1_000_000}[found[2].lower()]


def _flag(text: str) -> bool:
    word = key_name(text)
    if word not in ("true", "yes", "on", "tak", "ja", "1", "false", "no", "off", "nie", "nein", "0"):
        raise ValueError(f"`{text[:40]}` is neither true nor false")
    return word in ("true", "yes", "on", "tak", "ja", "1")


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def choice(kind: type[Enum], text: str) -> Any:
    """The member that `text` names, in any letter case and with any separator."""
    for member in kind:
        if member.value == text or key_name(member.value) == key_name(text):
            return member
    raise ValueError(f"`{text[:40]}` is not one of {', '.join(member.value for member in kind)}")


Duration = Annotated[float, parse_duration]
Money = Annotated[float, _money]

_SCALARS: dict[Any, Callable[[str], Any]] = {str: tidy, int: _whole, float: float, bool: _flag, datetime: _moment}


@cache
def field_types(kind: type[Shape]) -> dict[str, Any]:
    hints = get_type_hints(kind, include_extras=True)
    return {name: hints[name] for name in kind.__struct_fields__}


@cache
def _plan(hint: Any) -> tuple[Any, Any]:
    """How to read a type: a container and its item type, or no container and a function for one value."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return next(((None, extra) for extra in arguments[1:] if callable(extra)), None) or _plan(arguments[0])
    if origin in (Union, UnionType):
        return _plan(next(argument for argument in arguments if argument is not NoneType))
    if origin in (tuple, dict):
        return origin, arguments[origin is dict]
    if issubclass(hint, Shape):
        return Shape, hint
    return None, (lambda text: choice(hint, text)) if issubclass(hint, Enum) else _SCALARS[hint]


class _Loosener:
    def __init__(self, parsed: Parsed, path: str, misspelt: Misspelt | None) -> None:
        self.lines, self.path, self.misspelt = parsed.lines, path, misspelt

    def problem(self, where: Where, text: str, hint: str = "Correct that line.") -> BadFile:
        line = next((self.lines[where[:n]] for n in range(len(where), 0, -1) if where[:n] in self.lines), 1)
        name = ".".join(str(part) for part in where if isinstance(part, str))
        return BadFile(self.path, line, f"{name}: {text}." if name else f"{text}.", hint)

    def read(self, value: Any, hint: Any, where: Where) -> Any:
        container, inner = _plan(hint)
        try:
            if container is tuple:
                items = value if isinstance(value, list) else [value]
                return tuple(self.read(item, inner, (*where, n)) for n, item in enumerate(items) if item is not None)
            if container is Shape and not isinstance(value, dict) and hasattr(inner, "shorthand"):
                value = inner.shorthand(value)
            if container is None:
                if not isinstance(value, str):
                    raise ValueError("expected one value (put text with brackets or `: ` in quotes)")
                return inner(value)
            if not isinstance(value, dict):
                raise ValueError("expected `key: value` lines below it")
            if container is Shape:
                return self.struct(value, inner, where, {})
            empty: Any = {} if _plan(inner)[0] in (Shape, dict) else ""
            return {tidy(key): self.read(item or empty, inner, (*where, key)) for key, item in value.items()}
        except ValueError as error:
            raise self.problem(where, str(error)) from None

    def struct(self, data: dict[str, Any], kind: type[S], where: Where, given: dict[str, Any]) -> S:
        types, values, keys = field_types(kind), {}, {}
        for key, value in data.items():
            name = key if key in types else key_name(key)
            if name in keys:
                raise self.problem((*where, key), "the key is given twice", "Keep one of them.")
            if name not in types:
                if self.misspelt is not None:
                    self.misspelt.append(self.problem((*where, key), "unknown setting", suggest(name, types)))
            elif value is not None:
                keys[name] = key
                values[name] = self.read(value, types[name], (*where, key))
        try:
            return msgspec.convert(values | given, kind)
        except msgspec.ValidationError as error:
            text, _, field = str(error).partition(" - at `$.")
            text = text.replace("Object missing required field", "missing the setting").replace("`int`", "a number")
            field = re.split(r"\W", field)[0]
            raise self.problem((*where, keys[field]) if field in keys else where, text) from None


def load(kind: type[S], parsed: Parsed, path: str, misspelt: Misspelt | None = None, /, **given: Any) -> S:
    """Validate parsed YAML. Unknown keys are passed over, and listed in `misspelt` if that is given."""
    return _Loosener(parsed, path, misspelt).struct(parsed.data, kind, (), given)
