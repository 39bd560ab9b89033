"""A forbidden name and a key go in through every input, and come out in no commit and no notification."""

import os
import random
import subprocess
from contextlib import chdir, suppress

import pytest
import typer

from covey.checks.secrets import Secrets
from covey.cli import terminal
from covey.cli.main import app
from covey.errors import CoveyError, Refused
from covey.operations import author, chat, ja, role_verbs, save, tasks
from covey.protocol.alerts import notice
from covey.protocol.formats.text import fold
from covey.protocol.tasks.event import Event
from covey.store import offline_queue
from tests.mcp.test_serving import talk
from tests.support.attached import orders
from tests.support.chat import decide, triage_on
from tests.support.desk import act, client, deliver, desk_team, stages
from tests.support.helpdesk import SECRET, GitHub, Zammad
from tests.support.model_server import Fault, ModelServer, call, say
from tests.support.night import Receiver, api_role
from tests.support.page import visitor

pytestmark = pytest.mark.slow

NAME, PASSWORD = "Wywiałkiewicz", "zq7vKx2mWp9rT4hd"
NAMES = "names: {forbidden_file: ~/names.txt}\n"
WORKER = {"command": "true", "env": ["DATABASE_URL"]}
ATTACHED = {"runtime": "attached", "writes": ["out/**"], "env": ["DATABASE_URL"]}
slow_seeds = pytest.mark.parametrize("seed", [pytest.param(n, marks=pytest.mark.heavy) for n in range(4)])
seeds = pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.heavy) for n in range(1, 4))])


@pytest.fixture(autouse=True)
def phone(scrubbed):
    forbid(NAME)
    with Receiver() as receiver:
        os.environ.update(COVEY_NOTIFY=receiver.url, DATABASE_URL=f"postgres://app:{PASSWORD}@db.example/shop")
        yield receiver


def forbid(name):
    with open(os.path.expanduser("~/names.txt"), "w") as file:
        file.write(f"{name}\n")


def canaries(seed):
    """One text with the name and one with the key, in some form and at some place where a title may be cut."""
    rng = random.Random(seed)
    name = rng.choice([NAME, "Wywiałkiewicza", "wywialkiewicz", "WYWIAŁKIEWICZOWI"])
    key = rng.choice([PASSWORD, os.environ["DATABASE_URL"]])
    return [rng.choice(["", "see:", "word " * rng.choice([10, 18, 30, 38])]) + canary for canary in (name, key)]


def assert_clean(team, phone, since=""):
    """Work that was refused stays on a local ref. All else is looked through: contents, paths and messages."""
    refs = [team.ws.store.ref, "main", offline_queue.REF, *([f"^{since}"] if since else [])]
    log = ["git", "-c", "core.quotePath=false", "log", "-p", "-U0", "--text", "--ignore-missing", *refs]
    committed = subprocess.run(log, cwd=team.root, capture_output=True, check=True).stdout.decode(errors="replace")
    if since:  # a copy of a file that history has already is the same blob
        committed = committed.replace(f"+- {NAME} called", "")
    lines = [*committed.splitlines(), *map(str, phone.got)]
    new = [line for line in lines if not (since and line.startswith(("@@", "-")))]
    assert [line for line in new if "wywialk" in fold(line) or PASSWORD[:8].lower() in line.lower()] == []


def commands(group, words=()):
    context = typer.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if hasattr(command, "list_commands"):
            yield from commands(command, (*words, name))
        else:
            yield (*words, name), command


def command_lines(text, usual):
    """Each command that works on a team and ends by itself, with the text in each of its text arguments in turn."""
    for words, command in commands(typer.main.get_command(app)):
        if words[0] in ("init", "demo", "serve", "mcp", "deploy", "dispatch", "upgrade", "hook", "doctor"):
            continue
        texts = [each for each in command.params if each.type.name in ("text", "str", "path")]
        for chosen in texts:
            line = [*words, *{"chain": ["--queue"], "chat": []}.get(words[0], [])]
            for each in texts:
                value = text if each is chosen else usual.get(each.name, "plain")
                if each.param_type_name == "argument":
                    line.append(value)
                elif each is chosen:
                    line += [each.opts[0], value]
            yield line


