import os
import threading
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import httpx2
import pytest

from covey.operations import publishing
from covey.outside.forge_types import User
from covey.outside.pulls.choosing import pull_host
from covey.protocol.settings.sources import Source, SourceKind
from covey.protocol.tickets.outbox import Outgoing
from tests.support.desk import needs
from tests.support.gitea import serving
from tests.support.pulls import Person, briefs, changes, coder
from tests.support.team import Clock, until

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def gitea(tools):
    with serving(tools) as server:
        yield server


class Shop:
    """A private repository with a protected `main`. `reader` may only read it."""

    def __init__(self, gitea, make_team, folder, private=True):
        self.gitea, self._make_team, self.folder = gitea, make_team, folder
        self.name = gitea.repository(f"Shop-{uuid4().hex[:6]}", ["helper", "member"], private=private)
        gitea.account("reader")
        self.api("PUT", "collaborators/reader", permission="read")
        self.person = Person(folder / "checkout", gitea.git_url(self.name))
        self.person.commit("shared", "first\n")
        self.person.git("push", "-q", "origin", "main")
        until(lambda: not gitea.api("GET", f"/repos/{self.name}")["empty"])
        self.api("POST", "branch_protections", rule_name="main", enable_push=True, **self._only_the_owner)
        self.label = self.api("POST", "labels", name="covey", color="#00aabb")["id"]

    _only_the_owner = {"enable_push_whitelist": True, "push_whitelist_usernames": ["owner"]}

    def api(self, method, path, **fields):
        return self.gitea.api(method, f"/repos/{self.name}/{path}", **fields)

    def team(self, url=None, by="helper", role=None, access="write", **options):
        os.environ["GITEA_TOKEN"] = self.gitea.scoped_token(by, [f"{access}:repository", f"{access}:issue"])
        url = url or self.gitea.url
        config = (
            f"parallel: 3\nsources:\n  gitea: {{url: '{url}', token_env: GITEA_TOKEN}}\n"
            f"projects:\n  shop: {{repo: '{url}/{self.name}.git', source: gitea, label: covey}}\n"
        )
        return self._make_team({"coder": role or coder(self.folder)}, config, **options)

    def issue(self, body, **fields):
        return self.api("POST", "issues", by="member", title=body, body=body, labels=[self.label], **fields)["number"]

    def pulls(self):
        return sorted(self.api("GET", "pulls?state=all&limit=50"), key=lambda pull: pull["number"])

    def comments(self, number):
        return [each["body"] for each in self.api("GET", f"issues/{number}/comments")]

    def content(self, pull, name):
        self.person.git("fetch", "-q", "origin")
        return self.person.git("show", f"origin/{pull['head']['ref']}:src/{name}").split()

    def merge(self, pull, **how):
        until(lambda: self.api("GET", f"pulls/{pull['number']}")["mergeable"])
        self.api("POST", f"pulls/{pull['number']}/merge", **how)


@pytest.fixture
def shop(gitea, make_team, tmp_path):
    return Shop(gitea, make_team, tmp_path)


