"""A turn's verbs, through the channel and through the MCP server in front of it."""

import socket

import anyio
import pytest
from mcp import Client, StdioServerParameters

from covey.errors import BadInput, NotYourTurn
from covey.runtimes import channel
from covey.sandbox.installation import PYTHON
from tests.support.runs import VERBS, open_run


@pytest.fixture
def run(tmp_path):
    with open_run(tmp_path, runtime="command", command="true") as run:
        yield run


def test_an_mcp_client_lists_and_calls_the_verbs(run):
    (run.tree / "mcp.py").write_text("raise SystemExit('shadowed')")
    run.inbox.append("Make it shorter.")
    arguments = [*PYTHON[1:], "-m", "covey.runtimes.bridge"]

    async def talk():
        async with Client(
            StdioServerParameters(command=PYTHON[0], args=arguments, env=run.env, cwd=run.tree)
        ) as client:
            listed = (await client.list_tools()).tools
            assert [(tool.name, tool.description, tool.input_schema) for tool in listed] == [verb[:3] for verb in VERBS]
            noted = await client.call_tool("note", {"text": "Zażółć"})
            assert (noted.is_error, noted.content[0].text) == (False, "ok\nMake it shorter.")
            assert (await client.call_tool("news", {})).is_error
            (run.scratch / "channel").rename(run.scratch / "gone")
            late = await client.call_tool("done", {})
            (run.scratch / "gone").rename(run.scratch / "channel")
            assert late.is_error and "This turn is over" in late.content[0].text

    anyio.run(talk)
    assert run.calls == [("note", {"text": "Zażółć"})]


@pytest.mark.parametrize("junk", [b"", b"\xff\n", b"[1, 2]\n", b"[" * 100_000 + b"\n"], ids=range(4))
def test_junk_does_not_stop_the_channel(run, junk):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(run.env[channel.VARIABLE])
        connection.sendall(junk)
        assert channel.call(run.env[channel.VARIABLE], "inbox", {}).code == 0


def test_an_oversized_request_is_refused_as_such(run):
    with pytest.raises(BadInput, match="over 8 MB"):
        channel.call(run.env[channel.VARIABLE], "note", {"text": "x" * channel.MAX_REQUEST_BYTES})


def test_a_closed_channel_says_that_the_turn_is_over(tmp_path):
    with open_run(tmp_path, runtime="command", command="true") as run:
        address = run.env[channel.VARIABLE]
    with pytest.raises(NotYourTurn):
        channel.call(address, "inbox", {})
