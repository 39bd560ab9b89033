"""A book team's workspace with chapters, transcripts, a canon and the turns that wrote them."""

import random
import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from benchmarks import corpus
from benchmarks.corpus import COVEY, as_file, git, task_id
from covey.protocol.chat.message import Message
from covey.protocol.record import Record
from covey.protocol.settings.role import Runtime
from covey.protocol.tasks.task import State, Task
from covey.protocol.team.usage import Usage
from covey.protocol.turns.turn import REPORT, Result, Turn
from covey.protocol.words.statement import Statement, StatementState

CHAPTERS = 20
SENTENCES = 300
"""Of a chapter. A transcript has four times as many."""
TRANSCRIPTS = 10
FACTS = 100
TURNS = 300
CHAPTER = "rozdzialy/001.md"
WRITER = "piszacy-gpt"
_ROLES = ("piszacy-claude", "kontroler", "piszacy-claude", "krytyk", "tlumacz", "redaktor")


class Prose:
    """Generated sentences, in which a few words are common and some are names."""

    def __init__(self) -> None:
        self.rng = random.Random(1)
        words = list(dict.fromkeys(corpus.vocabulary(self.rng)))
        self.names = [f"{word.capitalize()}ski" for word in words[-600:]]
        self._words = [*words[:-600], *words[:40] * 50, *self.names[:30] * 3]

    def sentence(self) -> str:
        text = " ".join(self.rng.choices(self._words, k=self.rng.randint(6, 20)))
        return f"{text[0].upper()}{text[1:]}."

    def sentences(self, count: int) -> str:
        return " ".join(self.sentence() for _ in range(count))