@seeds
def test_through_every_command(make_team, phone, monkeypatch, seed):
    team = make_team({"a": WORKER, "b": ATTACHED}, NAMES)
    monkeypatch.setattr(terminal, "workspace", lambda: team.ws)
    asked = team.add(role="b")
    ja.go(team.ws, "b")
    role_verbs.act(lambda: team.ws, "ask", {"question": "Which?"}, "b")
    usual = {"id": asked, "role": "a", "roles": "a", "who": "a", "files": "notes.md"}
    lines = [line for text in canaries(seed) for line in command_lines(text, usual)]
    assert len(lines) > 80
    with chdir(team.root):
        for number, line in enumerate(lines):
            team.write("notes.md", str(number))
            with suppress(CoveyError, typer.TyperException, SystemExit):
                app(line, standalone_mode=False)
    team.dispatch(roles=frozenset({"nobody"}))
    assert team.records(Event)
    assert_clean(team, phone)


@slow_seeds
def test_through_saved_files(make_team, phone, seed):
    team = make_team({"a": WORKER}, NAMES, remote=True)
    for number, text in enumerate(canaries(seed)):
        word = text.split()[-1].replace("/", "")
        team.append("SKRZYNKA.md", f"- {text}\n- fine {number}\n\n# {text}\n")
        team.append("STAN.md", f"{text}\n")
        team.append("covey.yaml", f"# {text}\n")
        team.write("HEARTBEAT.md", f"- every: 1m title: {text}\n")
        team.write(f"roles/r{number}.md", f"---\nruntime: attached\n---\n{text}\n")
        for folder in ("tasks", "memory/a", "events", "Czat", "scripts/checks", "out"):
            team.write(f"{folder}/{number}.md", f"# {text}\n")
            team.write(f"{folder}/{word}.md", "# Plain\n")
        for path in (f"out/{number}.md", f"out/{word}.md"):
            with pytest.raises(Refused):
                save.save(team.ws, [str(team.root / path)])
        team.dispatch()
    assert orders(team) == [("a", "fine 0", "done"), ("a", "fine 1", "done")]
    assert_clean(team, phone)


@seeds
def test_through_what_programs_print(make_team, phone, seed):
    printing = "cat ~/canary"
    roles = {
        "fails": WORKER | {"command": f'{printing} >&2; echo "cannot reach $DATABASE_URL" >&2; exit 1'},
        "reports": printing,
        "writes": f"mkdir -p out; {printing} > out/text",
        "names": f'mkdir -p out; touch "out/$({printing} | tr -d / | tail -c 60)"',
        "checked": "mkdir -p out; touch out/checked",
    }
    roles = {
        name: (WORKER | {"command": role} if isinstance(role, str) else role) | {"sandbox": False}
        for name, role in roles.items()
    }
    text = " ".join(canaries(seed))
    with open(os.path.expanduser("~/canary"), "w") as file:
        file.write(text)
    encoded = "".join(f"\\{byte:03o}" for byte in text.encode())
    files = {
        "scripts/checks/loud": f"#!/bin/sh\ntest ! -e out/checked || {{ printf '{encoded}'; exit 1; }}\n",
        "scripts/probes/found": f"#!/bin/sh\nprintf '{encoded}'\n",
        "scripts/probes/broken": f"#!/bin/sh\nprintf '{encoded}' >&2; exit 3\n",
        "HEARTBEAT.md": "".join(f"- every: 1h only-if: {p} title: {p} role: reports\n" for p in ("found", "broken")),
    }
    team = make_team(roles, NAMES, files)
    team.dispatch()
    for role in roles:
        team.add(role=role)
    team.clock.advance(hours=2)
    team.dispatch()
    assert phone.got and "postgres://app:[secret]@db.example" in team.git("log", "-p")
    assert {"found", "broken"} <= {title for _, title, _ in orders(team)}
    assert_clean(team, phone)


