"""Measure covey and its peers in one run, and print Markdown tables: `uv run python -m benchmarks [PART ...]`."""

import argparse
import subprocess
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks import corpus

PEER = "backlog.md@1.52"
PARTS = {
    "tasks": "commands.against_peer",
    "growth": "commands.flatness",
    "commands": "commands.the_rest",
    "turns": "turns.whole_turns",
    "latency": "turns.latency",
    "idle": "idle.side_by_side",
    "year": "year.one_dispatcher",
    "past": "long_past.turns",
    "lanes": "turns.lanes",
    "project": "projects.warm_turn",
    "files": "projects.large_workspace",
    "doors": "doors.page_and_mcp",
    "bursts": "doors.bursts",
    "inbox": "inbox.long_inbox",
    "large": "large_files.fifty_megabytes",
    "blame": "blame.book",
    "build": "book.build",
    "review": "review.chapter_diff",
    "reading": "reading.chapter",
    "features": "features.through_each_door",
}


def install_peer() -> str:
    folder = Path(__file__).parents[1] / ".cache" / "peer"
    program = folder / "node_modules" / ".bin" / "backlog"
    if not program.exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", str(folder), PEER], check=True)
    return str(program)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parts = parser.parse_args().parts or list(PARTS)
    unknown = set(parts) - PARTS.keys()
    if unknown:
        parser.error(f"no such part: {', '.join(unknown)}")
    peer = install_peer() if "tasks" in parts else ""
    for part in parts:
        module, function = PARTS[part].split(".")
        with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
            corpus.isolate(Path(scratch) / "home")
            getattr(import_module(f"benchmarks.{module}"), function)(Path(scratch), peer)


main()
