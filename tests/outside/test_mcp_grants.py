import shlex
import sys
import threading
from pathlib import Path

import pytest

from tests.support.desk import needs, states
from tests.support.model_server import Broken, ModelServer, call
from tests.support.team import until

SERVER = shlex.join([sys.executable, str(Path(__file__).parents[1] / "support" / "desk_server.py")])


@pytest.mark.heavy
@pytest.mark.parametrize("repeatable", [False, True])
def test_a_lost_turn_that_used_a_grant_waits_for_the_author_unless_it_is_repeatable(make_team, repeatable):
    used = threading.Event()

    def hang(request):
        assert "sent hello" in request.text
        used.set()
        return Broken(hang=True)

    with ModelServer(call("desk__ticket_reply", text="hello"), hang) as model:
        grant = {"desk": {"command": SERVER, "repeatable": repeatable}}
        team = make_team({"support": {"runtime": "anthropic", "model": "m", "base_url": model.url, "mcp": grant}})
        team.add()
        runner = team.start("dispatch")
        until(used.is_set, 60)
        runner.kill()
        runner.wait()
        team.dispatch(roles=frozenset({"nobody"}))
    assert [turn.state for turn in team.turns()] == ["lost"]
    assert states(team) == ["open" if repeatable else "blocked"]
    assert ("used desk and did not land" in needs(team)) is not repeatable
