from tests.manual import files
from tests.manual.scene import hand_in
from tests.support.helpdesk import TOKEN
from tests.support.model_server import call, together
from tests.support.pulls import GitHubProject
from tests.support.team import git

DOCUMENTED = 'def total(prices, discount=0):\n    """The sum to pay."""\n    return max(0, sum(prices) - discount)\n'
ISSUE_TO_REVIEW = [
    together(call("delegate", title="Add it", role="implementer"), call("done", summary="Add a docstring")),
    hand_in("shop.py", DOCUMENTED, "Document total()"),
    call("done", summary="The docstring is right", accept=True),
]


def github_with_an_issue(scene):
    github = scene.enter(GitHubProject(scene.home / "origin.git"))
    scene.env["GITHUB_TOKEN"] = TOKEN
    github.open("Say what total() returns.")
    github.issues[1]["title"] = "Document total()"
    return github


def push(shop, github):
    git(shop, "clone", "-q", "--bare", "--single-branch", shop, github.bare)
    git(shop, "remote", "add", "origin", github.bare)


def add_settings(scene, settings):
    path = scene.shell.cwd / "covey.yaml"
    path.write_text(files.appended(path, path.read_text(), "yaml", settings))
    scene.shell.run("covey save covey.yaml")


def assert_pull_request(github):
    assert list(github.pulls) == [2]
    assert git(github.bare, "show", f"{github.pulls[2]['head']}:shop.py") == DOCUMENTED.strip()
    for told in ("Closes #1", "unittest discover", "The docstring is right"):
        assert told in github.issues[2]["body"]
    assert "/pull/2" in "".join(github.comments(1))


def arrange(scene):
    github = github_with_an_issue(scene)
    github.label(1)
    scene.play(*ISSUE_TO_REVIEW)
    scene.before("sources:", lambda: push(scene.home / "src/shop", github))
    scene.before("sources:", lambda: add_settings(scene, f"sources:\n  github:\n    url: {github.url}\n"))
    yield
    assert_pull_request(github)
