"""The commands on the walk-through pages work, with the shipped roles and a scripted model."""

import json
import re

import pytest

from tests.support.books import archived, install_typesetters, pdf_pages
from tests.support.model_server import ModelServer, call, together
from tests.support.sources import chatgpt, docx, zipped
from tests.support.team import git
from tests.support.walkthrough import commands, follow


def hand_in(path, content, summary="Done", **verdict):
    return together(call("write_file", path=path, content=content), call("done", summary=summary, **verdict))


def walk(page, folder, *steps):
    with ModelServer(*steps) as server:
        env = {"OPENAI_API_KEY": "invented-key", "OPENAI_BASE_URL": server.url}
        for who in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{who}_NAME": "Author", f"GIT_{who}_EMAIL": "author@example.org"}
        said = follow(page, folder, env)
    assert len(server.requests) == len(steps), said
    return server.requests


def reviews(number):
    return [
        hand_in(f"raporty/kontroler/{number}.md", "No findings.\n", accept=True),
        hand_in(f"raporty/krytyk/{number}.md", "Ready.\n", accept=True),
    ]


def chapter(number, text):
    passages = hand_in(f"raporty/sufler/{number}.md", "> The ferry stopped in the autumn.\n")
    return [passages, hand_in(f"rozdzialy/{number}.md", text), *reviews(number)]


@pytest.mark.heavy
def test_the_book_page(tmp_path, each_covey, tools):
    install_typesetters(tools)
    said = "Marta: The river doesn't wait for anybody. We were up at four, all of us, even the dog."
    (tmp_path / "marta.docx").write_bytes(docx(said))
    conversations = [chatgpt("The river", "The ferry stopped in the autumn.", "Why?"), chatgpt("Taxes", "Help", "Yes")]
    (tmp_path / "chatgpt-export.zip").write_bytes(zipped({"conversations.json": json.dumps(conversations)}))
    first = "# One\n\nMarta woke early.\n\n“We were up at four […] even the dog.”\n\n— Is anybody on the far bank?\n"
    translated = "# One\n\nMarta rose early.\n\n“We rose at four, the dog too.”\n"
    walk(
        "book-team.md",
        tmp_path,
        hand_in("kanon/fakty.md", "- Marta Wrona was born in 1951.\n"),
        hand_in("raporty/sufler/01.md", "> The river doesn't wait for anybody.\n"),
        hand_in("rozdzialy/01.md", "# One\n\n“The river never waits for anybody.”\n"),
        hand_in("rozdzialy/01.md", first),
        *reviews("01"),
        hand_in("rozdzialy/en/01.md", translated),
        together(call("queue", chain="rozdzial", orders=["Chapter 2", "Chapter 3"]), call("done", summary="Queued")),
        *chapter("02", "# Two\n\n“The ferry stopped in the autumn.”\n"),
        *chapter("03", "# Three\n\nThen came the winter.\n"),
        hand_in("kanon/poprawki.md", "- Marta → Hanna\n"),
        hand_in("rozdzialy/01.md", first.replace("Marta", "Hanna")),
        call("done", summary="No findings", accept=True),
        hand_in("rozdzialy/en/01.md", translated.replace("Marta", "Hanna")),
    )
    book = tmp_path / "my-book"
    tags = [subject.split()[0] for subject in git(book, "log", "--reverse", "--format=%s").split("\n")]
    assert " ".join(tag.strip("[]") for tag in tags if tag.isupper()) == (
        "RED SU PC KO KR TL RED SU PC KO KR SU PC KO KR RED PC KO TL"
    )
    pdf = " ".join(pdf_pages(book / "build/book.pdf"))
    for text in (pdf, archived(book / "build/book.epub"), archived(book / "build/book.docx")):
        assert "Hanna woke early" in text and "the winter" in text and "Marta" not in text
    assert git(book, "status", "--porcelain") == ""
    assert not re.search(r"\bgit\b|\.ya?ml", "".join(commands("book-team.md")))


@pytest.mark.heavy
def test_the_software_page(tmp_path, each_covey):
    def total(parameters, result):
        return f"def total({parameters}):\n    return {result}\n"

    requests = walk(
        "software-team.md",
        tmp_path,
        together(call("delegate", title="Add it", role="implementer"), call("done", summary="Add a parameter")),
        hand_in("shop.py", total("prices, discount", "sum(prices) - discount")),
        hand_in("shop.py", total("prices, discount=0", "sum(prices) - discount"), "Let total() take a discount"),
        call("done", summary="Changes needed\n\nshop.py:2 can go negative.", send_back=True),
        hand_in(
            "shop.py",
            total("prices, discount=0", "max(0, sum(prices) - discount)"),
            "Keep the total from going below zero",
        ),
        call("done", summary="Accepted", accept=True),
        hand_in("plans/cents.md", "Use round().\n"),
        hand_in("shop.py", total("prices", "round(sum(prices), 2)"), "Round totals to cents"),
        call("done", summary="Accepted", accept=True),
    )
    for told in ("Add a parameter", "+    return sum(prices) - discount", "unittest discover", "`send_back: true`"):
        assert told in requests[3].text
    assert "can go negative" in requests[4].text and "Use round()." in requests[8].text
    shop = tmp_path / "shop"
    branch = git(shop, "branch", "--list", "covey/*")
    assert git(shop, "diff", "--name-only", "main", branch) == "shop.py"
    assert git(shop, "log", "--format=%s", branch).split("\n") == [
        "Keep the total from going below zero",
        "Let total() take a discount",
        "Start",
    ]
    assert "round(" in git(shop, "show", "team:shop.py") and git(shop, "log", "--format=%s", "main") == "Start"
