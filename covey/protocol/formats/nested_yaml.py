"""Setting keys below a YAML file's top level, so that comments and every other line stay as they are."""

from collections.abc import Mapping, Sequence
from textwrap import dedent, indent
from typing import Any

from covey.protocol.formats import yaml_text
from covey.protocol.formats.text import newline


def update(text: str, path: str, keys: Sequence[str], fields: Mapping[str, Any]) -> str:
    """Set `fields` in the mapping that `keys` lead to, which is added if it is missing."""
    updated = _updated(text.replace("\r\n", "\n"), path, keys, fields)
    return updated.replace("\n", newline(text))


def _updated(text: str, path: str, keys: Sequence[str], fields: Mapping[str, Any]) -> str:
    if not keys:
        return yaml_text.update(text, path, fields) if text.strip() else yaml_text.dump(fields)
    key, *below = keys
    parsed = yaml_text.parse(text, path)
    span = parsed.spans.get(key)
    if span is None:
        gap = "\n\n" if "\n\n" in text else "\n"
        start = text.rstrip("\n") + gap if text.strip() else ""
        return f"{start}{yaml_text.spell(key)}:\n{indent(_updated('', path, below, fields), '  ')}"
    rest_of_line, _, after = text[span.key_end :].partition("\n")
    if rest_of_line.lstrip(" :").partition("#")[0].strip():  # its value is on the same line
        return yaml_text.update(text, path, {key: _merged(parsed.data[key], below, fields)})
    lines = after.splitlines(keepends=True)
    count = next((n for n, line in enumerate(lines) if line.strip() and line[0] not in " #"), len(lines))
    while count and not lines[count - 1].startswith(" "):
        count -= 1
    block = "".join(line if line[0] != "#" else f"    {line}" for line in lines[:count])
    inner = indent(_updated(dedent(block), path, below, fields), "  ")
    return text[: span.key_end] + f"{rest_of_line}\n{inner}" + "".join(lines[count:])


def _merged(value: Any, keys: Sequence[str], fields: Mapping[str, Any]) -> dict[str, Any]:
    mapping = dict(value) if isinstance(value, dict) else {}
    if keys:
        return mapping | {keys[0]: _merged(mapping.get(keys[0]), keys[1:], fields)}
    return {key: inner for key, inner in (mapping | dict(fields)).items() if inner is not None}
