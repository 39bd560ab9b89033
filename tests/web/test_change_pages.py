"""The changes to a project, on the page."""

import pytest

from tests.support.page import post, visitor
from tests.support.projects import Repository, change, coder, projects

pytestmark = pytest.mark.heavy


def test_a_change_is_read_dropped_and_published(make_team, tmp_path):
    shop = Repository(tmp_path, {"app.py": "price = 1\n"})
    team = make_team({"a": coder("echo 'price = 2' > app.py; covey ask 'Enough?'")}, projects(shop=shop))
    id = team.add("Raise the <price>")
    with visitor(team) as client:
        assert "no change yet" in client.get("/changes").text
        assert client.get("/changes/zz").status_code == 404
        team.dispatch()
        listing, page = client.get("/changes").text, client.get(f"/changes/{id}").text
        assert "Raise the &lt;price&gt;" in listing and "1 of its tasks is unfinished" in listing
        assert "price = <mark>2</mark>" in page and f'href="/turns/{team.task(id).turn}"' in page
        assert f'action="/changes/{id}/publish"' in page and f'action="/changes/{id}/drop"' in page

        assert "is dropped" in post(client, f"/changes/{id}/drop")
        assert team.task(id).state == "cancelled" and "you dropped it" in client.get("/changes").text
        assert "already" in post(client, f"/changes/{id}/drop", 400)

        branch = change(team, id).branch
        assert branch in post(client, f"/changes/{id}/publish")
        assert shop.git("show", f"{branch}:app.py") == "price = 2"
        page = client.get(f"/changes/{id}").text
        assert "ready for you to merge" in page and "/publish" not in page and "covey change" not in page
