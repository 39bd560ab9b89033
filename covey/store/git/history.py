"""Questions to git's history."""

from datetime import datetime
from functools import lru_cache

from covey.protocol.snapshot import Commit, Edit
from covey.store.git.command import Git, names
from covey.store.git.objects import Objects, parse_raw

TRAILER = "Covey-Id:"
_LOG = ("-c", "log.showSignature=false", "-c", "log.follow=false", "log", "--no-color", "--no-notes")


def commits(git: Git, *selection: str) -> list[Commit]:
    listed = names(git.run(*_LOG, "-z", "--format=%H %s", *selection))
    return [Commit(oid, subject) for oid, _, subject in (line.partition(" ") for line in listed)]


@lru_cache(maxsize=4)
def by_others(git: Git, since: str, tip: str) -> list[Commit]:
    """What was committed between the two without covey, merges aside; the newest first."""
    others = ("--no-merges", "--topo-order", "--invert-grep", f"--grep=^{TRAILER}")
    return commits(git, *others, "--ignore-missing", tip, f"^{since}", "--")


@lru_cache(maxsize=4)
def foreign(objects: Objects, tip: str) -> list[Commit]:
    """What others have committed since covey's last commit."""
    if f"\n{TRAILER} ".encode() in (objects.read(tip) or b""):
        return []
    ours = commits(objects.git, "-1", f"--grep=^{TRAILER}", tip, "--")
    return by_others(objects.git, ours[0].oid, tip) if ours else []


def leads_straight_to(git: Git, old: str, tip: str) -> bool:
    """Whether `tip` is `old` with more commits on top, none of which is a merge."""
    listed = git.run("rev-list", "--parents", "--ignore-missing", tip, f"^{old}", "--").decode()
    parents = [line.split()[1:] for line in listed.splitlines()]
    return [old] in parents and all(len(each) == 1 for each in parents)


def edits_of(git: Git, commit: str) -> list[Edit]:
    return parse_raw(git.run("diff-tree", "-r", "-z", "--raw", "--no-renames", "--no-commit-id", "--root", commit))


def changed_at(git: Git, tip: str, path: str) -> datetime | None:
    said = git.line(*_LOG, "-1", "--format=%cI", tip, "--", path)
    return datetime.fromisoformat(said) if said else None


def of_turn(git: Git, turn: str, since: str, tip: str) -> list[Commit]:
    """covey's commits that carry a turn's result, the newest first."""
    return commits(git, "-F", f"--grep=Covey-Turn: {turn}", "--ignore-missing", tip, f"^{since}", "--")
