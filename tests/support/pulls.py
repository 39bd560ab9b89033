"""A project on a forge, and a team that works on it."""

import json
import os
import re
from hashlib import blake2s

from covey.protocol.projects.change import ProjectChange
from covey.protocol.pulls.pull_request import PullRequest
from tests.support.helpdesk import TOKEN, GitHub, signed
from tests.support.team import git

# Each `WRITE path word` in a brief is an order. The file's name is then a shell's word, so it is a plain one.
CODER = r"""
brief=$(cat)
printf '%s\n=====\n' "$brief" >> "$BRIEFS"
for file in $(grep -ls '^<<<<<<<' src/*); do sed -i '/^[<=>]\{7\}/d' "$file"; done
printf '%s\n' "$brief" | grep -o 'WRITE [a-z0-9]* [a-z0-9]*' | while read -r _ name word; do
    grep -qsx "$word" "src/$name" || echo "$word" >> "src/$name"
done
echo "Did as asked"
"""


def coder(folder):
    """A command role that obeys `WRITE`, keeps both sides of a conflict, and logs its briefs in `folder`."""
    return {"command": f"BRIEFS='{folder}/briefs'\n{CODER}", "writes": ["src/**"], "sandbox": False}


def briefs(folder):
    return (folder / "briefs").read_text().split("\n=====\n")[:-1]


class Person:
    """Someone with a checkout of the project."""

    def __init__(self, folder, url=None):
        self.folder = folder
        git(folder.parent, "init", "-q", "-b", "main", "--template=", folder)
        if url:
            self.git("remote", "add", "origin", url)

    def git(self, *args, **how):
        return git(self.folder, *args, **how)

    def commit(self, name, text, message="By a person"):
        (self.folder / "src").mkdir(exist_ok=True)
        (self.folder / "src" / name).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-qm", message)
        return self.git("rev-parse", "HEAD")

    def switch(self, branch):
        self.git("fetch", "-q", "--prune", "origin")
        self.git("switch", "-qC", branch, f"origin/{branch}")

    def push(self, branch, name, text):
        self.switch(branch)
        commit = self.commit(name, text)
        self.git("push", "-q", "origin", branch)
        return commit


def changes(team):
    return sorted(team.records(ProjectChange), key=lambda change: change.seq)


def pull_of(team, change):
    return next(pull for pull in team.records(PullRequest) if pull.id == change.id)


