"""Loopback servers that follow the documented APIs of Zammad and GitHub, as far as covey uses them."""

import hmac
import json
import re
import threading
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "invented-token-4f1c9a"
SECRET = "invented-secret-77b2e0"


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    body: dict | None


class Hangup(Exception):
    """Close the connection without an answer."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def handle_any(self):
        system, url = self.server.system, urlsplit(self.path)
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        pairs = parse_qsl(url.query)
        query = {name: [v for n, v in pairs if n == name] if name.endswith("[]") else value for name, value in pairs}
        request = Request(self.command, url.path, query, json.loads(data) if data else None)
        system.requests.append(request)
        with suppress(Hangup, OSError):
            if self.headers.get("authorization") != system.scheme + TOKEN:
                status, body, headers = 401, {"error": "Invalid token!"}, {}
            else:
                status, body, headers = system.meddle(request) or system.answer(request)
            data = body if isinstance(body, bytes) else json.dumps(body).encode() * (status != 204)
            self.send_response_only(status)
            date = format_datetime(system.clock(), usegmt=True)
            for name, value in {"Date": date, "Content-Length": len(data), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = handle_any


class _System:
    """`meddle` sees each request first, and may return `(status, body, headers)` in place of the real answer."""

    def __init__(self):
        self.requests, self.meddle, self.clock = [], lambda request: None, lambda: datetime.now(UTC)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.system = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def posts(self):
        return [request for request in self.requests if request.method == "POST"]


STATES = {
    "new": "new",
    "open": "open",
    "pending reminder": "pending reminder",
    "closed": "closed",
    "merged": "merged",
    "removed": "removed",
    "pending close": "pending action",
}
"""Zammad's states in the order of their ids, with their types."""
_CHOICES = {"state": list(STATES), "priority": ["1 low", "2 normal", "3 high"], "group": ["Support", "Sales"]}
_AGENTS = {"emma": 5}
DESK_ADDRESS = "support@example.net"
ABSENT = "Auto-Submitted: auto-replied"
FORWARDED = "Precedence: list\nList-Unsubscribe: <mailto:leave@example.org>"


