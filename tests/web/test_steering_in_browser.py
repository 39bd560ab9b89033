"""The board, the forms and the team's buttons in Chromium."""

import pytest

from covey.operations import author, chains, tasks
from covey.protocol.team.holds import Hold
from tests.support.accessibility import violations
from tests.support.remedies import task_file
from tests.support.team import until
from tests.web.test_browser import expect, go, visit  # noqa: F401

pytestmark = pytest.mark.heavy
# ruff: noqa: F811


def titles(team):
    return [row.title for row in tasks.listed(team.ws, "open")]


def test_quick_tasks_inherit_nothing_and_a_draft_outlasts_going_back(make_team, visit, expect):
    team = make_team({"a": "true", "b": "true"})
    page = visit(team)
    go(page, "Board")
    title = page.get_by_label("New task")
    page.get_by_label("Role", exact=True).select_option("b")
    page.get_by_text("Details").click()
    page.get_by_label("Priority").select_option("1")
    page.get_by_label("I approve the work").check()
    title.press_sequentially("One\nTwo\nThree\n")
    until(lambda: titles(team) == ["One", "Two", "Three"])
    filed = [team.task(row.id) for row in tasks.listed(team.ws)]
    assert [(task.role, task.priority, task.approval) for task in filed] == [("b", 1, True), *[("b", 5, False)] * 2]
    title.fill("Half a thought")
    page.get_by_role("link", name="Two").click()
    page.get_by_text("Edit the task").click()
    page.get_by_label("Title").fill("Two, mended")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Two, mended")
    expect(page.get_by_label("Title")).to_have_value("Two, mended")
    page.go_back()
    expect(title).to_have_value("Half a thought")


def test_cards_are_dragged_into_order_and_onto_the_foot_of_an_empty_column(make_team, visit, expect):
    files = {}
    for number in range(30):
        files |= task_file(f"t{number:02}", role="a", title=f"Chapter {number}")
    team = make_team({"a": "true"}, "board: [Review]\n", files=files)
    page = visit(team)
    go(page, "Board")
    page.locator("#to-t02").drag_to(page.locator("#to-t00"))
    expect(page.locator(".card").first).to_contain_text("Chapter 2")
    page.locator("#to-t00").drag_to(page.locator("#to-t01"))
    until(lambda: titles(team)[:4] == ["Chapter 2", "Chapter 1", "Chapter 0", "Chapter 3"])
    review = page.get_by_role("region", name="Review")
    page.locator("#to-t03").drag_to(review, target_position={"x": 40, "y": 300})
    expect(review).to_contain_text("Chapter 3")
    page.get_by_label("Search all tasks").fill("t24")
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_have_count(1)
    page.locator("#to-t24").drag_to(review)
    expect(review).to_contain_text("Chapter 24")
    page.get_by_role("link", name="Show all tasks").click()
    page.locator("#to-t24").drag_to(page.locator("#to-t02"))
    expect(page.get_by_role("region", name="To do")).to_contain_text("Chapter 24")


def test_a_second_click_repeats_the_first_even_on_a_phone(make_team, visit, expect):
    team = make_team({"a": "true", "b": "true", "c": "true"})
    page = visit(team, viewport={"width": 390, "height": 640})
    for name, shown in (("Pause b", "b is paused."), ("Wake a", "You were woken by hand")):
        button = page.get_by_role("button", name=name)
        button.evaluate("node => node.scrollIntoView({block: 'center'})")
        box = button.bounding_box()
        for _ in range(2):
            with page.expect_response(lambda response: response.request.method == "POST"):
                page.mouse.click(box["x"] + 10, box["y"] + 10)
            expect(page.locator("main")).to_contain_text(shown)
            expect(page.locator("[aria-busy]")).to_have_count(0)
            assert button.bounding_box() == pytest.approx(box, abs=1)
    assert [hold.role for hold in team.records(Hold)] == ["b"]
    assert [row.role for row in tasks.listed(team.ws)] == ["a"]


def test_a_running_turn_is_watched_and_the_pages_are_accessible(make_team, visit, expect, tools, tmp_path):
    waits = f"echo 'first <b>line'; for n in $(seq 900); do [ -e {tmp_path}/go ] && break; sleep 0.1; done"
    team = make_team({"a": f"{waits}; echo 'No such font' >&2; exit 1", "krytyk": 'covey ask "Which **year**?"'})
    team.append("SKRZYNKA.md", "- @krytk read it\n")
    team.commit("A slip")
    team.add("Ask", role="krytyk")
    team.dispatch()
    author.pause(team.ws, "krytyk")
    chains.stop(team.ws, chains.start(team.ws, "krytyk", "Write chapter 3").chain.id)
    id = team.add("Typeset", role="a")
    page = visit(team, "--dispatch")
    site = page.url.rstrip("/")
    expect(page.get_by_role("button", name="Send it corrected")).to_be_visible()
    page.get_by_role("link", name="Watch it work").click()
    output = page.locator("[data-output]")
    expect(output).to_have_text("first <b>line\n")
    (tmp_path / "go").touch()
    expect(output).to_contain_text("No such font")
    until(lambda: team.task(id).state == "failed")
    for path in ("/", "/board", "/chains", f"/tasks/{id}?edit"):
        page.goto(site + path)
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert violations(page, tools) == [], (scheme, path)


def test_a_description_that_changes_while_it_is_typed_is_replaced_only_by_a_second_save(make_team, visit, expect):
    team = make_team({"a": "true"})
    id = team.add("One")
    page = visit(team)
    go(page, "Board")
    page.get_by_role("link", name="One").click()
    page.get_by_text("Edit the task").click()
    description = page.get_by_label("Description")
    description.fill("Typed here")
    tasks.edit(team.ws, id, body="From the phone")
    expect(page.locator("#body")).to_contain_text("From the phone")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#toast")).to_contain_text("changed meanwhile")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    assert team.task(id).body == "From the phone"
    page.keyboard.press("Control+Enter")
    expect(page.locator("#body")).to_contain_text("Typed here")
    expect(description).to_have_value("Typed here")
