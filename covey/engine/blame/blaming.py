"""Blame for one file at one commit: its paragraphs, and who is behind each commit that they name."""

import os
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from covey.engine.history import turn_work
from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.protocol.blame.credits import Blamer, Credit, Touch
from covey.protocol.blame.deltas import BlobPair
from covey.protocol.blame.orders import FirstOrder, first_order
from covey.protocol.blame.paragraphs import is_binary, searchable
from covey.protocol.blame.versions import ChangeSet
from covey.protocol.formats.text import MAX_FILE_BYTES, one_line, suggest
from covey.protocol.history.origins import Origin, origin
from covey.protocol.history.word_diff import is_prose
from covey.protocol.layout import HISTORY, INBOX, MEMORY, STATE
from covey.protocol.snapshot import FOLDER
from covey.store import blame_cache
from covey.store.git import file_changes
from covey.store.git.objects import GITLINK, Objects

_FEW_TOUCHES = 500
"""For more, building a new clone's cache of records pays off by the second call."""


class Contribution(NamedTuple):
    origin: Origin
    order: FirstOrder | None


class Blamed(NamedTuple):
    path: str
    wanted: str
    credits: list[Credit]
    contributions: dict[Touch, Contribution]
    is_shallow: bool
    """This clone lacks older commits, so its oldest one gets the credit for them."""


def blame(
    workspace: Workspace, tip: str, path: str, wanted: str = "", private: Callable[[list[str]], set[str]] | None = None
) -> Blamed:
    """`private` picks the paths that the asker may not read. No paragraph is followed into those."""
    objects = workspace.store.objects
    root = objects.root(tip)
    if wanted.strip() and not searchable(wanted, is_prose(path)):
        raise BadInput(f"“{one_line(wanted, 60)}” holds no word to look for.", "Give a few words of the passage.")
    wanted = wanted.strip()
    _refuse_all_but_text(objects, root, path)
    bookkeeping = [name for name in (STATE, INBOX, MEMORY, *HISTORY) if name != path.partition("/")[0]]
    commits = file_changes.change_sets(objects.git, tip, bookkeeping)
    if private:
        commits = _without(commits, private(list({other for commit in commits for other in commit.files})))
    changes = [commit.files[path] for commit in commits if path in commit.files]
    entry = objects.entry(root, path)
    now = entry.oid if entry else ""
    if not changes:
        raise _never_committed(path, commits)
    if not wanted and not now:
        raise BadInput(f"{path} has been deleted or renamed.", "Give a few of its words, to see what became of them.")
    known = blame_cache.load(workspace.repo, path)
    pairs = [BlobPair(blob, change.after, is_prose(path)) for change in changes for blob in change.before if blob]
    with file_changes.reading_ahead(objects, [pair.older for pair in pairs if pair not in known]) as read:
        blamer = Blamer(commits, read, known)
        credits = blamer.holding(path, now, wanted) if wanted else blamer.whole(path, now)
        credits = _after_moves(objects, root, blamer, credits, wanted)
    blame_cache.add(workspace.repo, path, {pair: delta for pair, delta in blamer.deltas.items() if pair not in known})
    if wanted and not credits:
        raise BadInput(
            f"No committed version of {path} has the words “{one_line(wanted, 60)}”.",
            "Try fewer words, in the order in which they stood.",
        )
    is_shallow = (workspace.repo.common / "shallow").exists()
    return Blamed(path, wanted, credits, _contributions(workspace, credits), is_shallow)


def _after_moves(objects: Objects, root: str, blamer: Blamer, credits: list[Credit], wanted: str) -> list[Credit]:
    """If the words went to another file and were removed there in the end, that removal."""
    asked = set()
    onward = credits
    while onward and onward[0].moved_to and onward[0].moved_to not in asked:
        path = onward[0].moved_to
        asked.add(path)
        entry = objects.entry(root, path)
        onward = blamer.holding(path, entry.oid if entry else "", wanted)
    return onward if onward and onward[0].removed and not onward[0].moved_to else credits


def _refuse_all_but_text(objects: Objects, root: str, path: str) -> None:
    entry = objects.entry(root, path)
    if path in ("", os.curdir) or (entry and entry.mode in (FOLDER, GITLINK)):
        raise BadInput(f"{path or os.curdir} is a folder.", "Name one file in it.")
    if entry and objects.size(entry.oid) > MAX_FILE_BYTES:
        raise BadInput(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, which is too much for blame.")
    if entry and is_binary(objects.read(entry.oid) or b""):
        raise BadInput(f"{path} is not UTF-8 text, so it has no paragraphs to blame.")


def _without(commits: list[ChangeSet], paths: set[str]) -> list[ChangeSet]:
    return [
        ChangeSet(commit.oid, {path: change for path, change in commit.files.items() if path not in paths})
        for commit in commits
    ]


def _never_committed(path: str, commits: list[ChangeSet]) -> BadInput:
    known = {other for commit in commits for other in commit.files}
    return BadInput(f"No turn or commit has touched {one_line(path)}.", suggest(path, known, cutoff=0.8))


def _contributions(workspace: Workspace, credits: list[Credit]) -> dict[Touch, Contribution]:
    touches = dict.fromkeys(touch for credit in credits for touch in credit.touches)
    objects = workspace.store.objects
    ending_several = [touch for touch in touches if (objects.read(touch.commit) or b"").count(b"\nCovey-Turn: ") > 1]
    makers = {touch: turn_work.makers(workspace, touch.commit, [touch.path])[0] for touch in ending_several}
    found = {}
    with workspace.read() if len(touches) > _FEW_TOUCHES else workspace.store.read_few() as snapshot:
        order_of = cache(lambda task: first_order(snapshot, task))
        for touch in touches:
            maker = makers.get(touch) or origin(snapshot, touch.commit)
            found[touch] = Contribution(maker, order_of(maker.turn.task) if maker.turn else None)
    return found
