"""A machine whose copy of the forbidden names is behind the team's lets nothing pass."""

import shlex
import shutil

import pytest

from covey.engine.book import forbidding
from covey.errors import BadInput, Refused
from covey.operations import author
from covey.operations.forbid import forbid
from tests.support.team import COVEY, role_file

ROLES = {"writer": {"command": "echo Sikorska > out.md", "writes": ["out.md"], "sandbox": False}}
LIST = "names: {forbidden_file: .git/names.txt}\n"


def private_list(team):
    return team.root / ".git/names.txt"


def version(team):
    with team.ws.read() as snapshot:
        return snapshot.team.config.names.forbidden_version


@pytest.fixture
def machines(make_team):
    """The laptop has forbidden a second name since the server got the list."""
    laptop = make_team(ROLES, LIST, remote=True)
    server = laptop.clone("server")
    for machine in (laptop, server):
        private_list(machine).write_text("Nowak\n")
    forbid(laptop.ws, "Sikorska")
    server.ws.refresh()
    return laptop, server


def test_an_outdated_machine_stops_until_it_has_the_list(machines):
    laptop, server = machines
    task = laptop.add("Write", role="writer")
    server.dispatch()
    assert server.task(task).state == "open" and not server.turns()
    with pytest.raises(Refused, match="out of date"):
        author.say(server.ws, "Write about Sikorska")
    with pytest.raises(BadInput, match="out of date"):
        forbid(server.ws, "Lis")
    with server.ws.read() as snapshot:
        assert server.ws.guard(snapshot.team).redact("Nowak") == "[name]"
    shutil.copy(private_list(laptop), private_list(server))
    author.say(server.ws, "Good morning")
    with pytest.raises(Refused, match="forbidden name"):
        author.say(server.ws, "Write about Sikorska")


def test_a_name_can_still_be_taken_off_the_list(machines):
    laptop, _ = machines
    private_list(laptop).write_text(private_list(laptop).read_text().replace("Sikorska\n", ""))
    author.say(laptop.ws, "Write about Sikorska")


def test_a_lost_list_is_made_anew_only_when_the_settings_allow_it(machines):
    laptop, _ = machines
    private_list(laptop).unlink()
    with pytest.raises(BadInput, match="If that list is lost"):
        forbid(laptop.ws, "Lis")
    assert not private_list(laptop).exists()


def test_of_two_bans_at_once_the_second_does_not_displace_the_first(machines):
    laptop, server = machines
    shutil.copy(private_list(laptop), private_list(server))
    forbid(laptop.ws, "Wojdyłło")
    with pytest.raises(BadInput, match="out of date"):
        forbidding.add(server.ws, "Zgrzebiński")  # it has not heard of the laptop's ban
    author.say(laptop.ws, "Good morning")


def test_a_ban_that_was_not_committed_is_made_known_by_repeating_it(machines, monkeypatch):
    laptop, _ = machines
    before = version(laptop)
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
        patched.setattr(forbidding, "_announce", lambda *_: 1 / 0)
        forbid(laptop.ws, "Wojdyłło")
    forbid(laptop.ws, "Wojdyłło")
    after = version(laptop)
    forbid(laptop.ws, "Wojdyłło")
    assert before != after == version(laptop)


def test_one_machine_needs_no_version(make_team):
    team = make_team(ROLES)
    forbid(team.ws, "Sikorska")
    assert not version(team) and "format: 1" in team.read("covey.yaml")


@pytest.mark.heavy
def test_a_turn_that_began_before_the_ban_does_not_land_the_name(make_team):
    laptop = make_team({}, LIST, remote=True)
    ban = f"cd {laptop.root} && env -i HOME=$HOME PATH=$PATH {shlex.join(COVEY)} forbid Sikorsk'a'"
    laptop.write("roles/writer.md", role_file(ROLES["writer"] | {"command": f"echo Sikorsk'a' > out.md; {ban}"}))
    laptop.commit("A writer during whose turn the author forbids a name", push=True)
    server = laptop.clone("server")
    for machine in (laptop, server):
        private_list(machine).write_text("Nowak\n")
    server.add("Write", role="writer")
    dispatcher = server.start("dispatch", "--until-idle")
    assert any("the result waits" in line and "out of date" in line for line in dispatcher.stdout)
    shutil.copy(private_list(laptop), private_list(server))
    assert "forbidden name" in dispatcher.communicate(timeout=60)[0]
    assert "Sikorska" not in server.git("log", "-p", "origin/main")
