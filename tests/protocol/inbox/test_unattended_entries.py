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
