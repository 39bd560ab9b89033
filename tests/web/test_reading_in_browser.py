"""Reading, commenting, importing and downloading in Chromium."""

import json

import pytest

from covey.protocol.tasks.task import Task
from tests.support.accessibility import violations
from tests.support.books import BOOK, archived, install_typesetters
from tests.support.undoing import edit, turn
from tests.web.test_browser import expect, visit  # noqa: F401
from tests.web.test_reading import CHAPTER, ONE, PISARZ, ROLES, TALK

pytestmark = pytest.mark.heavy

PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True}
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def go(page, path):
    page.goto(f"{page.evaluate('location.origin')}{path}")


def test_by_keyboard_a_paragraph_tells_its_order_and_a_quotation_its_transcript(make_team, visit, expect):  # noqa: F811
    team = make_team(ROLES | {"pisarz": PISARZ}, files={ONE: CHAPTER, "zapisy/talk.md": TALK})
    turn(team, edit("May", "June", ONE))
    page = visit(team)
    go(page, "/book")
    page.get_by_role("link", name="The Ferry").click()
    side = page.get_by_role("complementary")
    paragraph = page.get_by_role("link", name="Who wrote “It began in June.”?")
    page.get_by_role("link", name="Versions").focus()
    for key in ("Tab", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(side).to_contain_text("On your order: Work on the chapter", use_inner_text=True)
    expect(side).to_be_focused()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    expect(side.locator("mark")).to_have_text("We waited for the ferry all night,")
    expect(side).to_contain_text("Marta 00:12:05")
    page.keyboard.press("Escape")
    expect(side).to_be_hidden()
    expect(page.locator(".quotation").first).to_be_focused()

    paragraph.press("Enter")
    side.get_by_text("Undo…").click()
    side.get_by_role("button", name="Undo it in this file").click()
    expect(side).to_contain_text(f"Undone in {ONE}.")
    expect(page.locator("#text")).to_contain_text("It began in May.")


def test_on_a_phone_a_selected_passage_becomes_an_order_and_an_update_keeps_the_draft(make_team, visit, expect):  # noqa: F811
    team = make_team(ROLES, files={ONE: CHAPTER, "zapisy/talk.md": TALK})
    page = visit(team, **PHONE)
    go(page, f"/files/{ONE}")
    side = page.get_by_role("complementary")
    page.locator(".quotation").first.tap()
    expect(side.locator("mark")).to_be_in_viewport()
    side.get_by_role("button", name="Close the panel").tap()

    page.evaluate("""() => {
        const words = document.getElementById("L3").lastChild;
        getSelection().setBaseAndExtent(words, 3, words, 15);
    }""")
    page.get_by_role("button", name="Change this passage").tap()
    page.keyboard.type("It was April")
    team.append(ONE, "\nThe end.\n")
    team.commit("An ending")
    expect(page.locator("#text")).to_contain_text("The end.")
    page.keyboard.press("Control+Enter")
    expect(side).to_contain_text("redaktor has your order")
    (task,) = team.records(Task)
    assert task.body.startswith("It was April")
    assert team.git("show", f"main:{task.attachments[0]}") == f"From {ONE}, line 3:\n\n> began in May"


def test_files_are_dropped_and_the_book_is_built_and_downloaded(make_team, visit, expect, tools):  # noqa: F811
    install_typesetters(tools)
    team = make_team(ROLES, files={ONE: CHAPTER})
    page = visit(team)
    go(page, "/book")
    side = page.get_by_role("complementary")
    page.evaluate(f"({DROP})(['long.txt', new Uint8Array(2 ** 28)])")
    expect(side).to_contain_text("At most 256 MiB")
    page.evaluate(DROP, ["talk.md", TALK])
    expect(side).to_contain_text("talk.md is now in zapisy/talk.md.")
    message = {"sender": "human", "created_at": "2026-01-01T10:00:00Z"}
    chats = [{"uuid": name, "name": name, "chat_messages": [message | {"text": name}]} for name in ("Ferry", "Taxes")]
    page.evaluate(DROP, ["conversations.json", json.dumps(chats)])
    side.get_by_label("Ferry").check()
    side.get_by_role("button", name="Import the chosen ones").click()
    expect(side).to_contain_text("Ferry is now in")
    assert len(list((team.root / "zapisy").iterdir())) == 2

    page.keyboard.press("Escape")
    page.get_by_role("button", name="Build the book").click()
    expect(side).to_contain_text("ready to download as EPUB, PDF, DOCX")
    with page.expect_download() as started:
        page.get_by_role("link", name="EPUB").click()
    assert started.value.suggested_filename == f"{team.root.name}.epub"
    assert "It began in May." in archived(started.value.path(), "xhtml")


@pytest.mark.parametrize("screen", [PHONE | {"color_scheme": "dark"}, {}], ids=["phone, dark", "desktop, light"])
def test_every_reading_page_is_accessible(make_team, visit, expect, tools, screen):  # noqa: F811
    three = "rozdzialy/3.md"
    team = make_team(ROLES | {"pisarz": PISARZ}, files=BOOK | {three: CHAPTER, "zapisy/talk.md": TALK})
    turn(team, edit("May", "June", three))
    page = visit(team, **screen)
    files = ["", ONE, "rozdzialy/2.md", "covey.yaml", "obrazy/wieza.png", "zapisy/talk.md?line=7"]
    others = ["/book", f"/versions/{three}", f"/passage/{three}?line=3", f"/quotation/{three}?number=1"]
    for path in [*(f"/files/{file}" for file in files), *others, f"/compare?left=:{ONE}&right=:rozdzialy/2.md"]:
        go(page, path)
        assert violations(page, tools) == [], path
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
    go(page, f"/files/{three}")
    for link, shown in ((".quotation", "mark"), ("#L3 .pilcrow", ".deeds")):
        page.locator(link).first.press("Enter")
        expect(page.locator(f"#side {shown}")).to_be_visible()
        assert violations(page, tools) == [], link
