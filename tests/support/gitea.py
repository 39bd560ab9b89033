"""A real Gitea on loopback, for heavy tests. `.ci/tools/gitea.sh` installs it."""

import os
import pwd
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import httpx2

from tests.support.team import until

PASSWORD = "invented-password-1"
OWNER = "owner"

_SETTINGS = """\
RUN_USER = {user}
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Gitea:
    """`OWNER` is the administrator. Every account has `PASSWORD`."""

    def __init__(self, url):
        self.url, self.tokens = url, {}

    def api(self, method, path, by=OWNER, **body):
        proof = {"headers": {"Authorization": f"token {self.tokens[by]}"}} if by in self.tokens else {}
        answer = httpx2.request(
            method, f"{self.url}/api/v1{path}", json=body or None, timeout=30, **proof or {"auth": (by, PASSWORD)}
        )
        assert answer.is_success, f"{method} {path}: {answer.status_code} {answer.text}"
        return answer.json() if answer.content else None

    def account(self, name):
        """Create the account unless it exists, and return its token."""
        if name not in self.tokens:
            if name != OWNER:
                fields = {"username": name, "email": f"{name}@example.org", "password": PASSWORD}
                self.api("POST", "/admin/users", must_change_password=False, **fields)
            self.tokens[name] = self.api("POST", f"/users/{name}/tokens", by=name, name="test", scopes=["all"])["sha1"]
        return self.tokens[name]

    def scoped_token(self, name, scopes):
        body = {"name": uuid4().hex, "scopes": scopes}
        return httpx2.post(f"{self.url}/api/v1/users/{name}/tokens", json=body, auth=(name, PASSWORD)).json()["sha1"]

    def repository(self, name, members=(), **fields):
        """An empty public repository that `members` may write to. Returns `owner/name`."""
        full_name = self.api("POST", "/user/repos", **{"name": name, "default_branch": "main"} | fields)["full_name"]
        for member in members:
            self.account(member)
            self.api("PUT", f"/repos/{full_name}/collaborators/{member}", permission="write")
        return full_name

    def git_url(self, repository, by=OWNER):
        return f"{self.url.replace('://', f'://{by}:{self.account(by)}@')}/{repository}.git"

    def hook(self, repository, url, secret, events=("issues", "issue_comment", "pull_request", "push")):
        config = {"url": url, "content_type": "json", "secret": secret}
        self.api("POST", f"/repos/{repository}/hooks", type="gitea", active=True, events=events, config=config)

    def fail_job(self, repository, log):
        """Act as a runner with the label `any`: take the repository's next job, and fail it with these lines."""

        def call(method, body, headers=None):
            url = f"{self.url}/api/actions/runner.v1.RunnerService/{method}"
            return httpx2.post(url, json=body, headers=headers).raise_for_status().json()

        token = self.api("POST", f"/repos/{repository}/actions/runners/registration-token")["token"]
        runner = call("Register", {"name": "runner", "token": token, "labels": ["any"]})["runner"]
        proof = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
        task = until(lambda: call("FetchTask", {}, proof).get("task"))["id"]
        now = datetime.now(UTC).isoformat()
        rows = [{"time": now, "content": line} for line in log]
        call("UpdateLog", {"taskId": task, "rows": rows, "noMore": True}, proof)
        call("UpdateTask", {"state": {"id": task, "result": "RESULT_FAILURE", "stoppedAt": now}}, proof)


@contextmanager
def serving(tools):
    """`tools` is the fixture of that name. Gitea refuses to run as root, so root starts it as `nobody`."""
    program = Path(tools) / "gitea" / "bin" / "gitea"
    assert program.exists(), f"Run `bash .ci/tools/gitea.sh {tools}`."
    user, port = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid()), free_port()
    with tempfile.TemporaryDirectory(prefix="covey-gitea-") as home:
        settings = Path(home) / "app.ini"
        settings.write_text(_SETTINGS.format(user=user.pw_name, home=home, port=port))
        how = {"cwd": home, "env": {"HOME": home, "USER": user.pw_name, "PATH": f"{program.parent}:/usr/bin:/bin"}}
        if os.getuid() == 0:
            how |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            for path in (home, settings):
                os.chown(path, user.pw_uid, user.pw_gid)
        command = [program, "--config", settings, "--work-path", home]
        owner = ["--username", OWNER, "--password", PASSWORD, "--email", f"{OWNER}@example.org"]
        for step in (["migrate"], ["admin", "user", "create", "--admin", "--must-change-password=false", *owner]):
            done = subprocess.run([*command, *step], capture_output=True, text=True, **how)
            assert done.returncode == 0, done.stdout + done.stderr
        gitea, log = Gitea(f"http://127.0.0.1:{port}"), Path(home) / "output.log"
        with log.open("w") as output, subprocess.Popen([*command, "web"], stdout=output, stderr=output, **how) as child:

            def ready():
                assert child.poll() is None, log.read_text()
                with suppress(httpx2.TransportError):
                    return httpx2.get(f"{gitea.url}/api/healthz").is_success

            try:
                until(ready, 60)
                gitea.account(OWNER)
                yield gitea
            finally:
                child.kill()
