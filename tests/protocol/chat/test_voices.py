import pytest

from covey.errors import BadFile, BadInput
from covey.protocol.chat import orgchart, voices
from covey.protocol.settings.chat import Address, Emoji, Tone, Voice
from covey.protocol.team.team import Team
from tests.support.chat import decide, talk, triage_on
from tests.support.model_server import ModelServer

CHART = """\
voice: {address: Sie, emoji: sparingly, note: House style}
voices:
  ciepły: {address: ty, tone: casual, note: Role style}
  brief: {tone: formal}
departments:
  legal: {voice: Brief, talk: Cite the clause, head: Ewa}
  sales: {talk: Numbers first}
people:
  Ewa: {department: Legal}
  Jan: {department: sales, author: yes}
  Guest:
"""


def team(config=CHART, role="voice: cieply"):
    roles = {"roles/writer.md": f"---\nruntime: attached\n{role}\n---\n".encode()}
    return Team(f"format: 1\n{config}".encode(), roles)


@pytest.mark.parametrize(
    ("person", "role", "expected"),
    [
        ("Ewa", "voice: cieply", (Address.SIE, Tone.FORMAL, Emoji.SPARINGLY, "House style")),
        ("Jan", "voice: cieply", (Address.TY, Tone.CASUAL, Emoji.SPARINGLY, "Role style")),
        ("Guest", "", (Address.SIE, Tone.MATTER_OF_FACT, Emoji.SPARINGLY, "House style")),
        ("", "voice: unknown", (Address.SIE, Tone.MATTER_OF_FACT, Emoji.SPARINGLY, "House style")),
    ],
)
def test_one_voice_is_chosen_and_the_organisation_fills_it_in(person, role, expected):
    chosen = team(role=role)
    address, tone, emoji, note = expected
    assert voices.voice_for(chosen.config, chosen.roles[0], person) == Voice(
        address=address, tone=tone, emoji=emoji, note=note
    )


@pytest.mark.parametrize("model", ["claude-haiku-4-5", "gpt-5-mini"])
def test_the_writers_voice_reaches_the_model(make_team, model):
    with ModelServer(decide("answer")) as server:
        real = make_team({"writer": {"command": "true", "voice": "ciepły"}}, triage_on(server, model) + CHART)
        talk(real, "Hello", person="ewa")
        talk(real, "Hello")
    ewa, jan = (request.text for request in server.requests)
    assert all(part in ewa for part in ("Be formal", "German Sie", "House style", "Cite the clause"))
    assert all(part in jan for part in ("Be casual", "Polish ty", "Role style", "Numbers first"))
    assert "Role style" not in ewa and "Cite the clause" not in jan


def test_an_unknown_writer_is_refused():
    with pytest.raises(BadInput, match="Did you mean `Ewa`"):
        orgchart.writer(team().config, "Eva")


def test_unknown_names_are_listed():
    assert orgchart.problems(team()) == []
    config = CHART.replace("voice: Brief", "voice: breif").replace("head: Ewa", "head: Ola")
    found = orgchart.problems(team(config.replace("department: sales", "department: hr"), "department: it"))
    assert [problem.split("`")[1] for problem in found] == ["hr", "breif", "Ola", "it"]


@pytest.mark.parametrize(
    "line",
    [f"voice: {{note: {'x' * 301}}}", "voice: {tone: rude}", "triage: off", "triage: {model: m, runtime: codex}"],
)
def test_a_bad_setting_names_its_line(line):
    with pytest.raises(BadFile, match=r"covey\.yaml:2"):
        _ = team(line).config
