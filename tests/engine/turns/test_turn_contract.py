"""A turn ends by the same rules, whichever way it was taken."""

from functools import partial

import pytest

from covey.operations import author, log, tasks
from covey.protocol.inbox.receipt import Receipt
from covey.protocol.tasks import backlog
from tests.support.ways import REPORT, WAYS, WITH_VERBS, Attempt, Managed, WithBranch, WithCommands, writing

AS_AUTHOR = 'git -C "$COVEY_WORKSPACE" -c user.name=a -c user.email=a@b'
FORMATTER = {"scripts/checks/format": '#!/bin/sh\nfor file; do perl -pi -e "s/  */ /g" "$file"; done\n'}
MAKE = {"config": "checks: ['make test #']", "files": {"Makefile": "test:\n\ttrue\n"}, "writes": ["out/**", "Makefile"]}
WEAKER = {"Makefile": "test:\n\t-true\n"}

every_way = pytest.mark.parametrize("way", WAYS)
with_verbs = pytest.mark.parametrize("way", WITH_VERBS)


@pytest.fixture
def start(make_team, tmp_path, way):
    def start(expect=(), **settings):
        role = way(make_team, tmp_path, **settings)
        id = role.team.add()
        if expect:
            role.team.ws.transact(lambda draft: backlog.save(draft, backlog.lookup(draft, id), expect=expect))
        return role, partial(role.team.task, id)

    return start


@every_way
def test_refused_work_goes_back_with_the_findings_and_its_repair_lands(start):
    role, task = start()
    turn = role.take(writing("TODO\n"), writing("Fine\n"))
    assert (turn.state, turn.refusals, task().state, role.landed()) == ("done", ("todo",), "done", "Fine")
    assert f"{REPORT}:TODO" in role.told and "todo" in turn.checks


@every_way
def test_work_that_never_passes_is_kept_and_is_not_on_the_branch(start):
    role, task = start()
    role.take(*[writing("TODO\n")] * 3, writing("TODO\n", "fail"))  # with commands, a role may try as often as it likes
    assert (task().state, role.landed(), role.team.holder()) == ("failed", "", "dyspozytor")
    assert role.team.git("show", f"{task().kept}:{REPORT}") == "TODO"
    shown = log.detail(role.team.ws, task().turn)
    assert "+TODO" in shown.diff and not shown.landed
    assert tasks.retry(role.team.ws, task().id).resume


@every_way
def test_an_expected_file_has_to_be_handed_in(start):
    role, _ = start(expect=(REPORT,))
    turn = role.take(Attempt({"out/other.md": "Text\n"}), writing("Fine\n"))
    assert (turn.state, turn.refusals) == ("done", ("expected files",))


@every_way
def test_an_entry_that_comes_during_the_turn_is_shown_before_it_ends(start, way):
    role, _ = start()
    role.team.append("SKRZYNKA.md", "- @worker And chapter 4\n")
    role.team.commit("More")
    role.team.git("branch", "later")
    role.team.git("reset", "-q", "--hard", "HEAD^")
    pick = f"{AS_AUTHOR} cherry-pick later && touch {role.folder}/said"
    role.team.write("scripts/checks/meanwhile", f"#!/bin/sh\n[ -e {role.folder}/said ] || {{ {pick}; }}\n")
    role.team.commit("The author writes while the checks run")
    role.take(writing("Fine\n"))
    role.team.dispatch()
    (entry,) = role.team.records(Receipt)
    if way is Managed:  # a command reads nothing that it does not ask for, so the entry is its next task
        assert role.team.task(entry.task).title == "And chapter 4"
    else:
        assert "And chapter 4" in role.told and (entry.state, role.team.turns()[0].repairs) == ("read", 0)


@pytest.mark.parametrize("way", [Managed, WithCommands, WithBranch])
def test_work_is_checked_again_when_other_files_changed_under_the_checks(start):
    ban = f'echo Fine > "$COVEY_WORKSPACE/banned"; {AS_AUTHOR} add banned; {AS_AUTHOR} commit -qm Ban banned'
    check = f'#!/bin/sh\nif [ -e banned ]; then ! grep -Hf banned "$@"; else {ban}; fi\n'
    role, _ = start(files={"scripts/checks/words": check})
    turn = role.take(writing("Fine\n"), writing("Better\n"))
    assert (turn.state, turn.refusals, role.landed()) == ("done", ("words",), "Better")


@every_way
def test_a_formatters_rewrite_is_what_lands(start):
    role, _ = start(files=FORMATTER)
    assert role.take(writing("Too    wide\n")).state == "done"
    assert (role.landed(), role.team.git("status", "--porcelain")) == ("Too wide", "")


@every_way
def test_a_change_to_the_check_itself_waits_off_the_branch_for_the_author(start):
    role, task = start(**MAKE)
    turn = role.take(Attempt(WEAKER | {REPORT: "Fine\n"}))
    assert (turn.state, role.landed("Makefile"), role.landed()) == ("proposed", "test:\n\ttrue", "")
    shown = log.detail(role.team.ws, turn.id)
    assert "Makefile" in turn.report and "\n+\t-true\n" in shown.diff and not shown.landed
    author.approve(role.team.ws, turn.id)
    assert (task().state, role.landed("Makefile"), role.landed()) == ("done", "test:\n\t-true", "Fine")


@with_verbs
@pytest.mark.heavy
def test_a_question_does_not_carry_a_change_to_the_check_past_the_author(start):
    role, task = start(**MAKE)
    role.take(Attempt(WEAKER, "ask", "Which year?"))
    author.answer(role.team.ws, task().id, "1974")
    assert (role.take(writing("1974\n")).state, role.landed("Makefile")) == ("proposed", "test:\n\ttrue")


@with_verbs
@pytest.mark.parametrize(
    "verdict",
    [
        writing("TODO\n", "ask", "May I?"),
        writing("TODO\n", "block", "shop:1"),
        writing("TODO\n", "ask", "May I?", True),
    ],
    ids=["ask", "block", "approval"],
)
def test_a_question_or_a_wait_is_never_refused_and_the_next_run_starts_from_the_work(start, verdict):
    role, task = start()
    assert (role.take(verdict).state, task().state, role.landed()) == ("blocked", "blocked", "")
    assert verdict.text in task().reason and task().wait == ("autor" if verdict.verb == "ask" else "shop:1")
    author.answer(role.team.ws, task().id, "yes")
    assert role.landed() == ""
    turn = role.take(writing("Fine\n"))
    assert role.found == "TODO\n" and f"{REPORT}:TODO" in role.told
    assert (turn.state, role.landed()) == (("proposed", "") if verdict.approval else ("done", "Fine"))
    assert not task().kept


@with_verbs
def test_what_an_earlier_turn_of_the_task_landed_counts_as_handed_in(start):
    role, task = start(expect=(REPORT,))
    role.take(writing("Fine\n", "ask", "Is it right?"))
    author.answer(role.team.ws, task().id, "It is.")
    turn = role.take(Attempt({}))
    assert (turn.state, turn.refusals) == ("done", ())


@with_verbs
@pytest.mark.heavy
def test_a_file_that_the_task_never_wrote_does_not_count_as_handed_in(start):
    role, task = start(expect=("*.md",), files={REPORT: "Old\n"})
    role.take(Attempt({"out/notes.txt": "Notes\n"}, "ask", "Is it right?"))
    author.answer(role.team.ws, task().id, "It is.")
    assert role.take(Attempt({}), writing("New\n")).refusals == ("expected files",)
