"""How long a book takes to build. It needs Pandoc and Typst on PATH."""

import random
from pathlib import Path

from benchmarks import corpus, timing

CHAPTERS = 25
PARAGRAPHS = 50
WORDS = 80


def build(scratch: Path, _peer: str) -> None:
    rng = random.Random(1)
    vocabulary = [*corpus.vocabulary(rng)[:5000], *["w", "i", "z"] * 150]
    folder = corpus.workspace(scratch / "book", 0, config="language: pl\n")
    (folder / "rozdzialy").mkdir()
    for number in range(1, CHAPTERS + 1):
        paragraphs = [" ".join(rng.choices(vocabulary, k=WORDS)).capitalize() + "." for _ in range(PARAGRAPHS)]
        text = "\n\n".join([f"# Rozdział {number}", *paragraphs]) + "[^1]\n\n[^1]: Przypis.\n"
        (folder / "rozdzialy" / f"{number:02}.md").write_text(text, encoding="utf-8")
    corpus.git(folder, "add", "rozdzialy")
    corpus.git(folder, "commit", "-qm", "Chapters")

    timing.header(f"Building {CHAPTERS * PARAGRAPHS * WORDS:,} words", "Formats", "ms", "MiB")
    for formats in ("epub,pdf,docx", "epub"):
        timing.row(formats, *timing.process(folder, [corpus.COVEY, "book", "build", "--format", formats]))
