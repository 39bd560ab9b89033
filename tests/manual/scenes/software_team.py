from tests.manual.scene import hand_in
from tests.manual.scenes import open_pull_requests as pulls
from tests.support.model_server import call, together
from tests.support.team import git


def arrange(scene):
    def total(parameters, result):
        return f"def total({parameters}):\n    return {result}\n"

    def move_to_github():
        pulls.push(shop, github)
        source = f"sources:\n  github: {{url: '{github.url}', token_env: GITHUB_TOKEN}}\n"
        project = "projects:\n  shop: {source: github, repository: acme/widgets, label: covey}\n"
        pulls.add_settings(scene, source + project)

    shop, github = scene.folder / "shop", pulls.github_with_an_issue(scene)
    scene.before("covey change take", move_to_github)
    scene.until("covey change take", lambda: github.comments(1))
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
        *pulls.ISSUE_TO_REVIEW,
        hand_in("plans/cents.md", "Use round().\n"),
        hand_in("shop.py", total("prices", "round(sum(prices), 2)"), "Round totals to cents"),
        call("done", summary="Accepted", accept=True),
    )
    yield
    requests = scene.model.requests
    for told in ("Add a parameter", "+    return sum(prices) - discount", "unittest discover", "`send_back: true`"):
        assert told in requests[3].text
    assert "can go negative" in requests[4].text and "Use round()." in requests[11].text
    assert git(shop, "diff", "--name-only", "main~2", "main") == "shop.py"
    assert git(shop, "log", "--format=%s", "main").split("\n") == [
        "Keep the total from going below zero",
        "Let total() take a discount",
        "Start",
    ]
    assert "round(" in git(shop, "show", "team:shop.py")
    pulls.assert_pull_request(github)
