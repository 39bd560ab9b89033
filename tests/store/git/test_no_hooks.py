"""covey's git runs none of the checkout's hooks, which may run what a role wrote."""

import hashlib
import os

import pytest

from tests.support.store import WORK, hook
from tests.support.team import git

HOOKS = ("pre-push", "reference-transaction", "post-index-change", "post-checkout", "pre-auto-gc", "post-merge")


@pytest.mark.parametrize("folder", [".git", "own"])
def test_only_the_remotes_hooks_run(make_team, tmp_path, folder):
    team = make_team({"a": WORK}, files={"own/file": ""}, remote=True)
    for name in (*HOOKS, "monitor"):
        hook(team.root / folder, name, f"echo {name} >> {tmp_path}/ran; exit 1")
    hook(team.remote, "post-receive", f"echo post-receive >> {tmp_path}/ran")
    team.git("config", "core.hooksPath", team.root / folder / "hooks")
    team.git("config", "core.fsmonitor", team.root / folder / "hooks/monitor")
    team.append("SKRZYNKA.md", "- @a Typed\n")
    team.dispatch()
    assert git(team.remote, "show", "main:out/done.md")
    assert set((tmp_path / "ran").read_text().split()) == {"post-receive"}


@pytest.mark.heavy
def test_lfs_files_arrive(make_team, tools, tmp_path):
    os.environ["PATH"] += f":{tools}/git-lfs/bin"
    git(tmp_path, "lfs", "install", "--skip-repo")
    attributes = {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"}
    team = make_team({"a": "mkdir -p out; echo A picture > out/cover.bin"}, files=attributes, remote=True)
    team.git("config", "remote.origin.url", team.remote.as_uri())
    hook(team.root / ".git", "pre-push", f"touch {tmp_path}/ran")
    team.add()
    team.dispatch()
    assert hashlib.sha256(b"A picture\n").hexdigest() in git(team.remote, "show", "main:out/cover.bin")
    assert team.clone("other", "--no-local").read("out/cover.bin") == team.read("out/cover.bin") == "A picture\n"
    assert not (tmp_path / "ran").exists()
