"""What the author says reaches every role that could act against it, and the lead's record."""

import re
import subprocess
from pathlib import Path

import pytest

from covey.operations import author, chains, chat, role_verbs, tasks
from covey.protocol.tasks.task import State, Task
from tests.support.chat import decide, talk, triage_on
from tests.support.model_server import call, together
from tests.support.team import settle
from tests.support.waiting import ATTACHED, act, api_role, begin

pytestmark = pytest.mark.slow

FACT = "The mill burned down in May 1863."
QUESTION = "When did the mill burn down?\n\nI would choose (a) 1862 or (b) 1863."
CHECKS = Path(__file__).parents[3] / "scripts/checks"
DONE = call("done", summary="Finished")


def role_of(request):
    return re.search(r"You are (\w+), taking one turn", request.text)[1]


def is_first(request):
    return not any(message["role"] == "assistant" for message in request.body["messages"])


def briefs(server, role):
    return [request.text for request in server.requests if role_of(request) == role and is_first(request)]


def order(team):
    return [turn.role for turn in team.turns()]


def book(make_team, server, lead=None, **more):
    roles = {
        "lead": lead or api_role(server, writes=["/kanon/"]),
        "writer": api_role(server, writes=["/rozdzialy/"]),
        "checker": api_role(server, writes=["/raporty/"]),
    }
    return make_team(roles, **more)


def asked(team, server, role):
    id = team.add("Chapter 1", role=role)
    server.play(call("ask", question=QUESTION), DONE)
    team.dispatch()
    return id


def ask_attached(team, question=QUESTION):
    begin(team)
    act(team, "ask", question=question)
    return team.turns()[-1].task


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("way", "lead"),
    [("before", None), ("entry", None), ("addressed", None), ("chat", None), ("note", None), ("before", "true")],
)
def test_a_dictated_fact_survives_three_rounds(make_team, server, way, lead):
    team = book(make_team, server, lead)
    dictate = {
        "before": lambda: author.say(team.ws, FACT),
        "entry": lambda: author.say(team.ws, FACT),
        "addressed": lambda: author.say(team.ws, f"@writer {FACT}"),
        "chat": lambda: chat.send(team.ws, "writer", FACT),
        "note": lambda: tasks.note(team.ws, team.turns()[-1].task, FACT),
    }[way]
    if way == "before":
        dictate()

    def act_on(request):
        role = role_of(request)
        if way != "before" and len(server.requests) == 1:
            dictate()
            return call("note", text="Reading.")
        text = f"Turn {len(team.turns())}. {FACT if FACT in request.text else ''}"
        path = {"lead": "kanon/fakty.md", "writer": "rozdzialy/01.md", "checker": "raporty/01.md"}[role]
        return together(call("write_file", path=path, content=text), DONE)

    server.play(act_on)
    team.dispatch(chain=chains.start(team.ws, "writer,checker", "Chapter 1", rounds=3).chain.id)
    rounds = ["writer", "checker"] * 3
    assert order(team) == (["lead", *rounds] if way == "before" else ["writer", "lead", *rounds[1:]])
    assert FACT in team.read("rozdzialy/01.md")
    assert all(FACT in brief for brief in briefs(server, "checker"))
    assert lead or FACT in team.read("kanon/fakty.md")


@pytest.mark.heavy
def test_nothing_waits_for_a_paused_lead_and_recorded_words_leave_the_brief(make_team, server):
    team = book(make_team, server)
    author.pause(team.ws, "lead")
    author.say(team.ws, FACT)
    team.dispatch(chain=chains.start(team.ws, "checker", "Chapter 1").chain.id)
    author.resume(team.ws)
    team.add(role="checker")
    team.dispatch()
    assert order(team) == ["checker", "lead", "checker"]
    assert [FACT in brief for brief in briefs(server, "checker")] == [True, False]


def test_the_lead_and_later_reviewers_get_an_answer_with_its_question(make_team, server):
    team = book(make_team, server)
    author.answer(team.ws, asked(team, server, "writer"), "The second.")
    team.dispatch()
    team.add(role="checker")
    team.dispatch()
    assert order(team) == ["writer", "writer", "lead", "checker"]
    for role in ("lead", "checker"):
        assert re.search(r"When did the mill burn.*\(b\) 1863.{1,40}The second", briefs(server, role)[0])
    assert "stands alone" in briefs(server, "lead")[0] and "stands alone" not in briefs(server, "checker")[0]


def test_the_lead_gets_the_answer_to_its_own_question_in_that_task(make_team, server):
    team = book(make_team, server)
    author.answer(team.ws, asked(team, server, "lead"), "The second.")
    team.dispatch()
    assert order(team) == ["lead", "lead"] and "stands alone" in briefs(server, "lead")[1]


