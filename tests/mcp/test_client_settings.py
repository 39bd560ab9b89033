import asyncio
import json

import mcp
import pytest


@pytest.mark.heavy
def test_the_printed_settings_start_the_server_with_a_desktop_clients_path(make_team, monkeypatch):
    printed = make_team({"a": "true"}).covey("mcp", "--desk", "--settings").stdout
    server = mcp.StdioServerParameters(**json.loads(printed)["mcpServers"]["covey"], cwd="/")
    monkeypatch.setenv("PATH", "/usr/bin:/bin")

    async def status():
        async with mcp.Client(server) as client:
            return await client.call_tool("status", {})

    assert not asyncio.run(status()).is_error
