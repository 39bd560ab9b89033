import pytest

from tests.support.pulls import GitHubProject, Person
from tests.support.team import git


@pytest.fixture
def person(tmp_path):
    """Has a checkout of the bare repository `shop.git`, whose `main` has one file."""
    git(tmp_path, "init", "-q", "--bare", "-b", "main", "--template=", "shop.git")
    someone = Person(tmp_path / "checkout", tmp_path / "shop.git")
    someone.commit("shared", "first\n")
    someone.git("push", "-q", "origin", "main")
    return someone


@pytest.fixture
def github(person, tmp_path):
    with GitHubProject(tmp_path / "shop.git") as system:
        yield system