def transcript(prose: Prose, sentences: int) -> list[str]:
    return [f"{('Marta', 'Autor')[n % 2]}: {prose.sentences(3)}" for n in range(sentences // 3)]


def chapter(prose: Prose, sentences: int, said: list[str]) -> list[str]:
    """Every fifth paragraph quotes a transcript."""
    return [
        prose.sentences(5) if n % 5 else f"Marta mówi: „{prose.rng.choice(said[::2]).removeprefix('Marta: ')}”"
        for n in range(sentences // 5)
    ]


def text(paragraphs: list[str]) -> str:
    return "\n\n".join(paragraphs) + "\n"


def turn_id(number: int) -> str:
    return task_id(-number - 1)


class _Book:
    def __init__(self, prose: Prose, size: int) -> None:
        self._prose = prose
        self.transcripts = [transcript(prose, SENTENCES * 4) for _ in range(TRANSCRIPTS * size)]
        lengths = [SENTENCES * size, *[SENTENCES] * (CHAPTERS * size - 1)]
        self.chapters = [chapter(prose, length, prose.rng.choice(self.transcripts)) for length in lengths]
        self._facts = [self._fact() for _ in range(FACTS * size)]
        self._size = size

    def _fact(self) -> str:
        return f"- {self._prose.rng.choice(self._prose.names[:30])}: {self._prose.sentence()}\n"

    def start(self) -> dict[str, str]:
        old_names = self._prose.names[100 : 100 + 5 * self._size]
        return {
            **{f"zapisy/{n:03}.md": text(said) for n, said in enumerate(self.transcripts)},
            **{f"rozdzialy/{n:03}.md": text([f"# {n}", *each]) for n, each in enumerate(self.chapters, 1)},
            "kanon/fakty.md": "".join(self._facts),
            "kanon/poprawki.md": "".join(f"- {name} → Nowo{name.lower()}\n" for name in old_names),
        }

    def work(self, role: str, number: int) -> dict[str, str]:
        prose, paragraphs, name = self._prose, self.chapters[number], f"{number + 1:03}.md"
        if role == "redaktor":
            self._facts.append(self._fact())
            return {"kanon/fakty.md": "".join(self._facts)}
        if role == "tlumacz":
            return {f"rozdzialy/en/{name}": text([f"# {number + 1}", *paragraphs[1::5]])}
        if role in ("kontroler", "krytyk"):
            return {f"raporty/{role}/{name}": prose.sentences(10) + "\n"}
        for place in prose.rng.sample(range(1, len(paragraphs), 5), 3):
            paragraphs[place] = f"{paragraphs[place].partition('. ')[2]} {prose.sentence()}".strip()
        return {f"rozdzialy/{name}": text([f"# {number + 1}", *paragraphs])}


class _Importer:
    """Commits through `git fast-import`, which tells each commit's id."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self._orders, self._answers = process.stdin, process.stdout
        self._orders.write(b"reset refs/heads/main\nfrom refs/heads/main^0\n")

    def commit(self, at: datetime, message: str, files: dict[str, str], *records: Record) -> str:
        def data(text: str) -> str:
            return f"data {len(text.encode())}\n{text}\n"

        stream = f"commit refs/heads/main\nmark :1\ncommitter Bench <bench@example.org> {at.timestamp():.0f} +0000\n"
        stream += data(message)
        for path, content in (files | dict(map(as_file, records))).items():
            stream += f"M 100644 inline {path}\n{data(content)}"
        self._orders.write(f"{stream}\nget-mark :1\n".encode())
        self._orders.flush()
        return self._answers.readline().decode().strip()


def _said(prose: Prose, number: int, at: datetime) -> Iterator[Record]:
    fields = {"seq": number + 1, "created": at, "body": prose.sentence()}
    yield Statement(id=task_id(number + 10**6), state=StatementState.RECORDED, **fields)
    yield Message(id=task_id(number + 2 * 10**6), conversation="redaktor", **fields)


def _write_history(importer: _Importer, prose: Prose, book: _Book, turns: int) -> None:
    """A round of six turns is about one chapter: the first in every tenth round. The last tenth is the last night."""
    now = datetime.now(UTC).replace(microsecond=0)
    base = importer.commit(now - timedelta(days=400), "The first draft", book.start())
    for n in range(turns):
        left = (turns - n) / turns
        at = now - timedelta(seconds=int(left * 86400 * (5 if left <= 0.1 else 365)))
        round_number, step = divmod(n, len(_ROLES))
        role, title = _ROLES[step], prose.sentence()[:70]
        files = book.work(role, round_number % len(book.chapters) if round_number % 10 else 0)
        task = Task(id=task_id(n), title=title, body=prose.sentences(3), role=role, seq=n + 1, created=at, rev=1)
        turn = Turn(id=turn_id(n), role=role, task=task.id, state=Result.OPEN, runtime=Runtime.OPENAI, base=base)
        turn = replace(turn, seq=n + 1, created=at, title=title, body=f"już — {role}: {title}\n")
        claim = f"[dyspozytor] {role}: {title}\n\nCovey-Claim: {turn.id}\nCovey-Id: {n}a\n"
        importer.commit(at, claim, {}, task, turn, *(_said(prose, n, at) if role == "redaktor" else ()))
        usage = Usage(requests=5, input=20_000, output=900, usd=0.001)
        report = f"{turn.body}{REPORT}> {prose.sentences(4)}\n"
        turn = replace(turn, state=Result.DONE, ended=at, summary=title, changed=1, usage=usage, body=report)
        close = (
            f"[{role}] {title}\n\nCovey-Role: {role}\nCovey-Turn: {turn.id}\nCovey-Task: {task.id}\nCovey-Id: {n}b\n"
        )
        base = importer.commit(at, close, files, replace(task, state=State.DONE), turn)


def workspace(folder: Path, prose: Prose, size: int, turns: int) -> list[str]:
    """`size` multiplies the number of each kind of file, and the first chapter's length. Returns one transcript."""
    for words in (
        ("init", folder, "--team", "book", "--language", "pl", "--runtime", "openai", "--model", "gpt-5"),
        ("-C", folder, "role", "set", WRITER, "runtime=attached", "model=", "max_turns=", "writes=/rozdzialy/"),
    ):
        subprocess.run([COVEY, *words], check=True, capture_output=True)
    book = _Book(prose, size)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["git", "fast-import", "--quiet"], cwd=folder, **pipes) as process:
        _write_history(_Importer(process), prose, book, turns)
        process.communicate()
    assert process.returncode == 0
    git(folder, "reset", "-q", "--hard")
    return book.transcripts[-1]
