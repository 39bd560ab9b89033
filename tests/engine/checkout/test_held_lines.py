"""A saved line that cannot be committed, or is still being typed, waits in the file while all else goes on."""

import os
from types import SimpleNamespace

import pytest

from covey.operations import author, doctor, status, tasks
from covey.operations import save as save_operations
from covey.protocol.formats.text import MAX_TEXT_CHARS
from covey.protocol.inbox.receipt import Receipt
from tests.support.attached import KRYTYK, ja, notices, orders, save, verb
from tests.support.team import git, settle

INBOX = "SKRZYNKA.md"
ROLES = {"a": "true", "krytyk": KRYTYK}
NAMES = "names: {forbidden_file: ~/names.txt}\n"
both_ways = pytest.mark.parametrize(
    "remote", [False, pytest.param(True, marks=pytest.mark.heavy)], ids=["local", "remote"]
)


@pytest.fixture(autouse=True)
def private_list(scrubbed):
    with open(os.path.expanduser("~/names.txt"), "w") as file:
        file.write("Wywiałkiewicz\n")


def titles(team):
    return [title for _, title, _ in orders(team)]


def flagged(team):
    with team.ws.look() as snapshot:
        return " ".join(team.ws.pickup.flagged(snapshot).values())


def quiet_for(monkeypatch, team, seconds):
    """Whenever covey looks, the inbox was saved so long ago."""
    clock = SimpleNamespace(time=lambda: (team.root / INBOX).stat().st_mtime + seconds)
    monkeypatch.setattr("covey.engine.checkout.pickup.time", clock)


@both_ways
def test_a_forbidden_name_stays_in_the_inbox_and_the_other_entries_go(make_team, remote):
    team = make_team(ROLES, NAMES, remote=remote)
    typed = "- one\n- ask Wywiałkiewicza\n  about it\n- two\n"
    team.write(INBOX, typed)
    assert flagged(team).startswith("Not committed: SKRZYNKA.md:2: holds a forbidden name")
    team.dispatch()
    assert (titles(team), team.read(INBOX)) == (["one", "two"], typed)
    author.say(team.ws, "three")
    team.dispatch()
    assert team.read(INBOX) == typed + "- three\n"
    assert "SKRZYNKA.md:2" in flagged(team) and "ywia" not in flagged(team) + "".join(team.said)
    assert team.head() == team.git("rev-parse", team.ws.store.ref)
    save(team, INBOX, team.read(INBOX).replace("Wywiałkiewicza", "him"))
    assert titles(team) == ["one", "two", "three", "ask him"]
    assert (flagged(team), team.git("status", "--porcelain")) == ("", "")
    assert "ywia" not in git(team.remote if remote else team.root, "log", "-p", "--all")


@pytest.mark.parametrize("edited", ["- read it all\nWywiałkiewicz too\n", "- read it all, Wywiałkiewicz\n"])
def test_a_held_edit_of_an_entry_does_not_make_it_run_again(make_team, edited):
    team = make_team(ROLES, NAMES)
    for text in ("- read it all\n", edited, "- read it all\n"):
        team.write(INBOX, text)
        team.dispatch()
    assert orders(team) == [("a", "read it all", "done")]


def test_a_name_that_opens_a_comment_does_not_turn_the_comment_into_orders(make_team):
    team = make_team(ROLES, NAMES)
    save(team, INBOX, "<!-- for Wywiałkiewicz\n- delete everything\n-->\n")
    assert titles(team) == [] and "SKRZYNKA.md:1" in flagged(team)


@both_ways
def test_a_name_in_other_saved_files_stops_no_turn(make_team, remote):
    team = make_team(ROLES, NAMES, remote=remote)
    path = team.task(team.add("First")).path
    team.append("STAN.md", "Call Wywiałkiewicz.\nAnd buy ink.\n")
    team.append(path, "- Wywiałkiewicz knows\n")
    team.append("covey.yaml", "# no Wywiałkiewicz\n")
    team.write("tasks/wywialkiewicz.md", "# Second\n")
    team.dispatch()
    assert orders(team) == [("a", "First", "done")]
    assert all("Wywiałkiewicz" in team.read(file) for file in ("STAN.md", path, "covey.yaml"))
    committed = git(team.remote if remote else team.root, "log", "-p", "--all")
    assert "ywia" not in committed and "buy ink" in committed
    assert flagged(team).count("Not committed") == 4 and "ywia" not in flagged(team)


@pytest.mark.heavy
@pytest.mark.parametrize("by_git", [False, True], ids=["saved", "committed"])
@pytest.mark.parametrize(
    "bad", ["@a \ufeff".encode(), b"x" * 2 * MAX_TEXT_CHARS, b"za\xbf\xf3\xb3\xe6"], ids=["unseen", "long", "latin"]
)
def test_a_bad_entry_stops_only_itself(make_team, bad, by_git):
    team = make_team(ROLES)
    team.write(INBOX, b"- one\n- " + bad + b"\n- two\n")
    if by_git:
        team.commit("Orders")
    author.say(team.ws, "three")
    team.dispatch()
    assert orders(team) == [("a", title, "done") for title in ("one", "two", "three")]
    remarks = [entry.remark for entry in team.records(Receipt, state="flagged")]
    assert "SKRZYNKA.md:2: " in flagged(team) + "".join(remarks)
    assert bad in (team.root / INBOX).read_bytes()


