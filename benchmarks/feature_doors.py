"""Timing one request through each door. Each must give the words that show that the work was done."""

import asyncio
import os
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from mcp import Client, StdioServerParameters

from benchmarks.corpus import COVEY
from benchmarks.doors import served


class Measured(NamedTuple):
    feature: str
    door: str
    ms: float


def timed(feature: str, door: str, work: Callable[[], object], expected: str = "") -> Measured:
    started = time.perf_counter()
    said = work()
    ms = (time.perf_counter() - started) * 1000
    assert expected in str(said), (feature, door, str(said)[:2000])
    return Measured(feature, door, ms)


def covey(folder: Path, *words: object) -> str:
    argv = [COVEY, *map(str, words)]
    done = subprocess.run(argv, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, (words, done.stdout, done.stderr)
    return done.stdout + done.stderr


def command(feature: str, folder: Path, *words: object, expected: str) -> Measured:
    return timed(feature, "verb" if "--as" in words else "command", lambda: covey(folder, *words), expected)


def pages(folder: Path, addresses: Mapping[str, str]) -> Iterator[Measured]:
    """The second request for each, by its feature."""
    with served(folder) as get:
        for feature, address in addresses.items():
            get(address)
            yield timed(feature, "page", lambda address=address: get(address).text, "</html>")


class ToolCall(NamedTuple):
    feature: str
    name: str
    arguments: dict[str, object]
    expected: str


def tools(folder: Path, options: list[str], *calls: ToolCall) -> list[Measured]:
    async def call_all() -> list[Measured]:
        measured = []
        server = StdioServerParameters(command=COVEY, args=["-C", str(folder), "mcp", *options], env=dict(os.environ))
        async with Client(server) as client:
            await client.list_tools()
            for call in calls:
                started = time.perf_counter()
                result = await client.call_tool(call.name, call.arguments)
                measured.append(Measured(call.feature, "MCP", (time.perf_counter() - started) * 1000))
                assert not result.is_error and call.expected in str(result.content), (call, result)
        return measured

    return asyncio.run(call_all())
