"""Making a private tree's files those of a git tree, writing as few as possible, and recording them."""

import os
from collections.abc import Callable, Collection
from pathlib import Path

from covey.protocol.snapshot import TreeEntry
from covey.store.git.command import Git, joined
from covey.store.git.objects import GITLINK, Objects
from covey.store.repo_paths import RepoPaths
from covey.store.turns import submodules
from covey.store.turns.manifest import Manifest
from covey.store.turns.removing import remove, remove_if_empty
from covey.store.turns.scanning import Scan, overlap, parent_of, rescan, scan
from covey.store.turns.surveying import ignored_in, survey

# Settings of the author's checkout that must not apply here.
OVERRIDES = {
    "core.checkStat": "default",
    "core.fsmonitor": "false",
    "core.ignoreStat": "false",
    "core.preloadIndex": "true",
    "core.safecrlf": "false",
    "core.sparseCheckout": "false",
    "core.splitIndex": "false",
    "core.trustctime": "true",
    "core.untrackedCache": "false",
    "submodule.recurse": "false",
}
_STEERING = (b".gitattributes", b".gitignore")


class Layout:
    def __init__(self, repo: RepoPaths, objects: Objects, git: Git, manifest: Manifest, filter_folder: Path) -> None:
        """`git` has the private tree and its index."""
        self._repo = repo
        self._objects = objects
        self._git = git
        self._path = git.folder
        self._has_index = os.path.exists(git.env["GIT_INDEX_FILE"])
        self._manifest = manifest
        self._filter_folder = filter_folder

    def show(self, start: str, with_work: str, *, clock: Callable[[], int], at_start: Callable[[], None]) -> None:
        """`clock` gives the file system's time. `at_start` is called while the index holds the tree `start`."""
        began = clock()
        left = self._scan_before_checkout()
        self._manifest.sweep(left)
        gone = self._manifest.gone(left)
        is_all_known = bool(self._manifest.folders) and self._has_index and not self._manifest.submodules
        self._drop_submodules(start, with_work, gone)
        self._check_out(start, gone if is_all_known else None)
        at_start()
        if with_work != start:
            self._check_out(with_work, () if is_all_known else None)
        now = clock()
        found = self._scan_after_checkout(left, began)
        if self._fill_submodules(with_work, found):
            found = rescan(self._path, found, began)
        self._manifest.record(found, now)

    def _scan_before_checkout(self) -> Scan:
        if not self._has_index:
            return scan(self._path)
        return survey(self._git, self._manifest, self._surviving if self._manifest.keeps_ignored else None)

    def _surviving(self) -> frozenset[bytes]:
        return frozenset(filter(self._may_stay, ignored_in(self._git, self._manifest)))

    def _may_stay(self, ignored: bytes) -> bool:
        """Not what was lent, what would hide or convert later turns' files, or a link in a folder's place."""
        if os.path.basename(ignored) in _STEERING or any(overlap(ignored, folder) for folder in self._manifest.lent):
            return False
        return not (ignored in self._manifest.folders and (self._path / os.fsdecode(ignored)).is_symlink())

    def _scan_after_checkout(self, before: Scan, began: int) -> Scan:
        """A file stays only if the commit that is laid out now ignores it too."""
        skipped = before.skipped
        surviving = self._surviving() if skipped else skipped
        if surviving == skipped:
            return rescan(self._path, before, began)
        while surviving != skipped:  # a `.gitignore` that goes may have hidden more
            skipped = surviving
            self._delete_untracked(scan(self._path, skipped))
            surviving = self._surviving()
        return scan(self._path, skipped)

    def _delete_untracked(self, found: Scan) -> None:
        """`git clean` would leave pipes, sockets, a `.git` beside tracked files, and all in a submodule's place."""
        tracked = set(self._git.run("ls-files", "-z").split(b"\0"))
        filled = tuple(path + b"/" for path in self._manifest.submodules)
        for path in found.files.keys() - tracked:
            if not (path.startswith(filled) and self._manifest.file(path)):
                os.unlink(found.top + path)
                if os.path.basename(path) == b".gitattributes":
                    self._manifest.conversions = ""  # git has just obeyed it
        for folder in reversed(found.folders):
            if folder and folder not in tracked:
                remove_if_empty(found.top + folder)

    def _check_out(self, tree: str, gone: Collection[bytes] | None) -> None:
        """`gone` has all the files of the index that are missing, if that is known. git need not look at each then."""
        if gone is None or not self._update_to(tree, gone):
            self._git.run("read-tree", "--reset", "-u", tree)
        self._manifest.shown = tree

    def _update_to(self, tree: str, gone: Collection[bytes]) -> bool:
        """Returns whether git could do it."""
        if tree != self._manifest.shown and self._git.attempt("read-tree", "-m", "-u", tree).code:
            return False
        missing = (path for path in map(os.fsdecode, gone) if not os.path.lexists(self._path / path))
        wanted = joined(path for path in missing if self._objects.entry(tree, path))
        return not wanted or not self._git.attempt("checkout-index", "-u", "-f", "-z", "--stdin", stdin=wanted).code

    def _drop_submodules(self, start: str, with_work: str, gone: Collection[bytes]) -> None:
        """Delete the submodules that were written into, were missing, or are wanted at another commit."""
        for path, commit in list(self._manifest.submodules.items()):
            wanted = {self._objects.entry(tree, os.fsdecode(path)) for tree in (start, with_work)}
            is_damaged = path not in self._manifest.folders or any(file.startswith(path + b"/") for file in gone)
            if is_damaged or path in self._manifest.missing or wanted != {TreeEntry(GITLINK, commit)}:
                remove(self._path / os.fsdecode(path))
                del self._manifest.submodules[path]
        self._manifest.missing.clear()

    def _fill_submodules(self, shown: str, found: Scan) -> bool:
        """Returns whether there was any to fill."""
        # git leaves an empty folder for each submodule, and for nothing else.
        empty = {folder for folder, files in found.listed.items() if folder and not files}
        if empty:
            empty -= {parent_of(path) for path in (*found.folders, *found.skipped)}
        for folder in map(os.fsdecode, empty):
            entry = self._objects.entry(shown, folder)
            if entry and entry.mode == GITLINK:
                submodule = submodules.Submodule(folder, entry.oid)
                self._manifest.submodules[os.fsencode(folder)] = entry.oid
                if not submodules.lay_out(self._repo, self._path, submodule, OVERRIDES, self._filter_folder):
                    self._manifest.missing[os.fsencode(folder)] = entry.oid
        return bool(empty)
