"""The Book page and the file view: what they show, and what the author can do there."""

import json

import pytest
from bs4 import BeautifulSoup

from covey.protocol.tasks import attachments
from covey.protocol.tasks.chains import Chain
from covey.protocol.tasks.task import Task
from covey.protocol.words import searching
from tests.support.books import BOOK, png
from tests.support.page import post, visitor
from tests.support.undoing import edit, turn

ONE = "rozdzialy/1.md"
TALK = (
    "# First talk\n\n[00:00:05] Jan: We waited for the ferry all night.\n\n[00:01:00] Anna: And then?\n\n"
    "[00:12:05] Marta: It was cold. We waited for the ferry all night, [laughs] and it never came. So we walked.\n"
)
CHAPTER = '# The Ferry\n\nIt began in May.\n\nMarta said: "We waited for the *ferry* all night".\n'
ROLES = {"redaktor": {"runtime": "attached"}}
PISARZ = {"runtime": "command", "command": 'sh "$COVEY_WORKSPACE/../script"', "writes": ["/rozdzialy/"]}


def page(client, address, code=200):
    response = client.get(address)
    assert response.status_code == code, response.text
    return BeautifulSoup(response.text, "html.parser")


def words(element):
    return " ".join(element.text.split())


def upload(client, *files, code=200, **fields):
    sent = [("files", file) for file in files]
    response = client.post("/book/import", files=sent, data=fields, headers={"accept": "application/json"})
    assert response.status_code == code, response.text
    return response.json()


def test_the_book_is_listed_and_a_chapter_has_its_notes_pictures_and_neighbours(make_team):
    team = make_team(ROLES, files=BOOK | {"kanon/fakty.md": "# Fakty\n"})
    with visitor(team) as client:
        book = page(client, "/book")
        assert [link.text for link in book.select("#chapters .said")] == ["Prom", "Powódź", "Most"]
        assert "Fact check: not yet" in book.select_one("#chapters li").text
        assert book.select_one("#canon a")["href"] == "/files/kanon/fakty.md"
        variant = page(client, book.select_one("#variants .button")["href"])
        assert [link.text for link in variant.select("#sides a")] == ["rozdzialy/2.md", "rozdzialy/warianty/2.md"]

        chapter = page(client, f"/files/{ONE}")
        text = chapter.select_one("#text")
        assert text["lang"] == "pl" and "„Rzeka nie czeka”" in text.text
        assert "Nagranie pierwsze." in text.select_one(text.select_one(".note")["href"]).text
        picture = client.get(text.img["src"])
        assert (picture.headers["content-type"], picture.content) == ("image/png", BOOK["obrazy/prom rano.png"])
        assert [link["href"] for link in chapter.select("#onward a")] == [
            "/files/paratekst/wstep.md",
            "/files/rozdzialy/2.md",
        ]
        links = page(client, "/files/rozdzialy/2.md").select("#text a:not([class])")
        assert [link["href"] for link in links] == ["https://example.org/a?b=1", "/files/kanon/fakty.md"]


def test_only_committed_files_are_shown_and_none_can_run(make_team):
    script = "<script>go()</script>"
    files = {"a.html": script, "a.svg": f"<svg>{script}</svg>", "fake.png": script, "ż #?.md": f"{script} ![x](a.svg)"}
    team = make_team(ROLES, files=files | {"real.bin": png(2, 2)})
    (team.root.parent / "outside.txt").write_text("private words")
    (team.root / "link.txt").symlink_to("../outside.txt")
    team.commit("A link")
    team.git("switch", "-qc", "side")
    team.write("draft.md", "private words")
    team.commit("On another branch")
    side = team.git("rev-parse", "HEAD")
    team.git("switch", "-q", "main")
    team.write("loose.md", "private words")
    team.write("build/book.pdf", "private words")
    with visitor(team) as client:
        listed = {link.text: link["href"] for link in page(client, "/book").select("#files a")}
        assert "loose.md" not in listed
        for name in files:
            shown = page(client, listed[name]).select_one("#text")
            assert script in shown.text and not shown.select("script, svg, img")
            assert client.get(listed[name].replace("/files/", "/images/")).status_code == 404
        assert page(client, "/files/real.bin").select_one("#picture")
        hidden = [
            "loose.md",
            "link.txt",
            ".git/config",
            "%2e%2e/outside.txt",
            f"draft.md?at={side}",
            "draft.md?at=side",
        ]
        for address in [*(f"/files/{path}" for path in hidden), "/files/a%00", "/build/book.pdf", "/compare"]:
            assert "private words" not in page(client, address, 404).text