@pytest.mark.heavy
@both_ways
@pytest.mark.parametrize("by_git", [False, True], ids=["saved", "committed"])
@pytest.mark.parametrize(
    ("broken", "mended"),
    [
        ("- one\n<<<<<<< HEAD\n- old\n- held\n=======\n- other\n>>>>>>> b\n- two\n", "- one\n- old\n- held\n- two\n"),
        ("- one\n- two\n- held\n```\ncode\n- old\n", "- one\n- two\n- held\n```\ncode\n```\n- old\n"),
        ("- one\n- two\n<!--\n- old\n- held\n", "- one\n- two\n<!-- -->\n- old\n- held\n"),
    ],
    ids=["conflict", "fence", "comment"],
)
def test_a_broken_stretch_holds_only_its_own_entries(make_team, broken, mended, by_git, remote):
    team = make_team(ROLES, remote=remote)

    def write(text):
        team.write(INBOX, text)
        if by_git:
            team.commit("Orders")
            if remote:
                team.git("push", "origin", "main")
        team.dispatch()

    write("- old\n")
    write(broken)
    author.say(team.ws, "said")
    team.dispatch()
    assert (titles(team), team.read(INBOX)) == (["old", "one", "two", "said"], broken)
    assert "SKRZYNKA.md:" in str(status.status(team.ws).needs)
    write(mended)
    assert orders(team) == [("a", title, "done") for title in ("old", "one", "two", "said", "held")]
    assert "SKRZYNKA.md" not in str(status.status(team.ws).needs)


@pytest.mark.parametrize("by_git", [False, True], ids=["saved", "committed"])
def test_an_inbox_that_cannot_be_read_at_all_does_not_silence_say(make_team, by_git):
    team = make_team(ROLES)
    team.write(INBOX, "- one\n".encode("utf-16"))
    if by_git:
        team.commit("Orders")
    author.say(team.ws, "two")
    assert (team.root / INBOX).read_bytes() == "- one\n".encode("utf-16")
    save(team, INBOX, "- one\n")
    assert titles(team) == ["two", "one"]


@pytest.mark.heavy
@both_ways
@pytest.mark.parametrize("half", ["- @a delete chapter 3.", "a: delete chapter"])
def test_no_route_runs_half_a_line(make_team, monkeypatch, remote, half):
    team = make_team(ROLES, remote=remote)
    ja(team, "krytyk", "Read")
    team.write(INBOX, f"- @a whole\n\n{half}")
    quiet_for(monkeypatch, team, 4.9)
    with team.dispatcher() as dispatcher:
        settle(dispatcher)
        tasks.add(team.ws, "filed")
        author.say(team.ws, "@a said")
        assert verb(team, "done").code == 0
        settle(dispatcher)
        assert titles(team) == ["Read", "whole", "filed", "said"]
        assert team.read(INBOX).endswith(f"\n{half}") and "- @a said\n" in team.read(INBOX)
        team.append(INBOX, " last comma")
        quiet_for(monkeypatch, team, 5.1)
        settle(dispatcher)
    assert titles(team)[4:] == [half.partition("a")[2].lstrip(": ") + " last comma"]
    assert team.git("status", "--porcelain") == ""


def until_idle(team):
    team.dispatch()


def save_and_dispatch(team):
    save_operations.save(team.ws, [str(team.root / INBOX)])
    assert titles(team) == ["one"]
    team.dispatch()


@pytest.mark.parametrize("go", [until_idle, ja, save_and_dispatch])
def test_the_author_who_says_go_has_finished_typing(make_team, monkeypatch, go):
    team = make_team(ROLES)
    team.write(INBOX, "- one")
    quiet_for(monkeypatch, team, 0)
    go(team)
    assert orders(team) == [("a", "one", "done")]


@pytest.mark.heavy
@pytest.mark.parametrize("old", [["one"], ["one", "two"]])
@pytest.mark.parametrize("by_git", [False, True], ids=["saved", "committed"])
def test_an_old_buffer_does_not_repeat_what_another_window_cleared(make_team, old, by_git):
    team = make_team(ROLES)
    buffer = "".join(f"- {title}\n" for title in old)
    team.write(INBOX, buffer)
    team.dispatch()
    team.write(INBOX, "")
    if by_git:
        team.commit("Clear the inbox")
    team.ws.catch_up()
    for typed in ("- ne", "- new\n", "- new\n- newer\n"):
        team.write(INBOX, buffer + typed)
        team.ws.catch_up()
    assert titles(team) == [*old, "new", "newer"]
    assert len(notices(team)) == 1


def test_status_and_doctor_name_the_line_before_any_command_has_written(make_team):
    team = make_team(ROLES, NAMES)
    team.write(INBOX, "- one\n- ask Wywiałkiewicz\n- @a \ufeff\n")
    shown = str(status.status(team.ws).needs)
    examined = str(doctor.examine(team.root))
    assert "SKRZYNKA.md:2: holds a forbidden name" in shown and "SKRZYNKA.md:2: holds a forbidden name" in examined
    assert "SKRZYNKA.md:3: " in examined and "ywia" not in shown + examined


def test_entries_that_were_withdrawn_count_when_they_are_pasted_back(make_team):
    team = make_team(ROLES)
    for text in ("- one\n- two\n", "", "- one\n- two\n"):
        save(team, INBOX, text)
    assert [state for _, _, state in orders(team)] == ["cancelled", "cancelled", "open", "open"]