class Zammad(_System):
    """Its routes, fields and rules were compared with Zammad's source: routes, controllers, policies, mail filters."""

    scheme = "Token token="

    def __init__(self):
        super().__init__()
        self.tickets, self.articles, self.email = {}, [], "emily@example.com"
        self.users, self.files, self.raw, self.tags = {}, {}, {}, {}
        self.history = {}
        self.lock = threading.RLock()

    def _now(self):
        return self.clock().isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def open(self, text, title="The printer is silent", **fields):
        id = 81 + len(self.tickets)
        self.tickets[id] = {
            "id": id,
            "number": f"10{id:03}",
            "title": title,
            "state": "new",
            "group": "Support",
            "note": None,
            "priority": "2 normal",
            "owner_id": 1,
            "owner": "-",
            "customer_id": 8,
            "article_ids": [],
            **fields,
        }
        self.write(id, text)
        return id

    def write(self, ticket, body, **fields):
        article = {
            "id": 104 + len(self.articles),
            "ticket_id": ticket,
            "from": "Emily Adams <emily@example.com>",
            "to": DESK_ADDRESS,
            "cc": None,
            "reply_to": None,
            "message_id": f"<{104 + len(self.articles)}@example.com>",
            "sender": "Customer",
            "type": "email",
            "internal": False,
            "content_type": "text/plain",
            "body": body,
            "preferences": {},
            "attachments": [],
            "created_at": self._now(),
            **fields,
        }
        self.articles.append(article)
        self.update(ticket, article_ids=[*self.tickets[ticket]["article_ids"], article["id"]])
        return article

    def mail(self, ticket, body, headers="", **fields):
        """A follow-up by e-mail. It opens the ticket again, and list or automatic headers set the same flag."""
        article = self.write(ticket, body, **fields)
        self.mark(article, headers)
        if self.tickets[ticket]["state"] != "new":
            self.update(ticket, state="open")
        return article

    def mark(self, article, headers):
        article["preferences"] = {"is-auto-response": bool(headers), "send-auto-response": not headers}
        self.raw[article["id"]] = f"From: {article['from']}\n{headers}\n\n{article['body']}".encode()

    def attach(self, article, name, data, *, inline=False):
        """An image in the text is not listed: only its address is in the body."""
        id = 700 + len(self.files)
        path = f"/ticket_attachment/{article['ticket_id']}/{article['id']}/{id}"
        self.files[path] = data
        if inline:
            article["body"] += f'<img src="/api/v1{path}?view=inline">'
            article["content_type"] = "text/html"
        else:
            article["attachments"].append({"id": id, "filename": name, "size": str(len(data)), "preferences": {}})
        return id

    def merge(self, source, target):
        """The articles keep their ids and move to the target."""
        moved = self.tickets[source]["article_ids"]
        for article in self.articles:
            if article["id"] in moved:
                article["ticket_id"] = target
        self.update(source, state="merged", owner_id=1, owner="-", article_ids=[])
        self.history.setdefault(target, []).append({"type": "received_merge", "id_from": source, "id_to": target})
        self.write(source, "merged", sender="Agent", type="note")
        self.update(target, article_ids=[*self.tickets[target]["article_ids"], *moved])

    def update(self, ticket, **fields):
        self.tickets[ticket] |= {"updated_at": self._now(), **fields}

    def from_team(self):
        return [article for article in self.articles if article["sender"] == "Agent"]

    def delivery(self, id, with_article=True):
        """Headers and body of the default webhook, where some relations are objects."""
        ticket = self.tickets[id]
        related = {name: {"id": 3, "name": ticket[name], "active": True} for name in ("group", "priority")}
        related |= {"owner": {"id": ticket["owner_id"], "login": ticket["owner"]}, "customer": {"email": self.email}}
        last = [article for article in self.articles if article["ticket_id"] == id][-1]
        body = json.dumps({"ticket": ticket | related, "article": last if with_article else {}}).encode()
        return {"X-Hub-Signature": "sha1=" + hmac.new(SECRET.encode(), body, "sha1").hexdigest()}, body

    def answer(self, request):
        with self.lock:
            return self._answer(request)

    def _add_article(self, ticket, fields):
        article = self.write(ticket, fields["body"], **{"from": "Support", "to": None, **_without(fields, "body")})
        if article["type"] == "email" and not article["internal"] and self.tickets[ticket]["state"] == "new":
            self.update(ticket, state="open")
        return article

    def _change(self, ticket, fields):
        """Names are looked up as they are spelt. The article is stored with the change, or neither is."""
        for name, known in (*_CHOICES.items(), ("owner", _AGENTS)):
            if name in fields and fields[name] not in known:
                return 422, {"error": f"No lookup value found for '{name}': {fields[name]}"}, {}
        if fields.get("state", "").startswith("pending") and not fields.get("pending_time"):
            return 422, {"error": "Missing required value for field 'pending_time'!"}, {}
        owner = {"owner_id": _AGENTS[fields["owner"]]} if "owner" in fields else {}
        self.update(ticket, **_without(fields, "article"), **owner)
        if "article" in fields:
            self._add_article(ticket, fields["article"])
        return 200, {"id": ticket}, {}

    def _found(self, query):
        if "condition[ticket.state_id][operator]" in query:
            assert query["condition[ticket.state_id][operator]"] == "is"
            states = [_CHOICES["state"][int(id) - 1] for id in query["condition[ticket.state_id][value][]"]]
            return [each for each in self.tickets.values() if each["state"] in states]
        assert query["condition[ticket.updated_at][operator]"] == "after (absolute)"
        since = datetime.fromisoformat(query["condition[ticket.updated_at][value]"])
        return [each for each in self.tickets.values() if datetime.fromisoformat(each["updated_at"]) >= since]

    def _answer(self, request):
        path, query = request.path.removeprefix("/api/v1"), request.query
        kind, _, id = path.rpartition("/")

        def shown(item):
            names = (
                ()
                if query.get("expand") == "true"
                else ("state", "group", "priority", "owner", "sender", "type", "state_type")
            )
            return {key: value for key, value in item.items() if key not in names}

        if request.method == "POST" and path == "/ticket_articles":
            return 201, shown(self._add_article(request.body["ticket_id"], request.body)), {}
        if request.method == "POST" and path == "/tags/add" and request.body["object"] == "Ticket":
            self.tags.setdefault(request.body["o_id"], set()).add(request.body["item"])
            self.update(request.body["o_id"])
            return 201, True, {}
        if request.method == "PUT" and kind == "/tickets":
            return self._change(int(id), request.body)
        listed = {"/ticket_states": "state", "/ticket_priorities": "priority", "/groups": "group"}.get(path)
        if listed:
            items = [{"id": n, "name": name, "active": name != "removed"} for n, name in enumerate(_CHOICES[listed], 1)]
            return 200, [shown(each | {"state_type": STATES.get(each["name"], "")}) for each in items], {}
        if path == "/email_addresses":
            return 200, [{"id": 1, "email": DESK_ADDRESS}], {}
        if path in self.files:
            return 200, self.files[path], {}
        if kind == "/ticket_article_plain":
            return (200, self.raw[int(id)], {}) if int(id) in self.raw else (204, None, {})
        if path == "/tickets/search":
            found = self._found(query)
            found.sort(key=lambda each: each[query["sort_by"]], reverse=query["order_by"] == "desc")
            size, page = min(int(query.get("per_page", 50)), 200), int(query.get("page", 1))
            return 200, [shown(each) for each in found[(page - 1) * size : page * size]], {}
        if kind == "/ticket_history":
            return 200, {"history": [{"type": "created"}, *self.history.get(int(id), [])], "assets": {}}, {}
        if kind == "/users":
            return 200, {"id": int(id), "email": self.email, **self.users.get(int(id), {})}, {}
        if kind == "/tickets" and int(id) in self.tickets:
            return 200, shown(self.tickets[int(id)]), {}
        if kind == "/ticket_articles/by_ticket" and int(id) in self.tickets:
            return 200, [shown(each) for each in self.articles if each["ticket_id"] == int(id)], {}
        return 404, {"error": f"Couldn't find it for {self.email}"}, {}


