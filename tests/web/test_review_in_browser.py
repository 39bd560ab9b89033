"""Commenting and approving in Debian's Chromium."""

from urllib.parse import urljoin

import pytest

from tests.support.accessibility import violations
from tests.support.projects import Repository, coder, projects
from tests.web.test_browser import expect, visit  # noqa: F401

pytestmark = pytest.mark.heavy

PHONE = {"width": 390, "height": 800}
EDITED = range(5, 100, 16)
SELECT = """inserted => {
    const range = new Range();
    range.selectNodeContents(inserted);
    getSelection().removeAllRanges();
    getSelection().addRange(range);
}"""


def chapter(edited=()):
    def paragraph(number):
        sentences = [f"On day {number} the ferry made crossing {each} at six." for each in range(10)]
        if number in edited:
            sentences[5] = sentences[5].replace("six", "five")
        return " ".join(sentences)

    return "\n\n".join(map(paragraph, range(100))) + "\n"


def test_six_edits_are_read_commented_and_approved_on_a_phone(make_team, visit, expect, tools):  # noqa: F811
    team = make_team({"a": "cp new out/a.md"}, files={"out/a.md": chapter(), "new": chapter(EDITED)})
    id = team.add(approval=True)
    team.dispatch()
    page = visit(team, viewport=PHONE)
    page.goto(urljoin(page.url, f"/turns/{id}"))
    assert page.evaluate("document.documentElement.scrollHeight") < 4 * PHONE["height"]
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    changed = page.locator(".passage:has(ins)")
    expect(changed).to_have_count(6)
    for passage in (changed.first, changed.last):
        passage.scroll_into_view_if_needed()
        for element in (passage.locator("del"), passage.locator("ins"), *page.locator("#verdict button").all()):
            expect(element).to_be_in_viewport(ratio=1)

    changed.first.get_by_role("button", name="Comment on this passage").click()
    page.keyboard.type("Too early")
    changed.last.locator("ins").evaluate(SELECT)
    changed.last.get_by_role("button", name="Comment on this passage").click()
    team.add("Something else happens meanwhile")
    version = page.evaluate("version")
    page.wait_for_function("known => version !== known", arg=version)
    page.keyboard.type("Too late")
    expect(page.locator("#counted")).to_contain_text("2")
    assert violations(page, tools) == []
    page.get_by_label("Your comment", exact=True).fill("ok")
    page.get_by_role("button", name="Send back").click()
    expect(page.locator("#decision")).to_contain_text("You sent this back")
    expect(page.locator("#verdict, .remark")).to_have_count(0)
    answer = team.turns()[0].comment
    assert answer.startswith("ok\n\n`out/a.md:11`\n> ") and "crossing 5 at five." in answer and "Too early" in answer
    assert answer.endswith("`out/a.md:171`\n> five.\n\nToo late") and team.read("out/a.md") == chapter()

    team.dispatch()
    page.get_by_role("link", name="Read the latest version").click()
    expect(page.locator("#asked")).to_contain_text("Too early")
    page.get_by_label("Your comment", exact=True).fill("It will do")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#decision")).to_contain_text("It will do")
    expect(page.locator("#verdict")).to_have_count(0)
    assert team.read("out/a.md") == chapter(EDITED)
    assert violations(page, tools) == []


def test_a_line_of_code_is_commented_and_its_change_is_dropped(make_team, tmp_path, visit, expect, tools):  # noqa: F811
    shop = Repository(tmp_path, {"app.py": "tax = 0\nprice = 1\n"})
    team = make_team({"a": coder("printf 'tax = 0\\nprice = 2\\n' > app.py")}, projects(shop=shop))
    id = team.add(approval=True)
    team.dispatch()
    page = visit(team, color_scheme="dark")
    page.goto(urljoin(page.url, f"/turns/{id}"))
    page.locator(".added").get_by_role("button").press("Enter")
    page.keyboard.type("Name this number")
    assert violations(page, tools) == []
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#decision")).to_contain_text("You approved this.")
    assert team.turns()[0].comment == "`app.py:2`\n> price = 2\n\nName this number"
    page.get_by_role("link", name=f"shop / {id}").click()
    page.get_by_text("Drop this change").click()
    assert violations(page, tools) == []
    page.get_by_role("button", name="Yes, drop it").click()
    expect(page.locator("#standing")).to_contain_text("you dropped it")
    page.goto(urljoin(page.url, "/changes"))
    assert violations(page, tools) == []
