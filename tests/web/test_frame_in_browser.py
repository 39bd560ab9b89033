"""The frame, Night, Chat and Inbox in Chromium."""

import pytest

from tests.support.accessibility import violations
from tests.support.polish_team import after_a_night
from tests.web.test_browser import expect, visit  # noqa: F401

pytestmark = pytest.mark.heavy


def test_the_pages_are_accessible_and_fit_a_phone_in_polish(make_team, visit, tools):  # noqa: F811
    page = visit(after_a_night(make_team), viewport={"width": 390, "height": 800})
    site = page.url.rstrip("/")
    for path in ("/night", "/chat/pisarz", "/inbox", "/nigdzie", "/?token=stary"):
        if "token" in path:
            page.context.clear_cookies()
        page.goto(site + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert violations(page, tools) == [], (path, scheme)


def test_the_error_page_goes_away_after_the_mend(make_team, visit, expect):  # noqa: F811
    team = make_team({"a": "true"})
    page = visit(team)
    good = team.read("covey.yaml")
    team.write("covey.yaml", f"{good}parallel: [\n")
    team.commit("Break it")
    page.reload()
    expect(page.get_by_role("heading", name="That did not work")).to_be_visible()
    team.write("covey.yaml", good)
    team.commit("Mend it")
    expect(page.get_by_role("heading", name="Nothing needs you")).to_be_visible()
