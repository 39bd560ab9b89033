from covey.protocol.settings.role import parse_role
from tests.support.team import git


def arrange(scene):
    scene.before("branch=", "covey dispatch --until-idle")
    yield
    assert "critic done: Chapter 4 is read" in scene.output
    workspace = scene.folder / "blank"
    assert git(workspace, "ls-tree", "--name-only", "HEAD:reports").split() == ["03.md", "04.md"]
    role = parse_role("roles/critic.md", (workspace / "roles/critic.md").read_bytes())
    assert role.signal == 'tmux send-keys -t critic "go" Enter'
