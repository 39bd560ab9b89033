import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlencode

import httpx2
import pytest

from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.protocol.settings.config import parse_config
from covey.protocol.tasks.event import Event, event_id
from covey.protocol.tasks.task import Task
from covey.web import webhooks
from tests.support.desk import ATTACHED, client, deliver, desk_team, history, serve, states
from tests.support.helpdesk import ABSENT, SECRET, TOKEN, signed
from tests.support.team import until

BEARER = {"Authorization": f"Bearer {SECRET}"}
JSON = BEARER | {"Content-Type": "application/json"}
SHOP = "sources:\n  shop: {secret_env: SHOP_SECRET}\n"


@pytest.fixture
def shop(make_team):
    os.environ["SHOP_SECRET"] = SECRET
    return make_team({"support": ATTACHED}, SHOP)


def test_a_refused_delivery_writes_nothing(shop):
    door = client(shop)
    head = shop.head()
    for status, headers, body in [
        (401, {}, b"hello"),
        (401, {"Authorization": "Bearer wrong"}, b"hello"),
        (401, {"Authorization": "Bearer zażółć".encode()}, b"hello"),
        (400, JSON, b'{"key": '),
        (400, JSON, b'{"key": "a", "priority": 12}'),
        (400, JSON, b'{"key": "two\\nlines"}'),
        (400, JSON, b'{"key": "Autor", "body": "yes"}'),
        (400, JSON, b"[" * 100_000),
        (400, BEARER, b"\xff\xfe"),
        (400, BEARER, b" \n"),
        (413, BEARER, b"x" * (webhooks.MAX_BODY + 1)),
        (413, BEARER, iter([b"x" * webhooks.MAX_BODY, b"x"])),
    ]:
        assert door.post("/hooks/shop", headers=headers, content=body).status_code == status
    assert door.post("/hooks/other", headers=BEARER, content=b"hello").status_code == 404
    assert "Send a POST" in door.get("/hooks/shop", headers=BEARER).text
    assert shop.head() == head


def test_generic_deliveries_are_fields_or_text(shop):
    door = client(shop)
    fields = {"key": "order:7", "title": "Late", "body": f"It holds {SECRET}", "priority": "2", "dedup_key": 0}
    for body, new in [(b"\xef\xbb\xbf" + json.dumps(fields).encode(), 1), (json.dumps(fields), 0)]:
        assert door.post("/hooks/shop", headers=BEARER, content=body).json() == {"events": 1, "new": new}
    door.post("/hooks/Shop/", headers=BEARER, content="Disk full\r\non db1")
    door.post("/hooks/shop", headers=JSON, content='{"key": "invoice:42", "amount": 99}')
    assert [(task.title, task.priority) for task in shop.records(Task)] == [("Late", 2), ("Disk full", 5)]
    assert '"amount": 99' in shop.records(Event, key="key:invoice:42")[0].body
    assert SECRET not in history(shop)


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("{secret_env: SHOP_SECRET}", "SHOP_SECRET is not set"),
        ("{role: support}", "needs `secret_env:`"),
        ("{kind: gitea, url: 'http://127.0.0.1', token_env: T, poll: 1m}", "needs `repositories:`"),
        ("{url: 'http://127.0.0.1', token_env: T}", "needs `kind:`"),
        ("{role: suport, secret_env: PATH}", "Did you mean `support`"),
        ("{secret_env: 'not-a-variable'}", "covey.yaml:6"),
    ],
)
def test_a_source_that_cannot_work_does_not_start(make_team, source, said):
    with pytest.raises(BadInput, match=said):
        webhooks.routes(make_team({"support": ATTACHED}, f"sources:\n  shop: {source}\n").ws)


def test_a_source_without_its_secret_stops_no_other_and_one_just_typed_counts(shop):
    shop.append("covey.yaml", "  bank: {secret_env: BANK_SECRET}\n")
    door = client(shop)
    assert "BANK_SECRET is not set" in shop.said[-1]
    assert door.post("/hooks/bank", headers={"Authorization": "Bearer "}, content="Paid").status_code == 503
    assert door.post("/hooks/shop", headers=BEARER, content='{\n "disk": "full"\n}').status_code == 202
    assert [task.title for task in shop.records(Task)] == ['{ "disk": "full" }']


