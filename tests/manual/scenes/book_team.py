import json
import re

from tests.manual.pages import ROOT, commands
from tests.manual.scene import hand_in
from tests.support.books import archived, install_typesetters, pdf_pages
from tests.support.model_server import call, together
from tests.support.sources import chatgpt, docx, zipped
from tests.support.team import git


def reviews(number):
    return [
        hand_in(f"raporty/kontroler/{number}.md", "No findings.\n", accept=True),
        hand_in(f"raporty/krytyk/{number}.md", "Ready.\n", accept=True),
    ]


def chapter(number, text):
    passages = hand_in(f"raporty/sufler/{number}.md", "> The ferry stopped in the autumn.\n")
    return [passages, hand_in(f"rozdzialy/{number}.md", text), *reviews(number)]


def arrange(scene):
    install_typesetters(scene.tools)
    said = "Marta: The river doesn't wait for anybody. We were up at four, all of us, even the dog."
    scene.write("marta.docx", docx(said))
    conversations = [chatgpt("The river", "The ferry stopped in the autumn.", "Why?"), chatgpt("Taxes", "Help", "Yes")]
    scene.write("chatgpt-export.zip", zipped({"conversations.json": json.dumps(conversations)}))
    first = "# One\n\nMarta woke early.\n\n“We were up at four […] even the dog.”\n\n— Is anybody on the far bank?\n"
    translated = "# One\n\nMarta rose early.\n\n“We rose at four, the dog too.”\n"
    scene.play(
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
    yield
    book = scene.folder / "my-book"
    tags = [subject.split()[0] for subject in git(book, "log", "--reverse", "--format=%s").split("\n")]
    assert " ".join(tag.strip("[]") for tag in tags if tag.isupper()) == (
        "RED SU PC KO KR TL RED SU PC KO KR SU PC KO KR RED PC KO TL"
    )
    pdf = " ".join(pdf_pages(book / "build/book.pdf"))
    for text in (pdf, archived(book / "build/book.epub"), archived(book / "build/book.docx")):
        assert "Hanna woke early" in text and "the winter" in text and "Marta" not in text
    assert git(book, "status", "--porcelain") == ""
    assert not re.search(r"\bgit\b|\.ya?ml", commands(ROOT / "docs/book-team.md"))
