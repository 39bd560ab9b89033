"""Log, blame and undo on a turn that covey 0.1.0 landed."""

import shutil
from contextlib import ExitStack
from pathlib import Path

from covey.engine.history import file_history
from covey.operations import blame
from covey.operations.undo import undo
from covey.operations.views import blame_view
from tests.support.team import Team

TURN = "e85jrwg8"
LANDING = (
    "[WORKER] Sent the invoice\n\n"
    f"Covey-Role: worker\nCovey-Turn: {TURN}\nCovey-Task: h2f2p9sa\nCovey-Id: h85zw6txe2bk3ge3\n"
)
"""In the form that 0.1.0 gave it."""


def test_its_work_is_listed_blamed_and_undone(tmp_path):
    with ExitStack() as opened:
        team = Team(shutil.copytree(Path(__file__).with_name("1"), tmp_path / "work"), opened)
        team.git("init", "-qb", "main", "--template=")
        team.write("out/invoice.md", "Nothing is due.\n")
        team.commit("Start")
        team.write("out/invoice.md", "Nothing is due.\n\nThe invoice went out on Monday.\n")
        team.commit(LANDING)

        latest = file_history.changes(team.ws, team.head(), "out/invoice.md", 1)[0].origin
        assert (latest.id, latest.who) == (TURN, "worker")
        (row,) = blame_view.as_json(blame.blame(team.ws, Path("out/invoice.md"), "on Monday"))
        assert (row["written"]["turn"], row["written"]["order"]["id"]) == (TURN, "h2f2p9sa")
        undo(team.ws, TURN)
        assert team.read("out/invoice.md") == "Nothing is due.\n"