def test_a_paragraph_tells_its_turn_and_order_and_the_turn_is_compared_and_undone(make_team):
    team = make_team({"pisarz": PISARZ}, files={ONE: CHAPTER})
    taken = turn(team, edit("May", "June", ONE))
    with visitor(team) as client:
        marks = page(client, f"/files/{ONE}").select("#text .pilcrow")
        written, changed = page(client, marks[1]["href"]).select(".deeds li")
        assert words(written).startswith("Written: you")
        assert "pisarz" in changed.text and "On your order: Work on the chapter" in words(changed)
        assert [link["href"] for link in changed.select("a")] == [f"/turns/{taken.id}", f"/tasks/{taken.task}"]
        assert len(page(client, marks[2]["href"]).select(".deeds li")) == 1

        older, newer = reversed(page(client, f"/versions/{ONE}").select("#left option")[:2])
        compared = page(client, f"/compare?left={older['value']}&right={newer['value']}")
        assert (compared.select_one("#pairs del").text, compared.select_one("#pairs ins").text) == ("May.", "June.")

        assert ONE in post(client, f"/turns/{taken.id}/undo", path=ONE)
        assert team.read(ONE) == CHAPTER
        put_back = page(client, f"/passage/{ONE}?line=3")
        assert put_back.select_one(".undo form")["action"] == f"/turns/{team.turns()[-1].id}/undo"
        assert "June" in page(client, marks[1]["href"]).select_one(".selected").text  # as it was when it was shown


def test_a_quotation_opens_where_its_speaker_said_it(make_team):
    more = (
        '\nMarta said: "It was cold […] and it never came".\n\n'
        "> all night, and it never came\n\n"
        'Anna said: "It was cold. We waited".\n\nShe wrote: "We waited for the bus all day".\n\n'
        'She wrote: "Nobody here owns purple giraffes".\n'
    )
    team = make_team(ROLES, files={ONE: CHAPTER + more, "zapisy/talk.md": TALK})
    with visitor(team) as client:
        links = page(client, f"/files/{ONE}").select(".quotation:not([tabindex])")
        fair, cut, aside, misplaced, near, invented = (
            page(client, link["href"]).select_one("#account") for link in links
        )
        assert "agrees" in fair.text and words(fair.select_one(".quoted .meta")) == "Marta 00:12:05"
        assert fair.mark.text == "We waited for the ferry all night,"
        assert "Marta: It was cold" in page(client, fair.select_one(".button")["href"]).select_one("#here").text
        assert [mark.text for mark in cut.select("mark")] == ["It was cold.", "and it never came."]
        assert aside.mark.text == "all night, [laughs] and it never came."
        assert "objects" in misplaced.text and "Marta" in misplaced.select_one(".quoted").text
        assert "do not have" in near.text and "waited for the ferry" in near.mark.text
        assert "do not have" in invented.text and not invented.select(".spoken")
        page(client, f"/quotation/{ONE}?number=7", 404)


@pytest.mark.heavy
def test_an_order_carries_its_passage_without_making_it_the_authors_words(make_team):
    team = make_team(ROLES | {"krytyk": {"runtime": "attached"}}, files={ONE: CHAPTER + "\nNowak came.\n"})
    passage = '@redaktor "Nobody owns purple giraffes"\n\nNowak came.'
    with visitor(team) as client:
        assert f"{ONE}:7" in post(client, "/book/forbid", name="Nowak")
        assert "not one name" in post(client, "/book/forbid", 400, name="1, 2")
        order = {"path": ONE, "line": "5", "passage": passage}
        assert "Say what" in post(client, "/book/order", 400, **order, text=" ")
        assert "krytyk has your order" in post(client, "/book/order", **order, text="@krytyk She never said so")
    (task,) = team.records(Task)
    assert task.role == "krytyk" and "She never said so" in task.body and f"{ONE}, line 5" in task.body
    carried = team.git("show", f"main:{task.attachments[0]}")
    assert "purple giraffes" in carried and "[name] came." in carried
    with team.ws.read() as snapshot:
        (said,) = searching.evidence(snapshot).values()
        assert "> > [name] came." in attachments.listing(snapshot, task)  # the role need not open the file
    assert "never said so" in said and "giraffes" not in said


