"""The commands on the walk-through pages work, with the shipped roles and a scripted model."""

import pytest

from tests.support.model_server import ModelServer, call, together
from tests.support.team import git
from tests.support.walkthrough import follow


def hand_in(path, content, summary="Done", **verdict):
    return together(call("write_file", path=path, content=content), call("done", summary=summary, **verdict))


def walk(page, folder, *steps):
    with ModelServer(*steps) as server:
        env = {"OPENAI_API_KEY": "invented-key", "OPENAI_BASE_URL": server.url}
        for who in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{who}_NAME": "Author", f"GIT_{who}_EMAIL": "author@example.org"}
        said = follow(page, folder, env)
    assert len(server.requests) == len(steps), said


def test_the_book_page(tmp_path, each_covey):
    walk(
        "book-team.md",
        tmp_path,
        hand_in("kanon/fakty.md", "- Marta Wrona was born in 1951.\n"),
        hand_in("raporty/sufler/01.md", "> The river doesn't wait for anybody.\n"),
        hand_in("rozdzialy/01.md", "# One\n\n“The river never waits for anybody.”\n"),
        hand_in(
            "rozdzialy/01.md", "# One\n\n“We were up at four […] even the dog.”\n\n— Is anybody on the far bank?\n"
        ),
        hand_in("raporty/kontroler/01.md", "No findings.\n", accept=True),
        hand_in("raporty/krytyk/01.md", "Ready.\n", accept=True),
        hand_in("rozdzialy/en/01.md", "# One\n\n“We rose at four, the dog too.”\n"),
    )
    tags = [subject.split()[0] for subject in git(tmp_path / "my-book", "log", "--reverse", "--format=%s").split("\n")]
    assert [tag for tag in tags if tag.isupper()] == ["[RED]", "[SU]", "[PC]", "[KO]", "[KR]", "[TL]"]


@pytest.mark.heavy
def test_the_software_page(tmp_path, each_covey):
    walk(
        "software-team.md",
        tmp_path,
        hand_in("plans/discount.md", "Add a parameter.\n"),
        hand_in("shop.py", "def total(prices, discount):\n    return sum(prices) - discount\n"),
        hand_in("shop.py", "def total(prices, discount=0):\n    return sum(prices) - discount\n"),
        call("done", summary="Accepted", accept=True),
    )
    assert "discount=0" in git(tmp_path / "shop", "show", "team:shop.py")
    assert "discount" not in git(tmp_path / "shop", "show", "main:shop.py")
