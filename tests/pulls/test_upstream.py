import os

import pytest

from covey.engine.pulls import upstream
from covey.errors import BadInput
from covey.protocol.settings.config import Config
from covey.protocol.settings.projects import Project
from covey.protocol.settings.sources import Source
from tests.support.pulls import Person

TOKEN = "invented-token-4f1c9a"


class At:
    def __init__(self, root):
        self.root = root


def config(repo, **project):
    os.environ["FORGE_TOKEN"] = TOKEN
    projects = {"shop": Project(**{"repo": repo, "source": "github"} | project)}
    return Config(format=2, projects=projects, sources={"github": Source(token_env="FORGE_TOKEN")})


@pytest.mark.parametrize(
    ("url", "logs_in"),
    [
        ("https://github.com/Acme/Widgets.git", True),
        ("https://me@github.com/acme/widgets/", True),
        ("git@github.com:acme/widgets.git", False),
        ("ssh://git@github.com:22/acme/widgets", False),
        ("https://github.com.example.org/acme/widgets", False),
        ("http://github.com/acme/widgets", False),
    ],
)
def test_the_token_goes_only_to_its_own_forge_and_into_no_url(tmp_path, url, logs_in):
    origin = upstream.origin_of(At(tmp_path), config(url), "shop")
    assert upstream.forge_of(At(tmp_path), config(url), "shop").name == "acme/widgets"
    assert bool(origin.env) == logs_in and TOKEN not in origin.url


def test_a_checkout_stands_for_the_repository_that_it_was_cloned_from(tmp_path):
    person = Person(tmp_path / "shop")
    with pytest.raises(BadInput, match="repository: owner/name"):
        upstream.origin_of(At(tmp_path), config("shop"), "shop")
    assert (
        upstream.origin_of(At(tmp_path), config("shop", repository="a/b"), "shop").url == "https://github.com/a/b.git"
    )
    person.git("remote", "add", "origin", "https://me:old@github.com/acme/widgets")
    assert upstream.origin_of(At(tmp_path), config("shop"), "shop").url == "https://github.com/acme/widgets"
    assert upstream.origin_of(At(tmp_path), config("shop", source=""), "shop").url == str(person.folder)


def test_an_unknown_source_is_named(tmp_path):
    with pytest.raises(BadInput, match="names the source `gitlab`"):
        upstream.forge_of(At(tmp_path), config("shop", source="gitlab"), "shop")
