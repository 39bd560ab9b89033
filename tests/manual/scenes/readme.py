from tests.manual.scene import hand_in
from tests.support.team import git


def arrange(scene):
    scene.env["TMPDIR"] = str(scene.folder)
    scene.play(hand_in("kanon/plan.md", "1. The ferry\n"))
    yield
    assert git(scene.folder / "my-book", "show", "main:kanon/plan.md") == "1. The ferry"
    assert "# The Last Crossing" in scene.output