class GitHubProject(GitHub):
    """GitHub's API for a bare repository on this disk. It answers a conditional request as GitHub does."""

    def __init__(self, bare):
        super().__init__()
        self.bare, self.pulls, self.checks, self.logs, self.counted = bare, {}, {}, {}, []
        self.access = {"octocat": "write", "helper": "write", "triager": "read"}
        self.repository |= {"permissions": {"push": True}}
        self.has_drafts, self.versions = True, {}
        self._server.RequestHandlerClass = _with_patch(self._server.RequestHandlerClass)

    def team(self, make_team, roles, more="", remote=False, **project):
        os.environ["FORGE_TOKEN"] = TOKEN
        project = {"repo": str(self.bare), "source": "github", "repository": "acme/widgets"} | project
        source = {"url": self.url, "token_env": "FORGE_TOKEN"}
        config = f"{more}projects:\n  shop: {json.dumps(project)}\nsources:\n  github: {json.dumps(source)}\n"
        team = make_team(roles, config, remote=remote)
        team.source, self.clock = "github", team.clock
        return team

    def labelled(self, body, by="octocat", label="covey"):
        """A new issue's number."""
        self.open(body, by)
        self.label(len(self.issues), by, label)
        return len(self.issues)

    def label(self, number, by="octocat", label="covey"):
        self.change(number, "labeled", by, labels=[{"name": label}])
        self.lists[f"issues/{number}/events"][-1]["label"] = {"name": label}

    def edit(self, number, body, by):
        """From the first edit on, GitHub lists each version of the text, the newest first."""
        issue = self.issues[number]
        first = {"editedAt": issue["created_at"], "editor": {"login": issue["user"]["login"]}, "diff": issue["body"]}
        version = {"editedAt": self._now(), "editor": {"login": by}, "diff": body}
        self.versions[number] = [version, *self.versions.get(number, [first])]
        issue |= {"body": body, "updated_at": self._now()}

    def rename(self, number, title, by):
        rename = {"from": self.issues[number]["title"], "to": title}
        self.change(number, "renamed", by, title=title)
        self.lists[f"issues/{number}/events"][-1]["rename"] = rename

    def line_comment(self, number, body, path, line, by="octocat"):
        fields = {"path": path, "line": line, "side": "RIGHT", "diff_hunk": "@@ -0,0 +1 @@\n+the line"}
        self._add(number, f"pulls/{number}/comments", self._writing(body, by, "MEMBER", **fields))
        return signed("pull_request_review_comment", b'{"action": "edited"}')

    def fail(self, branch, name, log):
        self._id += 1
        run = {"id": self._id, "name": name, "conclusion": "failure", "app": {"slug": "github-actions"}}
        self.checks.setdefault(git(self.bare, "rev-parse", branch), []).append(run | {"output": {"title": None}})
        self.logs[self._id] = log

    def merge(self, number):
        """Only the API's side of it."""
        self.change(number, "closed", merged_at=self._now())
        closes = re.search(r"Closes #(\d+)", self.issues[number]["body"])
        if closes:
            self.change(int(closes[1]), "closed")

    def pull(self, number):
        repo = {"id": self.repository["id"]}
        ends = {end: {"ref": self.pulls[number][end], "repo": repo} for end in ("head", "base")}
        link = f"https://github.example/acme/widgets/pull/{number}"
        return self.issues[number] | ends | {"html_url": link, "draft": self.pulls[number]["draft"]}

    def answer(self, request):
        status, body, headers = self._about_pulls(request) or super().answer(request)
        if request.method == "GET" and status == 200 and not isinstance(body, bytes):
            headers["ETag"] = f'W/"{blake2s(json.dumps(body).encode()).hexdigest()}"'
            if headers["ETag"] == self.asked_unless:
                return 304, b"", headers
        self.counted.append(request)
        return status, body, headers

    def _about_pulls(self, request):
        path = request.path.lower().removeprefix("/api/v3").removeprefix("/repos/acme/widgets/")
        first, second, third, *_ = [*path.split("/"), "", ""]
        if path == "/api/graphql":
            edits = {"nodes": self.versions.get(request.body["variables"]["number"], [])}
            return 200, {"data": {"repository": {"issue": {"userContentEdits": edits}}}}, {}
        if path == "/user":
            return 200, {"login": "helper", "id": 7}, {}
        if path == "pulls" and request.method == "POST":
            return self._create(request.body)
        if path == "pulls":
            branch = request.query["head"].removeprefix("acme:")
            return 200, [self.pull(number) for number, pull in self.pulls.items() if pull["head"] == branch], {}
        if first == "pulls" and not third:
            return 200, self._edited(int(second), dict(request.body or {})), {}
        if first == "collaborators":
            return 200, {"permission": self.access.get(second, "read")}, {}
        if third == "check-runs":
            return 200, {"check_runs": self.checks.get(second, [])}, {}
        if third == "status":
            return 200, {"state": "pending", "statuses": []}, {}
        if first == "actions":
            return 302, b"", {"Location": f"{self.url}/blobs/{third}"}
        if second == "blobs":
            return 200, self.logs[int(third)].encode(), {}
        if path == "issues" and "since" not in request.query:
            return 200, [each for each in self.issues.values() if each["state"] == "open"], {}
        return None

    def _create(self, fields):
        if fields["draft"] and not self.has_drafts:
            return 422, {"message": "Draft pull requests are not supported in this repository."}, {}
        if any(pull["head"] == fields["head"] and self.issues[n]["state"] == "open" for n, pull in self.pulls.items()):
            return 422, {"message": "Validation Failed"}, {}
        git(self.bare, "rev-parse", "--verify", fields["head"])
        self.open(fields["body"], by="helper", pull=True)
        number = len(self.issues)
        self.issues[number]["title"], self.pulls[number] = fields["title"], fields
        return 201, self.pull(number), {}

    def _edited(self, number, fields):
        self.pulls[number]["base"] = fields.pop("base", self.pulls[number]["base"])
        if fields:
            self.change(number, fields.get("state", "edited"), "helper", **fields)
        return self.pull(number)


def _with_patch(handler):
    class Handler(handler):
        def do_any(self):
            self.server.system.asked_unless = self.headers.get("if-none-match")
            self.handle_any()

        do_GET = do_POST = do_PATCH = do_any

    return Handler
