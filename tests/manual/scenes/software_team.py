from tests.manual.scene import hand_in
from tests.support.model_server import call, together
from tests.support.team import git


def arrange(scene):
    def total(parameters, result):
        return f"def total({parameters}):\n    return {result}\n"

    scene.play(
        together(call("delegate", title="Add it", role="implementer"), call("done", summary="Add a parameter")),
        hand_in("shop.py", total("prices, discount", "sum(prices) - discount")),
        hand_in("shop.py", total("prices, discount=0", "sum(prices) - discount"), "Let total() take a discount"),
        call("done", summary="Changes needed\n\nshop.py:2 can go negative.", send_back=True),
        hand_in(
            "shop.py",
            total("prices, discount=0", "max(0, sum(prices) - discount)"),
            "Keep the total from going below zero",
        ),
        call("done", summary="Accepted", accept=True),
        hand_in("plans/cents.md", "Use round().\n"),
        hand_in("shop.py", total("prices", "round(sum(prices), 2)"), "Round totals to cents"),
        call("done", summary="Accepted", accept=True),
    )
    yield
    requests = scene.model.requests
    for told in ("Add a parameter", "+    return sum(prices) - discount", "unittest discover", "`send_back: true`"):
        assert told in requests[3].text
    assert "can go negative" in requests[4].text and "Use round()." in requests[8].text
    shop = scene.folder / "shop"
    branch = git(shop, "branch", "--list", "covey/*")
    assert git(shop, "diff", "--name-only", "main", branch) == "shop.py"
    assert git(shop, "log", "--format=%s", branch).split("\n") == [
        "Keep the total from going below zero",
        "Let total() take a discount",
        "Start",
    ]
    assert "round(" in git(shop, "show", "team:shop.py") and git(shop, "log", "--format=%s", "main") == "Start"
