"""An attached role that uses covey's verbs."""

import os
import subprocess

import pytest

from covey.errors import NotYourTurn
from covey.operations import author as author_operations
from covey.operations import role_verbs
from covey.protocol.inbox.receipt import Receipt
from tests.support.attached import KRYTYK, NO_TODO, ja, notices, orders, pull, set_line, verb
from tests.support.team import COVEY, until

pytestmark = pytest.mark.slow

ROLES = {"redaktor": "true", "krytyk": KRYTYK}


@pytest.mark.heavy
@pytest.mark.parametrize("where", ["the author's checkout", "its own clone"])
def test_done_commits_the_roles_own_files_and_lists_the_rest(make_team, where):
    team = make_team(ROLES, files=NO_TODO | {"raporty/old.md": "Old\n"}, remote=where == "its own clone")
    session = team.clone("session") if where == "its own clone" else team
    session.write("raporty/draft.md", "The author's\n")
    session.write("staged.md", "The author's\n")
    session.git("add", "staged.md")
    assert "raporty/draft.md" in ja(session, "krytyk", "Read chapter 3").brief
    session.write("raporty/Raport ż.md", "TODO\n")
    session.write("stray.md", "Not its own\n")
    (session.root / "raporty/old.md").unlink()
    refused = verb(session, "done")
    assert refused.code == 4 and "TODO" in refused.text
    session.write("raporty/Raport ż.md", "Fine\n")
    done = verb(session, "done", summary="It is read", next="autor")
    assert done.code == 0 and all(path in done.text for path in ("raporty/draft.md", "staged.md", "stray.md"))
    assert (team.holder(), orders(team)) == ("autor", [("krytyk", "Read chapter 3", "done")])
    assert team.subjects()[-1] == "[KR] It is read"
    assert team.git("ls-tree", "-r", "--name-only", "main", "raporty") == "raporty/Raport ż.md"
    assert session.git("status", "--porcelain", "-uall") == "A  staged.md\n?? raporty/draft.md\n?? stray.md"
    assert verb(session, "done").code == 3


def test_the_commands_of_a_turn_and_their_exit_codes(make_team):
    team = make_team(ROLES)
    team.write("raporty/draft.md", "Begun earlier\n")
    assert "Read chapter 3" in team.covey("ja", "krytyk", "Read chapter 3").stdout
    team.covey("task", "add", "Mend it", "--role", "redaktor", "--as", "krytyk")
    team.covey("say", "--as", "krytyk", "@autor It is good")
    team.append("SKRZYNKA.md", "- @krytyk And 4\n")
    assert "And 4" in team.covey("done", code=4).stdout
    team.covey("done", "--include", "draft.md", cwd=team.root / "raporty")
    assert team.git("status", "--porcelain") == ""
    assert orders(team)[-1] == ("redaktor", "Mend it", "open")
    assert [(each.by, each.state) for each in team.records(Receipt)] == [("autor", "read"), ("krytyk", "noted")]


@pytest.mark.heavy
@pytest.mark.parametrize("subject", ["[KR] Half of it", "Half of it"])
def test_commits_that_stayed_in_the_clone_keep_the_turn_open(make_team, subject):
    team = make_team(ROLES, remote=True)
    session = team.clone("session")
    ja(session, "krytyk", "Read")
    session.write("raporty/1.md", "Half\n")
    session.commit(subject)
    refused = verb(session, "done")
    assert refused.code == 4
    session.git(*refused.text.split("`")[1].split()[1:])
    assert verb(session, "done").code == 0
    pull(team)
    assert team.read("raporty/1.md") == "Half\n" and session.git("status", "--porcelain") == ""


def test_its_own_tagged_commits_are_checked_and_counted(make_team):
    team = make_team(ROLES, files=NO_TODO)
    ja(team, "krytyk", "Read")
    team.write("raporty/1.md", "TODO\n")
    team.commit("[KR] Half of it")
    team.add("The author's, meanwhile")
    assert verb(team, "done").code == 4
    team.write("raporty/1.md", "Fine\n")
    assert verb(team, "done").code == 0
    assert "raporty/1.md" in team.turns()[0].report and not notices(team)


def test_a_line_changed_before_done_names_who_is_next(make_team):
    team = make_team(ROLES)
    ja(team, "krytyk", "Read")
    team.write("raporty/1.md", "Fine\n")
    set_line(team, "autor")
    team.append(team.task(team.turns()[0].task).path, "- A note by hand\n")
    assert verb(team, "done").code == 0
    assert (team.holder(), team.turns()[0].state, team.git("status", "--porcelain")) == ("autor", "done", "")


def test_work_that_was_sent_back_is_laid_out_again(make_team):
    team = make_team({"krytyk": KRYTYK | {"approval": True}})
    task = ja(team, "krytyk", "Read").turn.task
    team.write("raporty/1.md", "First\n")
    assert "proposed" in verb(team, "done").text
    assert team.git("ls-tree", "main", "raporty") == ""
    author_operations.answer(team.ws, task, "Add more")
    assert "Add more" in ja(team, "krytyk").brief
    team.append("raporty/1.md", "Second\n")
    verb(team, "done")
    author_operations.approve(team.ws, task)
    assert team.git("show", "main:raporty/1.md") == "First\nSecond"