@slow_seeds
def test_through_verbs_and_models(make_team, phone, seed):
    name, key = canaries(seed)
    both = f"{name} {key}"
    verbs = [("note", "text"), ("remember", "text"), ("say", "text"), ("delegate", "title"), ("move", "column")]
    verbs += [("block", "key"), ("ask", "question"), ("fail", "reason"), ("done", "summary"), ("done", "next")]
    steps = [call(verb, **{field: text}) for verb, field in verbs for text in (name, key)]
    error = Fault(400, {"type": "error", "error": {"type": "invalid_request_error", "message": both}})
    with ModelServer(*steps, say(both), error) as model, ModelServer(decide("task", both, both), error) as triage:
        team = make_team({"m": api_role(model), "a": WORKER}, NAMES + triage_on(triage))
        team.dispatch()
        for _ in range(2):
            team.add()
            team.dispatch()
            chat.send(team.ws, "a", "How is it going?")
            team.dispatch()
    assert len(model.requests) > len(steps) + 1 and len(triage.requests) > 1
    assert_clean(team, phone)


@slow_seeds
@pytest.mark.parametrize("offline", [False, True], ids=["online", "offline"])
def test_through_webhooks_and_the_page(make_team, phone, seed, offline):
    os.environ["SHOP_SECRET"] = SECRET
    team = make_team({"a": WORKER}, NAMES + "sources:\n  shop: {secret_env: SHOP_SECRET}\n", remote=True)
    team.dispatch()
    if offline:
        team.remote.rename(team.remote.with_name("away"))
    forms = {
        "/tasks": ("title", "body", "role"),
        "/inbox": ("text",),
        "/chat/a": ("text", "person"),
        "/wake": ("role",),
    }
    with visitor(team) as page:
        for text in canaries(seed):
            for field in ("key", "title", "body", "dedup_key", text):
                fields = {"key": "order:7", "title": "Late", field: text[-150:]}
                answer = client(team).post("/hooks/shop", headers={"Authorization": f"Bearer {SECRET}"}, json=fields)
                assert answer.status_code == 202
            for path, names in forms.items():
                for field in names if not (offline and path == "/wake") else ():
                    page.post(path, data={"title": "Plain", "text": "Plain", field: text})
    assert_clean(team, phone)
    if offline:
        team.remote.with_name("away").rename(team.remote)
    team.dispatch(roles=frozenset({"nobody"}))
    assert len({event.key for event in team.records(Event)}) == 3
    assert_clean(team, phone)


@slow_seeds
def test_through_a_forge(make_team, phone, seed):
    with GitHub() as github:
        team = desk_team(make_team, github, ATTACHED, more=NAMES, repositories=["Acme/Widgets"])
        name, key = canaries(seed)
        deliver(team, github.open(name))
        github.open(key, by="wywialkiewicz")
        github.comment(1, f"{name} {key}")
        team.clock.advance(minutes=10)
        team.dispatch(roles=frozenset({"nobody"}))
    assert len(team.records(Event)) == 3
    assert_clean(team, phone)


@pytest.mark.heavy
def test_through_mcp(make_team, phone):
    team = make_team({"a": WORKER}, NAMES)

    async def conversation(use, tools):
        for text in canaries(0):
            await use("say", fails=True, text=text)
            await use("add_task", fails=True, title="Plain", body=text)
            await use("chain", fails=True, roles="a", order=text, queue=True)
            await use("event", key=text[-150:], text=text, id=text)

    talk(team.root, ["--desk"], conversation)
    assert len(team.records(Event)) == 2
    assert_clean(team, phone)


def test_what_history_holds_already_stops_nothing_and_spreads_no_further(make_team, phone):
    files = {"SKRZYNKA.md": f"- {NAME} called\n", "tasks/1.md": f"---\nid: old1\ntitle: Thank {NAME}\n---\n"}
    team = make_team({"a": WORKER}, NAMES, files)
    before = team.head()
    tasks.note(team.ws, "old1", "Soon")
    author.say(team.ws, "Go on")
    team.dispatch()
    assert [state for _, _, state in orders(team)] == ["done"] * 3
    assert team.task("old1").title == f"Thank {NAME}"
    assert sorted(turn.title for turn in team.turns()) == ["Go on", "Thank [name]", "[name] called"]
    assert_clean(team, phone, since=before)


