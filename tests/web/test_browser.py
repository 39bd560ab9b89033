"""The page in Debian's Chromium, against a real `covey serve`."""

import shutil
from contextlib import ExitStack

import pytest

from covey.operations import author
from tests.support.model_server import ModelServer, say
from tests.support.page import link_of
from tests.support.team import until

pytestmark = pytest.mark.heavy

ASKS = 'if grep -q "It was 1998"; then echo "The year is settled"; else covey ask "Which year?"; fi'


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    return expect


@pytest.fixture
def visit(scrubbed):
    """Starts `covey serve` and follows its link. A script error or a breach of the page's policy fails the test."""
    from playwright.sync_api import sync_playwright

    chromium, faults = shutil.which("chromium"), []
    assert chromium, "run .ci/tools/chromium.sh"
    with sync_playwright() as playwright, ExitStack() as opened:
        browser = opened.enter_context(playwright.chromium.launch(executable_path=chromium))

        def visit(team, *options, env=None, **context):
            page = browser.new_context(**context).new_page()
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
            page.server = team.start("serve", "--port", "0", *options, env=env)
            page.goto(link_of(page.server))
            return page

        yield visit
    assert not faults


def go(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    page.wait_for_url(f"**/{name.lower().replace('today', '')}")


def test_a_task_is_added_moves_without_a_reload_and_its_question_is_answered(make_team, visit, expect):
    team = make_team({"a": ASKS})
    page = visit(team, "--dispatch")
    go(page, "Board")
    page.evaluate("window.stays = true")
    page.get_by_label("New task").fill("Date the <b>flood</b>")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Waiting")).to_contain_text("Date the <b>flood</b>")
    expect(page.get_by_label("New task")).to_have_value("")
    assert page.evaluate("window.stays")
    go(page, "Today")
    expect(page.locator("#needs")).to_contain_text("Which year?")
    page.get_by_label("Your answer").fill("It was 1998")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("heading", name="Nothing needs you")).to_be_visible()
    expect(page.locator("#latest")).to_contain_text("The year is settled")


def test_updates_keep_typing_caret_and_focus(make_team, visit, expect):
    team = make_team({"a": ASKS})
    first = team.add("First")
    team.dispatch()
    page = visit(team)
    answer = page.get_by_label("Your answer")
    answer.press_sequentially("Prably")
    for _ in "ably":
        page.keyboard.press("ArrowLeft")
    team.add("More pressing", priority=1)
    team.dispatch()
    expect(page.locator("#needs > li").first).to_contain_text("More pressing")
    page.keyboard.type("ob")
    expect(answer.last).to_have_value("Probably")
    author.answer(team.ws, first, "It was 1998")
    expect(page.locator(".outdated textarea")).to_have_value("Probably")
    expect(page.locator(".outdated textarea")).to_be_focused()


def test_a_refusal_or_a_stopped_server_keeps_the_text(make_team, visit, expect):
    page = visit(make_team({"krytyk": "true"}))
    entry = page.get_by_label("Write to the inbox")
    entry.fill("@krytk read it")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#toast")).to_contain_text("Did you mean")
    page.server.terminate()
    expect(page.locator("#link")).to_contain_text("does not answer")
    expect(entry).to_have_value("@krytk read it")


def test_a_card_is_dragged_or_moved_by_keyboard(make_team, visit, expect):
    team = make_team({"a": "true"}, "board: [Review]\n")
    id = team.add("Movable")
    page = visit(team)
    go(page, "Board")
    review = page.get_by_role("region", name="Review")
    page.get_by_text("Movable").drag_to(review)
    review.get_by_role("link").press("Enter")
    page.get_by_label("Column").select_option("To do")
    page.get_by_role("button", name="Move").press("Enter")
    until(lambda: team.task(id).column == "To do")
    expect(page.locator("#heading")).to_contain_text("To do")
    expect(page.get_by_role("button", name="Move")).to_be_focused()


def test_the_author_chats_on_a_phone_and_no_page_is_wider_than_it(make_team, visit, expect):
    with ModelServer(say('{"action": "answer", "reply": "Good morning to you too."}')) as model:
        triage = f"triage: {{model: claude-haiku-4-5, base_url: '{model.url}', api_key_env: INVENTED_KEY}}\n"
        team = make_team({"a": "mkdir out; printf %0300d 7 | tee out/a.md"}, triage)
        id = team.add("W" * 150, approval=True)
        team.dispatch()
        page = visit(
            team, env={"INVENTED_KEY": "invented"}, viewport={"width": 360, "height": 740}, color_scheme="dark"
        )
        go(page, "Chat")
        page.get_by_role("textbox", name="Message").fill("Good morning")
        page.get_by_role("button", name="Send").click()
        expect(page.get_by_role("log")).to_contain_text("Good morning to you too.")
    repo = page.url.removesuffix("/chat")
    for path in ("/", "/board", "/night", "/chat", "/inbox", f"/tasks/{id}", f"/turns/{id}"):
        page.goto(repo + path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#toast")).to_contain_text("has landed")
    assert team.task(id).state == "done"
