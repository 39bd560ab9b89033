"""The web page, MCP, webhooks and the quotes check."""

import asyncio
import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters

from benchmarks import corpus, quotes, webhooks
from benchmarks.corpus import COVEY
from benchmarks.timing import call_ms, header, row

PAGES = ("/", "/board", "/night")
TOOLS = {"status": {}, "say": {"text": "@backlog an entry"}}


@contextmanager
def served(folder: Path) -> Iterator[Callable[[str], httpx2.Response]]:
    """Start `covey serve` and sign in. The function gets a page."""
    with subprocess.Popen(
        [COVEY, "serve", "--port", "0"], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            assert server.stdout
            link = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+token\S+", line)))
            with httpx2.Client(follow_redirects=True, trust_env=False, timeout=120) as client:
                home = client.get(link).url
                yield lambda page: client.get(home.join(page)).raise_for_status()
        finally:
            server.terminate()


def served_ms(folder: Path, pages: Sequence[str] = PAGES) -> list[float]:
    with served(folder) as get:
        return [call_ms(15, partial(get, page)) for page in pages]


async def _tools(folder: Path) -> list[float]:
    async def timed(name: str) -> float:
        started = time.perf_counter()
        result = await client.call_tool(name, TOOLS[name])
        assert not result.is_error, result
        return (time.perf_counter() - started) * 1000

    server = StdioServerParameters(command=COVEY, args=["-C", str(folder), "mcp", "--desk"], env=dict(os.environ))
    async with Client(server) as client:
        return [statistics.median([await timed(name) for _ in range(15)]) for name in TOOLS]


def page_and_mcp(scratch: Path, peer: str) -> None:
    header("The page and MCP, as their client sees them", "Request", "New workspace, ms", "10,000 tasks and a year, ms")
    folders = [corpus.workspace(scratch / f"doors-{tasks}", tasks, history=True) for tasks in (0, 10_000)]
    times = [[*served_ms(folder), *asyncio.run(_tools(folder))] for folder in folders]
    for cells in zip([*(f"GET {page}" for page in PAGES), *(f"MCP {tool}" for tool in TOOLS)], *times, strict=True):
        row(*cells)


def bursts(scratch: Path, peer: str) -> None:
    header("Bulk work", "Measure", "Result")
    checked = quotes.measure()
    row(f"{checked.quotations} quotations against {checked.transcript_bytes / 1e6:.0f} MB", f"{checked.seconds:.2f} s")
    row("500 webhook deliveries from 20 clients", f"{webhooks.measure().per_second:.0f} a second")
