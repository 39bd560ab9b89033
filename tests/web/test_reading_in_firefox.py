"""Selecting a passage with the mouse in Debian's Firefox, against a real `covey serve`."""

from urllib.parse import urljoin

import pytest

from covey.protocol.tasks.task import Task
from tests.support.firefox import firefox_tab
from tests.support.page import link_of
from tests.support.team import until
from tests.web.test_reading import CHAPTER, ONE, ROLES

pytestmark = pytest.mark.heavy

BOX_OF_WORDS = """(() => {
    const words = document.getElementById("L3").lastChild, range = new Range();
    range.setStart(words, 3);
    range.setEnd(words, 15);
    return range.getBoundingClientRect();
})()"""


def test_a_passage_selected_with_the_mouse_becomes_an_order(make_team, tmp_path):
    team = make_team(ROLES, files={ONE: CHAPTER})
    link = link_of(team.start("serve", "--port", "0"))
    with firefox_tab(tmp_path / "profile") as tab:
        tab.go(link)
        tab.go(urljoin(link, f"/files/{ONE}"))
        box = tab.value(BOX_OF_WORDS)
        middle = box["y"] + box["height"] / 2
        tab.drag((box["left"], middle), (box["right"], middle))
        assert tab.value("getSelection().toString()") == "began in May"
        until(lambda: tab.value("document.getElementById('change-selection').checkVisibility()"))
        tab.click("#change-selection")
        tab.type("It was April")
        tab.click("#side .order .primary")
        until(lambda: "redaktor has your order" in tab.value("document.getElementById('side').innerText"))
    (task,) = team.records(Task)
    assert task.body.startswith("It was April")
    assert team.git("show", f"main:{task.attachments[0]}") == f"From {ONE}, line 3:\n\n> began in May"
