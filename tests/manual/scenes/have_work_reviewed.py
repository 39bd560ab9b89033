from tests.manual.scene import hand_in
from tests.support.model_server import call
from tests.support.team import git


def arrange(scene):
    code = "def total(prices, discount=0):\n    return sum(prices) - discount\n"
    scene.play(
        hand_in("shop.py", code, "Let total() take a discount"),
        call("done", summary="No holes", accept=True),
    )
    yield
    review = scene.model.requests[1].text
    assert "security holes" in review and "+    return sum(prices) - discount" in review
    assert git(scene.home / "src/shop", "branch", "--list", "covey/*")