def test_a_machine_without_the_list_takes_no_words_until_it_has_it(make_team, phone):
    team = make_team({"a": WORKER}, NAMES)
    team.dispatch()
    before = team.head()
    os.remove(os.path.expanduser("~/names.txt"))
    team.write("SKRZYNKA.md", f"- ask {NAME}\n- fine\n")
    team.write("notes.md", NAME)
    for door in (author.say, author.event, tasks.add, lambda ws, _: save.save(ws, [str(ws.root / "notes.md")])):
        with pytest.raises(Refused, match="list of forbidden names cannot be read"):
            door(team.ws, NAME)
    assert team.head() == before
    author.pause(team.ws)
    author.resume(team.ws)
    forbid(NAME)
    team.dispatch()
    assert orders(team) == [("a", "fine", "done")]
    assert_clean(team, phone)


def test_a_machine_without_the_list_notifies_without_the_text(make_team, phone):
    team = make_team({"a": WORKER}, NAMES)
    team.dispatch()
    os.remove(os.path.expanduser("~/names.txt"))
    team.ws.transact(lambda draft: notice.raise_(draft, f"{NAME} rang."))
    team.dispatch()
    assert "cannot be screened" in str(phone.got) and NAME not in str(phone.got)


def test_the_offline_queue_is_screened(make_team, phone):
    team = make_team({"a": WORKER}, NAMES, remote=True)
    team.dispatch()
    team.remote.rename(team.remote.with_name("away"))
    author.event(team.ws, f"call:{NAME}", PASSWORD)
    assert offline_queue.waiting(team.ws.store)
    assert_clean(team, phone)


def test_a_role_may_have_a_forbidden_name_as_its_own(make_team):
    forbid("Kowalski")
    team = make_team({"kowalski": WORKER}, NAMES)
    team.add()
    team.dispatch()
    assert orders(team) == [("kowalski", "A task", "done")]


def test_what_is_sent_is_screened_by_the_list_as_it_is_then(make_team, phone):
    forbid("Nobody")
    with Zammad() as zammad:
        team = desk_team(make_team, zammad, ATTACHED | {"send": "direct"}, more=NAMES)
        zammad.open("Help")
        team.dispatch(roles=frozenset({"nobody"}))
        ja.go(team.ws, "support")
        act(team, "reply", text=f"Ask {NAME}.")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("covey.engine.dispatch.services.send_replies", lambda *_: None)
            act(team, "done")
        team.ws.transact(lambda draft: notice.raise_(draft, f"{NAME} rang."))
        forbid(NAME)
        team.dispatch()
    assert stages(team) == ["failed"]
    assert "[name] rang" in str(phone.got) and NAME not in str(phone.got)


@pytest.mark.parametrize(
    ("name", "value", "printed"),
    [
        ("DATABASE_URL", "mysql://app:p%40ss-w0rd@db/shop", "access denied for p@ss-w0rd"),
        ("DATABASE_URL", "redis://:abc@db", "no route to redis://:abc@db"),
        ("CONNECTION", "Server=db;Password=tr0ub4dor;", "tr0ub4dor was refused"),
        ("PGPASSWORD", "correct horse", "tried correct horse"),
        ("DEPLOY", "f3Kd82LmQ0zXw71bVn5Y", "f3Kd82LmQ0zX…"),
    ],
)
def test_a_passed_value_that_looks_like_a_credential_is_a_secret(name, value, printed):
    assert Secrets((), {name: value}, [name]).scan(printed)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("NODE_ENV", "production"),
        ("GIT_AUTHOR_NAME", "Anna Nowak"),
        ("SSH_KEY", "/home/anna/.ssh/id_ed25519"),
        ("API_URL", "https://api.example.org/v2"),
        ("DATABASE_URL", "postgres://postgres:postgres@localhost/test"),
    ],
)
def test_any_other_passed_value_is_ordinary_text(name, value):
    assert not Secrets((), {name: value}, [name]).scan(f"It is {value}.")