def test_a_wait_ends_with_the_brief_and_a_timeout_can_be_repeated(make_team):
    team = make_team(ROLES, remote=True)
    session, head = team.clone("session"), team.head()
    session.covey("ja", "krytyk", "--timeout", "0.1", code=3)
    waiting = session.start("ja", "krytyk", "--wait")
    assert "Waiting" in waiting.stdout.readline()
    assert team.git("ls-remote", "origin", "main").startswith(head)
    team.add("Read chapter 3", role="krytyk")
    assert "Read chapter 3" in waiting.stdout.read() and waiting.wait() == 0


def test_an_order_is_queued_once_while_another_has_the_keyboard(make_team):
    team = make_team({"krytyk": KRYTYK, "kontroler": KRYTYK | {"tag": "KO"}})
    ja(team, "kontroler", "Check")
    for _ in range(2):
        with pytest.raises(NotYourTurn, match="kontroler has the keyboard"):
            ja(team, "krytyk", "Read", wait=True, timeout=0)
    assert orders(team)[1:] == [("krytyk", "Read", "open")]
    assert role_verbs.act(lambda: team.ws, "done", {}, "krytyk").code == 3


def test_the_author_at_a_terminal_does_not_read_the_roles_entries_away(make_team):
    team = make_team(ROLES)
    ja(team, "krytyk", "Read")
    author_operations.say(team.ws, "@krytyk And 4")
    screen, terminal = os.openpty()
    with open(screen), open(terminal) as stdin:
        shown = subprocess.run([*COVEY, "inbox"], cwd=team.root, stdin=stdin, capture_output=True, text=True)
    assert "waiting for krytyk" in shown.stdout and verb(team, "done").code == 4


def test_a_verb_renews_the_turn(make_team):
    team = make_team(ROLES)
    ja(team, "krytyk", "Read")
    for _ in range(2):
        team.clock.advance(minutes=20)
        team.dispatch()
        assert verb(team, "inbox").code == 0
    team.clock.advance(minutes=20)
    team.dispatch()
    team.clock.advance(minutes=31)
    team.dispatch()
    team.write("raporty/1.md", "Late\n")
    assert verb(team, "done").code == 3 and team.read("raporty/1.md") == "Late\n"


def test_the_signal_comes_after_the_commit_and_may_fail(make_team):
    signal = 'git show "main:$COVEY_ORDER" > ../heard; cat >> ../heard; echo no tmux; exit 1'
    team = make_team({"krytyk": KRYTYK | {"signal": signal}})
    team.add("Read $(chapter) 3")
    team.dispatch()
    until(lambda: any("no tmux" in line for line in team.said))
    assert team.read("../heard").count("już — krytyk: Read $(chapter) 3") == 2
    assert (team.holder(), team.turns()[0].state) == ("krytyk", "open")


def test_work_that_outlasted_its_turn_is_handed_in_with_the_next(make_team):
    team = make_team({"krytyk": KRYTYK})
    team.write("raporty/own.md", "The author's\n")
    ja(team, "krytyk", "Read")
    team.write("raporty/1.md", "Slow work\n")
    verb(team, "remember", text="Chapter 3 is long")
    team.dispatch()
    team.clock.advance(hours=1)
    team.dispatch()
    assert verb(team, "done").code == 3
    assert "handed in with this: raporty/1.md" in ja(team, "krytyk").brief
    assert verb(team, "done").code == 0
    assert team.git("ls-files", "raporty") == "raporty/1.md" and team.git("grep", "is long", "--", "memory")


def test_a_role_that_worked_before_ja_is_not_let_off_with_nothing_handed_in(make_team):
    team = make_team({"krytyk": KRYTYK})
    team.add("Read")
    team.clock.advance(seconds=-10)
    team.dispatch()
    team.write("raporty/1.md", "Begun at the signal\n")
    ja(team, "krytyk")
    refused = verb(team, "done")
    assert refused.code == 4 and "--include raporty/1.md" in refused.text
    assert verb(team, "done").code == 0 and not team.git("ls-files", "raporty")


def test_a_conflict_is_mended_by_doing_what_the_refusal_says(make_team):
    team = make_team({"krytyk": KRYTYK}, files={"raporty/1.md": "Old\n"}, remote=True)
    ja(team, "krytyk", "Read")
    team.write("raporty/1.md", "The role's\n")
    author = team.clone("author")
    author.write("raporty/1.md", "The author's\n")
    author.commit("Mine", push=True)
    assert "`git add`" in verb(team, "done").text
    team.git("pull", "--rebase", "--autostash")
    team.write("raporty/1.md", "Both\n")
    team.git("add", "raporty")
    assert verb(team, "done").code == 0 and team.git("show", "origin/main:raporty/1.md") == "Both"
