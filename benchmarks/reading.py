"""How long the page takes to serve a long chapter, and what is behind its passages."""

import random
from pathlib import Path

from benchmarks import corpus, doors, timing

PARAGRAPHS = 250
WORDS = 40
TRANSCRIPT_PARAGRAPHS = 5000
VERSIONS = 20
CHAPTER = "rozdzialy/01.md"


def chapter(scratch: Path, _peer: str) -> None:
    """Every fifth paragraph is a quotation."""
    rng = random.Random(1)
    vocabulary = corpus.vocabulary(rng)[:5000]

    def sentence() -> str:
        return " ".join(rng.choices(vocabulary, k=WORDS)).capitalize()

    said = [sentence() for _ in range(TRANSCRIPT_PARAGRAPHS)]
    paragraphs = [f"{sentence()}." if n % 5 else f"Marta mówi: „{rng.choice(said)}”." for n in range(PARAGRAPHS)]
    folder = corpus.workspace(scratch / "reading", 0, config="language: pl\n")
    for name in ("rozdzialy", "zapisy"):
        (folder / name).mkdir()
    (folder / "zapisy" / "marta.md").write_text("".join(f"Marta: {words}.\n\n" for words in said), encoding="utf-8")
    for version in range(VERSIONS):
        paragraphs[5 * version + 1] = f"{sentence()}."
        (folder / CHAPTER).write_text("\n\n".join(["# Rozdział", *paragraphs]), encoding="utf-8")
        corpus.git(folder, "add", "rozdzialy", "zapisy")
        corpus.git(folder, "commit", "-qm", f"Version {version}")
    first = corpus.git(folder, "rev-parse", f"HEAD~{VERSIONS - 1}").strip()

    pages = {
        "The chapter": f"/files/{CHAPTER}",
        "Who wrote a paragraph": f"/passage/{CHAPTER}?line=5",
        f"A quotation, in {TRANSCRIPT_PARAGRAPHS * WORDS:,} words of transcripts": f"/quotation/{CHAPTER}?number=25",
        "Two versions side by side": f"/compare?left={first}:{CHAPTER}&right=:{CHAPTER}",
        "The Book page": "/book",
    }
    timing.header(f"Reading a chapter of {PARAGRAPHS * WORDS:,} words in {VERSIONS} versions", "Request", "ms")
    for name, ms in zip(pages, doors.served_ms(folder, list(pages.values())), strict=True):
        timing.row(name, ms)
