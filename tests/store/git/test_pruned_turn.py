"""A turn whose new objects are pruned time after time lands in the end, or is lost and runs again."""

import pytest

from covey.engine.turns.managed import runner
from covey.store.git import anchors
from tests.support.store import WORK


def prune_before_anchoring(team, monkeypatch, message, times):
    """Prunes between writing a commit with that in its message and giving it a ref. Returns the prunes to come."""
    anchor, waiting = anchors.anchor, list(range(times))

    def anchoring(objects, ref, commit, parent):
        if waiting and message in objects.read(commit):
            waiting.pop()
            team.git("prune", "--expire=now")
        anchor(objects, ref, commit, parent)

    monkeypatch.setattr(anchors, "anchor", anchoring)
    monkeypatch.setattr(anchors, "ATTEMPTS", 2)
    monkeypatch.setattr(runner, "_PAUSES_AFTER_PRUNE", (0, 0, 0))
    return waiting


@pytest.mark.parametrize(
    ("message", "times", "states"),
    [
        pytest.param(b"[A] ", 4, ["done"], id="landing"),
        pytest.param(b"[A] ", 8, ["lost", "done"], id="every landing"),
        pytest.param(b"The work tree", 2, ["lost", "done"], id="laying out"),
        pytest.param(b"What covey is working with", 20, ["lost", "done"], id="collecting"),
    ],
)
def test_the_work_lands_once(make_team, monkeypatch, message, times, states):
    team = make_team({"a": WORK})
    id = team.add()
    waiting = prune_before_anchoring(team, monkeypatch, message, times)
    team.dispatch()
    assert not waiting and [turn.state for turn in team.turns()] == states, "\n".join(team.said)
    assert team.git("show", "main:out/done.md") == id
    team.git("fsck", "--full", "--no-dangling")
