"""From a saved or pushed entry to the role that it is for."""

import os

import pytest

from covey.errors import BadInput
from covey.operations import author
from covey.protocol.inbox.receipt import Receipt
from tests.support.attached import KRYTYK, ja, notices, orders, save, verb
from tests.support.model_server import ModelServer, call, say
from tests.support.team import settle, until

INBOX = "SKRZYNKA.md"
ROLES = {"redaktor": "true", "krytyk": KRYTYK}
both_ways = pytest.mark.parametrize("remote", [False, True], ids=["local", "remote"])


def test_saving_is_enough_for_a_running_dispatcher(make_team):
    team = make_team({"redaktor": "mkdir -p out; cat > out/brief"})
    team.start("dispatch")
    team.append(INBOX, "- The year is 1998\n")
    until(lambda: (team.root / "out/brief").exists() and team.read("out/brief"))
    assert "The year is 1998" in team.read("out/brief")
    assert team.read(INBOX) == "# Skrzynka\n\n- The year is 1998\n"


@pytest.mark.parametrize("half", ["read cha", "read cahp"])
def test_a_role_that_has_a_half_typed_line_is_told_that_the_whole_completes_it(make_team, half):
    team = make_team(ROLES)
    save(team, INBOX, f"- @krytyk {half}")
    ja(team, "krytyk")
    save(team, INBOX, "- @krytyk read chapter 3")
    assert f"completes “{half}”" in verb(team, "inbox").text
    assert verb(team, "done").code == 0 and len(orders(team)) == 1


def test_a_half_typed_line_is_one_order_even_if_its_run_has_begun(make_team):
    team = make_team({"redaktor": "sleep 60", "krytyk": "true"})
    save(team, INBOX, "- kry\n")
    with team.dispatcher() as dispatcher:
        until(lambda: dispatcher.tick() and dispatcher.pool.active)
        save(team, INBOX, "- krytyk: read\n")
        save(team, INBOX, "- krytyk: read chapter 3\n")
        dispatcher.tick()
        settle(dispatcher)
    assert [order for order in orders(team) if order[2] != "cancelled"] == [("krytyk", "read chapter 3", "done")]


@pytest.mark.heavy
@both_ways
def test_a_stale_buffer_neither_repeats_nor_withdraws(make_team, remote):
    team = make_team(ROLES, remote=remote)
    save(team, INBOX, "- one\n")
    team.dispatch()
    author.say(team.ws, "two")
    save(team, INBOX, "- one\n- three\n")
    save(team, INBOX, "- one\n- three\n- one\n")
    team.dispatch()
    assert orders(team) == [("redaktor", title, "done") for title in ("one", "two", "three", "one")]
    assert team.git("status", "--porcelain") == ""


@both_ways
def test_a_stale_buffer_does_not_revive_what_another_cleared(make_team, remote):
    team = make_team({"redaktor": {"command": ": > SKRZYNKA.md", "writes": [INBOX]}}, remote=remote)
    author.say(team.ws, "one")
    team.dispatch()
    assert team.read(INBOX) == ""
    save(team, INBOX, "- one\n- two\n")
    save(team, INBOX, "- one\n- two\n- three\n")
    assert [title for _, title, _ in orders(team)] == ["one", "two", "three"]
    assert len(notices(team)) == 1 and "“one”" in notices(team)[0]


def test_a_stale_buffer_is_known_though_the_author_tidied_it(make_team):
    team = make_team({"redaktor": {"command": ": > SKRZYNKA.md", "writes": [INBOX]}})
    save(team, INBOX, "- one\n- two\n- three\n")
    team.dispatch()
    save(team, INBOX, "- two\n- three\n- four\n")
    assert [title for _, title, _ in orders(team)] == ["one", "two", "three", "four"]


@pytest.mark.parametrize("by_git", [False, True])
def test_the_same_words_after_the_author_cleared_them_are_new(make_team, by_git):
    team = make_team(ROLES)
    save(team, INBOX, "- one\n")
    team.dispatch()
    team.write(INBOX, "")
    if by_git:
        team.commit("Clear the inbox")
    team.dispatch()
    save(team, INBOX, "- one\n")
    assert orders(team) == [("redaktor", "one", "done"), ("redaktor", "one", "open")]


def test_deleting_an_old_line_spares_its_undelivered_twin(make_team):
    team = make_team(ROLES)
    save(team, INBOX, "- one\n")
    team.dispatch()
    save(team, INBOX, "- one\n- one\n")
    save(team, INBOX, "- one\n")
    assert orders(team)[-1] == ("redaktor", "one", "open")


def test_a_line_below_a_delivered_entry_does_not_repeat_it(make_team):
    team = make_team(ROLES)
    save(team, INBOX, "- one\n")
    team.dispatch()
    save(team, INBOX, "- one\ntwo\nkrytyk: three\n")
    assert orders(team) == [("redaktor", "one", "done"), ("redaktor", "two", "open"), ("krytyk", "three", "open")]


def test_two_clones_keep_their_entries_and_withdraw_only_their_own(make_team):
    team = make_team(ROLES, remote=True)
    other = team.clone("other")
    save(team, INBOX, "- ours\n- regretted\n")
    save(other, INBOX, "- theirs\n")
    save(other, INBOX, "- theirs\n")
    team.ws.refresh()
    save(team, INBOX, team.read(INBOX).replace("- regretted\n", ""))
    assert [order[1:] for order in orders(team)] == [("ours", "open"), ("regretted", "cancelled"), ("theirs", "open")]
    assert sorted(team.read(INBOX).splitlines()) == ["- ours", "- theirs"]


