"""A team with a source, and the means to deliver to it."""

import json
import os
import re

from starlette.applications import Starlette
from starlette.testclient import TestClient

from covey.operations import ja, role_verbs
from covey.protocol.alerts import attention
from covey.protocol.tasks.task import Task
from covey.protocol.tickets.outbox import Outgoing
from covey.web import webhooks
from tests.support.helpdesk import SECRET, TOKEN

ATTACHED = {"runtime": "attached"}
DIRECT = ATTACHED | {"send": "direct"}


def desk_team(make_team, system, role=ATTACHED, *, remote=False, more="", **settings):
    """One role, `support`, and one source that is named for its kind. `None` leaves a setting out."""
    os.environ.update(DESK_TOKEN=TOKEN, DESK_SECRET=SECRET)
    kind = type(system).__name__.lower()
    source = {"url": system.url, "token_env": "DESK_TOKEN", "secret_env": "DESK_SECRET"} | settings
    source = {name: value for name, value in source.items() if value is not None}
    team = make_team({"support": role}, f"{more}sources:\n  {kind}: {json.dumps(source)}\n", remote=remote)
    team.source, system.clock = kind, team.clock
    return team


def client(team):
    return TestClient(Starlette(routes=[*webhooks.routes(team.ws), webhooks.wake_route(team.ws, TOKEN)]))


def deliver(team, delivery):
    """Returns how many events were new."""
    answer = client(team).post(f"/hooks/{team.source}", headers=delivery[0], content=delivery[1])
    assert answer.status_code == 202, answer.text
    return answer.json()["new"]


def later(team, minutes=20):
    """Time passes, and a dispatcher polls and sends but gives no turn."""
    team.clock.advance(minutes=minutes)
    team.dispatch(roles=frozenset({"nobody"}))


def mails(zammad):
    """What reached customers, without the markers."""
    return [each["body"].rpartition("\n\n[ref ")[0] for each in zammad.from_team() if each["type"] == "email"]


def states(team):
    return [task.state for task in sorted(team.records(Task), key=lambda task: task.seq)]


def stages(team):
    return [message.state for message in team.records(Outgoing)]


def needs(team):
    with team.ws.look() as snapshot:
        return "\n".join(map(str, attention.needs(snapshot)))


def history(team):
    """Every byte that was ever committed."""
    return team.git("-c", "core.quotePath=false", "log", "-p", "--all", "--text")


def serve(team, *options):
    """The real `covey serve`, and its address."""
    server = team.start("serve", "--port", 0, *options)
    line = server.stdout.readline()
    assert line.startswith("The page"), line + server.stdout.read()
    return server, re.search(r"http://[\d.:]+", line)[0]


def act(team, verb, code=0, **arguments):
    """A verb of the attached role."""
    reply = role_verbs.act(lambda: team.ws, verb, arguments, "support")
    assert reply.code == code, reply.text
    return reply.text


def answer(team, text, verdict="done", **arguments):
    """One whole turn of the attached role. Returns its brief."""
    brief = ja.go(team.ws, "support").brief
    act(team, "reply", text=text)
    act(team, verdict, **arguments)
    return brief
