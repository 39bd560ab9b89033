"""A managed role's private work tree, outside the repository, reused from turn to turn."""

import os
import shutil
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from covey.protocol.layout import CHAT, inside
from covey.protocol.snapshot import EXECUTABLE, FOLDER, PLAIN, Edit, TreeEntry
from covey.protocol.tasks.attachments import ATTACHMENTS
from covey.protocol.team.permissions import is_plain
from covey.store.git import anchors, ignoring, worktree
from covey.store.git.command import Git, GitFailed, is_disk_full
from covey.store.git.objects import GITLINK, Objects
from covey.store.projects.history import ProjectHistory
from covey.store.repo_paths import RepoPaths, digest, overwrite, peek, try_lock
from covey.store.turns import collecting, filters, old_trees, role_git
from covey.store.turns.collecting import Collected
from covey.store.turns.history_copy import HistoryCopy, Masking
from covey.store.turns.layout import OVERRIDES, Layout
from covey.store.turns.manifest import LastSurvey, Manifest
from covey.store.turns.removing import remove
from covey.store.turns.scanning import Scan
from covey.store.turns.surveying import ignored_in, survey
from covey.store.turns.tree_home import home_of
from covey.store.turns.tree_rules import TreeRules


def history_copy(objects: Objects, tags: Mapping[str, str], masking: Masking) -> HistoryCopy:
    return HistoryCopy(home_of(objects.repo.common) / "history", objects, tags, masking)


