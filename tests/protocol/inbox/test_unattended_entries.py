"""What becomes of an entry when its writer does not reply to the offer, or replies late."""

import pytest

from covey.engine.dispatch import held_entries
from covey.engine.dispatch.entry_news import EntryNews
from covey.engine.dispatch.turn_pool import Options
from covey.operations import author, ja
from covey.protocol.inbox.receipt import Receipt
from covey.protocol.tasks.task import Task
from tests.support.attached import save


@pytest.fixture
def team(make_team):
    """The lead's question is open."""
    team = make_team({"lead": "case $(cat) in *Tonight*) ;; *) covey ask 'Which year?' ;; esac", "dev": "true"})
    author.say(team.ws, "Date the sale")
    team.dispatch()
    return team


@pytest.mark.heavy
def test_an_offer_says_what_confirms_it_and_quotes_a_late_yes(team):
    (question,) = team.records(Task)
    save(team, "SKRZYNKA.md", "- In 1998\n")
    assert f"If so, write `{question.id}:` alone" in team.records(Receipt)[-1].remark
    assert not held_entries.pass_on(team.ws, Options(frozenset({"dev"})), print)
    assert held_entries.pass_on(team.ws, Options(), print)
    assert author.say(team.ws, "yes").remark.startswith("Is “yes” your answer")


def test_a_misspelt_role_is_named_while_a_turn_runs(make_team):
    team = make_team({"lead": {"runtime": "attached"}, "critic": "true"})
    ja.go(team.ws, "lead", "Plan")
    said = []
    news = EntryNews(team.ws, said.append)
    save(team, "SKRZYNKA.md", "- @critc Read it\n")
    news.tell()
    assert "Did you mean `critic`" in "".join(said)


@pytest.mark.heavy
def test_a_held_order_runs_before_an_idle_dispatcher_exits(team):
    assert author.say(team.ws, "Tonight, write chapter 5").is_held
    team.dispatch()
    assert [task.state for task in team.records(Task)] == ["blocked", "done"]


def test_a_yes_in_the_file_confirms_the_offer_that_was_shown_and_no_later_order(make_team):
    team = make_team({"lead": "true", "dev": "covey ask 'Which year?'"})
    question = team.add(role="dev")
    team.dispatch()
    author.say(team.ws, "@dev In 1998")
    order = author.say(team.ws, "Fix the typo")
    save(team, "SKRZYNKA.md", team.read("SKRZYNKA.md") + "- yes\n")
    assert team.task(question).state == "open" and "In 1998" in team.task(question).log
    assert team.task(order.task).state == "open"


@pytest.mark.heavy
def test_a_yes_in_the_file_confirms_nothing_that_was_typed_there(team):
    (question,) = team.records(Task)
    save(team, "SKRZYNKA.md", "- Fix the typo\n")
    save(team, "SKRZYNKA.md", "- Fix the typo\n- yes\n")
    assert team.task(question.id).state == "blocked"
    assert "Fix the typo" in [task.title for task in team.records(Task)]


@pytest.mark.heavy
def test_a_long_text_sends_on_the_one_that_was_held(team):
    author.say(team.ws, "Fix the typo")
    author.say(team.ws, "A long order. " * 50)
    assert not any(receipt.is_held for receipt in team.records(Receipt))
