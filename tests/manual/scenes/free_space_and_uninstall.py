from tests.support.team import git


def arrange(scene):
    workspace = scene.folder / "blank"
    own_hook = workspace / ".git/hooks/commit-msg"

    def use_more_of_covey():
        scene.write(own_hook, '#!/bin/sh\necho "Seen by my hook" >> "$1"\n')
        own_hook.chmod(0o755)
        scene.shell.run("covey forbid Wywiałkowicz")

    scene.before("covey hook install", use_more_of_covey)
    yield
    committed = {workspace / name for name in git(workspace, "ls-files").splitlines()}
    assert set(scene.home.rglob("covey*")) <= committed
    assert "covey" not in git(workspace, "for-each-ref") + git(workspace, "config", "--list")
    assert git(workspace, "status", "--short") == ""
    git(workspace, "commit", "--allow-empty", "-m", "Without covey")
    assert "Seen by my hook" in git(workspace, "log", "-1")
    git(workspace, "fsck", "--full")
