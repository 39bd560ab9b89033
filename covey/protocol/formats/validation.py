"""From loosely typed YAML to validated, frozen structs.

This module turns text such as `2k`, `30 min` or `tak` into values, and names the line of a mistake. `msgspec.convert`
then checks required fields and limits. The libraries were tried for the first part too:

- msgspec alone calls its hook only for types that it does not know, so never for a number, a flag, an enum or a list.
  It refused 9 of 10 loosely typed settings, and passed over the tenth, `Max-Turns: 5`, in silence.
- pydantic 2.14 and cattrs 26.2 can read such values, but only through the same functions of ours, and neither knows
  line numbers. Importing them costs 58 ms and 10 ms, where a whole task command takes about 90 ms.
"""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from enum import Enum, auto
from functools import cache, lru_cache
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar, Union, get_args, get_origin, get_type_hints

import msgspec

from covey.errors import BadFile
from covey.protocol.formats.text import fold, suggest, tidy
from covey.protocol.formats.times import parse_duration
from covey.protocol.formats.yaml_text import ParsedYaml, Where, key_name

S = TypeVar("S", bound="Shape")


class UnknownSetting(BadFile):
    """A key that covey does not know, and passes over."""

    def __init__(self, path: str, line: int, problem: str, suggestion: str) -> None:
        super().__init__(path, line, problem, suggestion or "Remove it, or start it with `x-` if it is your own.")
        self.resembles_known = bool(suggestion)


Misspelt = list[UnknownSetting]
"""Collects the unknown keys that do no harm, for `covey doctor`."""

MAX_UNKNOWN = 200
WHOLE = r"(-?\d{1,15}|\d{1,3}(?:[ _,]\d{3}){1,4})(?:\.0)? ?([kmKM]?)"
FLAGS = dict.fromkeys(("true", "yes", "on", "tak", "ja", "1"), True)
FLAGS |= dict.fromkeys(("false", "no", "off", "nie", "nein", "0"), False)


