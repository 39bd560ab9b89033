"""A name is forbidden by a command, or by dictation and a yes, and reaches no commit on the way."""

import json
from pathlib import Path

import pytest

from covey.errors import BadInput, Refused
from covey.operations import author, save, status
from covey.operations.forbid import forbid
from covey.operations.outcomes import AnswerEffect
from covey.operations.views import forbid_view
from covey.operations.views.spans import plain
from covey.protocol.alerts.notice import Notice
from tests.support.attached import KRYTYK, ja, verb

ROLES = {"redaktor": {"runtime": "attached", "tag": "RED", "writes": ["kanon/**"]}, "krytyk": KRYTYK}
FILES = {"rozdzialy/01.md": "# Sąsiad\n\nPoszła do Wywiałkowicza.\n", "rozdzialy/en/01.md": "Mr Wywialkowicz.\n"}


@pytest.fixture
def team(make_team):
    return make_team(ROLES, "lead: redaktor  # she decides\nnames: {allow: [Lis]}\n", FILES)


def private_list(team):
    with team.ws.read() as snapshot:
        return team.root / Path(snapshot.team.config.names.forbidden_file).expanduser()


def test_the_list_is_made_and_the_places_are_named(team):
    before = team.head()
    shown = plain(forbid_view.forbidden(forbid(team.ws, "Wywiałkowicz")))
    assert "rozdzialy/01.md:3" in shown and "rozdzialy/en/01.md:1" in shown
    assert "Wywia" not in team.git("log", "-p", f"{before}..main")
    assert "# she decides" in team.read("covey.yaml") and "Lis" in team.read("covey.yaml")
    assert not private_list(team).is_relative_to(team.root) and private_list(team).stat().st_mode & 0o077 == 0
    with pytest.raises(Refused):
        author.say(team.ws, "Napisz o Wywiałkowiczu")
    assert not forbid(team.ws, "wywiałkowicz").is_new
    forbid(team.ws, "Sikorska")
    assert private_list(team).read_text() == "Wywiałkowicz\nSikorska\n"


@pytest.mark.parametrize("name", ["", "12", "A", "Nowak # x", "Nowak\nLis", "Nowak, Lis"])
def test_what_is_not_one_name_changes_nothing(team, name):
    before = team.head()
    with pytest.raises(BadInput):
        forbid(team.ws, name)
    assert team.head() == before


def test_a_list_that_git_would_commit_gets_no_name(make_team):
    team = make_team(ROLES, "names: {forbidden_file: names.txt}\n", {"names.txt": "Sikorska\n"})
    with pytest.raises(Refused, match="git commits"):
        forbid(team.ws, "Wywiałkowicz")
    assert team.read("names.txt") == "Sikorska\n"


def test_a_name_is_found_behind_json_s_escapes(make_team):
    said = json.dumps({"text": "Tak.\nWojdyłło\u00a0wrócił."})
    team = make_team(ROLES, files={"zapisy/a.json": said})
    assert forbid(team.ws, "Wojdyłło").places == ["zapisy/a.json:1"]
    team.write("zapisy/b.json", said)
    with pytest.raises(Refused, match="forbidden name"):
        save.save(team.ws, [str(team.root / "zapisy/b.json")])


def test_the_other_machines_are_told(make_team):
    team = make_team(ROLES, remote=True)
    assert "other machine" in plain(forbid_view.forbidden(forbid(team.ws, "Sikorska")))
    (notice,) = team.records(Notice)
    assert "Copy ~/.config/covey/forbidden/" in notice.body and "Sikorsk" not in notice.body


def test_a_missing_list_can_be_begun_anew(make_team):
    team = make_team(ROLES, "names: {forbidden_file: ~/names.txt}\n", remote=True)
    with pytest.raises(Refused, match="covey forbid"):
        author.say(team.ws, "Dzień dobry")
    assert "only this name" in plain(forbid_view.forbidden(forbid(team.ws, "Sikorska")))
    author.say(team.ws, "Dzień dobry")


