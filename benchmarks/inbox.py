"""A long inbox: adding to it, and search and replace in it."""

from functools import partial
from pathlib import Path

from benchmarks import corpus
from benchmarks.corpus import COVEY, git
from benchmarks.timing import Timed, header, medians, process, row
from covey.protocol.layout import INBOX, TAKEN

_NAMES = ("Marta", "Helena", "Zofia", "Irena", "Wanda")


def _inbox(entries: int, name: str) -> str:
    lines = []
    for number in range(entries):
        lines.append(f"- @backlog Entry {number}: ask {name} about the house on the river\n")
        if number % 10 == 0:
            lines.append("  - and about the mill\n\n> It burned down in the spring.\n\n")
    return "# Skrzynka\n\n" + "".join(lines)


def _workspace(folder: Path, entries: int) -> Path:
    """Its entries were taken in long ago."""
    corpus.workspace(folder, 0)
    for path in (INBOX, TAKEN):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(_inbox(entries, _NAMES[0]))
    git(folder, "add", INBOX, TAKEN)
    git(folder, "commit", "-qm", "Fill the inbox")
    return folder


def _say(folder: Path, run: int) -> Timed:
    return process(folder, [COVEY, "say", f"@backlog a new entry {run}"])


def _replace(folder: Path, run: int) -> Timed:
    """The time until the edit is committed and its one question is asked."""
    file = folder / INBOX
    file.write_text(file.read_text().replace(_NAMES[run], _NAMES[run + 1]))
    timed = process(folder, [COVEY, "say", "@autor saved"])
    if git(folder, "status", "--porcelain", INBOX):
        raise RuntimeError("The edit of the inbox was not committed.")
    if file.read_text().count(_NAMES[run + 1]):
        process(folder, [COVEY, "say", "none"])
    return timed


def long_inbox(scratch: Path, peer: str) -> None:
    sizes = (0, 500, 2_000, 10_000)
    header("A long inbox", "Work", *(f"{entries:,} entries, ms" for entries in sizes))
    folders = [_workspace(scratch / f"inbox-{entries}", entries) for entries in sizes]
    for name, work, repeats in (("say", _say, 7), ("search and replace in every entry", _replace, 3)):
        row(name, *(timed.ms for timed in medians(repeats, *(partial(work, folder) for folder in folders))))
