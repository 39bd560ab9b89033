"""Steps and input tokens of scripted turns: `uv run python -m benchmarks.tokens [ANOTHER_COVEY ...]`."""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks import corpus, token_counting, token_turns
from benchmarks.timing import header, row
from benchmarks.token_counting import TurnCost
from benchmarks.token_turns import CANON, CHAPTER, TRANSCRIPT
from tests.support.model_server import ModelServer, Request
from tests.support.model_wire import Answer

_INSTRUCTIONS = """\
You work on a book that rests on recorded interviews. Take each claim from the transcripts in `zapisy/`, and never from
your own knowledge. What the author has decided is in `kanon/decyzje.md`, and is not up for review. When you review a
chapter, write `raporty/krytyk/NN.md` in the book's language: the verdict in one sentence, then at most seven points,
the weightiest first. Each says what the passage does to the reader, and proposes a remedy. If an earlier report
exists, replace it, and say which of its points are settled. Do not look for new faults to justify another round."""


def _turns(folder: Path, covey: str, script: Callable[[Request], Answer], *commands: Sequence[str]) -> list[list[dict]]:
    """Run the commands in a new workspace, and return the requests of each of the model's turns."""
    with ModelServer(script) as server:
        settings = f"runtime: anthropic\nmodel: claude-sonnet-5-6\nbase_url: {server.url}\nwrites: [/raporty/]"
        draft = f"mkdir -p rozdzialy; if [ -e {CHAPTER} ]; then n=2; else n=1; fi; cp {folder}.$n {CHAPTER}"
        roles = {"writer": corpus.role(draft, writes=["/rozdzialy/"], sandbox=False)}
        corpus.workspace(folder, 0, roles=roles)
        Path(f"{folder}.1").write_text(token_turns.chapter(edited=False))
        Path(f"{folder}.2").write_text(token_turns.chapter(edited=True))
        files = {
            "roles/critic.md": f"---\n{settings}\ncontext: [{CANON}]\n---\n{_INSTRUCTIONS}\n",
            CANON: token_turns.DECISIONS,
            TRANSCRIPT: token_turns.transcript(),
        }
        for path, text in files.items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_text(text)
        corpus.git(folder, "add", "-A")
        corpus.git(folder, "commit", "-qm", "Add the book")
        for command in commands:
            done = subprocess.run([covey, *command], cwd=folder, capture_output=True, text=True)
            if done.returncode:
                raise RuntimeError(f"{covey} {command[0]} failed: {done.stdout}{done.stderr}")
    turns: list[list[dict]] = []
    for request in server.requests:
        if len(request.body["messages"]) == 1:
            turns.append([])
        turns[-1].append(request.body)
    return turns


def _measure(folder: Path, covey: str) -> dict[str, TurnCost]:
    order = f"Find where Anna speaks of the flood, the wedding and her brother's emigration in {TRANSCRIPT}"
    add = ["task", "add", order, "--role", "critic"]
    (search,) = _turns(folder / "search", covey, token_turns.find_passages, add, ["dispatch", "--until-idle"])

    def review(request: Request) -> Answer:
        return token_turns.review(request, second=token_turns.EDITS[0] in (folder / "review" / CHAPTER).read_text())

    chain = ["chain", "writer,critic", f"Write and review {CHAPTER}", "--rounds", "2"]
    first, second = token_counting.costs(_turns(folder / "review", covey, review, chain))
    everything = "\n".join(piece.text for piece in token_counting.pieces(search[0]))
    whole, *not_coveys = token_counting.count([everything, _INSTRUCTIONS, order, token_turns.DECISIONS])
    if token_turns.DECISIONS.strip() not in everything:
        not_coveys.pop()
    return {
        "Three passages in a two-hour transcript": token_counting.costs([search])[0],
        "First review of a 5,000-word chapter": first,
        "Second review, after six edits": second,
        "covey's own text and tools, in one request": TurnCost(1, whole - sum(not_coveys), 0),
    }


def _report(scratch: Path, others: Sequence[str]) -> None:
    header(f"Input tokens ({token_counting.ENCODING})", "Turn", "covey", "Steps", "Tokens", "Cached", "Not cached")
    for number, covey in enumerate([corpus.COVEY, *others]):
        for name, cost in _measure(scratch / str(number), covey).items():
            counts = (cost.tokens, cost.cached, cost.tokens - cost.cached)
            row(name, covey if number else "this one", cost.steps, *(f"{count:,}" for count in counts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("others", nargs="*", type=os.path.abspath, metavar="COVEY", help="another installed covey")
    others = parser.parse_args().others
    token_counting.install()
    with tempfile.TemporaryDirectory(prefix="covey-bench-") as scratch:
        corpus.isolate(Path(scratch) / "home")
        _report(Path(scratch), others)


if __name__ == "__main__":
    main()
