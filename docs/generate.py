"""Write the pages that are made from the code: `python docs/generate.py`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from covey.cli.helptext import describe, subcommands
from covey.cli.main import COMMANDS, app
from covey.protocol.settings.schema import schema_text

INTRODUCTION = """\
# Commands

<!-- Made from the commands' help by `python docs/generate.py`. -->

Results go to standard output and messages to standard error. Colour is used only in a terminal, and never when
`NO_COLOR` is set. `covey --install-completion` sets up completion of commands, options, role names and task ids for
your shell; it is tested with bash. The [glossary](glossary.md) explains words such as turn, lead and attached role.

| Exit code | Meaning |
|---|---|
| 0 | Success |
| 1 | Failure |
| 2 | Wrong usage or input |
| 3 | Not your turn |
| 4 | A check failed, or an inbox entry is unread |

These options stand before the command:
"""


def _table(title: str, rows: list[tuple[str, str]]) -> str:
    cells = (f"`{term}`\0{text}".replace("|", "\\|").replace("\0", " | ") for term, text in rows)
    return "\n".join([f"| {title} | Meaning |", "|---|---|", *(f"| {row} |" for row in cells)])


def _command(command: Any, path: str) -> Iterator[str]:
    below = subcommands(command)
    if not below or command.invoke_without_command:
        found = describe(command, path)
        yield from (f"### {path}", f"`{found.usage}`", *found.paragraphs)
        if rows := [row for title in ("Arguments", "Options") for row in found.sections.get(title, ())]:
            yield _table("Takes", rows)
        if found.examples:
            yield "\n".join(["```sh", *found.examples, "```"])
    for name, one in below.items():
        yield from _command(one, f"{path} {name}")


def pages() -> dict[str, str]:
    root = typer.main.get_command(app)
    parts, commands = (
        [INTRODUCTION.rstrip(), _table("Option", describe(root, "covey").sections["Options"])],
        subcommands(root),
    )
    for panel, names in COMMANDS.items():
        parts += [f"## {panel}", *(part for name in names for part in _command(commands[name], f"covey {name}"))]
    return {"commands.md": "\n\n".join(parts) + "\n", "covey.schema.json": schema_text()}


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, "utf-8")
