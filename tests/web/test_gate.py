import pytest

from tests.support.page import SITE, TOKEN, post, visitor


@pytest.fixture
def team(make_team):
    return make_team({"a": "true"})


def test_nothing_is_shown_or_done_without_the_token(team):
    id = team.add("A private title")
    head = team.head()
    with visitor(team, signed_in=False) as client:
        for path in ("/", "/board", f"/tasks/{id}", "/night", "/chat", "/inbox", "/nowhere", "/?token=", "/?token=żle"):
            response = client.get(path)
            assert (response.status_code, "A private title" in response.text) == (401, False)
        assert client.post(f"/tasks/{id}/cancel").status_code == 401
        assert client.get("/", headers={"authorization": "Bearer wrong"}).status_code == 401
        assert client.get("/", headers={"authorization": f"Bearer {TOKEN}"}).status_code == 200
    assert team.head() == head


def test_the_link_signs_in_and_leaves_the_token_out_of_address_and_cookie(team):
    with visitor(team, signed_in=False) as client:
        response = client.get(f"/board?token={TOKEN}", follow_redirects=False)
        cookie = response.headers["set-cookie"]
        assert response.headers["location"] == "/board"
        assert "HttpOnly" in cookie and "SameSite" in cookie and TOKEN not in cookie
        assert client.get("/board").status_code == 200
        doubled = client.get(f"{SITE}//example.org?token={TOKEN}", follow_redirects=False)
        assert doubled.headers["location"] == "/example.org"


def test_a_foreign_host_or_origin_is_refused_even_when_signed_in(team):
    head = team.head()
    with visitor(team) as client:
        for origin in ("http://example.org", "null", "http://127.0.0.1:9", f"{SITE}.example.org"):
            assert client.post("/pause", headers={"origin": origin}).status_code == 403
        del client.headers["origin"]
        assert client.post("/pause").status_code == 403
        for host in ("example.org", "localhost.example.org:8765", "[", ""):
            assert client.get("/", headers={"host": host}).status_code == 403
        for host in ("localhost:8765", "[::1]:8765"):
            assert client.get("/", headers={"host": host}).status_code == 200
    assert team.head() == head


def test_an_allowed_name_works_behind_a_proxy(team):
    with visitor(team, ["Team.example.org"]) as client:
        client.headers["origin"] = "https://team.example.org"
        assert client.get("/", headers={"host": "team.example.org"}).status_code == 200
        assert "paused" in post(client, "/pause")


def test_every_answer_forbids_other_hosts_and_inline_code(team):
    with visitor(team) as client:
        for path in ("/", "/nowhere", "/static/page.js"):
            policy = client.get(path).headers["content-security-policy"]
            assert "default-src 'none'" in policy and "unsafe" not in policy and "http" not in policy


def test_an_oversized_or_unreadable_form_is_refused(team):
    head = team.head()
    with visitor(team) as client:
        assert client.post("/inbox", content=b"text=" + b"a" * 5_000_000).status_code == 413
        assert "cannot be read" in client.post("/inbox", content=b"text=%ff").text
    assert team.head() == head
