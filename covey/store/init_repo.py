"""Making a workspace's repository and its first commit."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

from covey.errors import BadInput
from covey.protocol.snapshot import EXECUTABLE, PLAIN, TreeEntry
from covey.store.git import setting_up
from covey.store.git.command import Git, names
from covey.store.git.objects import Objects
from covey.store.repo_paths import RepoPaths, repo_at

NEW_BRANCH = "main"
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


class File(NamedTuple):
    data: bytes
    executable: bool = False


class NewWorkspace(NamedTuple):
    """Where a workspace is to be, before anything is written."""

    root: Path
    repo: RepoPaths | None = None
    """`None` if the repository is still to be made."""
    branch: str = NEW_BRANCH

    def _listed(self, *args: str) -> set[str]:
        return set(names(Git.at(self.repo).attempt(*args).out)) if self.repo else set()

    def committed(self, paths: Sequence[str]) -> set[str]:
        return self._listed("ls-tree", "-rz", "--name-only", "HEAD", "--", *paths)

    def changed(self, paths: Sequence[str]) -> set[str]:
        """Those with staged or unstaged work."""
        rows = self._listed("status", "-z", "--porcelain", "--no-renames", "--untracked-files=no", "--", *paths)
        return {row[len("XY ") :] for row in rows}


def survey(folder: Path, *, own: bool = False) -> NewWorkspace:
    """A folder belongs to the repository around it, unless that plainly holds something else, or `own` says so."""
    setting_up.require_version()
    folder = folder.resolve()
    nearest = next(place for place in (folder, *folder.parents) if place.exists())
    if not nearest.is_dir():
        raise BadInput(f"{nearest} is a file.", "Name a folder.")
    repo = next(filter(None, map(repo_at, (folder, *folder.parents))), None)
    if repo is None or (repo.root != folder and (own or _holds_something_else(repo, folder))):
        if (folder / "HEAD").is_file() and (folder / "objects").is_dir():
            raise BadInput(f"{folder} is a bare repository.", "Clone it, and run `covey init` in the clone.")
        return NewWorkspace(folder)
    if any((repo.gitdir / name).exists() for name in _UNFINISHED):
        raise BadInput(f"A merge, rebase or cherry-pick is under way in {repo.root}.", "Finish or abort it first.")
    git = Git.at(repo)
    git.run("rev-parse", "--git-dir")
    head = os.fsdecode(git.attempt("symbolic-ref", "-q", "HEAD").out).strip()
    if not head:
        raise BadInput(f"{repo.root} is on no branch.", "Switch to the branch that the team should work on.")
    return NewWorkspace(repo.root, repo, head.removeprefix("refs/heads/"))


def _holds_something_else(repo: RepoPaths, folder: Path) -> bool:
    """An ignored folder, or an untracked one in a home folder that is kept in git."""
    git = Git.at(repo)
    path = str(folder.relative_to(repo.root))
    if git.run("ls-files", "--", path):
        return False
    ignored = git.using(GIT_LITERAL_PATHSPECS="0").attempt("check-ignore", "-q", "--", f"./{path}/").code == 0
    return ignored or repo.root == Path.home().resolve()


def write_and_commit(workspace: NewWorkspace, files: Mapping[str, File], message: str) -> None:
    """Write these files and commit them, and nothing else. If that fails, the folder's files are as they were."""
    with ExitStack() as undo:
        for path, file in files.items():
            _write(workspace.root / path, file, undo)
        repo = workspace.repo or setting_up.make_repository(workspace.root, workspace.branch)
        _commit(repo, f"refs/heads/{workspace.branch}", files, message, undo)
        undo.pop_all()


def _write(path: Path, file: File, undo: ExitStack) -> None:
    for folder in reversed(path.parents):
        if not folder.exists():
            folder.mkdir()
            undo.callback(_remove_if_empty, folder)
    if path.exists():
        before = path.read_bytes()
        if not file.data.startswith(before):
            raise BadInput(f"{path} has just changed.", "Run the command again.")
        undo.callback(os.truncate, path, len(before))
        with path.open("ab") as stream:
            stream.write(file.data[len(before) :])
    else:
        with path.open("xb") as stream:
            undo.callback(path.unlink)
            stream.write(file.data)
    if file.executable:
        path.chmod(0o755)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _commit(repo: RepoPaths, ref: str, files: Mapping[str, File], message: str, undo: ExitStack) -> None:
    git = Git.at(repo)
    oids = git.line("hash-object", "-w", "--", *files).split()
    entries = {
        path: TreeEntry(EXECUTABLE if file.executable else PLAIN, oid)
        for (path, file), oid in zip(files.items(), oids, strict=True)
    }
    with repo.locked(), closing(Objects(repo)) as objects:
        parent = objects.resolve(ref) or ""
        tree = objects.edit(objects.root(parent) if parent else objects.write("tree", b""), entries)
        signed = git.attempt("config", "--type=bool", "commit.gpgsign").out.strip() == b"true"
        options = ["-S"] if signed else []
        if parent:
            options += ["-p", parent]
        commit = git.using(**objects.identity()).line("commit-tree", *options, tree, stdin=message.encode())
        # The index goes first: a commit of the author's in between then cannot drop the new files.
        staged = git.run("ls-files", "-sz", "--", *files)
        rows = "".join(f"{entry.mode} {entry.oid}\t{path}\0" for path, entry in entries.items())
        git.run("update-index", "-z", "--index-info", stdin=os.fsencode(rows))
        undo.callback(git.attempt, "update-index", "-z", "--index-info", stdin=staged)
        undo.callback(git.attempt, "update-index", "--force-remove", "--", *files)
        git.run("update-ref", "-m", "covey init", ref, commit, parent)
    git.attempt("update-index", "-q", "--refresh")