def _without(fields, name):
    return {key: value for key, value in fields.items() if key != name}


class GitHub(_System):
    """One repository, with pages of two items."""

    scheme = "Bearer "

    def __init__(self):
        super().__init__()
        self.repository = {"id": 1296269, "full_name": "Acme/Widgets", "private": False}
        self.issues, self.lists, self.people, self._id = {}, {}, {"octocat"}, 9000

    def _now(self):
        return self.clock().strftime("%Y-%m-%dT%H:%M:%SZ")

    def _writing(self, body, by, association, **fields):
        self._id += 1
        user = {"login": by, "id": 583231, "type": "Bot" if by.endswith("[bot]") else "User"}
        return {"id": self._id, "user": user, "body": body, "author_association": association, **fields}

    def open(self, body="It crashes.", by="octocat", association="MEMBER", pull=False):
        number, now = len(self.issues) + 1, self._now()
        issue = self._writing(body, by, association, number=number, title="A crash", state="open", assignees=[])
        issue |= {"created_at": now, "updated_at": now, "closed_at": None, "state_reason": None}
        issue["type"] = {"id": 410, "name": "Bug"} if number % 2 else None
        self.issues[number] = issue | ({"pull_request": {"url": "…", "merged_at": None}} if pull else {})
        return self._delivery("pull_request" if pull else "issues", "opened", number, by)

    def _add(self, number, where, item):
        self.lists.setdefault(where, []).append(item)
        self.issues[number]["updated_at"] = self._now()
        return item

    def comment(self, number, body, by="octocat", association="MEMBER"):
        item = self._writing(body, by, association, created_at=self._now())
        return self._delivery(
            "issue_comment", "created", number, by, comment=self._add(number, f"issues/{number}/comments", item)
        )

    def review(self, number, body):
        item = self._writing(body, "octocat", "MEMBER", state="CHANGES_REQUESTED", submitted_at=self._now())
        review = self._add(number, f"pulls/{number}/reviews", item) | {"state": "changes_requested"}
        return self._delivery("pull_request_review", "submitted", number, "octocat", review=review)

    def change(self, number, action, by="octocat", **fields):
        fields |= {
            "closed": {"state": "closed", "closed_at": self._now()},
            "reopened": {"state": "open", "closed_at": None, "state_reason": "reopened"},
        }.get(action, {})
        self.issues[number] |= fields
        event = self._writing(None, by, "", event=action, created_at=self._now())
        self._add(number, f"issues/{number}/events", event | {"actor": event.pop("user"), "user": None})
        return self._delivery("pull_request" if "pull_request" in self.issues[number] else "issues", action, number, by)

    def _delivery(self, event, action, number, by, **more):
        issue = dict(self.issues[number])
        subject = {"pull_request": issue | issue.pop("pull_request")} if "pull" in event else {"issue": issue}
        payload = {"action": action, "repository": self.repository, "sender": {"login": by}, **subject, **more}
        return signed(event, json.dumps(payload).encode())

    def comments(self, number):
        return [each["body"] for each in self.lists.get(f"issues/{number}/comments", [])]

    def answer(self, request):
        found, query = re.fullmatch(r"(?i)/api/v3/repos/acme/widgets/?(.*)", request.path), request.query
        if not found:
            return 404, {"message": "Not Found"}, {}
        if not (path := found[1]):
            return 200, self.repository, {}
        if path == "labels":
            return 200, [{"id": 1, "name": "Bug"}, {"id": 2, "name": "question"}], {}
        if request.method == "POST" and path.endswith("/labels"):
            issue = self.issues[int(path.split("/")[1])]
            names = {label["name"] for label in issue.get("labels", [])} | set(request.body["labels"])
            issue["labels"] = [{"name": name} for name in sorted(names)]
            return 200, issue["labels"], {}
        if request.method == "PATCH":
            self.change(int(path.split("/")[1]), request.body["state"], by="helper")
            return 200, self.issues[int(path.split("/")[1])], {}
        if request.method == "POST":
            self.comment(int(path.split("/")[1]), request.body["body"], by="helper")
            return 201, self.lists[path][-1], {}
        if path.startswith("assignees/"):
            return (204, None, {}) if path.partition("/")[2] in self.people else (404, {"message": "Not Found"}, {})
        if path.count("/") == 1:
            return 200, self.issues[int(path.split("/")[1])], {}
        items = self.lists.get(path, [])
        if path == "issues":
            items = [each for each in reversed(self.issues.values()) if each["updated_at"] >= query["since"]]
            items = [each for each in items if query.get("state", "open") in ("all", each["state"])]
        page = int(query.get("page", 1))
        link = f'<{self.url}/api/v3/repositories/1296269/{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        return 200, items[2 * page - 2 : 2 * page], {"Link": link} if len(items) > 2 * page else {}


def signed(event, body):
    signature = "sha256=" + hmac.new(SECRET.encode(), body, "sha256").hexdigest()
    return {"X-GitHub-Event": event, "X-Hub-Signature-256": signature}, body