class PrivateTree:
    """A commit of any repository, laid out as files. Folders that grow with history can be left out.

    A manifest says what was laid out. Only what differs from it is the role's, and all that goes before the next turn.
    """

    def __init__(self, repo: RepoPaths, objects: Objects, name: str, home: Path | None = None) -> None:
        self._repo = repo
        self.objects = objects
        self._id = digest(str(home), name) if home else name
        home = home or home_of(repo.common)
        self.path = home / name
        self._index = home / f"{name}.index"
        self._state_file = home / f"{name}.start"
        self._manifest_file = home / f"{name}.manifest"
        self._excludes = home / f"{name}.exclude"
        self._filter_folder = home / f"{name}.filters"
        self._manifest = Manifest()
        self._switched_off: dict[str, str] = {}
        self._conversions: dict[str, str] = {}
        self._history: HistoryCopy | None = None
        self._shows_tags = False
        self._project: ProjectHistory | None = None
        self._git = Git(
            self.path, objects.git.env | {"GIT_WORK_TREE": str(self.path), "GIT_INDEX_FILE": str(self._index)}
        )
        self._ref = f"{anchors.HELD}/tree-{self._id}"
        self._commit = self._head = ""
        self._looked_into: list[bytes] = []

    def reset(self, turn: str, commit: str, rules: TreeRules, edits: Iterable[Edit] = ()) -> None:
        """Show `commit` with earlier work on top, and nothing else."""
        manifest = Manifest.load(self._manifest_file)
        # Whoever left it `busy` died while the files, the index and the manifest did not agree.
        is_usable = peek(self._state_file) not in (b"", b"busy") and self.path.is_dir() and not self.path.is_symlink()
        overwrite(self._state_file, b"busy")
        if manifest and is_usable and manifest.owner == rules.owner:
            self._manifest = manifest
        else:
            self._empty()
        self.rebase(turn, commit, rules, edits)

    def rebase(self, turn: str, commit: str, rules: TreeRules, edits: Iterable[Edit]) -> None:
        """The same for a tree that is in use."""
        work = {edit.path: edit.after for edit in edits}
        start, with_work = self._anchor_trees(commit, rules, work)
        overwrite(self._state_file, b"busy")
        self._commit = commit
        self._looked_into = []
        self._history = rules.history
        self._shows_tags = rules.shows_tags
        self._project = rules.project
        self._manifest.is_project = rules.project is not None
        self._manifest.keeps_ignored = rules.keeps_ignored
        self._write_excludes(rules.also_ignored)
        conversions = self._prepare_filters(rules.writable)
        was_empty = not self._manifest.folders
        attributes = self._manifest.attributes
        self._lay_out(start, with_work)
        # git writes only the files whose blobs differ, even if it would now convert the others differently.
        if not was_empty and (conversions, self._manifest.attributes) != (self._manifest.conversions, attributes):
            self._manifest.forget_files()
            self._lay_out(start, with_work)
        self._manifest.owner = rules.owner
        self._manifest.conversions = conversions
        self._manifest.size_limit = rules.size_limit
        self._manifest.work = {os.fsencode(path): entry for path, entry in work.items()}
        self._manifest.turn = turn
        self._manifest.lent = []
        self._manifest.hidden = list(rules.hidden)
        self._manifest.save(self._manifest_file)
        overwrite(self._state_file, f"{turn} {start} {commit}".encode())

    def _anchor_trees(self, commit: str, rules: TreeRules, work: dict[str, TreeEntry | None]) -> tuple[str, str]:
        """The git trees without the work and with it, safe from the author's `git gc`."""
        objects = self.objects
        hidden = rules.hidden if CHAT in rules.hidden else [*rules.hidden, ATTACHMENTS]
        self._head = commit
        if not rules.project:
            self._head = anchors.hold(objects, self._ref, commit, dict.fromkeys(hidden), "The work tree\n")
        if rules.attached:
            self._head = anchors.hold(objects, self._ref, self._head, rules.attached, "The attached files\n")
        with_work = anchors.hold(objects, self._ref, self._head, work) if work else self._head
        return objects.root(self._head), objects.root(with_work)

    def _empty(self) -> None:
        for stale in (self.path, self._index, Path(f"{self._index}.lock")):
            remove(stale)
        self.path.mkdir(parents=True, exist_ok=True)
        self._manifest = Manifest(folder_mode=self.path.stat().st_mode)

    def _write_excludes(self, patterns: Sequence[str]) -> None:
        if patterns:
            lines = os.fsencode("".join(f"\n{pattern}" for pattern in patterns))
            overwrite(self._excludes, ignoring.of_user(self.objects.git) + lines + b"\n")
        else:
            self._excludes.unlink(missing_ok=True)

    def _prepare_filters(self, writable: Callable[[str], bool]) -> str:
        """Returns a digest of everything outside the tree that decides how git converts files."""
        objects = self.objects
        root = self.objects.root(self._commit)
        found = filters.read(
            objects.git, self._filter_folder, self._repo.root, lambda path: objects.entry(root, path), writable
        )
        if self._filter_folder.is_dir() and os.listdir(self._filter_folder):
            remove(self._filter_folder)
        filters.fill_folder(self._filter_folder, found, objects)
        self._switched_off = found.switched_off
        self._conversions = found.settings
        excludes = {"core.excludesFile": str(self._excludes)} if self._excludes.exists() else {}
        self._git = self._git.using(**filters.variables(OVERRIDES | found.settings | excludes, objects.git))
        return digest(found, peek(self._repo.common / "info/attributes"))

    def _lay_out(self, start: str, with_work: str) -> None:
        layout = Layout(self._repo, self.objects, self._git, self._manifest, self._filter_folder)
        layout.show(start, with_work, clock=self._file_system_time, at_start=self._write_role_git)

    def _file_system_time(self) -> int:
        overwrite(self._state_file, b"busy")
        return self._state_file.stat().st_ctime_ns

    def _write_role_git(self) -> None:
        own = self.path / ".git"
        if not role_git.can_be_reused(own):
            remove(own)
        if self._project:
            self._project.update(self._commit, self._id)
            role_git.make_on_copy(own, self._project.objects, self._commit, self._conversions)
            self._project.share_refs(own)
        elif self._history:
            parent = self._history.update(self._commit)
            root = self.objects.root(self._head)
            head = role_git.commit_on_copy(
                own, self.objects, self._history.objects, root=root, parent=parent, like=self._commit
            )
            role_git.make_on_copy(own, self._history.objects, head, self._conversions)
            if self._shows_tags:
                overwrite(own / "packed-refs", self._history.tags())
        else:
            role_git.make(own, self._repo.common, self._head)
        if self._excludes.exists():
            role_git.exclude_as(own, self._excludes)
        (own / "index").unlink(missing_ok=True)
        shutil.copy2(self._index, own / "index")

    def reserve(self, folders: Collection[str]) -> list[str]:
        """Set folders aside for lent packages, until the tree is laid out again. Returns those that were free.

        What an earlier turn left in such a place, and git ignores, is deleted.
        """
        in_the_way = self._manifest.ignored & set(map(os.fsencode, folders))
        for folder in in_the_way:
            remove(self.path / os.fsdecode(folder))
        self._manifest.ignored -= in_the_way
        free = [folder for folder in folders if not os.path.lexists(self.path / folder)]
        if free:
            self._manifest.lent = [os.fsencode(folder) for folder in free]
            self._manifest.save(self._manifest_file)
            role_git.exclude(self.path / ".git", free)
        return free

    @property
    def ignored_paths(self) -> list[str]:
        """The topmost files and folders that git ignored, and that stayed, when the tree was last laid out."""
        return sorted(map(os.fsdecode, self._manifest.ignored))

    def ignored_now(self) -> list[str]:
        return sorted(map(os.fsdecode, ignored_in(self._git, self._manifest)))

    @property
    def laid_out(self) -> Collection[bytes]:
        return set(self._manifest.paths())

    @property
    def missing_submodules(self) -> list[str]:
        """Those whose commit this machine lacks. Their folders are empty."""
        return sorted(map(os.fsdecode, self._manifest.missing))

    def collect(self) -> Collected:
        """What differs from the commit: the work that was laid out, and what has been changed since."""
        return anchors.persist(self._collect)

    def _collect(self) -> Collected:
        entries, collected = self._changed()
        entries = {os.fsdecode(path): entry for path, entry in self._manifest.work.items()} | entries
        for path, after in sorted(entries.items()):
            if self._manifest.is_project and inside(path, ATTACHMENTS):
                continue  # a formatter may rewrite them, and they have no place in the project
            before = self._committed(path)
            if before != after and not self._is_unfiltered_copy(path, before, after):
                collected.edits.append(Edit(path, before, after))
        if collected.edits:
            anchors.hold(self.objects, self._ref, self._head, {edit.path: edit.after for edit in collected.edits})
        self._looked_into = collected.looked_into
        return collected

    def _is_unfiltered_copy(self, path: str, before: TreeEntry | None, after: TreeEntry | None) -> bool:
        """The role's git has no filters, so it restores a file as it is stored. Encrypting that again would ruin it."""
        if not ((self._history or self._project) and any(key.startswith("filter.") for key in self._conversions)):
            return False
        if not (before and after and before.mode == after.mode and before.mode in (PLAIN, EXECUTABLE)):
            return False
        return worktree.hashed(self._git, [path], "--no-filters")[path] == before

    def _changed(self, only: Collection[str] | None = None) -> tuple[dict[str, TreeEntry | None], Collected]:
        return collecting.collect(self._git, self._manifest, self._shown, self._switched_off, only)

    def _shown(self, path: str) -> TreeEntry | None:
        name = os.fsencode(path)
        return self._manifest.work[name] if name in self._manifest.work else self._committed(path)

    def _survey(self) -> Scan:
        """What was ignored when the tree was laid out is passed over."""
        return survey(self._git, self._manifest, lambda: self._manifest.ignored)

    def rewritten(self, paths: Collection[str]) -> dict[str, TreeEntry]:
        """Those of the laid-out work's `paths` that are still ordinary files, but have changed."""
        if all(self._manifest.is_untouched(self.path, os.fsencode(path)) for path in paths):
            return {}
        entries, _ = self._changed(paths)
        return {
            path: entry
            for path, entry in entries.items()
            if entry and entry.mode in (PLAIN, EXECUTABLE) and entry != self._manifest.work[os.fsencode(path)]
        }

    def _committed(self, path: str) -> TreeEntry | None:
        """The file as the role was shown it."""
        if path.partition("/")[0] in self._manifest.hidden:
            return None
        entry = self.objects.entry(self.objects.root(self._commit), path)
        return None if entry and entry.mode == FOLDER else entry

    def restore(self, sparing: Collection[str]) -> None:
        """Put back the laid-out files that have changed, other than rewrites of those in `sparing`. New files stay."""
        manifest = self._manifest
        found = self._survey()
        spared = {os.fsencode(path) for path in sparing} & found.files.keys()
        paths = [path for path in manifest.changes(found) if manifest.file(path) and path not in spared]
        if paths:
            # It fails for a submodule's files, which are not in the index, and writes the others.
            self._git.attempt("checkout-index", "-f", "-z", "--stdin", stdin=b"\0".join(paths) + b"\0")

    def put_back(self, path: str) -> bool:
        """Make one file as the commit has it, or delete it if it is new. Returns whether there is such a file."""
        entry = self.objects.entry(self.objects.root(self._head), path)
        if entry is None:
            name = os.fsencode(path)
            is_in_submodule = any(name.startswith(folder + b"/") for folder in self._manifest.submodules)
            is_new = name in self._survey().files and not (is_in_submodule and self._manifest.file(name))
            if is_new:
                (self.path / path).unlink()
            return is_new
        if entry.mode in (FOLDER, GITLINK):
            return False
        index = Path(f"{self._index}-put-back")
        for stale in (index, Path(f"{index}.lock")):
            stale.unlink(missing_ok=True)
        git = self._git.using(GIT_INDEX_FILE=str(index))
        git.run("read-tree", self._head)
        git.run("checkout-index", "-f", "--", path)
        return True

    def stored(self, paths: list[str]) -> dict[str, TreeEntry | None]:
        readable = [path for path in paths if is_plain(path) and os.access(self.path / path, os.R_OK)]
        try:
            return worktree.hashed(self._git, readable)
        except GitFailed as error:
            if is_disk_full(error):
                raise
            return worktree.hashed(self._git, readable, "--no-filters")

    def move_aside(self, turn: str, paths: Iterable[str]) -> Path:
        """Keep files without reading them. Returns the folder that they are in."""
        folder = self.path.with_name(f"kept-{turn}")
        for path in paths:
            if (self.path / path).is_file():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (self.path / path).rename(folder / path)
        return folder

    def release(self, *, is_as_collected: bool = False) -> None:
        """The turn's work is safe elsewhere. With `is_as_collected`, nothing has run here since the last `collect`."""
        if is_as_collected and self._looked_into:
            self._manifest.last_survey = LastSurvey(self._looked_into, time.time())
            with suppress(OSError):  # a damaged manifest only has the tree laid out afresh
                self._manifest.save(self._manifest_file)
        overwrite(self._state_file, b"clean")
        anchors.release(self.objects, self._ref)

    def abandoned(self) -> tuple[str, str] | None:
        """The turn and its starting commit, if a dead runner left its work here."""
        match peek(self._state_file).decode().split():
            case [turn, _, commit] if self.path.is_dir() and self.objects.resolve(commit):
                self._commit = self._head = commit
                self._prepare_filters(lambda path: True)
                manifest = Manifest.load(self._manifest_file)
                if manifest is None or manifest.turn != turn:
                    manifest = old_trees.manifest_from_git(self._git, commit)
                    self._manifest_file.unlink(missing_ok=True)
                self._manifest = manifest
                return turn, commit
        return None

    def lock(self) -> IO[bytes] | None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return try_lock(Path(f"{self.path}.lock"))

    def exists(self) -> bool:
        return Path(f"{self.path}.lock").exists()
