"""The first copy of a project's history takes the clone's objects as they are packed."""

import pytest

from covey.store.git.objects import Objects
from covey.store.projects.history import ProjectHistory
from covey.store.repo_paths import repo_at
from covey.store.turns import inventory
from tests.support.projects import Repository
from tests.support.team import git


def copied(source, folder):
    objects = Objects(repo_at(source))
    try:
        ProjectHistory(folder, objects).update(git(source, "rev-parse", "main"), "tree")
    finally:
        objects.close()
    assert inventory.is_whole(folder)
    git(folder, "--git-dir=.", "fsck", "--no-dangling")
    return lambda *words: git(folder, "--git-dir=.", *words)


def test_only_the_tag_is_fetched_and_other_branches_stay_out(tmp_path):
    shop = Repository(tmp_path, subjects=("Start", "Second"))
    shop.git("tag", "-am", "A release", "v1")
    shop.git("switch", "-qc", "refused")
    refused = shop.commit("Refused", {"app.py": "refused work\n"})
    in_copy = copied(shop.root, tmp_path / "copy")

    assert in_copy("describe", "refs/trees/tree") == "v1"
    assert refused not in in_copy("cat-file", "--batch-all-objects", "--batch-check")
    sizes = [int.from_bytes(pack.read_bytes()[8:12]) for pack in (tmp_path / "copy/objects/pack").glob("*.pack")]
    assert sorted(sizes) == [1, 4]  # the tag; two commits, their tree and their file


@pytest.mark.parametrize(("name", "options", "commits"), [("shallow", ["--depth=1"], "1"), ("a:b", [], "2")])
def test_a_clone_that_cannot_be_borrowed_from_is_fetched(tmp_path, name, options, commits):
    shop = Repository(tmp_path, subjects=("Start", "Second"))
    git(tmp_path, "clone", "-q", "--template=", *options, shop.root.as_uri(), tmp_path / name)
    assert copied(tmp_path / name, tmp_path / "copy")("rev-list", "--count", "refs/trees/tree", "--") == commits