@pytest.mark.heavy
@pytest.mark.parametrize("lead", ["command", "writes nothing", "attached"])
def test_a_lead_that_would_record_nothing_gets_no_turn_for_an_answer(make_team, server, lead):
    leads = {"command": "true", "writes nothing": api_role(server, writes=[]), "attached": ATTACHED}
    team = book(make_team, server, leads[lead])
    author.answer(team.ws, asked(team, server, "writer"), "The second.")
    team.add(role="checker")
    team.dispatch()
    assert len(team.records(Task)) == 2 and "The second." in briefs(server, "checker")[0]


def test_an_order_to_another_role_costs_no_turn_of_the_lead(make_team, server):
    team = book(make_team, server)
    author.say(team.ws, "@checker Read chapter 3")
    team.dispatch()
    assert order(team) == ["checker"]


@pytest.mark.parametrize("ending", ["fails", "is cancelled"])
def test_a_recording_task_that_ends_badly_is_not_filed_again(make_team, server, ending):
    team = book(make_team, server)
    author.answer(team.ws, asked(team, server, "writer"), "The second.")
    if ending == "is cancelled":
        tasks.cancel(team.ws, team.records(Task, role="lead")[0].id)
    server.play(lambda request: call("fail", reason="No.") if role_of(request) == "lead" else DONE)
    team.dispatch()
    assert len(team.records(Task, role="lead")) == 1
    team.add(role="lead")
    team.dispatch()
    assert "The second." in briefs(server, "lead")[-1]


def test_one_tickets_answer_stays_with_that_ticket(make_team, server):
    team = make_team({"lead": api_role(server), "a": ATTACHED})
    author.event(team.ws, "desk:ticket:1", "A refund", role="a")
    author.event(team.ws, "desk:ticket:2", "The printer jams", role="a")
    author.event(team.ws, "desk:ticket:3", "A password", role="a")
    first = ask_attached(team, "Refund Kowalska?")
    begin(team)
    author.answer(team.ws, first, "Give Kowalska 40 zł.")
    tasks.edit(team.ws, first, after=(team.records(Task)[-1].id,))
    told = act(team, "inbox") + act(team, "recall", query="Kowalska") + act(team, "done", summary="Mended")
    told += begin(team) + act(team, "done", summary="Reset")
    assert "Kowalska" not in told
    assert "Give Kowalska 40 zł." in begin(team)
    assert not team.records(Task, role="lead")


@pytest.mark.parametrize("entry", ["In May.", "@a In May."])
def test_a_confirmed_reply_answers_the_open_question_and_opens_no_task(make_team, entry):
    team = make_team({"a": ATTACHED})
    id = team.add()
    ask_attached(team)
    author.say(team.ws, entry)
    receipt = author.say(team.ws, "yes")
    assert [(task.id, task.state) for task in team.records(Task)] == [(id, State.OPEN)] and receipt.task == id
    brief = begin(team)
    assert re.search(r"(?s)\(b\) 1863.{1,80}In May", brief) and "The answer:" in brief


def test_say_neither_approves_nor_guesses_between_tickets(make_team):
    team = make_team({"a": ATTACHED})
    team.add()
    begin(team)
    act(team, "ask", question="May I?", approval=True)
    for key in ("desk:ticket:1", "desk:ticket:2"):
        author.event(team.ws, key, "A refund", role="a")
    waiting = [ask_attached(team), ask_attached(team)]
    receipt = author.say(team.ws, "yes")
    assert len(team.records(Task, state=State.BLOCKED)) == 3
    assert all(id in receipt.remark for id in waiting)


def test_words_for_others_reach_a_running_turn_once_and_before_it_ends(make_team, server):
    team = book(make_team, server)
    question = asked(team, server, "writer")
    team.add(role="checker")

    def answer(request):
        author.answer(team.ws, question, "The second.")
        return DONE

    server.play(answer, DONE)
    team.dispatch()
    last = [request.text for request in server.requests if role_of(request) == "checker"][-1]
    assert last.count("The second.") == 1 and "When did the mill burn down?" in last


def test_an_attached_role_gets_words_for_others_from_verbs_and_cannot_end_over_a_note(make_team):
    team = make_team({"a": ATTACHED, "b": ATTACHED})
    team.add(role="a")
    begin(team)
    other = author.say(team.ws, f"@b {FACT}").task
    assert FACT in act(team, "note", text="Reading.")
    tasks.note(team.ws, other, "It was a Tuesday.")
    refusal, code, *_ = role_verbs.act(lambda: team.ws, "done", {"summary": "Written"})
    assert code == 4 and "Tuesday" in refusal and f"> {FACT}" not in refusal
    author.say(team.ws, "@b Read chapter 3")
    act(team, "done", summary="Written")


