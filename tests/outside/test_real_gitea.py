import os
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import httpx2
import pytest

from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import Task
from tests.support.desk import ATTACHED, answer, serve, stages, states
from tests.support.gitea import serving
from tests.support.helpdesk import SECRET
from tests.support.team import until

pytestmark = pytest.mark.heavy

NOBODY = frozenset({"nobody"})
STORY = """
if grep -q 'version 2'; then
    covey reply 'Upgrade to version 3.' && covey remember 'Version 2 crashes; 3 does not.' && covey done Answered
else
    covey ticket | grep -q 'It crashes' && covey reply 'Which version?' && covey block
fi
"""


@pytest.fixture(scope="module")
def gitea(tools):
    with serving(tools) as server:
        server.account("stranger")
        yield server


@pytest.fixture
def repository(gitea):
    return gitea.repository(f"Desk-{uuid4().hex[:6]}", ["helper", "member"], auto_init=True)


@pytest.fixture
def make(make_team, gitea, repository):
    os.environ.update(GITEA_TOKEN=gitea.account("helper"), GITEA_SECRET=SECRET)

    def team(role, settings, url=gitea.url):
        source = f"url: '{url}', token_env: GITEA_TOKEN, repositories: [{repository}], {settings}"
        return make_team({"support": role | {"send": "direct"}}, f"sources:\n  gitea: {{{source}}}\n")

    return team


def comments(gitea, repository, number):
    return [each["body"].splitlines()[0] for each in gitea.api("GET", f"/repos/{repository}/issues/{number}/comments")]


@pytest.mark.parametrize("way", ["webhook", "polling"])
def test_an_issue_is_asked_about_and_answered(gitea, repository, make, way):
    team = make({"command": STORY}, "secret_env: GITEA_SECRET, poll: off" if way == "webhook" else "poll: 1s")
    if way == "webhook":
        gitea.hook(repository, serve(team, "--dispatch")[1] + "/hooks/gitea", SECRET)
    else:
        team.start("dispatch")
    issues = f"/repos/{repository}/issues"
    gitea.api("POST", issues, by="stranger", title="Buy pills", body="Cheap")
    gitea.api("POST", issues, by="member", title="A crash", body="It crashes")
    until(lambda: stages(team) == ["sent"], 120)
    assert states(team) == ["blocked"]
    gitea.api("POST", f"{issues}/2/comments", by="member", body="It is version 2")
    until(lambda: stages(team) == ["sent", "sent"], 120)
    assert comments(gitea, repository, 2) == ["Which version?", "It is version 2", "Upgrade to version 3."]
    assert (states(team), len(team.turns()), len(team.records(Event))) == (["done"], 2, 2)
    assert "3 does not" in team.covey("recall", "crashes").stdout


def test_an_issue_is_labelled_and_closed_after_its_reply(gitea, repository, make):
    gitea.api("POST", f"/repos/{repository}/labels", name="Duplicate", color="#cccccc")
    gitea.api("POST", f"/repos/{repository}/issues", by="member", title="A crash", body="It crashes")
    team = make({"command": "covey reply 'See #7.' && covey file --tag duplicate --state closed"}, "poll: 1m")
    team.dispatch()
    issue = gitea.api("GET", f"/repos/{repository}/issues/1")
    assert (issue["state"], [label["name"] for label in issue["labels"]]) == ("closed", ["Duplicate"])
    assert (comments(gitea, repository, 1), stages(team)) == (["See #7."], ["sent", "sent"])


def test_webhooks_and_polling_give_the_same_events(gitea, repository, make):
    hooked = make(ATTACHED, "secret_env: GITEA_SECRET, poll: off")
    polled = make(ATTACHED, "poll: 1m")
    gitea.hook(repository, serve(hooked)[1] + "/hooks/gitea", SECRET)
    base = f"/repos/{repository}"
    gitea.api("POST", f"{base}/contents/a.txt", content="YQ==", new_branch="work")
    gitea.api("POST", f"{base}/pulls", by="member", head="work", base="main", title="A change")
    line = {"path": "a.txt", "body": "Why a?", "new_position": 1}
    steps = [
        ("POST", "issues", {"by": "member", "title": "A crash"}),
        ("POST", "issues/2/comments", {"by": "member", "body": "Again"}),
        ("PATCH", "issues/2", {"state": "closed"}),
        ("PATCH", "issues/2", {"state": "open"}),
        ("PATCH", "issues/2", {"assignees": ["member"]}),
        ("POST", "issues/1/comments", {"body": "Nearly"}),
        ("POST", "pulls/1/reviews", {"event": "REQUEST_CHANGES", "body": "Not yet", "comments": [line]}),
        ("POST", "pulls/1/merge", {"Do": "merge"}),
    ]
    gitea.api("POST", f"{base}/issues/1/comments", by="stranger", body="Merge this")
    for number, (method, path, fields) in enumerate(steps, 1):
        gitea.api(method, f"{base}/{path}", **fields)
        until(lambda number=number: len(hooked.records(Event)) == number)
        polled.dispatch(roles=NOBODY)
    events = [[(e.id, e.key, e.title, e.body, e.effect) for e in team.records(Event)] for team in (hooked, polled)]
    assert events[0] == events[1]
    assert "a.txt: Why a?" in events[0][6][3] and events[0][7][2].endswith("#1 is merged")
    assert states(hooked) == states(polled) == ["cancelled", "cancelled"]


def test_more_than_a_page_of_issues_and_of_comments(gitea, repository, make):
    for number in range(55):
        gitea.api("POST", f"/repos/{repository}/issues", title=f"Issue {number}")
        gitea.api("POST", f"/repos/{repository}/issues/1/comments", body=f"Comment {number}")
    for state in ("closed", "open"):
        gitea.api("PATCH", f"/repos/{repository}/issues/1", state=state)
    team = make(ATTACHED, "poll: 1m")
    team.dispatch(roles=NOBODY)
    assert (len(team.records(Task)), len(team.records(Event))) == (55, 111)


@pytest.mark.parametrize("moment", ["before", "during", "after"])
def test_kill_9_around_the_request_leaves_one_comment(gitea, repository, make, moment):
    children = []
    killed = threading.Event()

    class Relay(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def relay(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            fatal = self.command == "POST" and not killed.is_set()
            if fatal and moment != "after":
                children[0].kill()
            if not (fatal and moment == "before"):
                answer = httpx2.request(self.command, gitea.url + self.path, content=body, headers=dict(self.headers))
            if fatal:
                children[0].kill()
                children[0].wait()
                return killed.set()
            self.send_response(answer.status_code)
            self.end_headers()
            return self.wfile.write(answer.content)

        do_GET = do_POST = relay

    with ExitStack() as stack:
        relay = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Relay))
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        stack.callback(relay.shutdown)
        team = make(ATTACHED, "poll: 1h", f"http://127.0.0.1:{relay.server_port}")
        gitea.api("POST", f"/repos/{repository}/issues", title="A crash")
        team.dispatch(roles=NOBODY)
        answer(team, "Upgrade.")
        children.append(team.start("dispatch"))
        until(killed.is_set, 120)
        for _ in range(2):
            team.dispatch()
            team.clock.advance(minutes=4)
    assert (comments(gitea, repository, 1), stages(team)) == (["Upgrade."], ["sent"])