def test_dropped_files_are_imported_or_refused_together(make_team):
    team = make_team(ROLES, files={ONE: CHAPTER})
    talk = ("../../talk.txt", "Marta: Rzeka nie czeka na żaden prom.\nJan: Wiem.\n".encode("cp1250"))

    def chat(title):
        message = {"sender": "human", "text": f"About {title}", "created_at": "2026-01-01T10:00:00Z"}
        return {"uuid": title, "name": title, "chat_messages": [message]}

    export = ("conversations.json", json.dumps([chat("Ferry"), chat("Taxes")]).encode())
    with visitor(team) as client:
        assert "256 MiB" in page(client, "/book").select_one("#import").text
        assert "such as `cp1250`" in upload(client, talk, code=400)["message"]
        refused = upload(client, talk, ("tape.mp3", b"ID3"), code=400, encoding="cp1250")
        assert refused["message"].startswith("tape.mp3 is a recording") and not (team.root / "zapisy").exists()
        assert upload(client, talk, encoding="cp1250")["message"] == "talk.txt is now in zapisy/talk.md."
        assert "żaden prom" in team.read("zapisy/talk.md")
        assert "already" in upload(client, talk, encoding="cp1250")["message"]
        choices = {description.split()[0]: id for id, description in upload(client, export)["choices"]}
        upload(client, export, match=choices["Ferry"])
        assert sorted(file.stem.split("-")[-1] for file in (team.root / "zapisy").iterdir()) == ["ferry", "talk"]
        assert "is a picture" in upload(client, ("larger than a form.png", b"a" * 5_000_000), code=400)["message"]
        assert client.post("/book/import", headers={"content-length": str(2**28 + 1)}).status_code == 413


def test_two_texts_are_compared_without_their_markdown_marks(make_team):
    left = "# The <b>Ferry\n\nIt took *all night*,[^1] see [the map](map.md).\n\n***\n\n`<i>` ![<img src=x>](a.png)\n"
    files = {ONE: left, "rozdzialy/1-v2.md": left.replace("*all night*", "*all* **day**"), "a.html": "<b>*a*</b>\n"}
    with visitor(make_team(ROLES, files=files)) as client:
        pairs = page(client, f"/compare?left=:{ONE}&right=:rozdzialy/1-v2.md").select_one("#pairs")
        shown = ["The <b>Ferry", "It took all night,1 see the map.", "* * *", "<i> [<img src=x>]"]
        assert [side.text for side in pairs.select(".left")] == shown
        assert [marked.text for marked in pairs.select("del em, ins strong")] == ["night", "day"]
        assert page(client, "/compare?left=:a.html&right=:a.html").select_one("#pairs .left").text == "<b>*a*</b>"


def test_a_comment_in_the_canon_is_set_as_a_note(make_team):
    with visitor(make_team(ROLES, files={"kanon/fakty.md": "<!-- only <b>facts -->\n- Born in May.\n"})) as client:
        assert page(client, "/files/kanon/fakty.md").select_one("#text .meta").text == "only <b>facts"


def test_one_button_orders_the_checks_that_are_due_and_only_once(make_team):
    team = make_team(ROLES | {"kontroler": {"runtime": "attached"}}, "reviewers: [kontroler]\n", {ONE: CHAPTER})
    with visitor(team) as client:
        action = page(client, "/book").select_one("#update")["action"]
        assert post(client, action) == post(client, action) == "1 chain is in the queue."
    (chain,) = team.records(Chain)
    assert ONE in chain.body
