"""The page, served in the test's process."""

import re
from contextlib import contextmanager

from starlette.testclient import TestClient

from covey.web.app import whole
from covey.web.cached_workspace import CachedWorkspace

TOKEN = "an-invented-token-for-tests"
SITE = "http://127.0.0.1:8765"


@contextmanager
def visitor(team, names=(), signed_in=True):
    """A client that sends what a browser on the page does."""
    with CachedWorkspace(team.root, team.clock) as cached:
        client = TestClient(whole(team.ws, cached, TOKEN, names), SITE, headers={"origin": SITE})
        if signed_in:
            assert client.get("/inbox", params={"token": TOKEN}).status_code == 200
        yield client


def post(client, path, /, code=200, **fields):
    """Send a form as the page's script does, and return the message."""
    response = client.post(path, data=fields, headers={"accept": "application/json"})
    assert response.status_code == code, response.text
    return response.json()["message"]


def link_of(server):
    """The first address that a started `covey serve` prints from here on."""
    for line in server.stdout:
        if found := re.search(r"http://\S+", line):
            return found[0]
    raise AssertionError("covey serve ended without an address")