def test_ten_issues_become_ten_pull_requests(shop, tmp_path):
    for number in range(1, 11):
        shop.issue(f"WRITE f{number} one", assignees=["member"] if number == 5 else [])
    role = coder(tmp_path)
    # The first three turns wait for each other.
    meet = f"touch '{tmp_path}/at-'$$; until [ $(ls '{tmp_path}' | grep -c ^at-) -ge 3 ]; do sleep 0.05; done\n"
    team = shop.team(role=role | {"command": meet + role["command"], "timeout": "1m"})
    base = shop.person.git("rev-parse", "main")
    team.dispatch()
    pulls = {int(pull["title"].split()[1][1:]): pull for pull in shop.pulls()}
    assert (len(shop.pulls()), len(team.turns())) == (10, 10)
    for number, pull in pulls.items():
        assert [file["filename"] for file in shop.api("GET", f"pulls/{pull['number']}/files")] == [f"src/f{number}"]
        assert f"Closes #{number}." in pull["body"] and pull["base"]["sha"] == base
        assert [pull["html_url"] in comment for comment in shop.comments(number)] == [True]

    for by, word in (("reader", "no"), ("member", "two")):
        line = {"path": "src/f1", "new_position": 1, "body": f"WRITE f1 {word}"}
        shop.api("POST", f"pulls/{pulls[1]['number']}/reviews", by=by, event="COMMENT", comments=[line])
    shop.person.push("main", "f2", "theirs\n")
    shop.api("PATCH", "issues/3", state="closed")
    shop.merge(pulls[4], Do="squash", delete_branch_after_merge=True)
    team.dispatch()
    assert shop.content(pulls[1], "f1") == ["one", "two"]
    assert any("member on src/f1, line 1" in brief for brief in briefs(tmp_path))
    assert shop.content(pulls[2], "f2") == ["one", "theirs"]
    assert shop.content(pulls[10], "f4") == ["one"]
    assert [change.state for change in changes(team)] == ["open", "open", "cancelled", "merged", *["open"] * 6]
    assert {pull["number"] for pull in shop.pulls() if pull["state"] == "closed"} == {
        pulls[n]["number"] for n in (3, 4)
    }
    assert shop.api("GET", "issues/4")["state"] == "closed"
    assert (len(shop.pulls()), len(team.turns()), needs(team).count("waits for you")) == (10, 12, 8)

    idle = team.head()
    team.dispatch()
    assert team.head() == idle
    token = os.environ["GITEA_TOKEN"]
    forms = [token.encode(), b64encode(f"x-access-token:{token}".encode())]
    kept = [path.read_bytes() for path in (team.root / ".git").rglob("*") if path.is_file()]
    assert not any(form in data for form in forms for data in [*kept, str(team.said).encode()])
    assert not team.git("log", "--all", "--format=%h", f"-S{token}")


def test_a_stack_is_merged_and_a_roles_words_close_and_ping_nothing(shop, tmp_path):
    bystander = shop.api("POST", "issues", title="Stay open")["number"]
    role = coder(tmp_path)
    team = shop.team(role=role | {"command": role["command"].replace("Did as asked", "Fixes #1, thanks @reader")})
    team.add("WRITE a two", after=[team.add("WRITE a one")])
    team.dispatch()
    below, above = shop.pulls()
    assert above["base"]["ref"] == below["head"]["ref"] and f"Stacked on #{below['number']}" in above["body"]
    shop.merge(below, Do="squash")
    team.dispatch()
    above = shop.pulls()[1]
    assert above["base"]["ref"] == "main" and "Stacked" not in above["body"]
    shop.merge(above, Do="merge")
    team.dispatch()
    assert [change.state for change in changes(team)] == ["merged", "merged"] and len(team.turns()) == 2
    assert shop.api("GET", f"issues/{bystander}")["state"] == "open"
    assert shop.gitea.api("GET", f"/repos/{shop.name}/issues?mentioned_by=reader&state=all") == []


def test_a_deleted_branch_is_named_and_brought_back_as_a_draft(shop):
    team = shop.team()
    shop.issue("WRITE a one")
    team.dispatch()
    (change,) = changes(team)
    shop.api("DELETE", f"branches/{change.branch}")
    until(lambda: shop.pulls()[0]["state"] == "closed")
    team.dispatch()
    assert f"`covey change publish {change.id}` brings it back" in needs(team)
    assert publishing.publish(team.ws, change.id).draft
    assert [(pull["state"], pull["head"]["sha"]) for pull in shop.pulls()] == [
        (state, change.head) for state in ("closed", "open")
    ]


def test_a_token_that_only_reads_is_named_before_a_turn(shop, tmp_path):
    for by, access, named in (("reader", "write", "may not push"), ("helper", "read", "refuses a branch")):
        team = shop.team(by=by, access=access)
        team.add("WRITE a one")
        team.dispatch()
        assert named in team.covey("status").stdout and not (tmp_path / "briefs").exists()
        assert named in team.covey("doctor", code=None).stdout


@pytest.mark.parametrize("by", ["owner", "helper"])
def test_a_failed_job_wakes_the_change_with_its_log(gitea, make_team, tmp_path, by):
    shop = Shop(gitea, make_team, tmp_path, private=by == "owner")
    workflow = b"on: pull_request\njobs:\n  test:\n    runs-on: any\n    steps:\n      - run: make\n"
    shop.api("POST", "contents/.gitea/workflows/ci.yml", content=b64encode(workflow).decode())
    team = shop.team(by=by)
    team.add("WRITE a one")
    team.dispatch()
    gitea.fail_job(shop.name, ["make: checking", "WRITE a two"])
    team.dispatch()
    (pull,) = shop.pulls()
    assert shop.content(pull, "a") == ["one", "two"] and len(team.turns()) == 2
    assert len(shop.comments(pull["number"])) == 1


