"""The `covey` command: its table of commands, and the one place where errors become messages."""

import os
import re
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup
from typer.exceptions import TyperException

from covey.cli import options, terminal
from covey.errors import BadInput, CoveyError

# A command's module is imported only when it is run. Each module has an `app` with its commands.
COMMANDS = {
    "Starting": {
        "init": "init",
        "demo": "init",
        "doctor": "doctor",
        "role": "roles",
        "upgrade": "upgrade",
        "schema": "doctor",
        "hook": "hook",
        "deploy": "deploy",
        "clean": "clean",
    },
    "Running the team": {
        **dict.fromkeys(("dispatch", "ja"), "dispatch"),
        "chain": "chain",
        "wake": "wake",
        **dict.fromkeys(("pause", "resume", "release"), "author"),
        **dict.fromkeys(("cap", "dismiss"), "steering"),
    },
    "Talking to the team": {
        **dict.fromkeys(("say", "answer", "approve", "save"), "author"),
        "task": "tasks",
        "change": "change",
        "chat": "chat",
        "undo": "undo",
        "forbid": "forbid",
        "import": "importing",
    },
    "Looking": {
        "status": "status",
        "book": "book",
        "board": "board",
        "log": "log",
        "blame": "blame",
        "report": "report",
    },
    "Inside a turn": {
        **dict.fromkeys(("inbox", "note", "remember", "recall", "check", "done", "block", "ask", "fail"), "role_verbs"),
        "move": "board",
        **dict.fromkeys(("read", "search", "words"), "reading"),
        **dict.fromkeys(("history", "diff"), "history"),
        "more": "more",
        "skill": "roles",
        **dict.fromkeys(("ticket", "reply", "file", "manuals"), "tickets"),
    },
    "From outside": {"event": "author", "outbox": "tickets", "serve": "serve", "mcp": "mcp"},
}


_ELSEWHERE = {
    "version": "--version",
    **dict.fromkeys(("run", "start"), "dispatch"),
    **dict.fromkeys(("go", "juz", "już"), "ja"),
    "stop": "pause",
    **{word: f"task {word}" for word in ("add", "list", "show", "cancel", "retry")},
}
"""Words that people try, and what covey calls them."""


def _help(ctx: Any) -> str:
    from shutil import get_terminal_size

    from covey.cli.helptext import page

    return page(ctx.command, ctx.command_path, min(max(get_terminal_size().columns, 50), 100))


class Commands(TyperGroup):
    def get_help(self, ctx: Any) -> str:
        return _help(ctx)

    def list_commands(self, ctx: Any) -> list[str]:
        return [name for panel in COMMANDS.values() for name in panel]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        for panel, modules in COMMANDS.items():
            if cmd_name in modules:
                group = typer.main.get_group(import_module(f"covey.cli.{modules[cmd_name]}").app)
                command: Any = group.commands[cmd_name]
                command.rich_help_panel = panel
                for one in (command, *getattr(command, "commands", {}).values()):
                    one.get_help = _help
                return command
        if ctx.resilient_parsing or cmd_name.startswith("-"):
            return None
        from covey.protocol.formats.text import one_line, suggest

        meant = _ELSEWHERE.get(cmd_name)
        hint = f"Did you mean `covey {meant}`?" if meant else suggest(cmd_name, self.list_commands(ctx))
        raise BadInput(f"There is no command `{one_line(cmd_name, 40)}`.", hint or "`covey --help` lists them.")


app = typer.Typer(cls=Commands, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"covey {version('covey')}")
        raise typer.Exit


def _enter(folders: list[Path] | None) -> None:
    for folder in folders or ():
        try:
            os.chdir(os.path.expanduser(folder))  # the shell leaves `~` alone while it completes
        except OSError as error:
            raise BadInput(f"Cannot change to {folder}: {error.strerror}.") from None
    if folders:
        options.follow_folder()


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def covey(
    folder: Annotated[
        list[Path] | None, typer.Option("-C", metavar="DIR", callback=_enter, help="Run as if started in DIR.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Run a team of AI roles on one git repository. New here? Try `covey demo`."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        try:
            sys.exit(app(prog_name="covey", standalone_mode=False))
        finally:
            sys.stdout.flush()
    except CoveyError as error:
        terminal.complain(str(error))
        sys.exit(error.code)
    except TyperException as error:
        _explain_usage(error)
        sys.exit(error.exit_code)
    except typer.Abort:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        terminal.complain(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
        sys.exit(1)
    except Exception as error:
        terminal.complain(f"A bug in covey: {error!r}. The details are in {_crash_log()}.")
        sys.exit(1)


def _explain_usage(error: TyperException) -> None:
    message = error.format_message()
    ctx = getattr(error, "ctx", None)
    if message.startswith("Usage: "):  # no command was given
        terminal.tell(message)
    else:
        stop = "" if message.endswith((".", "?")) else "."
        quoting = " Put a text of several words in quotes." if "extra argument" in message else ""
        message = re.sub(r"(?<=^Missing argument )'(\w+)'", lambda name: name[1].upper(), message)
        terminal.complain(f"{message}{stop}{quoting} See `{ctx.command_path if ctx else 'covey'} --help`.")


def _crash_log() -> str:
    import tempfile
    import traceback

    with tempfile.NamedTemporaryFile("w", prefix="covey-crash-", suffix=".log", delete=False) as log:
        traceback.print_exc(file=log)
    return log.name
