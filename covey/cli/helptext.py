"""A command's help: plain text that reads the same in a terminal, in a pipe and in the manual.

Typer's own help was tried. Its plain form breaks an example across lines, so that it cannot be copied, shows types
such as `[x>=1]`, and does not group the commands. Its rich form groups them, but breaks examples too, draws boxes
even in a pipe, and takes longer to load than the rest of the command. `describe` also feeds docs/commands.md.
"""

import inspect
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

_EXAMPLE = re.compile(r"\s*Examples?:((?:\s*(?:,|or|and)?\s*`[^`]+`)+)\.?")
_WIDEST_TERM = 24


class Help(NamedTuple):
    usage: str
    paragraphs: list[str]
    examples: list[str]
    sections: dict[str, list[tuple[str, str]]]


def _prose(command: Any) -> tuple[list[str], list[str]]:
    """The paragraphs of a command's docstring, and its examples."""
    text = inspect.cleandoc(command.help or "")
    examples = [" ".join(line.split()) for part in _EXAMPLE.findall(text) for line in re.findall("`([^`]+)`", part)]
    return [" ".join(part.split()) for part in _EXAMPLE.sub("", text).split("\n\n") if part.strip()], examples


def _first_sentence(command: Any) -> str:
    paragraphs, _ = _prose(command)
    return re.split(r"(?<=\.) (?=[A-Z`])", paragraphs[0])[0] if paragraphs else ""


def _placeholder(param: Any) -> str:
    choices = "|".join(map(str, getattr(param.type, "choices", ())))
    if param.param_type_name == "argument":
        return str(param.metavar or choices or param.name.upper()).strip("[]") + ("" if param.nargs == 1 else "...")
    return str(param.metavar or choices or ("N" if "int" in param.type.name else param.opts[0].lstrip("-").upper()))


def _row(param: Any) -> tuple[str, str]:
    if param.param_type_name == "argument":
        return _placeholder(param), param.help or ""
    term = ", ".join(sorted([*param.opts, *param.secondary_opts], key=len))
    if param.is_flag:
        return term, param.help or ""
    default = f" Default: {param.default}." if param.show_default and param.default else ""
    again = " Repeatable." if param.multiple and "repeatable" not in (param.help or "").lower() else ""
    return f"{term} {_placeholder(param)}", f"{param.help or ''}{default}{again}".strip()


def subcommands(command: Any, context: Any = None) -> dict[str, Any]:
    listed = command.list_commands(context) if hasattr(command, "list_commands") else ()
    return {name: command.get_command(context, name) for name in listed}


def describe(command: Any, path: str) -> Help:
    params = [param for param in command.params if not getattr(param, "hidden", False)]
    arguments = [param for param in params if param.param_type_name == "argument"]
    options = [_row(param) for param in params if param not in arguments]
    sections = {"Arguments": [_row(param) for param in arguments if param.help], "Options": options}
    below = subcommands(command)
    for name, one in below.items():
        first = _first_sentence(one)
        sections.setdefault(one.rich_help_panel or "Commands", []).append((name, first))
    words = [_placeholder(param) if param.required else f"[{_placeholder(param)}]" for param in arguments]
    if options:
        words.insert(0, "[OPTIONS]")
    if below:
        words.append("COMMAND")
    paragraphs, examples = _prose(command)
    return Help(
        " ".join([path, *words]), paragraphs, examples, {title: rows for title, rows in sections.items() if rows}
    )


def _columns(rows: Sequence[tuple[str, str]], width: int) -> Iterator[str]:
    left = max((len(term) for term, _ in rows if len(term) <= _WIDEST_TERM), default=0) + 4
    for term, text in rows:
        if len(term) > _WIDEST_TERM:
            yield f"  {term}"
            term = ""
        yield _filled(text, width, f"  {term}".ljust(left), " " * left) or f"  {term}"


def _filled(text: str, width: int, first: str = "", rest: str = "") -> str:
    return textwrap.fill(text, width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def page(command: Any, path: str, width: int) -> str:
    found = describe(command, path)
    parts = [f"Usage: {found.usage}", *(_filled(text, width) for text in found.paragraphs)]
    if found.examples:
        title = "Examples:" if len(found.examples) > 1 else "Example:"
        parts.append("\n".join([title, *(f"  {example}" for example in found.examples)]))
    parts += ["\n".join([f"{title}:", *_columns(rows, width)]) for title, rows in found.sections.items()]
    if found.usage.endswith("COMMAND"):
        parts.append(f"`{path} COMMAND --help` tells more.")
    return "\n\n".join(parts)
