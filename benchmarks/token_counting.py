"""Counting the input tokens of requests to the Messages API, and how many of them its cache would hold."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

TOKENIZER = "gpt-tokenizer@4.0.0"
ENCODING = "o200k_base"
MINUTES_BETWEEN_TURNS = 10
_SHORTEST_CACHED = 1024
_LIFETIMES = {"5m": 5, "1h": 60}
_FOLDER = Path(__file__).parents[1] / ".cache" / "tokenizer"
_PROGRAM = f"""
const {{ encode }} = require("gpt-tokenizer/encoding/{ENCODING}");
console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8")).map((text) => encode(text).length)));
"""


class Piece(NamedTuple):
    text: str
    mark: dict | None = None
    """Asks for everything up to its end to be cached."""


class TurnCost(NamedTuple):
    steps: int
    tokens: int
    cached: int


def install() -> None:
    if not (_FOLDER / "node_modules" / "gpt-tokenizer").exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", str(_FOLDER), TOKENIZER], check=True)


def count(texts: Sequence[str]) -> list[int]:
    return json.loads(subprocess.check_output(["node", "-e", _PROGRAM], cwd=_FOLDER, input=json.dumps(texts).encode()))


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _text(block: dict) -> str:
    if block["type"] == "tool_use":
        return block["name"] + compact(block["input"])
    return block["content"] if block["type"] == "tool_result" else block["text"]


def pieces(body: dict) -> list[Piece]:
    """A request in the order in which it is cached: tools, system text, messages."""
    blocks = [*body["system"], *(block for message in body["messages"] for block in message["content"])]
    found = [Piece(compact(body["tools"])), *(Piece(_text(block), block.get("cache_control")) for block in blocks)]
    return [*found[:-1], found[-1]._replace(mark=body.get("cache_control"))]


def costs(turns: Sequence[Sequence[dict]]) -> list[TurnCost]:
    """What each turn's requests cost, with one cache for all of them."""
    texts = list({piece.text for turn in turns for body in turn for piece in pieces(body)})
    sizes = dict(zip(texts, count(texts), strict=True))
    kept_until: dict[tuple[str, ...], int] = {}
    found = []
    for number, turn in enumerate(turns):
        now = number * MINUTES_BETWEEN_TURNS
        tokens = cached = 0
        for body in turn:
            prefix: tuple[str, ...] = ()
            size = held = 0
            for piece in pieces(body):
                prefix += (piece.text,)
                size += sizes[piece.text]
                if kept_until.get(prefix, 0) > now:
                    held = size
                if piece.mark and size >= _SHORTEST_CACHED:
                    kept_until[prefix] = now + _LIFETIMES[piece.mark.get("ttl", "5m")]
            tokens += size
            cached += held
        found.append(TurnCost(len(turn), tokens, cached))
    return found