def test_a_delivery_is_kept_during_the_authors_merge(shop, monkeypatch):
    monkeypatch.setattr(Workspace.replay, "__defaults__", (0,))
    monkeypatch.setitem(Workspace.transact.__kwdefaults__, "patience", 0)
    shop.git("merge", "--no-ff", "--no-commit", shop.git("commit-tree", "-p", "main", "-m", "Side", "main^{tree}"))
    door = client(shop)
    head = shop.head()
    for _ in range(2):
        assert door.post("/hooks/shop", headers=BEARER, json={"body": SECRET, "dedup_key": 1}).status_code == 202
    assert shop.head() == head and SECRET not in history(shop)
    shop.git("merge", "--abort")
    shop.dispatch()
    assert states(shop) == ["in_progress"]


def test_a_member_whose_membership_is_private_is_no_stranger(make_team, github):
    team = desk_team(make_team, github)
    assert [deliver(team, github.open(by=by, association="CONTRIBUTOR")) for by in ("octocat", "passer-by")] == [1, 0]


def test_a_source_reads_the_same_however_it_is_typed():
    clean = "format: 1\nsources:\n  a:\n    kind: github\n    repositories: [acme/widgets]\n    logins: [pomóż]\n"
    typed = "\ufeffformat: 1\nsources:\n  a:\n    Kind: GitHub\n    repositories: Acme/Widgets\xa0\n"
    typed += "    logins: '@Pomo\u0301ż'\n"
    assert parse_config(typed.replace("\n", "\r\n").encode()) == parse_config(clean.encode())


def test_a_source_that_only_polls_takes_no_deliveries(make_team, zammad):
    team = desk_team(make_team, zammad, secret_env=None)
    headers, body = zammad.delivery(zammad.open("Help"))
    assert client(team).post("/hooks/zammad", headers=headers, content=body).status_code == 404


def test_signatures_match_the_vendors(make_team, github, zammad):
    team = desk_team(make_team, github)
    os.environ["DESK_SECRET"] = "It's a Secret to Everybody"  # the example in GitHub's documentation
    documented = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    headers = {"X-GitHub-Event": "ping", "X-Hub-Signature-256": documented}
    assert client(team).post("/hooks/github", headers=headers, content="Hello, World!").status_code == 400
    assert client(team).post("/hooks/github", headers=headers, content="Hello, World?").status_code == 401
    team = desk_team(make_team, zammad)
    headers, body = zammad.delivery(zammad.open("Help"))
    assert client(team).post("/hooks/zammad", headers=headers, content=body + b" ").status_code == 401


def test_strangers_bots_and_other_repositories_open_nothing(make_team, github):
    team = desk_team(make_team, github, logins=["Helper"], repositories=["acme/widgets"], trusted=["friend"])
    head = team.head()
    for delivery in (
        signed("ping", b'{"zen": "Keep it logically awesome."}'),
        github.open(by="passer-by", association="NONE"),
        github.change(1, "reopened", by="passer-by"),
        github.open(by="renovate[bot]"),
        github.open(by="helper"),
        github.open(pull=True),
        github.comment(1, "Ours", by="HELPER"),
        github.comment(1, "Ours\n\n<!-- covey:a2bcdefghjkm -->"),
        signed("issues", github.open()[1].replace(b"Acme/Widgets", b"Acme/Other")),
    ):
        assert deliver(team, delivery) == 0
    assert team.head() == head
    deliver(team, signed("issues", urlencode({"payload": github.open("Zażółć", "friend", "NONE")[1]}).encode()))
    deliver(team, github.change(1, "reopened", by="octocat"))
    assert [task.key for task in team.records(Task)] == ["github:issue:acme/widgets#6", "github:issue:acme/widgets#1"]
    assert "Zażółć" in team.records(Event)[0].body


