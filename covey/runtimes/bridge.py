"""Verbs as MCP tools on standard input and output. Run as a module, it serves those of the surrounding turn."""

import base64
import json
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from covey.errors import CoveyError
from covey.runtimes import channel
from covey.runtimes.api.media import media_type
from covey.runtimes.contract import Tool, VerbReply


def _content(reply: VerbReply) -> list[types.ContentBlock]:
    content: list[types.ContentBlock] = [types.TextContent(text=reply.text)]
    kind = media_type(base64.b64decode(reply.file[:16]))
    if kind.startswith("image/"):
        content.append(types.ImageContent(data=reply.file, mime_type=kind))
    elif kind:
        blob = types.BlobResourceContents(uri="covey:attachment.pdf", mime_type=kind, blob=reply.file)
        content.append(types.EmbeddedResource(resource=blob))
    return content


def serve_tools(
    name: str, tools: Sequence[Tool], call: Callable[[str, Mapping[str, Any]], VerbReply], instructions: str = ""
) -> None:
    """Serve until the client hangs up. A non-zero reply or a `CoveyError` reaches the model as a tool's error."""
    listed = [types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema) for tool in tools]

    def answer(verb: str, arguments: Mapping[str, Any]) -> VerbReply:
        if all(tool.name != verb for tool in tools):
            return VerbReply(f"There is no tool `{verb}`.", 2)
        try:
            return call(verb, arguments)
        except CoveyError as error:
            return VerbReply(str(error), error.code)

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def call_tool(_: object, request: types.CallToolRequestParams) -> types.CallToolResult:
        reply = await anyio.to_thread.run_sync(answer, request.name, request.arguments or {})
        return types.CallToolResult(content=_content(reply), is_error=reply.code != 0)

    async def serve() -> None:
        server = Server(name, instructions=instructions or None, on_list_tools=list_tools, on_call_tool=call_tool)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)


if __name__ == "__main__":
    ask = partial(channel.call, os.environ[channel.VARIABLE])
    serve_tools("covey", [Tool(*verb) for verb in json.loads(ask(channel.LIST_VERBS, {}).text)], ask)
