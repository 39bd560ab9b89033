from tests.manual.scene import hand_in
from tests.support.model_server import call
from tests.support.team import git


def arrange(scene):
    scene.write("~/register.csv", "Marta,1951\n")
    scene.play(call("ask", question="Which year?"), hand_in("paratekst/blurb.md", "A river and a mill.\n"))
    scene.before('covey answer "$task"', 'task=$(covey task add "Date the flood" --role sufler); covey ja sufler')
    yield
    assert "Which year?" in scene.output
    book = scene.folder / "book"
    assert git(book, "show", "HEAD:paratekst/blurb.md") == "A river and a mill."
    assert git(book, "grep", "-l", "Marta,1951", "HEAD").startswith("HEAD:Czat/.covey/files/")