def propose(team):
    author.say(team.ws, "Przemyślałam wszystko jeszcze raz. Nigdy nie pisz o Marcie Sikorskiej, proszę.")
    ja(team, "redaktor")
    dictated = team.head()
    assert "author's own words" in verb(team, "forbid", banned="Wywiałkowicz").text
    for _ in range(2):
        reply = verb(team, "forbid", banned="Marta Sikorska")
        assert reply.code == 0, reply.text
    team.write("kanon/decyzje.md", "Nie piszemy o Sikorskiej.\n")
    assert verb(team, "done", summary="Proposed it").code != 0
    team.write("kanon/decyzje.md", "Jednego nazwiska nie piszemy.\n")
    assert verb(team, "done", summary="Sikorska is to go").code != 0
    assert verb(team, "done", summary="Proposed it").code == 0
    (proposal,) = [turn for turn in team.turns() if turn.role == "autor"]
    added = [line for line in team.git("log", "-p", f"{dictated}..main").split("\n") if line.startswith(("+", "    "))]
    assert not [line for line in added if "Sikorsk" in line]
    return proposal


def test_a_dictated_ban_holds_after_the_authors_yes(team):
    proposal = propose(team)
    (need,) = status.status(team.ws).needs
    assert "“jeszcze raz. Nigdy nie pisz o [name], proszę" in str(need)
    assert author.approve(team.ws, proposal.id).effect is AnswerEffect.APPROVED
    assert private_list(team).read_text() == "Marta Sikorska\n"
    assert team.task(proposal.task).state == "done"


def test_a_dictated_yes_is_enough(team):
    author.say(team.ws, f"@{propose(team).task} tak")
    team.dispatch()
    assert private_list(team).read_text() == "Marta Sikorska\n"


def test_after_a_no_the_name_is_free(team):
    author.say(team.ws, f"@{propose(team).task} nie, Sikorska może zostać")
    ja(team, "redaktor")
    assert verb(team, "done", summary="Sikorska stays").code == 0
    assert "forbidden" not in team.read("covey.yaml")


def test_only_the_lead_proposes(team):
    author.say(team.ws, "@krytyk Nigdy nie pisz Sikorska.")
    ja(team, "krytyk")
    assert "is not something" in verb(team, "forbid", banned="Sikorska").text


@pytest.mark.heavy
@pytest.mark.parametrize(("note", "lands"), [("Jedno nazwisko znika", True), ("Sikorska znika", False)])
def test_a_managed_lead_proposes_and_then_cannot_write_the_name(make_team, note, lands):
    script = f"covey forbid Sikorska\necho {note} > decyzje.md\n"
    lead = {"command": "sh lead.sh", "writes": ["decyzje.md"], "sandbox": False}
    team = make_team({"redaktor": lead}, "lead: redaktor\n", {"lead.sh": script})
    author.say(team.ws, "Nigdy nie pisz o Sikorskiej.")
    team.dispatch()
    assert ("decyzje.md" in team.git("ls-tree", "--name-only", "main")) is lands
    (proposal,) = [turn for turn in team.turns() if turn.role == "autor"]
    team.covey("approve", proposal.id)
    team.covey("forbid", "Jan", "Nowak")
    assert private_list(team).read_text() == "Sikorska\nJan Nowak\n"


@pytest.mark.parametrize(
    ("given", "also"),
    [
        *(("Jana Nowaka", "Nowak"), ("Wywiałkowiczowi", "Wywiałkowicz"), ("Zgrzebińskiego", "Zgrzebiński")),
        *(("Marta", ""), ("Sikora", ""), ("Kowalska", ""), ("Miller", "")),
    ],
)
def test_a_name_given_in_another_case_is_forbidden_in_all(team, given, also):
    forbid(team.ws, given)
    assert private_list(team).read_text().splitlines() == [name for name in (given, also) if name]
