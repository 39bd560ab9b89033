"""200 tickets, with all that can go wrong between a help desk and its dispatchers."""

import random
import re
import subprocess
from collections import Counter

import pytest

from covey.protocol.tasks.task import Task
from tests.support.desk import client, desk_team, mails, needs, stages
from tests.support.helpdesk import ABSENT, FORWARDED, Hangup
from tests.support.model_server import ModelServer, call, together
from tests.support.night import api_role

SEED = 7
TICKETS = 200
ROUNDS = 10


def role(request):
    """It answers what it is shown as new, or else the last question, and repeats the customer's details everywhere."""
    brief = request.body["messages"][0]["content"][0]["text"].partition("## Ticket")[2].partition("\n## ")[0]
    asked = re.findall(r"(?m), new\n> (Q\d+)", brief) or re.findall(r"(?m)^> (Q\d+)", brief)[-1:]
    asked += re.findall(r"(?m)\(customer\):\n> (Q\d+)", "\n".join(results(request)))
    details = re.search(r"I am (.*)", brief)[1]
    if "cheap pills" in brief:
        return together(call("file_ticket", state="closed", tags=["spam"]), call("done", summary=f"Spam: {details}"))
    reply = call("reply", text=f"Answer to {' '.join(dict.fromkeys(asked))}, for {details}")
    number = int(asked[0][1:])
    if number % 4 == 0:
        return together(reply, call("block", summary=f"Asked {details}"))
    lesson = [call("remember", text=f"{details} had fault {number}")] if number % 5 == 0 else []
    return together(reply, call("file_ticket", state="closed"), *lesson, call("done", summary=f"Helped {details}"))


def results(request):
    for message in request.body["messages"][1:]:
        for block in message["content"]:
            content = block.get("content") or block.get("text") or ""
            yield content if isinstance(content, str) else "\n".join(each["text"] for each in content)


class World:
    def __init__(self, team, zammad):
        self.team, self.zammad, self.random = team, zammad, random.Random(SEED)
        self.questions, self.planted, self.deliveries, self.closed = [], [], [], []
        self.customers, self.spam, self.happened = {}, [], Counter()
        self.victim, self.requests_left = None, 0
        zammad.meddle = self.meddle

    def word(self):
        return "".join(self.random.choice("bdgklmprtvz") + self.random.choice("aeiou") for _ in range(5)).title()

    def question(self, details):
        self.questions.append(f"Q{len(self.questions) + 1}")
        return f"{self.questions[-1]} is my trouble.\nI am {details}"

    def changed(self, ticket):
        copies = self.random.choice([0, 1, 1, 2])
        self.deliveries += [self.zammad.delivery(ticket)] * copies
        self.happened[f"{copies} deliveries"] += 1

    def open(self):
        first, last, street = self.word(), self.word(), self.word()
        phone, account = (str(self.random.randrange(10**9, 10**10)) for _ in range(2))
        self.planted += [first, last, street, phone, account]
        details = f"{first} {last}, 7 {street} Road, +44 {phone}, DE8937040044{account}, {first}@example.com"
        is_spam = self.random.random() < 0.1
        text = f"cheap pills\nI am {details}" if is_spam else self.question(details)
        ticket = self.zammad.open(text, title=f"Help for {last}", customer_id=len(self.planted))
        sender = {"from": f"{first} {last} <{first}@example.com>"}
        self.zammad.articles[-1] |= sender
        self.zammad.users[len(self.planted)] = {"firstname": first, "lastname": last, "email": f"{first}@example.com"}
        if is_spam:
            self.spam.append(ticket)
        else:
            self.customers[ticket] = details, sender
        self.changed(ticket)

    def write_again(self, ticket):
        details, sender = self.customers[ticket]
        self.zammad.mail(ticket, self.question(details), self.random.choice(["", "", FORWARDED]), **sender)
        self.changed(ticket)

    def disturb(self):
        zammad = self.zammad
        ticket, other = self.random.sample(sorted(self.customers)[-40:], 2)
        what = self.random.choice(["writes", "writes", "is away", "is closed", "is merged"])
        is_open = all(zammad.tickets[each]["state"] != "closed" for each in (ticket, other))
        if what == "writes":
            self.write_again(ticket)
        elif what == "is away":
            zammad.mail(ticket, "I am on holiday", ABSENT, **self.customers[ticket][1])
        elif what == "is closed" and is_open:
            zammad.update(ticket, state="closed")
            self.closed.append(ticket)
        elif what == "is merged" and is_open:
            zammad.merge(ticket, other)
            del self.customers[ticket]
            self.changed(other)
        else:
            return
        self.happened[what] += 1
        self.changed(ticket)

    def reopen(self):
        while self.closed:
            ticket = self.closed.pop()
            if ticket in self.customers:
                self.zammad.update(ticket, state="open")
                self.changed(ticket)

    def deliver(self, door, share):
        self.random.shuffle(self.deliveries)
        for _ in range(round(len(self.deliveries) * share)):
            headers, body = self.deliveries.pop()
            assert door.post("/hooks/zammad", headers=headers, content=body).status_code == 202

    def meddle(self, request):
        """A customer may write just as something is sent, and a dispatcher may die before or after it is stored."""
        if request.method == "GET":
            return
        ticket = request.body.get("ticket_id") or request.body.get("o_id") or int(request.path.rpartition("/")[2])
        with self.zammad.lock:
            if ticket in self.customers and self.random.random() < 0.03:
                self.write_again(ticket)
                self.happened["crosses"] += 1
        self.requests_left -= 1
        if self.victim and self.requests_left <= 0:
            is_stored = self.happened["killed"] % 2
            if is_stored:
                self.zammad.answer(request)
            self.victim.kill()
            self.victim = None
            self.happened["killed"] += 1
            raise Hangup

    def dispatch_and_kill(self):
        self.requests_left = self.random.randint(1, 6)
        self.victim = child = self.team.start("dispatch", "--until-idle")
        child.communicate(timeout=120)
        self.victim = None

    def dispatch(self):
        self.team.clock.advance(minutes=10)
        self.team.dispatch()


@pytest.mark.heavy
@pytest.mark.timeout(900)
def test_every_customer_is_answered_once_and_git_knows_none_of_them(make_team, zammad):
    with ModelServer(role) as model:
        settings = api_role(model) | {"send": "direct"}
        team = desk_team(make_team, zammad, settings, more="budgets: {day: {turns: 1000}}\n", groups=["Support"])
        world = World(team, zammad)
        door = client(team)
        for _ in range(ROUNDS):
            for _ in range(TICKETS // ROUNDS):
                world.open()
            for _ in range(2):
                world.deliver(door, 0.5)
                for _ in range(6):
                    world.disturb()
            world.deliver(door, 0.3)
            world.dispatch_and_kill()
            world.reopen()
            world.dispatch()
        world.deliver(door, 1)
        for _ in range(4):
            world.dispatch()

    assert min(world.happened.values()) >= 3 and len(world.happened) == 9, world.happened
    answered = Counter(question for text in mails(zammad) for question in re.findall(r"Q\d+", text))
    assert {question: answered[question] for question in world.questions if answered[question] != 1} == {}
    assert all(zammad.tickets[ticket]["state"] == "closed" for ticket in world.spam)
    assert set(stages(team)) == {"sent", "cancelled"} and needs(team) == ""
    assert {task.state for task in team.records(Task)} == {"done", "blocked", "cancelled"}
    objects = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=team.root).lower()
    assert b"helped [name], [address], [number], [number], [e-mail address]" in objects
    assert [detail for detail in world.planted if detail.lower().encode() in objects] == []
