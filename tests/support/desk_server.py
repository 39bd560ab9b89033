"""A real MCP server that stands for an outside system. It speaks on standard input, or HTTP through `desk`."""

import json
import os

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

desk = MCPServer("desk", log_level="CRITICAL")


@desk.tool(name="ticket.reply")
def reply(text: str) -> str:
    """Answer the customer."""
    if not text:
        raise ToolError("An answer needs text.")
    return f"sent {text}"


@desk.tool()
def surroundings() -> str:
    return json.dumps({"pid": os.getpid(), "files": os.listdir(), "env": dict(os.environ)})


if __name__ == "__main__":
    desk.run()
