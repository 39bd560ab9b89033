"""Work can be done in a repository that is no workspace."""

import subprocess
from contextlib import closing

from covey.store.git import history
from covey.store.git.objects import Objects
from covey.store.repo_paths import find_repo
from covey.store.turns import kept
from covey.store.turns.private_tree import PrivateTree
from covey.store.turns.tree_rules import TreeRules

RULES = TreeRules(hidden=(), size_limit=10_000, writable=lambda path: True)


def test_work_is_laid_out_collected_kept_and_merged_in_another_repository(make_team, tmp_path):
    team = make_team({})
    workspace_refs = team.git("for-each-ref")
    project = tmp_path / "project"
    (project / "tasks").mkdir(parents=True)

    def git(*args):
        return subprocess.run(["git", *args], cwd=project, check=True, capture_output=True, text=True).stdout.strip()

    def commit(text):
        (project / "tasks/build.py").write_text(text)
        git("add", ".")
        git("commit", "-qm", "Change the build")
        return git("rev-parse", "HEAD")

    git("init", "-q")
    git("config", "user.name", "Ann")
    git("config", "user.email", "ann@example.org")
    base = commit("a\nb\nc\nd\n")
    repo = find_repo(project)
    with closing(Objects(repo)) as objects:
        tree = PrivateTree(repo, objects, "0")
        assert tree.path != PrivateTree(team.ws.repo, team.ws.store.objects, "0").path
        with tree.lock():
            tree.reset("first", base, RULES)
            assert sorted(path.name for path in tree.path.iterdir()) == [".git", "tasks"]
            (tree.path / "tasks/build.py").write_text("A\nb\nc\nd\n")
            (tree.path / "new.txt").write_text("new\n")
            edits = tree.collect().edits
            assert [edit.path for edit in edits] == ["new.txt", "tasks/build.py"]
            ref = kept.keep(objects, "first", base, {edit.path: edit.after for edit in edits}, team.ws.now())
            tree.release()

            later = commit("a\nb\nc\nD\n")
            git("gc", "-q", "--prune=now")
            assert kept.load(objects, ref) == edits
            merged, conflicts = kept.rebase(objects, edits, later)
            assert conflicts == []
            tree.reset("second", later, RULES, merged)
            assert (tree.path / "tasks/build.py").read_text() == "A\nb\nc\nD\n"
            assert (tree.path / "new.txt").read_text() == "new\n"
        assert [found.oid for found in history.commits(objects.git, later, "--", "tasks")] == [later, base]

    assert git("status", "--porcelain") == ""
    assert team.git("for-each-ref") == workspace_refs
    assert team.ws.store.objects.resolve(f"{base}^{{tree}}") is None
