"""The MCP servers that a role's file grants. They hold tokens, so they run outside the sandbox and the work tree."""

import asyncio
import json
import os
import re
import tempfile
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, TextIO

from covey import process, stragglers
from covey.errors import CoveyError
from covey.protocol.formats.text import fold, one_line
from covey.protocol.settings.role import McpServer
from covey.runtimes.api.conversation import Json, ToolResult
from covey.runtimes.api.toolbox import Toolbox
from covey.runtimes.api.waiting import Halted, Waiter
from covey.runtimes.contract import End, Run, Tool
from covey.runtimes.environment import for_server
from covey.sandbox.servers import command_line

if TYPE_CHECKING:
    import mcp

_START_SECONDS = 120
_CALL_SECONDS = 600
_MAX_NAME = 64


class ServerUnavailable(CoveyError):
    def __init__(self, server: str, problem: str, end: End = End.REJECTED) -> None:
        super().__init__(f"The MCP server `{server}` cannot be used: {problem}")
        self.end = end


def _cause(error: BaseException) -> BaseException:
    return _cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def _text(result: "mcp.types.CallToolResult") -> str:
    blocks = [getattr(block, "resource", block) for block in result.content]
    texts = [getattr(b, "text", None) or f"[{getattr(b, 'uri', None) or 'Not text'}]" for b in blocks]
    return "\n".join(texts) or json.dumps(result.structured_content or "ok", ensure_ascii=False)


class Grants:
    def __init__(self, run: Run, waiter: Waiter, toolbox: Toolbox) -> None:
        self._run = run
        self._waiter = waiter
        self._toolbox = toolbox
        self._waiting = dict(run.role.mcp)
        self._connections: list[asyncio.Task[None]] = []
        self._closing = asyncio.Event()
        self._files = ExitStack()

    def connect(self) -> None:
        """Start the servers that are not running yet, and put their tools in the toolbox."""
        for name, server in list(self._waiting.items()):
            errors = self._files.enter_context(tempfile.TemporaryFile("w+", errors="replace"))  # noqa: SIM115
            try:
                client, tools = self._waiter.wait(self._open(server, errors))
            except Halted:
                raise
            except Exception as error:
                from mcp.shared.exceptions import ConnectionClosedError

                cause = _cause(error)
                errors.seek(0)
                said = self._redacted(server, f"{str(cause) or type(cause).__name__}\n{errors.read()}").strip()
                temporary = server.url and isinstance(cause, ConnectionClosedError | TimeoutError)
                problem = one_line(said if len(said) < 500 else f"{said[:150]} … {said[-300:]}", 500)
                raise ServerUnavailable(name, problem, End.LIMITED if temporary else End.REJECTED) from None
            del self._waiting[name]
            for tool in sorted(tools, key=lambda tool: tool.name):
                offered = Tool(self._name(f"{name}__{tool.name}"), tool.description or "", tool.input_schema)
                self._toolbox.add(offered, partial(self._call, name, client, tool.name))

    def _name(self, wanted: str) -> str:
        """The APIs allow only short, plain and distinct names."""
        plain = re.sub(r"[^\w-]", "_", wanted if wanted.isascii() else fold(wanted), flags=re.ASCII)[:_MAX_NAME]
        taken = [tool.name for tool in self._toolbox.tools]
        return f"{plain[: _MAX_NAME - 6]}_{len(taken)}" if plain in taken else plain

    def _client(self, server: McpServer, errors: TextIO) -> "mcp.Client":
        import mcp
        from mcp.client.oauth import BearerAuth

        if server.url:
            token = os.environ.get(server.token_env, "").strip()
            return mcp.Client(server.url, auth=BearerAuth(token) if token else None, keep_open_on_network_error=True)
        argv = command_line(server.command, self._run.private.checkout, [self._run.role])
        env = for_server(self._run, server)
        # Interpreters and package runners load code from their working directory, so it is an empty one.
        folder = self._files.enter_context(tempfile.TemporaryDirectory(prefix="covey-mcp-"))
        process.require_startable(argv[0], env)
        mark = stragglers.ProcessMark(env)
        self._files.callback(mark.end_all)
        program, *arguments = mark.self_marking(argv)
        parameters = mcp.StdioServerParameters(command=program, args=arguments, env=mark.env, cwd=folder)
        return mcp.Client(mcp.stdio_client(parameters, errlog=errors))

    async def _open(self, server: McpServer, errors: TextIO) -> tuple["mcp.Client", list["mcp.types.Tool"]]:
        ready: asyncio.Future[Any] = asyncio.Future()

        async def stay_connected() -> None:
            """Stay connected until `close`. The asyncio task that opens a client must also close it."""
            async with AsyncExitStack() as stack:
                client = await stack.enter_async_context(self._client(server, errors))
                pages = [await client.list_tools()]
                while cursor := pages[-1].next_cursor:
                    pages.append(await client.list_tools(cursor=cursor))
                ready.set_result((client, [tool for page in pages for tool in page.tools]))
                await self._closing.wait()

        connection = asyncio.create_task(stay_connected())
        self._connections.append(connection)
        try:
            await asyncio.wait([ready, connection], timeout=_START_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        finally:
            if not ready.done():
                connection.cancel()
        if ready.done():
            return ready.result()  # type: ignore[no-any-return]
        error = connection.exception() if connection.done() else None
        raise error or TimeoutError(f"no answer in {_START_SECONDS} seconds")

    def _call(self, name: str, client: "mcp.Client", tool: str, arguments: Json) -> ToolResult:
        server = self._run.role.mcp[name]
        self._waiter.check()
        self._run.touch_outside(name)
        try:
            result = self._waiter.wait(client.call_tool(tool, arguments, read_timeout_seconds=_CALL_SECONDS))
            text = _text(result)
            failed = result.is_error
        except Halted:
            raise
        except Exception as error:
            text = f"The call failed, and may or may not have taken effect: {_cause(error)}"
            failed = True
        text = self._redacted(server, text)
        page = self._toolbox.page
        text = text if len(text) <= page else f"{text[:page]}\n[The rest is left out.]"
        return ToolResult(text, failed, repeatable=server.repeatable)

    @staticmethod
    def _redacted(server: McpServer, text: str) -> str:
        token = os.environ.get(server.token_env, "").strip()
        return text.replace(token, f"[{server.token_env}]") if token else text

    def close(self) -> None:
        async def release() -> None:
            self._closing.set()
            await asyncio.gather(*self._connections, return_exceptions=True)

        with self._files:
            self._waiter.finish(release())
