"""covey's `commit-msg` hook, and what is about to be committed.

No file of anybody else's is ever moved or changed. Where one is in the way, `core.hooksPath` is pointed at a folder of
covey's own, whose hooks call the original ones where they are.
"""

import os
import shlex
from pathlib import Path

from covey.protocol.snapshot import Edit
from covey.store.git.command import Git
from covey.store.git.objects import parse_raw
from covey.store.repo_paths import RepoPaths, peek

_HOOK = "commit-msg"
_HEAD = "#!/bin/sh\n# Written by `covey hook install`; `covey hook uninstall` removes it.\n"
_SETTING = "core.hooksPath"
_USUAL = (
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit", "prepare-commit-msg"),
    *("post-commit", "pre-rebase", "post-checkout", "post-merge", "pre-push", "post-rewrite", "pre-auto-gc"),
)
"""Passed on even if they are added later. Other hooks change what git does merely by being there."""
_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


def _own_folder(repo: RepoPaths) -> Path:
    return repo.common / "covey-hooks"


def _write(path: Path, body: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(os.fsencode(_HEAD + body))
    path.chmod(0o755)


def _setting(git: Git, *options: str) -> str:
    return os.fsdecode(git.attempt("config", *options, "--get", _SETTING).out).removesuffix("\n")


def install(repo: RepoPaths, command: str) -> Path:
    """`command` is a shell line that gets the message's file. Returns the hook's file."""
    uninstall(repo)
    git = Git.at(repo)
    plain = repo.common / "hooks" / _HOOK
    own = _own_folder(repo)
    run = f'exec {command} "$1"\n'
    configured = _setting(git, "--type=path")
    if not configured and not os.path.lexists(plain) and not plain.parent.is_symlink():
        _write(plain, run)
        return plain
    # Hooks run at the work tree's root, which is where a relative setting starts too.
    folder = Path(configured) if configured else plain.parent
    present = [file.name for file in (repo.root / folder).glob("*") if "." not in file.name and file.is_file()]
    for name in {*_USUAL, *present, _HOOK}:
        original = shlex.quote(os.path.join(".", folder / name))
        call = f'{original} "$@" || exit' if name == _HOOK else f'exec {original} "$@"'
        script = f"if [ -x {original} ]; then {call}; fi\n"
        _write(own / name, script + run if name == _HOOK else script)
    (own / "setting.before").write_bytes(os.fsencode(_setting(git, "--local")))
    git.run("config", "--local", _SETTING, str(own))
    return own / _HOOK


def uninstall(repo: RepoPaths) -> bool:
    """Returns whether there was anything to remove."""
    git = Git.at(repo)
    plain = repo.common / "hooks" / _HOOK
    own = _own_folder(repo)
    had_plain_hook = peek(plain).startswith(_HEAD.encode())
    if had_plain_hook:
        plain.unlink()
    if not own.is_dir():
        return had_plain_hook
    if Path(_setting(git, "--local")).name == own.name:
        before = os.fsdecode(peek(own / "setting.before"))
        git.run("config", "--local", *((_SETTING, before) if before else ("--unset", _SETTING)))
    for file in own.iterdir():
        if file.name == "setting.before" or peek(file).startswith(_HEAD.encode()):
            file.unlink()
    if not any(own.iterdir()):  # another tool may have put its hooks here meanwhile
        own.rmdir()
    return True


def leave_hook_environment() -> str:
    """Drop what git set for the hook, so that no other git process is misled. Returns the commit's index file."""
    index = os.environ.get("GIT_INDEX_FILE", "")
    for name in _PLACES:
        os.environ.pop(name, None)
    return os.path.abspath(index) if index else ""


def head(repo: RepoPaths) -> str:
    return Git.at(repo).attempt("rev-parse", "-q", "--verify", "HEAD").out.decode().strip()


def merging(repo: RepoPaths) -> list[str]:
    return peek(repo.gitdir / "MERGE_HEAD").decode().split()


def staged(repo: RepoPaths, index: str) -> list[Edit]:
    """What the commit will change. Of a merge, only the files that come from neither side as they are."""
    git = Git.at(repo).using(GIT_INDEX_FILE=index) if index else Git.at(repo)
    options = ("--cached", "-z", "--raw", "--no-renames", "--ita-invisible-in-index")
    edits = parse_raw(git.run("diff-index", *options, "HEAD", "--"))
    for other in merging(repo):
        differing = {edit.path for edit in parse_raw(git.run("diff-index", *options, other, "--"))}
        edits = [edit for edit in edits if edit.path in differing]
    return edits


def message(repo: RepoPaths, file: Path) -> str:
    """Without comments and the diff that `git commit -v` adds."""
    written = file.read_bytes().partition(b" ------------------------ >8 ------------------------")[0]
    return Git.at(repo).run("stripspace", "--strip-comments", stdin=written).decode(errors="replace")
