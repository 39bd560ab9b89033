"""Each feature through its doors, at the usual size and with ten times the input and the history."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import feature_book, feature_teams
from benchmarks.corpus import task_id
from benchmarks.feature_book import CHAPTER, TURNS, WRITER, Prose, turn_id
from benchmarks.feature_doors import Measured, ToolCall, command, covey, pages, tools
from benchmarks.timing import header, row

CUES = 1500
PLAN_ITEMS = 100
ATTACHED_BYTES = 900_000


def _looking(folder: Path) -> Iterator[Measured]:
    covey(folder, "status")  # fills the cache
    yield command("log of a chapter", folder, "log", CHAPTER, expected="words")
    yield command("log of a chapter, again", folder, "log", CHAPTER, expected="words")
    yield command("The book's state, the first time", folder, "book", expected="001.md")
    yield command("The book's state", folder, "book", expected="001.md")
    yield from tools(
        folder,
        ["--desk"],
        ToolCall("log of a chapter", "log", {"id": CHAPTER}, "words"),
        ToolCall("The book's state", "book", {}, "001.md"),
        ToolCall("blame of a chapter", "blame", {"file": CHAPTER}, "piszacy-claude"),
    )
    yield from pages(
        folder,
        {
            "The book's state": "/book",
            "A chapter's versions": f"/versions/{CHAPTER}",
            "A transcript": "/files/zapisy/000.md",
            "A turn, with its diff": f"/turns/{turn_id(0)}",
            "A task": f"/tasks/{task_id(0)}",
            "Searching the board": "/board?text=ka",
            "Chat": "/chat",
        },
    )


def _writing(folder: Path, said: list[str]) -> Iterator[Measured]:
    """One turn of an attached writer, who adds a quotation."""
    role = ("--as", WRITER)
    words = " ".join(said[-2].split()[1:7])
    yield command("A brief", folder, "ja", WRITER, "Revise the first chapter", expected="rozdzialy/001.md")
    yield command("search in every file", folder, "search", *role, words, expected="zapisy/")
    yield command("history of a chapter", folder, "history", *role, CHAPTER, expected="piszacy-claude")
    yield command("diff since the first turn", folder, "diff", *role, "--since", turn_id(0), expected="===")
    yield from tools(
        folder,
        ["--role", WRITER],
        ToolCall("search in every file", "search", {"text": words}, "zapisy/"),
        ToolCall("history of a chapter", "history", {"path": CHAPTER}, "piszacy-claude"),
    )
    with (folder / CHAPTER).open("a", encoding="utf-8") as chapter:
        chapter.write(f"\nMarta mówi: „{said[-2].removeprefix('Marta: ')}”\n")
    yield command("done, with the quotes and names checks", folder, "done", *role, "Revised", expected="is done")
    yield command("The book's state, after a turn", folder, "book", expected="001.md")


def _recording(prose: Prose, cues: int) -> str:
    def time(seconds: int) -> str:
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.000"

    spoken = (f"<v {('Marta', 'Jan')[n // 7 % 2]}>{prose.sentence()}" for n in range(cues))
    return "WEBVTT\n\n" + "".join(f"{time(4 * n)} --> {time(4 * n + 4)}\n{cue}\n\n" for n, cue in enumerate(spoken))


def _changing(folder: Path, prose: Prose, size: int) -> Iterator[Measured]:
    recording, plan, photo = (folder.with_name(name) for name in ("talk.vtt", "plan.md", "photo.bin"))
    recording.write_text(_recording(prose, CUES * size), encoding="utf-8")
    plan.write_text("".join(f"- [ ] {prose.sentence()}\n" for _ in range(PLAN_ITEMS * size)), encoding="utf-8")
    photo.write_bytes(prose.rng.randbytes(ATTACHED_BYTES * size))
    yield command("undo", folder, "undo", turn_id(TURNS * size - 4), expected="rozdzialy/")
    yield command("import of a recording", folder, "import", recording, expected="zapisy/talk.md")
    yield command("say, with an attachment", folder, "say", "--attach", photo, "The ferry", expected="redaktor")
    yield command("task import", folder, "task", "import", plan, "--role", "krytyk", "--yes", expected="krytyk")
    yield command("role add", folder, "role", "add", "korektor", expected="korektor")
    yield command("forbid", folder, "forbid", prose.names[0], expected="rozdzialy/")


def _book(scratch: Path, size: int) -> Iterator[Measured]:
    folder = scratch / "book"
    prose = Prose()
    said = feature_book.workspace(folder, prose, size, TURNS * size)
    yield from _looking(folder)
    yield from _writing(folder, said)
    yield from _changing(folder, prose, size)


def through_each_door(scratch: Path, peer: str) -> None:
    header("Features", "Feature", "Door", "Usual, ms", "Ten times, ms")
    for part in (_book, feature_teams.project, feature_teams.support_desk, feature_teams.model_roles):
        measured = []
        for size in (1, 10):
            folder = scratch / f"{part.__name__}-{size}"
            folder.mkdir()
            measured.append(list(part(folder, size)))
        for usual, large in zip(*measured, strict=True):
            row(usual.feature, usual.door, usual.ms, large.ms)
