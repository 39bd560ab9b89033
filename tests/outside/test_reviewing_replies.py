import os
import shutil
from urllib.parse import urljoin

import pytest

from covey.operations import author, ja
from covey.protocol.tasks.task import Task
from tests.support.desk import ATTACHED, answer, deliver, desk_team, history, later, mails, stages, states
from tests.support.page import link_of, post, visitor

heavy = pytest.mark.heavy
APPROVAL = ATTACHED | {"send": "approval"}


@pytest.fixture
def team(make_team, zammad):
    """A reply awaits approval."""
    team = desk_team(make_team, zammad, APPROVAL)
    deliver(team, zammad.delivery(zammad.open("It does <not> print")))
    answer(team, "Dear Emily. Buy a new one. Bye.")
    return team


def task_id(team):
    return team.records(Task)[0].id


def test_the_page_shows_both_and_sends_the_edited_reply(team, zammad):
    path = f"/turns/{team.turns()[0].id}"
    with visitor(team) as client:
        page = client.get(path).text
        assert "It does &lt;not&gt; print" in page and "Buy a new one. Bye.</textarea>" in page
        assert "emily@example.com" in page
        post(client, f"{path}/approve", 400, reply="1", text="")
        post(client, f"{path}/approve", reply="1", text="Dear Emily.\r\nPlug it in, Ms Adams. Bye.")
    later(team)
    assert mails(zammad) == ["Dear Emily.\nPlug it in, Ms Adams. Bye."]
    assert "Adams" not in history(team) and "Plug" not in history(team)


@heavy
def test_in_a_browser_the_form_goes_once_the_edited_reply_is_approved(team, zammad):
    from playwright.sync_api import expect, sync_playwright

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        page = browser.new_page()
        page.goto(link_of(team.start("serve", "--port", "0")))
        page.goto(urljoin(page.url, f"/turns/{team.turns()[0].id}"))
        page.get_by_label("You can edit it").fill("Plug it in.")
        page.get_by_role("button", name="Approve").click()
        expect(page.locator("#verdict")).to_have_count(0, timeout=30_000)
    later(team)
    assert mails(zammad) == ["Plug it in."]


@heavy
def test_the_terminal_shows_both_and_the_role_learns_of_the_edit(team, zammad):
    for command in ("log", "approve"):
        shown = team.covey(command, task_id(team), *(["--edit"] if command == "approve" else []), env=EDITOR).stdout
        assert "> It does <not> print" in shown and "Buy a new one." in shown and "covey.yaml" not in shown
    later(team)
    assert mails(zammad) == ["Dear Emily. Plug it in, Emily. Bye."]
    deliver(team, zammad.delivery(zammad.open("Nor does mine")))
    lesson = answer(team, "Plug it in.").partition("## How the author edited")[2]
    assert "Removed:\n> Buy a new one.\nAdded:\n> Plug it in, [name]." in lesson and "Emily" not in lesson
    zammad.mail(81, "It is plugged in")
    deliver(team, zammad.delivery(81))
    assert "The author changed that to:\n> Dear Emily. Plug it in, Emily." in ja.go(team.ws, "support").brief


EDITOR = {"VISUAL": "sed -i.bak 's/Buy a new one/Plug it in, Emily/'"}


@heavy
def test_a_reply_that_is_sent_back_is_shown_to_its_role(team):
    author.answer(team.ws, task_id(team), "Be kinder")
    assert "not approved.\n> Dear Emily. Buy a new one." in ja.go(team.ws, "support").brief


@heavy
def test_without_the_token_it_stays_sealed(team):
    del os.environ["DESK_TOKEN"]
    shown = team.covey("log", task_id(team)).stdout + team.covey("outbox").stdout
    assert "DESK_TOKEN does not hold a token" in shown and "Buy" not in shown


@pytest.mark.parametrize(
    "noticed", [pytest.param("delivery", marks=heavy), pytest.param("approval", marks=heavy), "sending"]
)
def test_a_reply_is_held_back_if_the_customer_has_written_again(make_team, zammad, noticed):
    team = desk_team(make_team, zammad, APPROVAL, poll="off")
    deliver(team, zammad.delivery(zammad.open("Cancel my order")))
    answer(team, "It is cancelled.")
    zammad.mail(81, "No, keep it")
    if noticed == "delivery":
        deliver(team, zammad.delivery(81))
    elif noticed == "approval":
        refused = team.covey("approve", task_id(team), code=2)
        assert "> No, keep it" in refused.stdout and "Not sent" in refused.stderr
    else:
        author.approve(team.ws, task_id(team))
    later(team)
    assert (stages(team), zammad.posts(), states(team).count("open")) == (["cancelled"], [], 1)
    brief = answer(team, "It is kept.")
    assert "new\n> No, keep it" in brief and "written again.\n> It is cancelled." in brief
    author.approve(team.ws, team.turns()[-1].id)
    later(team)
    assert mails(zammad) == ["It is kept."] and "open" not in states(team)


@heavy
def test_a_reply_to_an_issue_is_edited_and_held_back_too(make_team, github):
    team = desk_team(make_team, github, repositories=["acme/widgets"])
    deliver(team, github.open("It crashes"))
    answer(team, "Upgrade.")
    assert "> It crashes" in team.covey("approve", task_id(team), "--text", "Please upgrade.").stdout
    github.comment(1, "Never mind")
    later(team)
    assert (github.comments(1), states(team)) == (["Never mind"], ["done", "open"])
    assert "The author changed that to:\n> Please upgrade." in ja.go(team.ws, "support").brief