class Shape(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Base of everything that is read from YAML.

    A field typed `Annotated[T, function]` is read by that function. A class with a `shorthand(text) -> dict`
    static method may also be written as one value.
    """

    vital: ClassVar[tuple[str, ...]] = ()
    """Words from the settings that guard money or safety. If there are any, an unknown key is refused when it
    resembles one of them or stands inside another setting."""


def _money(text: str) -> float:
    number = re.sub(r"(?i)usd|[$\s]", "", text)
    if not re.fullmatch(r"\d+(?:\.\d+|,\d\d?)?", number):
        raise ValueError(f"`{text[:40]}` is not an amount of US dollars such as 5 or $2.50")
    return float(number.replace(",", "."))


@lru_cache(maxsize=1024)
def _whole(text: str) -> int:
    found = re.fullmatch(WHOLE, text.strip())
    if not found:
        raise ValueError(f"`{text[:40]}` is not a whole number")
    digits, suffix = found.groups()
    number = int(re.sub("[ _,]", "", digits)) * {"": 1, "k": 1000, "m": 1_000_000}[suffix.lower()]
    if abs(number) >= 10**15:
        raise ValueError(f"`{text[:40]}` is too large")
    return number


def _flag(text: str) -> bool:
    word = key_name(text)
    if word not in FLAGS:
        raise ValueError(f"`{text[:40]}` is neither true nor false")
    return FLAGS[word]


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    if not 1900 < moment.year < 9000:  # sums and time zones overflow at the calendar's ends
        raise ValueError(f"`{text[:40]}` is too far from today")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@lru_cache(maxsize=256)
def choice(kind: type[Enum], text: str) -> Any:
    """The member that `text` names, in any letter case and with any separator."""
    for member in kind:
        if member.value == text or key_name(member.value) == key_name(text):
            return member
    raise ValueError(f"`{text[:40]}` is not one of {', '.join(member.value for member in kind)}")


def variable(text: str) -> str:
    name = text.strip().removeprefix("$").strip("{}")
    # A pasted token can be a valid name, and would be committed. It has a long run of small letters and digits.
    is_token = any(len(run) >= 16 and re.search(r"\d", run) and re.search("[a-z]", run) for run in name.split("_"))
    if is_token or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError("expected the name of an environment variable, not its value")
    return name


def addressee(text: str) -> str:
    return tidy(text).strip("@` ")


WORDS = "words"
"""Marks a list whose items may also stand on one line, with commas or spaces between."""

Variable = Annotated[str, lambda text: variable(text) if text else ""]
Variables = Annotated[tuple[Variable, ...], WORDS]
Ids = Annotated[tuple[Annotated[str, fold], ...], WORDS]
Addressee = Annotated[str, addressee]
Duration = Annotated[float, parse_duration]
Money = Annotated[float, _money]

_SCALARS: dict[Any, Callable[[str], Any]] = {str: tidy, int: _whole, float: float, bool: _flag, datetime: _moment}


@cache
def field_types(kind: type[Shape]) -> dict[str, Any]:
    hints = get_type_hints(kind, include_extras=True)
    return {name: hints[name] for name in kind.__struct_fields__}


class _Form(Enum):
    """How a setting is written."""

    VALUE = auto()
    LIST = auto()
    WORD_LIST = auto()
    FLAG_OR_WORD_LIST = auto()
    MAPPING = auto()
    SHAPE = auto()


class _FieldPlan(NamedTuple):
    form: _Form
    inner: Any
    """The function that reads a value, the type of a list's or a mapping's items, or the `Shape`."""


@cache
def _plan(hint: Any) -> _FieldPlan:
    """How to read a field of this type."""
    origin = get_origin(hint)
    arguments = get_args(hint)
    if origin is Annotated:
        base, *extras = arguments
        if WORDS in extras:
            return _FieldPlan(_Form.WORD_LIST, _plan(base).inner)
        function = next(filter(callable, extras), None)
        return _FieldPlan(_Form.VALUE, function) if function else _plan(base)
    if origin in (Union, UnionType):
        first, *others = (argument for argument in arguments if argument is not NoneType)
        return _FieldPlan(_Form.FLAG_OR_WORD_LIST, _plan(others[0]).inner) if first is bool and others else _plan(first)
    if origin is tuple:
        item_type, _ = arguments
        return _FieldPlan(_Form.LIST, item_type)
    if origin is dict:
        _, item_type = arguments
        return _FieldPlan(_Form.MAPPING, item_type)
    if issubclass(hint, Shape):
        return _FieldPlan(_Form.SHAPE, hint)
    if issubclass(hint, Enum):
        return _FieldPlan(_Form.VALUE, lambda text: choice(hint, text))
    return _FieldPlan(_Form.VALUE, _SCALARS[hint])


@lru_cache(maxsize=MAX_UNKNOWN)
def _resembles(name: str, vital: tuple[str, ...]) -> bool:
    return bool(suggest(name, vital, 0.76)) or any(word.removesuffix("s") in vital for word in name.split("_")[-4:])


class _ShapeReader:
    """Reads the values of one file."""

    def __init__(self, parsed: ParsedYaml, path: str, misspelt: Misspelt | None, vital: tuple[str, ...]) -> None:
        self.lines = parsed.lines
        self.path = path
        self.misspelt = misspelt
        self.vital = vital
        self.unknowns = 0

    def problem(self, where: Where, text: str, hint: str = "Correct that line.") -> BadFile:
        line, text = self._located(where, text)
        return BadFile(self.path, line, text, hint)

    def _located(self, where: Where, text: str) -> tuple[int, str]:
        """The line of the nearest key, and the text after the setting's name."""
        line = next((self.lines[where[:n]] for n in range(len(where), 0, -1) if where[:n] in self.lines), 1)
        name = ".".join(str(part) for part in where if isinstance(part, str))
        return line, f"{name}: {text}." if name else f"{text}."

    def read(self, value: Any, hint: Any, where: Where) -> Any:
        form, inner = _plan(hint)
        try:
            if form is _Form.VALUE:
                if not isinstance(value, str):
                    raise ValueError("expected one value (put text with brackets or `: ` in quotes)")
                return inner(value)
            if form is _Form.FLAG_OR_WORD_LIST:
                if isinstance(value, str) and key_name(value) in FLAGS:
                    return _flag(value)
                form = _Form.WORD_LIST
            if form is _Form.WORD_LIST and isinstance(value, str):
                value = re.findall(r"[^\s,;]+", value)
            if form in (_Form.LIST, _Form.WORD_LIST):
                items = value if isinstance(value, list) else [value]
                return tuple(self.read(item, inner, (*where, n)) for n, item in enumerate(items) if item is not None)
            if form is _Form.SHAPE and not isinstance(value, dict) and hasattr(inner, "shorthand"):
                value = inner.shorthand(value)
            if not isinstance(value, dict):
                raise ValueError("expected `key: value` lines below it")
            if form is _Form.SHAPE:
                return self.struct(value, inner, where, {})
            empty: Any = {} if _plan(inner).form in (_Form.SHAPE, _Form.MAPPING) else ""
            return {tidy(key): self.read(item or empty, inner, (*where, key)) for key, item in value.items()}
        except ValueError as error:
            raise self.problem(where, str(error)) from None

    def unknown(self, name: str, where: Where, known: list[str]) -> None:
        """Refuse an unknown key if losing it could do harm. Otherwise note it in `misspelt`."""
        self.unknowns += 1
        if self.unknowns > MAX_UNKNOWN:
            raise self.problem(where, f"there are more than {MAX_UNKNOWN} unknown settings", "Remove them.")
        if name.startswith("x_"):
            return
        is_nested = len(where) > 1
        if self.vital and (is_nested or _resembles(name, self.vital)):
            hint = suggest(name, known, 0.55) or "Check its indentation, and that it belongs in this file."
            raise self.problem(where, "unknown setting", f"{hint} A key of your own can start with `x-`.")
        if self.misspelt is not None:
            line, text = self._located(where, "unknown setting, which has no effect")
            self.misspelt.append(UnknownSetting(self.path, line, text, suggest(name, known, 0.7)))

    def struct(self, data: dict[str, Any], kind: type[S], where: Where, given: dict[str, Any]) -> S:
        """`given` holds the fields that do not come from the YAML, such as a role's name."""
        types = field_types(kind)
        values = {}
        keys = {}  # each field's key as it was typed
        for key, value in data.items():
            name = key if key in types else key_name(key)
            if name in keys:
                raise self.problem((*where, key), "the key is given twice", "Keep one of them.")
            if name not in types:
                self.unknown(name, (*where, key), [known for known in types if known not in given])
            elif value and name in given and name in ("body", "instructions"):
                raise self.problem((*where, key), "this text belongs below the front matter", "Move it there.")
            elif value is not None:
                keys[name] = key
                values[name] = self.read(value, types[name], (*where, key))
        try:
            return msgspec.convert(values | given, kind)
        except msgspec.ValidationError as error:
            # msgspec names the field only in its message.
            text, _, field = str(error).partition(" - at `$.")
            text = text.replace("Object missing required field", "missing the setting").replace("`int`", "a number")
            field = re.split(r"\W", field)[0]
            raise self.problem((*where, keys[field]) if field in keys else where, text) from None


def load(kind: type[S], parsed: ParsedYaml, path: str, misspelt: Misspelt | None = None, /, **given: Any) -> S:
    """Validate parsed YAML. Harmless unknown keys are passed over, and listed in `misspelt` if that is given."""
    return _ShapeReader(parsed, path, misspelt, kind.vital).struct(parsed.data, kind, (), given)
