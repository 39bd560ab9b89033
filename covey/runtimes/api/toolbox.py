"""Every tool that a role is offered, and how a model's call becomes a result."""

import base64
import inspect
import shutil
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import msgspec

from covey import process
from covey.errors import BadInput, CoveyError
from covey.protocol.formats.text import suggest
from covey.runtimes.api.conversation import Call, Json, ToolResult
from covey.runtimes.api.media import MAX_PDF_PAGES, PDF, Media, media_type, page_count
from covey.runtimes.api.reading import Reader
from covey.runtimes.api.tree import RoleFiles
from covey.runtimes.api.waiting import Waiter
from covey.runtimes.api.writing import Writer
from covey.runtimes.contract import Run, Tool
from covey.runtimes.shell import confined

_TYPES = {str: "string", int: "integer", bool: "boolean"}
_SMALLEST_PAGE = 1000


def _describe(function: Callable[..., Any]) -> tuple[Tool, type[msgspec.Struct]]:
    """Make a tool from a method's name, docstring and parameters. Keep them short: each request pays for them."""
    parameters = inspect.signature(function).parameters.values()
    schema: Json = {"type": "object", "properties": {p.name: {"type": _TYPES[p.annotation]} for p in parameters}}
    required = [p.name for p in parameters if p.default is p.empty]
    if required:
        schema["required"] = required
    fields = [(p.name, p.annotation, msgspec.NODEFAULT if p.default is p.empty else p.default) for p in parameters]
    shape = msgspec.defstruct(function.__name__, fields, forbid_unknown_fields=True)
    return Tool(function.__name__, function.__doc__ or "", schema), shape


def _shown(encoded: str) -> Media:
    """A ticket's image or scan."""
    data = base64.b64decode(encoded)
    kind = media_type(data[:12])
    name = "attachment.pdf" if kind == PDF else "attachment"
    pages = page_count(name, data) if kind == PDF else 1
    if pages > MAX_PDF_PAGES:
        raise BadInput(f"It is a scan of more than {MAX_PDF_PAGES} pages, which is too long to show.")
    return Media(name, kind, data, lambda: "Your model refused the attachment, so you cannot see it.", pages)


class Toolbox:
    def __init__(self, run: Run, waiter: Waiter) -> None:
        self._run = run
        self._waiter = waiter
        self._handlers: dict[str, Callable[[Json], ToolResult]] = {}
        self.tools: list[Tool] = []
        tree = RoleFiles(run.tree, run.role)
        self._reader = Reader(tree, waiter.check)
        writer = Writer(tree)
        self._offer(self._reader.list_files, self._reader.search_files, self.read_file, repeatable=True)
        if run.role.writes:
            self._offer(writer.write_file, writer.edit_file, writer.move_file, writer.delete_file)
        if run.role.shell:
            self._offer(self.shell)
        for verb in run.verbs:
            self.add(verb, self._verb(verb.name))

    def add(self, tool: Tool, handler: Callable[[Json], ToolResult]) -> None:
        self.tools.append(tool)
        self._handlers[tool.name] = handler

    def _offer(self, *functions: Callable[..., str | ToolResult], repeatable: bool = False) -> None:
        def offer(function: Callable[..., str | ToolResult]) -> None:
            tool, shape = _describe(function)

            def handle(arguments: Json) -> ToolResult:
                present = {name: value for name, value in arguments.items() if value is not None}
                done = function(**msgspec.structs.asdict(msgspec.convert(present, shape, strict=False)))
                return done if isinstance(done, ToolResult) else ToolResult(done, repeatable=repeatable)

            self.add(tool, handle)

        for function in functions:
            if self._run.role.may_use(function.__name__):
                offer(function)

    def _verb(self, name: str) -> Callable[[Json], ToolResult]:
        def handle(arguments: Json) -> ToolResult:
            reply = self._run.call(name, arguments)
            return ToolResult(reply.text, failed=reply.code != 0, media=_shown(reply.file) if reply.file else None)

        return handle

    def read_file(self, path: str, line: int = 1, last: int = 0, skip: int = 0, raw: bool = False) -> ToolResult:
        """Read numbered lines, or see an image or PDF."""
        wants_whole = line <= 1 and not (last or skip or raw)
        media = self._reader.as_media(path) if wants_whole else None
        text = media.name if media else self._reader.read_file(path, line, last, skip, raw)
        return ToolResult(text, repeatable=True, media=media)

    def shell(self, command: str, seconds: int = 300) -> ToolResult:
        """Run a command in the work tree. Nothing outlives it."""
        run = self._run
        time_is_up = process.after(seconds)
        line = [shutil.which("bash", path="/bin:/usr/bin") or "/bin/sh", "-c", command]
        argv = confined(run, line)
        code, output, _ = process.run(argv, cwd=run.tree, env=run.shell_env, stop=lambda: run.halted() or time_is_up())
        self._waiter.check()
        if len(output) > self.page:
            output = "[The start is left out.]\n" + output[-self.page :]
        last_line = f"[Stopped after {seconds} seconds.]" if code is None else f"[Exit code {code}.]"
        return ToolResult(f"{output.rstrip()}\n{last_line}".lstrip("\n"), failed=code != 0, repeatable=True)

    @property
    def page(self) -> int:
        return self._reader.page

    def narrow(self, characters: int) -> None:
        """Give shorter results from now on."""
        self._reader.page = max(_SMALLEST_PAGE, min(characters, self.page))

    def use(self, call: Call) -> ToolResult:
        if call.name not in self._handlers:
            return ToolResult(
                f"There is no tool `{call.name}`. {suggest(call.name, self._handlers)}".strip(), failed=True
            )
        if call.arguments is None:
            return ToolResult("Not run: the arguments are not a whole JSON object. Send the call again.", failed=True)
        try:
            result = self._handlers[call.name](call.arguments)
        except (CoveyError, ValueError) as error:
            result = ToolResult(str(error), failed=True)
        except OSError as error:
            result = ToolResult(error.strerror or type(error).__name__, failed=True)
        # A file's name need not be valid Unicode, but a request must be.
        return replace(result, text=result.text.encode(errors="replace").decode() or "ok")
