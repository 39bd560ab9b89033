from tests.manual.scene import hand_in
from tests.support.team import git


def arrange(scene):
    scene.play(hand_in("reports/01.md", "The ending is rushed.\n", "The ending is rushed"))
    yield
    book = scene.folder / "book"
    assert "You are the critic." in scene.model.requests[0].text
    assert git(book, "show", "HEAD:reports/01.md") == "The ending is rushed."
    assert int(git(book, "show", "HEAD:words.txt")) > 0
