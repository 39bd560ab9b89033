"""Finding the commits of many turns with one walk through history."""

from collections.abc import Sequence

from covey.protocol.snapshot import Edit
from covey.protocol.turns.turn import Turn
from covey.store.git import history
from covey.store.git.command import Git
from covey.store.git.objects import parse_raw


def with_edits(git: Git, commits: Sequence[str], *paths: str) -> dict[str, list[Edit]]:
    """What each commit changed, in the given order. One that changed none of the paths is left out."""
    if not commits:
        return {}
    asked = "".join(f"{commit}\n" for commit in commits).encode()
    said = git.run("diff-tree", "--stdin", "-r", "-z", "--raw", "--no-renames", "--root", "--", *paths, stdin=asked)
    found: dict[str, list[Edit]] = {}
    edits: list[Edit] = []
    fields = iter(said.split(b"\0")[:-1])
    for field in fields:
        if field.startswith(b":"):
            edits += parse_raw(b"%s\0%s\0" % (field, next(fields)))
        else:
            edits = found[field.decode()] = []
    return found


def candidates(git: Git, turns: Sequence[Turn], tags: Sequence[str], tip: str) -> list[str]:
    """The commits that name one of the turns or carry one of the tags, the oldest first, like `turns`."""
    marks = [*(f"Covey-Turn: {turn.id}" for turn in turns), *(f"[{tag}]" for tag in tags)]
    selection = ("--topo-order", "--reverse", "-F", "-i", *(f"--grep={mark}" for mark in marks))
    return [found.oid for found in history.commits(git, *selection, "--ignore-missing", tip, f"^{turns[0].base}", "--")]


def claim(git: Git, turn: Turn, tip: str) -> str:
    """The commit that the turn started from. Unlike its base, it holds the work of a turn that closed in it too."""
    selection = ("-F", f"--grep=Covey-Claim: {turn.id}", "--ignore-missing", tip, f"^{turn.base}", "--")
    found = history.commits(git, *selection)
    return found[-1].oid if found else turn.base


def claims(git: Git, *selection: str) -> dict[str, str]:
    """The commit that each turn started from, by the turn's id."""
    form = "--format=%H %(trailers:key=Covey-Claim,valueonly,separator=%x20)"
    log = ("-c", "log.showSignature=false", "log", "--no-color", "--no-notes")
    listed = git.run(*log, form, *selection, "--").decode()
    lines = (line.split() for line in listed.splitlines() if line)
    return {turn: commit for commit, *turns in lines for turn in turns}