def test_zammad_commits_ids_and_only_for_the_customers_own_words(make_team, zammad):
    team = desk_team(make_team, zammad, groups=["support"])
    ticket = zammad.open("My password is hunter2")
    assert deliver(team, zammad.delivery(ticket)) == 1
    head = team.head()
    for fields in ({"sender": "Agent"}, {"internal": True}, {"headers": ABSENT}):
        zammad.mail(ticket, "Not for the role", **fields)
        deliver(team, zammad.delivery(ticket))
    for other in ({"group": "Sales"}, {"owner_id": 5, "owner": "emma"}, {"state": "closed"}):
        deliver(team, zammad.delivery(zammad.open("Not ours", **other)))
    deliver(team, zammad.delivery(ticket, with_article=False))
    assert team.head() == head
    assert [task.key for task in team.records(Task)] == ["zammad:ticket:81"]
    assert not any(word in history(team) for word in ("hunter2", "printer", "emily", "Emily"))


def test_keep_text_commits_html_as_text(make_team, zammad):
    team = desk_team(make_team, zammad, keep_text=True, token_env=None)
    ticket = zammad.open("Help")
    zammad.write(ticket, "<style>p{}</style><div>Tom &amp; my_file<br>b</div><img src='x'>", content_type="text/html")
    deliver(team, zammad.delivery(ticket))
    assert team.records(Event)[0].body.split() == ["Tom", "&", "my_file", "b"]
    assert team.records(Task)[0].title == "The printer is silent"


def test_a_push_pokes_the_dispatcher(make_team, github):
    team = desk_team(make_team, github)
    assert deliver(team, signed("push", b'{"ref": "refs/heads/main"}')) == 0
    assert (team.ws.repo.state / "signals" / "poke").exists()


def test_a_delivery_is_kept_while_the_remote_is_away(make_team):
    os.environ["SHOP_SECRET"] = SECRET
    team = make_team({"support": ATTACHED}, SHOP, remote=True)
    door = client(team)
    away = team.remote.rename(team.remote.with_name("away"))
    assert door.post("/hooks/shop", headers=BEARER, content="Help").status_code == 202
    away.rename(team.remote)
    team.dispatch()
    assert states(team.clone("other")) == ["in_progress"]


def test_the_wake_call_needs_the_token(shop):
    door = client(shop)
    proof = {"Authorization": f"Bearer {TOKEN}"}
    assert door.post("/api/wake/support", headers=BEARER).status_code == 401
    assert door.post("/api/wake/suport", headers=proof).status_code == 400
    assert "heartbeat `Mail`" in door.post("/api/wake/support", headers=proof, json={"heartbeat": "Mail"}).text
    assert states(shop) == []
    assert shop.task(door.post("/api/wake/support", headers=proof).json()["task"]).role == "support"


@pytest.mark.heavy
def test_killing_the_server_in_a_burst_loses_no_acknowledged_delivery(shop):
    acknowledged = []
    lock = threading.Lock()

    def burst(url):
        def send(n):
            with suppress(httpx2.TransportError):
                body = {"title": f"Order {n // 2}", "dedup_key": n // 2}  # each twice, at once
                assert http.post(f"{url}/hooks/shop", headers=BEARER, json=body).status_code == 202
                with lock:
                    acknowledged.append(n // 2)

        with httpx2.Client(timeout=60) as http, ThreadPoolExecutor(20) as pool:
            list(pool.map(send, range(200)))

    server, url = serve(shop)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(burst, url)
        until(lambda: len(acknowledged) >= 30)
        server.kill()
        running.result()
    assert {event_id("shop", str(n)) for n in acknowledged} <= {event.id for event in shop.records(Event)}
    acknowledged.clear()
    burst(serve(shop)[1])
    assert len(acknowledged) == 200
    assert len(shop.records(Event)) == len(shop.records(Task)) == 100
    assert len(shop.subjects()) < 100
