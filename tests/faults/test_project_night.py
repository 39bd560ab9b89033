"""Nights on a project under faults."""

import pytest

from tests.faults.project_night import ProjectNight

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(1200)]

RECORDED = (
    "IssueIntake.take",
    "TurnPool.claim",
    "Lander.land",
    "BranchKeeper._record_push",
    "BranchKeeper._merge_target",
    "BranchKeeper._move",
    "PullKeeper.queue",
    "PullKeeper.answer",
    "Sender._claim",
    "Sender._arrived",
    "Listener.hear_reviews",
    "TendedChange.end",
)
PATH = (
    *((f"{when} the workspace's commit", function) for function in RECORDED for when in ("before", "after")),
    ("after the role's start", "TurnPool"),
    ("after the clone's commit", "Committer.commit"),
    ("after the clone's commit", "BranchKeeper._merge_target"),
    ("after the clone's unbundle", "bring"),
    ("before the push", "BranchKeeper"),
    ("after the push", "BranchKeeper"),
    ("after the request", "PullKeeper.open"),
    ("after the request", "TicketService"),
)
"""Steps that a sweep cannot miss, unless it has come loose from the code that it wraps."""


def test_each_change_has_one_branch_and_one_pull_request_and_each_turn_one_commit(tmp_path):
    night = ProjectNight(tmp_path, seed=1)
    morning = night.run(issues=2, faults=6)
    assert morning.wrong == []
    assert [words for words in PATH if not any(all(word in step for word in words) for step in night.steps)] == []
    assert morning.turns["lost"] and morning.faults["machine vanishes"] and morning.faults["local state is deleted"]


def test_the_audit_notices_a_comment_that_is_sent_without_looking(tmp_path):
    night = ProjectNight(tmp_path, seed=1, broken="look", words=("after the request", "TicketService"))
    wrong = night.run(issues=1, faults=0, acts=()).wrong
    assert any(line.startswith("the comment with the link") and line.endswith("2 times") for line in wrong), wrong


def test_the_audit_notices_a_commit_that_is_pushed_before_its_turn_is_closed(tmp_path):
    words = ("after the push", "Lander.land")
    night = ProjectNight(tmp_path, seed=1, broken="order", words=words, losses=["machine vanishes"])
    wrong = night.run(issues=1, faults=0, acts=()).wrong
    assert any(line.startswith("the commit of turn") and line.endswith("not expected") for line in wrong), wrong