def test_a_member_of_a_team_that_only_reads_is_not_taken_for_a_writer(gitea):
    gitea.api("POST", "/orgs", username="acme")
    gitea.api("POST", "/orgs/acme/repos", name="shop", private=True)
    for access, members in (("write", ["helper", "member"]), ("read", ["reader"])):
        units = dict.fromkeys(("repo.code", "repo.issues", "repo.pulls"), access)
        made = gitea.api("POST", "/orgs/acme/teams", name=access, permission=access, units_map=units)
        gitea.api("PUT", f"/teams/{made['id']}/repos/acme/shop")
        for member in members:
            gitea.account(member)
            gitea.api("PUT", f"/teams/{made['id']}/members/{member}")
    source = Source(name="gitea", kind=SourceKind.GITEA, url=gitea.url, token_env="GITEA_TOKEN")
    answers = []
    for by in ("helper", "owner"):
        os.environ["GITEA_TOKEN"] = gitea.account(by)
        host = pull_host(source, "acme/shop", Clock())
        answers.append([host.may_steer(User(login, 1)) for login in ("member", "reader", "nobody")])
    assert answers == [[True, None, False], [True, False, False]]


@contextmanager
def relay(gitea, meddle):
    """`meddle(method, path, forward)` may call `forward`, and returns the answer to send, if any."""

    class Relay(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def relay(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name: value for name, value in self.headers.items() if name.lower() != "accept-encoding"}
            url = gitea.url + self.path
            answer = meddle(
                self.command, self.path, lambda: httpx2.request(self.command, url, content=body, headers=headers)
            )
            if answer:
                self.send_response(answer.status_code)
                self.send_header("Content-Type", answer.headers.get("content-type", ""))
                self.end_headers()
                self.wfile.write(answer.content)

        do_GET = do_POST = do_PATCH = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_kill_9_around_each_write_on_two_machines_leaves_one_of_everything(shop, gitea):
    writes = ("git-receive-pack", "pulls", "comments")
    deaths = [(write, arrives) for write in writes for arrives in (False, True)]
    running = []

    def meddle(method, path, forward):
        if not (deaths and method == "POST" and path.endswith(f"/{deaths[0][0]}")):
            return forward()
        if deaths.pop(0)[1]:
            forward()
        running[-1].kill()
        return None

    with relay(gitea, meddle) as url:
        machines = [shop.team(url, remote=True)]
        machines.append(machines[0].clone("other"))
        shop.issue("WRITE a one")
        for attempt in range(12):
            machine = machines[attempt % 2]
            let_claims_lapse(machine)
            running.append(machine.start("dispatch", "--until-idle"))
            running[-1].communicate(timeout=120)
            if not deaths and running[-1].returncode == 0:
                break
    (pull,) = shop.pulls()
    assert not deaths and len(shop.comments(1)) == 1
    assert [branch["name"] for branch in shop.api("GET", "branches") if branch["name"] != "main"] == [
        pull["head"]["ref"]
    ]
    assert len(shop.api("GET", f"pulls/{pull['number']}/commits")) == len(machines[0].turns()) == 1


def let_claims_lapse(machine):
    """As if the machine had seen the standing claims long ago."""
    with machine.ws.look(patient=True) as snapshot:
        claims = [f"{message.id} {message.claim}" for message in snapshot.find(Outgoing)]
    machine.ws.repo.local.save("seen", dict.fromkeys(claims, "2020-01-01T00:00:00+00:00"))


def test_two_machines_at_once_open_each_pull_request_once(shop):
    team = shop.team(remote=True)
    for number in range(2):
        shop.issue(f"WRITE f{number} one")
    for child in [machine.start("dispatch", "--until-idle") for machine in (team, team.clone("other"))]:
        said = child.communicate(timeout=120)[0]
        assert child.returncode == 0, said
    team.dispatch()
    assert (len(shop.pulls()), len(team.turns())) == (2, 2)
    assert [len(shop.comments(number)) for number in (1, 2)] == [1, 1]
