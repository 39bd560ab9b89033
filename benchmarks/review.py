"""The page of a turn that has edited a chapter of 10,000 words."""

import random
import subprocess
from pathlib import Path

from benchmarks import corpus, doors
from benchmarks.corpus import COVEY
from benchmarks.timing import header, row

_PARAGRAPHS = 125
_SENTENCES = 8
_WORDS = 10

Chapter = list[list[list[str]]]


def _chapter(rng: random.Random, words: list[str]) -> Chapter:
    return [[rng.choices(words, k=_WORDS) for _ in range(_SENTENCES)] for _ in range(_PARAGRAPHS)]


def _text(chapter: Chapter) -> str:
    paragraphs = (" ".join(" ".join(words).capitalize() + "." for words in each) for each in chapter)
    return "\n\n".join(paragraphs) + "\n"


def _edited(chapter: Chapter, every: int) -> Chapter:
    """A word is replaced in one sentence out of `every`."""
    return [
        [
            [*words[:5], "inne", *words[6:]] if (at * _SENTENCES + n) % every == 0 else words
            for n, words in enumerate(each)
        ]
        for at, each in enumerate(chapter)
    ]


def chapter_diff(scratch: Path, peer: str) -> None:
    header("The diff of a chapter of 10,000 words, as the browser sees it", "Work that awaits approval", "ms")
    rng = random.Random(1)
    words = corpus.vocabulary(rng)
    chapter = _chapter(rng, words)
    versions = {
        "Six small edits": _edited(chapter, 180),
        "An edit in every sentence": _edited(chapter, 1),
        "The paragraphs shuffled": rng.sample(chapter, len(chapter)),
        "Written anew": _chapter(rng, words),
    }
    for number, (name, version) in enumerate(versions.items()):
        roles = {"writer": corpus.role("cp out/next out/chapter.md", approval=True)}
        folder = corpus.workspace(scratch / f"review-{number}", 0, roles=roles)
        (folder / "out/chapter.md").write_text(_text(chapter))
        (folder / "out/next").write_text(_text(version))
        corpus.git(folder, "add", "out")
        corpus.git(folder, "commit", "-qm", "A chapter")
        (folder / "tasks").mkdir(exist_ok=True)
        (folder / "tasks/edit.md").write_text("---\nid: edit\nrole: writer\n---\nEdit the chapter\n")
        subprocess.run([COVEY, "dispatch", "--until-idle"], cwd=folder, check=True, capture_output=True)
        assert "wait: approval" in corpus.git(folder, "grep", "-h", "^wait:", "main", "--", "tasks")
        row(name, *doors.served_ms(folder, ["/turns/edit"]))