def test_a_pushed_entry_is_the_authors_though_its_addressee_pushed_after_it(make_team):
    team = make_team(ROLES, remote=True)
    web = team.clone("web")
    for text, subject in [("- @krytyk read 3\r\n", "Update SKRZYNKA.md"), ("- @autor hello\n", "[KR] A word")]:
        web.append(INBOX, text)
        web.commit(subject, push=True)
    team.dispatch()
    assert orders(team) == [("krytyk", "read 3", "in_progress")]


def test_a_saved_edit_mends_an_inbox_that_was_committed_broken(make_team):
    team = make_team(ROLES, files={INBOX: "<<<<<<< HEAD\n- one\n=======\n- two\n>>>>>>> other\n"})
    save(team, INBOX, "- one\n- two\n")
    assert [title for _, title, _ in orders(team)] == ["one", "two"]


def test_said_text_is_one_entry_word_for_word(make_team):
    team = make_team(ROLES)
    text = "look:\n\nredaktor: no order\n```\n- @redaktor nor this\n<!-- open\n# już"
    team.covey("say", "-", stdin=f"@krytyk {text}")
    assert [(entry.to, entry.body) for entry in team.records(Receipt)] == [("krytyk", text)]
    assert "became task" in team.covey("inbox").stdout


def test_a_misspelt_addressee_is_refused_or_kept_and_flagged(make_team):
    team = make_team(ROLES)
    with pytest.raises(BadInput, match="Did you mean `krytyk`"):
        author.say(team.ws, "@krytk read 3")
    team.write("STAN.md", "Klawiatura: krytk\n")
    save(team, INBOX, "- @krytk read 3\n")
    assert "Did you mean `krytyk`" in team.said.pop()
    team.dispatch()
    assert (team.read("STAN.md"), team.read(INBOX)) == ("Klawiatura: krytk\n", "- @krytk read 3\n")
    assert sum("Did you mean `krytyk`" in line for line in team.said) == 2
    save(team, INBOX, "- @krytyk read 3\n")
    assert [entry.state for entry in team.records(Receipt)] == ["withdrawn", "task"]


@pytest.mark.parametrize("taken_back", [False, True])
def test_an_entry_among_1500_outlives_the_run_that_saw_it(make_team, taken_back):
    old = "".join(f"- entry {number}\n" for number in range(1500))
    team = make_team({"krytyk": KRYTYK}, files={INBOX: old, "Czat/.covey/inbox/taken.txt": old})
    ja(team, "krytyk", "Read")
    save(team, INBOX, old + "- The year is 1998\n")
    assert "1998" in verb(team, "inbox").text
    if taken_back:
        author.release(team.ws)
    brief = ja(team, "krytyk").brief
    assert "The year is 1998" in brief and "entry 1" not in brief
    assert verb(team, "done").code == 0
    assert [(entry.state, entry.turn) for entry in team.records(Receipt)] == [("read", team.turns()[-1].id)]


def test_a_running_command_reads_an_entry(make_team):
    team = make_team({"redaktor": 'echo "- Shorter" >> "$COVEY_WORKSPACE/SKRZYNKA.md"; covey inbox'})
    turn = ja(team, "redaktor", "Write").turn
    assert "Shorter" in turn.report and len(turn.inbox) == 1
    assert orders(team) == [("redaktor", "Write", "done")]


def test_a_model_gets_an_entry_between_steps_and_cannot_end_over_one(make_team):
    os.environ["ANTHROPIC_API_KEY"] = "invented-key-4711"

    def saying(text, step):
        return lambda request: author.say(team.ws, text) and step

    steps = [saying("Shorter", call("tasks")), saying("Warmer", call("done")), call("done"), say("Bye")]
    with ModelServer(*steps) as server:
        role = {"runtime": "anthropic", "model": "claude-sonnet-5-6", "base_url": server.url}
        team = make_team({"redaktor": role})
        turn = ja(team, "redaktor", "Write").turn
    assert "Shorter" in server.requests[1].text and "Warmer" in server.requests[2].text
    assert (turn.state, len(turn.inbox)) == ("done", 2)


def test_an_unaddressed_entry_goes_to_the_lead_and_is_shown_mid_turn(make_team):
    team = make_team(ROLES)
    ja(team, "krytyk", "Read")
    author.say(team.ws, "The year is 1998")
    assert "1998" in verb(team, "note", text="Halfway").text
    assert orders(team)[-1] == ("redaktor", "The year is 1998", "open")


def test_entries_that_need_no_run_start_none_and_a_bare_go_frees_the_keyboard(make_team):
    team = make_team(ROLES, files={"STAN.md": "Klawiatura: autor\n"})
    save(team, INBOX, "- @autor call Anna\n- @dyspozytor thanks\n")
    assert (orders(team), team.holder()) == ([], "autor")
    save(team, INBOX, team.read(INBOX) + "Już!")
    assert (orders(team), team.holder()) == ([], "dyspozytor")


def test_roles_cannot_keep_each_other_awake_with_entries(make_team):
    team = make_team({"a": KRYTYK, "b": KRYTYK | {"tag": "B"}})
    team.add(role="a")
    for role, other, tag in [("a", "b", "KR"), ("b", "a", "B")] * 2:
        assert ja(team, role, wait=True, timeout=0).brief
        team.append(INBOX, f"- @{other} your go\n- @{role} a note to myself\n")
        team.commit(f"[{tag}] A word")
        assert verb(team, "done").code == 0
    assert [state for _, _, state in orders(team)] == ["done"] * 4
    assert len(team.records(Receipt, state="flagged")) == 1