def test_words_for_others_do_not_refuse_a_commands_verdict(make_team):
    team = make_team({"a": 'until [ -e "$HOME/go" ]; do sleep 0.02; done; covey done Ok', "b": "true"})
    id = team.add(role="a")
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        author.say(team.ws, f"@b {FACT}")
        (Path.home() / "go").touch()
        settle(dispatcher)
    assert team.task(id).state is State.DONE and order(team) == ["a", "b"]


@pytest.mark.heavy
@pytest.mark.parametrize("action", ["answer", "note"])
def test_words_that_triage_deals_with_are_shown_once(make_team, server, action):
    team = make_team({"writer": ATTACHED, "a": ATTACHED}, triage_on(server))
    id = team.add(role="writer")
    server.play(decide(action, task=id))
    talk(team, FACT)
    team.add(role="a")
    assert begin(team).count(FACT) == 1


def test_words_that_are_taken_back_are_not_shown(make_team):
    team = make_team({"b": ATTACHED, "a": ATTACHED})
    tasks.cancel(team.ws, author.say(team.ws, "The mill was blue.").task)
    for text in ("- The mill was red.\n", "- The mill was green.\n"):
        team.write("SKRZYNKA.md", f"# Skrzynka\n\n{text}")
        team.ws.pickup.take(["SKRZYNKA.md"])
    team.add(role="a")
    brief = begin(team)
    assert "green" in brief and "was red" not in brief and "was blue" not in brief
    assert "was blue" not in act(team, "recall", query="mill")


def test_a_note_typed_into_a_tasks_file_counts(make_team):
    team = make_team({"b": "true", "a": ATTACHED})
    path = team.task(team.add(role="b")).path
    team.append(path, f"- {FACT}\n")
    team.ws.pickup.take([path])
    team.add(role="a")
    assert FACT in begin(team)


def test_the_brief_is_bounded_and_recall_gives_the_rest(make_team):
    team = make_team({"b": ATTACHED, "a": ATTACHED})
    author.say(team.ws, "The barn was thatched.")
    for number in range(4):
        author.say(team.ws, f"Story {number}. {'And so on. ' * 400}The end of {number}.")
    team.add(role="a")
    brief = begin(team)
    assert len(brief) < 11_000 and "Story 3" in brief and "thatched" not in brief and "left out" in brief
    assert "thatched" in act(team, "recall", query="barn")
    assert "The end of 3." in act(team, "recall", query=re.findall("query “(.*)”", brief)[-1])


def test_the_lead_gets_all_words_though_one_brief_cannot_hold_them(make_team, server):
    team = book(make_team, server)
    for number in range(5):
        chat.send(team.ws, "~group", f"Story {number}. {'And so on. ' * 250}")
    team.dispatch(chain=chains.start(team.ws, "writer", "Chapter 1").chain.id)
    assert order(team) == ["lead", "lead", "lead", "writer"]
    assert re.findall(r"to record:\\n> Story (\d)", "".join(briefs(server, "lead"))) == list("01234")


@pytest.mark.heavy
def test_the_shipped_checks_accept_what_the_author_dictated_but_not_what_a_role_asked(make_team):
    files = {f"scripts/checks/{name}": (CHECKS / name).read_text() for name in ("names", "quotes")}
    files["kanon/osoby.md"] = "- Nasz sąsiad to Wywiałkowicz.\n"
    team = make_team({"a": ATTACHED | {"writes": ["/rozdzialy/"]}, "b": ATTACHED}, files=files)
    team.add(role="a")
    author.answer(team.ws, ask_attached(team, "Czy mówiła: rzeka zabrała nam cały dom?"), "Nie.")
    begin(team)
    author.say(team.ws, "@b Był tam też Wywiałkiewicz. Babcia mówiła: młyn palił się całą noc.")
    act(team, "inbox")
    team.write("rozdzialy/01.md", "Był tam Wywiałkiewicz. „Młyn palił się całą noc”. „Rzeka zabrała nam cały dom”.\n")
    findings = role_verbs.act(lambda: team.ws, "check", {}).text
    assert "„Rzeka zabrała" in findings and "„Młyn" not in findings and "looks like" not in findings
    team.write("rozdzialy/01.md", "Był tam Wywiałkiewicz. „Młyn palił się całą noc”.\n")
    for name in ("names", "quotes"):
        assert subprocess.run([f"scripts/checks/{name}", "rozdzialy/01.md"], cwd=team.root).returncode == 0
    act(team, "done", summary="Written")
