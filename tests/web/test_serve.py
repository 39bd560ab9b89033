import signal
import socket

import httpx2
import pytest

from tests.support.page import TOKEN, link_of
from tests.support.team import until


@pytest.mark.heavy
def test_one_command_serves_and_dispatches_and_sigterm_reopens_the_running_task(make_team, tmp_path):
    team = make_team({"a": f"touch {tmp_path}/began; sleep 60"})
    server = team.start("serve", "--port", "0", "--dispatch")
    link = link_of(server)
    repo = link.partition("/?")[0]
    with httpx2.Client(base_url=repo, headers={"origin": repo}, follow_redirects=True) as client:
        assert repo.startswith("http://127.0.0.1:") and client.get(link).status_code == 200
        id = client.post("/tasks", data={"title": "Slow"}, headers={"accept": "application/json"}).text.split()[1]
        until((tmp_path / "began").exists)
        server.terminate()
        assert server.wait() == 0
    assert (team.task(id).state, team.holder()) == ("open", "dyspozytor")
    assert "Traceback" not in server.stdout.read()


@pytest.mark.heavy
def test_the_hooks_port_has_no_page_and_a_lasting_token_is_not_logged(make_team):
    server = make_team({"a": "true"}).start("serve", "--port", "0", "--hooks-port", "0", env={"COVEY_TOKEN": TOKEN})
    page, hooks = link_of(server), link_of(server).partition("/hooks")[0]
    assert TOKEN not in page
    with httpx2.Client(headers={"authorization": f"Bearer {TOKEN}"}) as client:
        assert client.get(page).status_code == 200
        assert [client.get(hooks + path).status_code for path in ("/", "/static/page.js")] == [404, 404]
    server.send_signal(signal.SIGINT)
    assert server.wait() == 0 and "Traceback" not in server.stdout.read()


@pytest.mark.heavy
def test_a_taken_port_or_a_weak_token_is_explained(make_team):
    team = make_team({"a": "true"})
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in team.covey("serve", "--port", taken.getsockname()[1], code=1).stderr
    weak = team.covey("serve", "--port", "0", "--allow-host", "team.example.org", env={"COVEY_TOKEN": "abc"}, code=2)
    assert "too short" in weak.stderr
