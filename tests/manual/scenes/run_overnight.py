from tests.manual.scene import hand_in
from tests.support.model_server import call


def arrange(scene):
    scene.play(
        hand_in("rozdzialy/03.md", "The river rose.\n"),
        call("done", summary="Too short", send_back=True),
        hand_in("rozdzialy/03.md", "The river rose all night.\n"),
        call("done", summary="Good", accept=True),
    )
    scene.replace["--until 07:00"] = "--until 6h"  # So that the test passes just before seven too.
    yield
    assert (scene.folder / "book/rozdzialy/03.md").read_text() == "The river rose all night.\n"
