"""Mistakes in setting up a help desk show at once."""

from covey.operations import tickets
from covey.protocol.tasks.event import Event
from tests.support.desk import desk_team, later, needs, states


def test_a_group_that_zammad_lacks_is_named(make_team, zammad):
    team = desk_team(make_team, zammad, groups=["Helpdesk"])
    zammad.open("Help")
    later(team)
    assert "no group `helpdesk`" in needs(team) and "Support, Sales" in needs(team)


def test_one_wrong_group_does_not_stop_the_others(make_team, zammad):
    team = desk_team(make_team, zammad, groups=["Helpdesk", "Support"])
    later(team)
    zammad.open("Help")
    later(team)
    assert states(team) == ["open"] and "no group" not in needs(team)


def test_the_author_can_try_the_manuals(make_team, zammad):
    team = desk_team(make_team, zammad)
    team.write("knowledge/printers.md", "Check the power cable.\n")
    team.write("knowledge/old.doc", b"\xd0\xcf\x11\xe0\0")
    team.commit("Manuals")
    found = tickets.manuals(team.ws, "cable")
    assert "> Check the power cable." in found and "not searched: knowledge/old.doc" in found
    assert team.covey("manuals", "cable").stdout.strip() == found


def test_a_poll_waits_for_the_list_of_forbidden_names(make_team, zammad):
    team = desk_team(make_team, zammad, more="names: {forbidden_file: .git/names.txt}\n", keep_text=True)
    zammad.open("About Sikorska")
    later(team)
    assert not team.records(Event)
    (team.root / ".git/names.txt").write_text("Sikorska\n")
    later(team)
    assert [event.body.strip() for event in team.records(Event)] == ["About [name]"]
