"""Reading a turn's work on the page, and deciding on it."""

import json

import pytest

from covey.operations import log
from covey.protocol.words import searching
from tests.support.page import post, visitor
from tests.support.projects import Repository, coder, projects

FERRY = "The ferry left at six and came back after dark. Nobody waited for it.\n"
MILL = "The mill had always stood by the river. Father did not like to speak of it.\n"
REVISES = 'if grep -q "Make it four"; then cp second out/a.md; else cp first out/a.md; fi'
VERSIONS = {
    "out/a.md": f"{MILL}\n{FERRY}",
    "first": f"{MILL.replace('not ', '')}\n{FERRY.replace('six', 'five')}",
    "second": f"{MILL.replace('not ', '')}\n{FERRY.replace('six', 'four')}",
}
COMMENTS = [
    {"path": "out/a.md", "line": 1, "quote": "Father did like to speak", "text": "He never did"},
    {"path": "out/a.md", "line": 3, "quote": "left at five", "text": "Make it four"},
]


def propose(team):
    id = team.add(approval=True)
    team.dispatch()
    return id, f"/turns/{team.task(id).turn}"


@pytest.mark.parametrize("place", ["workspace", pytest.param("project", marks=pytest.mark.heavy)])
def test_each_version_keeps_its_diff_and_shows_its_verdict_and_what_changed_since(make_team, tmp_path, place):
    if place == "project":
        team = make_team({"a": coder(REVISES)}, projects(shop=Repository(tmp_path, VERSIONS)))
    else:
        team = make_team({"a": REVISES}, files=VERSIONS)
    id, first = propose(team)
    with visitor(team) as client:
        assert "goes back" in post(client, f"{first}/decide", decision="send_back", passages=json.dumps(COMMENTS))
        team.dispatch()
        second = f"/turns/{team.task(id).turn}"
        asked, since, whole = client.get(second).text.partition('id="since"')
        since, _, whole = whole.partition('id="whole"')
        assert "He never did" in asked and "left at five" in asked and f'href="{first}"' in asked
        assert "<del>five</del> <ins>four</ins>" in since and "<del>not</del>" not in since
        assert "<del>six</del> <ins>four</ins>" in whole and "<del>not</del>" in whole
        post(client, f"{second}/decide", decision="approve")
        old, new = client.get(first).text, client.get(second).text
    assert "You sent this back." in old and "<del>six</del> <ins>five</ins>" in old and f'href="{second}"' in old
    assert "You approved this.</h2>" in new and "<del>five</del> <ins>four</ins>" in new and "/decide" not in new
    assert [turn.standing for turn in log.turns(team.ws, task=id)] == ["approved", "sent_back"]
    with team.ws.read() as snapshot:
        [said] = searching.evidence(snapshot).values()
    assert "Make it four" in said and "Father did like" not in said, "a role's text is not the author's word"


def test_a_comment_typed_before_approve_reaches_the_next_turn(make_team):
    team = make_team({"a": "mkdir -p out; cat > out/$COVEY_TURN.md"})
    id, turn = propose(team)
    with visitor(team) as client:
        said = post(client, f"{turn}/decide", decision="approve", text="Fewer adjectives next time")
        assert "has landed" in said and "your comment" in said
        assert "Fewer adjectives next time" in client.get(turn).text
    assert team.task(id).state == "done" and "Fewer adjectives next time" in team.task(id).log
    later = team.add("Next")
    team.dispatch()
    assert "Fewer adjectives next time" in team.read(f"out/{team.task(later).turn}.md")


def test_only_the_approve_button_approves(make_team):
    team = make_team({"a": REVISES}, files=VERSIONS)
    id, turn = propose(team)
    with visitor(team) as client:
        assert "Say what to change" in post(client, f"{turn}/decide", 400, text=" ")
        assert "cannot be read" in post(client, f"{turn}/decide", 400, decision="approve", passages="[1]")
        assert "Not approved" in post(client, f"{turn}/decide", text="ok")
    assert team.task(id).state == "open" and team.read("out/a.md") == VERSIONS["out/a.md"]


def test_a_renamed_and_rewrapped_chapter_shows_its_one_changed_word(make_team):
    text = f"{MILL}\n{FERRY}"
    files = {"out/old.md": text, "new": text.replace("six", "five").replace(" t", "\nt")}
    team = make_team({"a": "rm out/old.md; cp new out/new.md; printf 'a\\0' > out/picture"}, files=files)
    _, turn = propose(team)
    with visitor(team) as client:
        page = client.get(turn).text
        assert "renamed from out/old.md" in page and "<del>six</del> <ins>five</ins>" in page
        assert "1 unchanged paragraph" in page and "This is not text" in page and "Files:" not in page
        assert 'class="numbered"' in client.get(f"{turn}?lines").text


def test_a_question_is_formatted_and_a_failure_shows_its_cause(make_team):
    asks = "covey ask \"$(printf 'Which **year**?\\n\\n1. 1974\\n2. 1998')\""
    team = make_team({"a": asks, "b": "seq 900; echo '*disk* is full' >&2; exit 3"})
    asking, failing = team.add(role="a"), team.add(role="b")
    team.dispatch()
    with visitor(team) as client:
        question, failure = (client.get(f"/turns/{id}").text for id in (asking, failing))
    assert "<strong>year</strong>" in question and "<li>1998</li>" in question and '/answer"' in question
    assert "exited with code 3" in failure and "900\n*disk* is full</pre>" in failure
    assert "exited with code 3. *disk* is full</pre>" in failure and "The lines in between" in failure
