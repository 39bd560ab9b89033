"""The demo's roles are its own, and no edited copies of a shipped team."""

from covey.engine.workspace import Workspace
from covey.operations import demo, upgrade
from covey.teams.choose_runtimes import Wish


def test_a_new_demo_has_nothing_to_upgrade(tmp_path):
    with Workspace(demo.prepare(tmp_path / "demo", Wish())) as workspace:
        plan = upgrade.plan(workspace)
    assert (plan.files, plan.unmended) == ([], [])
