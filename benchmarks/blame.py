"""`covey blame` on a book of 100,000 words that 2,000 turns have written."""

import random
import subprocess
import textwrap
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from benchmarks import corpus
from benchmarks.corpus import COVEY, git, task_id
from benchmarks.timing import Timed, header, medians, process, row
from covey.protocol.record import Record
from covey.protocol.settings.role import Runtime
from covey.protocol.tasks.task import State, Task
from covey.protocol.team.usage import Usage
from covey.protocol.turns.turn import REPORT, Result, Turn

TURNS = 2000
CHAPTERS = 20
KEPT = "the lighthouse keeper came in May"
REMOVED = "nobody ever saw the lantern again"
_PARAGRAPHS = 70
_START = datetime(2026, 1, 1, tzinfo=UTC)


class _Book:
    """Chapters are drafted over the first half of the turns. All the while turns reword, cut, move and rewrap."""

    def __init__(self) -> None:
        self._rng = random.Random(1)
        self._words = corpus.vocabulary(self._rng)
        self.chapters: list[list[str]] = []

    def sentence(self) -> str:
        return " ".join(self._rng.choices(self._words, k=self._rng.randint(6, 18))).capitalize() + "."

    def _paragraph(self) -> str:
        return " ".join(self.sentence() for _ in range(self._rng.randint(3, 9)))

    def change(self, turn: int) -> set[int]:
        """Returns the chapters that changed."""
        rng = self._rng
        if turn % (TURNS // 2 // CHAPTERS) == 0 and len(self.chapters) < CHAPTERS:
            self.chapters.append([self._paragraph() for _ in range(_PARAGRAPHS + 2)])
            if turn == 0:
                self.chapters[0][:0] = [f"And {KEPT}.", f"And {REMOVED}."]
            return {len(self.chapters) - 1}
        if turn == TURNS // 10 + 1:
            del self.chapters[0][1]
            return {0}
        number = rng.randrange(len(self.chapters))
        chapter = self.chapters[number]
        places = range(2, len(chapter))
        chance = rng.random()
        if chance < 0.03:
            other = rng.randrange(len(self.chapters))
            self.chapters[other].insert(rng.randint(2, 20), chapter.pop(rng.choice(places)))
            return {number, other}
        if chance < 0.04:
            width = rng.randint(70, 120)
            chapter[2:] = [textwrap.fill(paragraph, width) for paragraph in chapter[2:]]
        elif chance < 0.2:
            del chapter[rng.choice(places)]
            chapter.insert(rng.choice(places), self._paragraph())
        else:
            for place in rng.sample(places, rng.randint(1, 5)):
                words = chapter[place].split(" ")
                words[rng.randrange(len(words))] = rng.choice(self._words)
                chapter[place] = " ".join(words)
        return {number}

    def files(self, changed: set[int], one_file: bool) -> dict[str, list[str]]:
        """The paragraphs of each changed file."""
        chapters = [[f"# {number}", *chapter] for number, chapter in enumerate(self.chapters, 1)]
        if one_file:
            return {"book.md": [paragraph for chapter in chapters for paragraph in chapter]}
        return {f"chapters/{number + 1:02}.md": chapters[number] for number in changed}


def _data(text: str) -> bytes:
    data = text.encode()
    return b"data %d\n%s\n" % (len(data), data)


def _commit(at: datetime, message: str, holder: str, marks: dict[str, int], *records: Record) -> bytes:
    files = {"STAN.md": f"Klawiatura: {holder}\n"} | dict(map(corpus.as_file, records))
    head = f"commit refs/heads/main\ncommitter Bench <bench@example.org> {at.timestamp():.0f} +0000\n"
    parts = [head.encode(), _data(message)]
    parts += [f"M 100644 inline {path}\n".encode() + _data(text) for path, text in files.items()]
    parts += [f"M 100644 :{mark} {path}\n".encode() for path, mark in marks.items()]
    return b"".join(parts)


def _history(one_file: bool) -> Iterator[bytes]:
    """Each turn has a task, a commit that claims it and one that closes it. One order in five delegates the rest."""
    book = _Book()
    work = [book.files(book.change(n), one_file) for n in range(TURNS)]
    # Each file's versions in a row and the newest first: fast-import then packs them much as `git gc` would.
    versions = sorted(((path, n) for n, files in enumerate(work) for path in files), reverse=True)
    marks = {version: mark for mark, version in enumerate(versions, 1)}
    for (path, n), mark in marks.items():
        yield b"blob\nmark :%d\n" % mark + _data("\n\n".join(work[n][path]) + "\n")
    yield b"reset refs/heads/main\nfrom refs/heads/main^0\n"
    for n in range(TURNS):
        at = _START + timedelta(hours=4 * n)
        title = book.sentence()
        task = Task(id=task_id(n), title=title, body=book.sentence(), role="worker", seq=n + 1, created=at, rev=1)
        if n % 5:
            task = replace(task, owner="worker", parent=task_id(n - n % 5))
        turn = Turn(id=task_id(n + TURNS), role="worker", task=task.id, state=Result.OPEN, runtime=Runtime.OPENAI)
        turn = replace(turn, seq=n + 1, created=at, title=title, body=f"już — worker: {title}\n")
        claim = f"[dyspozytor] worker: {title}\n\nCovey-Id: {n}a\n"
        yield _commit(at, claim, "worker", {}, task, turn)
        files = {path: marks[path, n] for path in work[n]}
        usage = Usage(requests=5, input=20_000, output=900, usd=0.05)
        report = f"{turn.body}{REPORT}> {book.sentence()} {book.sentence()}\n"
        turn = replace(turn, state=Result.DONE, ended=at, summary=title, changed=len(files), usage=usage, body=report)
        close = (
            f"[worker] {title}\n\nCovey-Role: worker\nCovey-Turn: {turn.id}\nCovey-Task: {task.id}\nCovey-Id: {n}b\n"
        )
        yield _commit(at, close, "dyspozytor", files, replace(task, state=State.DONE), turn)


def build(folder: Path, one_file: bool) -> Path:
    corpus.workspace(folder, 0)
    with subprocess.Popen(["git", "fast-import", "--quiet"], cwd=folder, stdin=subprocess.PIPE) as importer:
        assert importer.stdin
        importer.stdin.writelines(_history(one_file))
    assert importer.returncode == 0
    git(folder, "reset", "-q", "--hard")
    return folder


def _in_fresh_clone(source: Path, name: str, words: list[str], run: int) -> Timed:
    clone = source.with_name(f"{source.name}-{name}-{run}")
    git(source, "clone", "-q", ".", str(clone))
    return process(clone, [COVEY, "blame", *words])


def _again(folder: Path, words: list[str], run: int) -> Timed:
    return process(folder, [COVEY, "blame", *words])


def book(scratch: Path, peer: str) -> None:
    header("Blame", "The book is", "Question", "First call in a fresh clone, ms", "Later calls, ms", "git blame, ms")
    for layout, file in ((f"{CHAPTERS} files", "chapters/01.md"), ("one file", "book.md")):
        folder = build(scratch / Path(file).stem, one_file=file == "book.md")
        questions = {"the whole file": [file], "a sentence": [file, KEPT], "a removed sentence": [file, REMOVED]}
        plain = process(folder, ["git", "blame", file])
        for question, words in questions.items():
            first, later = medians(3, partial(_in_fresh_clone, folder, question, words), partial(_again, folder, words))
            row(layout, question, first.ms, later.ms, plain.ms if len(words) == 1 else "")
