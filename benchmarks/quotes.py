"""The quotes check on a long book: 300 quotations against 5 MB of transcripts."""

import os
import random
import re
import subprocess
import sys
import time
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from covey.shipped import shipped

_COMMON = "nie to się w i na że z a jak do tak ja było był była no ale o co tam już po my on ona bo mnie tylko potem"
_SYLLABLES = "ba bie cho czy da dzie go ja ka kró le ła ma mię na nie o pa po prze ra rzą sta szy ści ta wa wie za żo"
_ENDINGS = ("", "ł", "ła", "li", "my", "ch", "mi", "ć", "go", "j", "m", "ną")
_SPEAKERS = ("Marta", "Zofia")
_MARKS = ("„{}”", "«{}»", '"{}"')
_SENTENCE_ENDS = (2, 11, 24, 33)
"""Quotations are cut after these words of an utterance, so that no cut drops a negation from its clause."""


class Result(NamedTuple):
    seconds: float
    """The script's whole run, start-up included."""
    quotations: int
    transcript_bytes: int
    misses: int


def _speech(chance: random.Random, size: int) -> list[list[str]]:
    """Utterances whose words follow Zipf's law over a vocabulary as rich as an inflected language's."""
    syllables = _SYLLABLES.split()
    rare = {
        "".join(chance.choices(syllables, k=chance.randint(1, 4))) + chance.choice(_ENDINGS) for _ in range(size // 30)
    }
    vocabulary = _COMMON.split() + sorted(rare, key=lambda word: (len(word) // 3, word[::-1]))
    weights = list(accumulate(1 / (rank + 2) for rank in range(len(vocabulary))))
    utterances = []
    written = 0
    while written < size:
        said = chance.choices(vocabulary, cum_weights=weights, k=chance.randint(8, 90))
        said = [word + chance.choice(",,,..?") if chance.random() < 0.15 else word for word in said]
        said = [word.rstrip(",.?") + "." if n in _SENTENCE_ENDS else word for n, word in enumerate(said)]
        utterances.append(
            [
                word.capitalize() if before[-1] in ".?" else word
                for before, word in zip([".", *said], said, strict=False)
            ]
        )
        written += len(" ".join(said).encode())
    return utterances


def _transcript(utterances: list[list[str]], suffix: str) -> str:
    parts = ["WEBVTT\n\n" if suffix == "vtt" else ""]
    cue = 0
    for n, said in enumerate(utterances):
        speaker = _SPEAKERS[n % 2]
        lines = [" ".join(said[start : start + 12]) for start in range(0, len(said), 12)]
        if suffix in ("md", "txt"):
            label = f"**{speaker}:**" if suffix == "md" else f"[00:{n // 60 % 60:02}:{n % 60:02}] {speaker.upper()}:"
            parts.append(f"{label} " + "\n".join(lines) + "\n\n")
            continue
        for line in lines:
            cue += 1
            stamp = f"{cue // 3600:02}:{cue // 60 % 60:02}:{cue % 60:02}{',' if suffix == 'srt' else '.'}"
            text = f"{speaker}: {line}" if suffix == "srt" else f"<v {speaker}>{line}"
            parts.append(f"{cue}\n{stamp}000 --> {stamp}900\n{text}\n\n")
    return "".join(parts)


def generate(root: Path, quotations: int, size: int) -> set[int]:
    """Write transcripts and a chapter. Returns the chapter's lines whose quotation has a changed word."""
    chance = random.Random(1)
    utterances = _speech(chance, size)
    for folder in ("zapisy", "rozdzialy"):
        (root / folder).mkdir()
    used: list[list[str]] = []
    written = 0
    while written < size:
        batch = utterances[len(used) : len(used) + 200]
        suffix = ("md", "txt", "srt", "vtt")[len(used) // 200 % 4]
        written += (root / f"zapisy/{len(used):05}.{suffix}").write_bytes(_transcript(batch, suffix).encode())
        used += batch
    long_enough = [(_SPEAKERS[n % 2], said) for n, said in enumerate(used) if len(said) >= 40]
    lines = []
    wrong = set()
    for n, (speaker, said) in enumerate(chance.sample(long_enough, quotations)):
        quoted = [*said[3:12], "[…]", *said[25:34]] if n % 4 == 0 else said[3 : chance.choice((12, 25, 34))]
        if n % 10 == 0:
            quoted[4] = "przeciwnie"
            wrong.add(2 * n + 1)
        marked = _MARKS[n % 3].format(" ".join(quoted))
        lines.append(f"Po latach {speaker} wspominała to tak: {marked}. Potem zamilkła.\n\n")
    (root / "rozdzialy/01.md").write_text("".join(lines), encoding="utf-8")
    return wrong


def measure(quotations: int = 300, size: int = 5_000_000) -> Result:
    """Time the shipped script, and fail unless it refuses exactly the wrong quotations and finds their sources."""
    with TemporaryDirectory() as name:
        root = Path(name)
        wrong = generate(root, quotations, size)
        command = ["sh", str(shipped("scripts") / "checks" / "quotes"), "rozdzialy/01.md"]
        env = {"PATH": os.defpath, "COVEY_PYTHON": sys.executable}
        started = time.perf_counter()
        run = subprocess.run(command, cwd=root, env=env, capture_output=True, encoding="utf-8", check=False)
        seconds = time.perf_counter() - started
        refused = {int(line) for line in re.findall(r"(?m)^rozdzialy/01\.md:(\d+):.*\n  closest, zapisy/", run.stdout)}
        if refused != wrong or run.stderr:
            raise RuntimeError(f"The check was wrong about lines {sorted(refused ^ wrong)}. {run.stderr}")
        return Result(seconds, quotations, sum(path.stat().st_size for path in root.glob("zapisy/*")), len(wrong))


if __name__ == "__main__":
    print(measure())
