"""What covey holds outside every workspace: private trees, downloaded packages and folders that were set aside.

Nobody can tell a deleted workspace from one that was moved, or whose disk is not mounted. So nothing that is lost
for good goes because its workspace is missing. That only shortens the lifetime of what can be made again.
"""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from covey.engine.cleaning.holdings import (
    AFTER_CRASH,
    IN_USE,
    UNUSED,
    UNUSED_WITHOUT_WORKSPACE,
    Cleaner,
    HoldingKind,
    Valuation,
    Worth,
)
from covey.engine.cleaning.work_values import UNKNOWN_TURN, WorkValues
from covey.sandbox.package_caches import cache_home, packages_home
from covey.store.cleaning import folders, in_use, trees
from covey.store.turns import tree_home

_DIGEST = re.compile(r"[0-9a-f]{16}")
_DEAD_RUNNERS_WORK = Valuation(Worth.NEEDED, "it holds the work of a turn that broke off")


def clean(cleaner: Cleaner, values: WorkValues | None) -> None:
    """`values` judges the work of one workspace. That of any other stays."""
    tops = tree_home.all_homes()
    for home in _named_by_digest(*tops):
        with _reported(HoldingKind.TREES, home, cleaner):
            _offer_trees(home, cleaner, values)
    for folder in _named_by_digest(packages_home()):
        with _reported(HoldingKind.PACKAGES, folder, cleaner):
            _offer_packages(folder, cleaner)
    for folder in folders.inside(tree_home.kept_home()):
        _offer_set_aside(folder, None, cleaner, values)
    _offer_helper_files(tops, cleaner)
    if cleaner.up_to is Worth.RECORD and not cleaner.only_looks:
        below = [*tops, tree_home.kept_home(), packages_home()]
        folders.delete_if_empty([*below, *(folder.parent for folder in below)])


@contextmanager
def _reported(kind: HoldingKind, folder: Path, cleaner: Cleaner) -> Iterator[None]:
    """A folder that cannot be read or locked, such as one that `sudo` made, stops only itself."""
    try:
        yield
    except OSError as error:
        cleaner.offer_files(kind, Valuation(Worth.NEEDED, error.strerror or str(error)), None, folder, [folder])


def _named_by_digest(*tops: Path) -> Iterator[Path]:
    for top in tops:
        yield from (path for path in folders.inside(top) if _DIGEST.fullmatch(path.name) and folders.is_folder(path))


def _workspace_at(common: Path | None) -> Path | None:
    return common.parent if common and common.name == ".git" else common


def _replaceable(cleaner: Cleaner, last_used: datetime, common: Path | None) -> Valuation:
    is_missing = common is not None and not os.path.exists(common)
    return cleaner.by_age(last_used, UNUSED_WITHOUT_WORKSPACE if is_missing else UNUSED, Worth.REPLACEABLE)


def _offer_set_aside(folder: Path, workspace: Path | None, cleaner: Cleaner, values: WorkValues | None) -> bool:
    valuation = values.of_turn(trees.turn_of(folder), folders.last_changed([folder])) if values else UNKNOWN_TURN
    return cleaner.offer_files(HoldingKind.SET_ASIDE, valuation, workspace, folder, [folder])


def _offer_trees(home: Path, cleaner: Cleaner, values: WorkValues | None) -> None:
    common = trees.owner(home)
    offer = partial(cleaner.offer_files, HoldingKind.TREES, workspace=_workspace_at(common))
    # The workspace is read before the lock is taken, since a turn takes the two in that order.
    before = trees.survey(home)
    gone = {folder for folder in before.set_aside if _offer_set_aside(folder, _workspace_at(common), cleaner, values)}
    of_turns = {}
    for tree in before.trees:
        turn = tree.unsaved_turn()
        if turn and values:
            of_turns[turn] = values.of_turn(turn, folders.last_changed(tree.parts))
    with ExitStack() as locks:
        is_alone = locks.enter_context(in_use.alone(home, only_looks=cleaner.only_looks))
        found = trees.survey(home)
        if not (is_alone and all(tree.take(locks) for tree in found.trees)):
            parts = [part for tree in found.trees for part in tree.parts]
            offer(IN_USE, place=home, paths=[*parts, *found.histories])
            return
        last_used = {tree.path: folders.last_changed(tree.parts) for tree in found.trees}
        is_all_gone = gone.issuperset(found.set_aside)
        for tree in found.trees:
            valuation = _replaceable(cleaner, last_used[tree.path], common)
            if tree.unsaved_turn():
                valuation = of_turns.get(tree.unsaved_turn(), UNKNOWN_TURN)
            if valuation.worth is Worth.NEEDED:
                valuation = _DEAD_RUNNERS_WORK
            is_all_gone &= offer(valuation, place=tree.path, paths=tree.parts)
        for history in found.histories:
            times = [time for path, time in last_used.items() if path.is_relative_to(history.parent)]
            valuation = _replaceable(cleaner, max([folders.last_changed([history]), *times]), common)
            is_all_gone &= offer(valuation, place=history, paths=[history])
        if is_all_gone and not cleaner.only_looks:
            with suppress(OSError):  # only locks and empty folders are left
                folders.delete_with_lock(home)


def _offer_packages(folder: Path, cleaner: Cleaner) -> None:
    common = in_use.owner(folder)
    with in_use.alone(folder, only_looks=cleaner.only_looks) as is_alone:
        paths = folders.inside(folder)
        valuation = _replaceable(cleaner, folders.last_changed(paths), common) if is_alone else IN_USE
        downloads = [path for path in paths if path.name != in_use.NOTE]
        # Files go before folders. Without its marker, the trees that were set up from this cache are set up again.
        downloads.sort(key=folders.is_folder)
        cleaner.offer_files(HoldingKind.PACKAGES, valuation, _workspace_at(common), folder, downloads)
        if valuation.worth <= cleaner.up_to and not cleaner.only_looks:
            with suppress(OSError):  # it has been reported
                folders.delete_with_lock(folder)


def _offer_helper_files(tops: list[Path], cleaner: Cleaner) -> None:
    """The folders of coding programs and trials, which stay only after a crash, and the `covey` that roles call."""
    is_busy = any(holding.why == IN_USE.why for holding in cleaner.holdings)
    beside = [path for top in (cache_home(), *tops) for path in folders.inside(top)]
    for path in beside:
        valuation = IN_USE if is_busy else Valuation(Worth.RECORD)
        if path.name.startswith(("session-", "trial-")):
            if cleaner.now - folders.last_changed([path]) > AFTER_CRASH:
                valuation = Valuation(Worth.EXPIRED)
        elif path != cache_home() / "bin":
            continue
        cleaner.offer_files(HoldingKind.HELPER_FILES, valuation, None, path, [path])
