"""Whatever needs the author is settled on the page, with the forms that the page shows."""

import html
import re

import pytest

from covey.operations import author, chains, status, tasks
from covey.protocol.alerts import notice
from covey.protocol.inbox import intake
from covey.protocol.inbox.receipt import Receipt
from covey.protocol.tasks.task import Task
from covey.protocol.team.holds import Hold
from tests.support.page import post, visitor
from tests.support.projects import Repository, change, coder, projects
from tests.support.remedies import task_file
from tests.support.waiting import ATTACHED, act, begin

heavy = pytest.mark.heavy


def shown(client, path="/"):
    response = client.get(path)
    assert response.status_code == 200, response.text
    return html.unescape(response.text.partition("<main")[2].partition("</main>")[0])


def press(client, label, path="/", code=200, **typed):
    """Send the first form that has this button, with the values that the page has put into it."""
    for action, form in re.findall(r'(?s)<form [^>]*action="([^"]+)"[^>]*>(.*?)</form>', shown(client, path)):
        button = re.search(rf"<button([^>]*)>{re.escape(label)}</button>", form)
        if button:
            fields = dict(re.findall(r'name="(\w+)"[^>]*? value="([^"]*)"', re.sub("<button.*", "", form) + button[1]))
            own = re.search(r'formaction="([^"]+)"', button[1])
            return post(client, own[1] if own else action, code, **fields | typed)
    raise AssertionError(f"{path} has no button {label}")


def needs(team):
    return status.status(team.ws).needs


def order(team):
    return [row.title for row in tasks.listed(team.ws, "open")]


def test_the_teams_pause_is_one_card_and_its_end_leaves_a_roles_own(make_team):
    team = make_team(dict.fromkeys("abcd", "true"))
    with visitor(team) as client:
        for role in ("d", "", ""):
            assert "covey" not in post(client, "/pause", role=role)
        post(client, "/resume", role="a")
        texts = sorted(need.text for need in needs(team))
        assert texts == ["The team is paused, but for the roles that you have resumed.", "d is paused."]
        assert "covey resume" not in shown(client)
        assert press(client, "Resume all").endswith("one by one: d.")
        post(client, "/resume")
        assert [hold.role for hold in team.records(Hold)] == ["d"]


def test_at_the_terminal_a_second_resume_lifts_the_roles_own_pauses(make_team):
    team = make_team({"a": "true"})
    author.pause(team.ws, "a")
    author.pause(team.ws)
    assert author.resume(team.ws).still_paused == ("a",)
    assert author.resume(team.ws).was_held and not team.records(Hold)


def test_a_card_says_why_it_waits_and_the_cause_is_removed_in_place(make_team):
    files = (
        task_file("lost", role="gone") | task_file("late", role="a", after="[nothing]") | task_file("held", role="b")
    )
    team = make_team({"a": "true", "b": "true"}, files=files | task_file("free", role="a"))
    author.pause(team.ws, "b")
    with visitor(team) as client:
        cards = dict(re.findall(r'(?s)id="card-(\w+)"(.*?)</li>', shown(client, "/board")))
        assert "Its role does not exist" in cards["lost"] and "will not be done" in cards["late"]
        assert ">Paused<" in cards["held"] and "No dispatcher is running<" in cards["free"]
        assert post(client, "/wake", role="b") == "b cannot start “Do held” yet. b is paused."
        assert set(re.findall(r"<code>covey (\w+)", shown(client) + shown(client, "/tasks/late"))) == {"serve"}
        press(client, "Give it to this role", role="a")
        press(client, "Run it without waiting")
        press(client, "Resume")
    assert not needs(team) and (team.task("lost").role, team.task("late").after) == ("a", ())


def test_a_flagged_entry_is_corrected_dismissed_or_settled_by_sending_it_again(make_team):
    team = make_team({"krytyk": "true"})
    team.append("SKRZYNKA.md", "- @krytk read one\n- @krytk read two\n- @krytk read three\n")
    team.commit("Three slips")
    team.dispatch()
    with visitor(team) as client:
        assert ">@krytk read one</textarea>" in shown(client)
        assert "Did you mean" in press(client, "Send it corrected", code=400, text="@krytk read one!")
        assert len(needs(team)) == 3
        assert "became task" in press(client, "Send it corrected", text="@krytyk read the first")
        press(client, "Dismiss")
        post(client, "/inbox", text="@krytyk read three")
    assert not needs(team) and not team.records(Receipt, state="flagged")
    assert order(team) == ["read the first", "read three"]


def test_a_notice_is_marked_as_read(make_team):
    team = make_team({"a": "true"})
    for _ in range(2):
        team.ws.transact(lambda draft: notice.raise_(draft, "Something happened."))
    with visitor(team) as client:
        press(client, "Mark as read")
    assert not needs(team)


def test_a_long_question_and_a_long_result_are_whole_and_formatted(make_team):
    team = make_team({"a": ATTACHED})
    id = team.add()
    begin(team)
    act(team, "ask", question=f"Which one?\n\n1. {'The mill. ' * 80}\n2. The **flood**")
    with visitor(team) as client:
        for path in ("/", f"/tasks/{id}"):
            assert "<li>The <strong>flood</strong></li>" in shown(client, path)
        press(client, "Answer", text="2")
        begin(team)
        act(team, "done", summary="First.\n\nSecond.\n\nThird, on the *weir*.")
        assert "<p>Second.</p>\n<p>Third, on the <em>weir</em>.</p>" in shown(client, f"/tasks/{id}")
        for text in ("weir", id, id[:5].upper()):
            assert f"card-{id}" in shown(client, f"/search?text={text}")
        assert "No task matches “???”" in shown(client, "/search?text=???")


def test_a_task_is_edited_and_reordered(make_team):
    team = make_team({"a": "true", "b": "true"})
    one, two, three = team.add("One", priority=2), team.add("Two"), team.add("Thre", body="Old", approval=True)
    with visitor(team) as client:
        press(client, "Save", f"/tasks/{three}", title="Three", role="b", body="")
        task = team.task(three)
        assert (task.title, task.role, task.body, task.approval) == ("Three", "b", "", False)
        assert press(client, "Sooner", f"/tasks/{three}") == "“Three” now comes before “Two”."
        assert order(team) == ["One", "Three", "Two"]
        assert "priority is now 2" in press(client, "To the front", f"/tasks/{two}")
        post(client, f"/tasks/{one}/reorder", behind=three)
    team.add("Four")
    assert order(team) == ["Two", "Three", "One", "Four"]


@heavy
def test_a_failure_shows_its_cause_and_its_output_until_it_is_dismissed(make_team):
    team = make_team({"a": "seq -f 'step %g of the work' 300; echo 'No such font' >&2; exit 3"})
    id = team.add()
    team.dispatch()
    with visitor(team) as client:
        for path in ("/", "/board"):
            assert "code 3. No such font" in shown(client, path)
        [address] = re.findall(r'data-output="([^"]+)"', shown(client))
        assert "step 1 of the work\n" in client.get(address).text
        assert client.get("/turns/zz/output").status_code == 404
        press(client, "Dismiss")
    assert team.task(id).state == "cancelled" and not needs(team)


@heavy
def test_a_released_task_waits_on_the_page_until_it_is_retried(make_team):
    team = make_team({"a": ATTACHED})
    id = team.add()
    begin(team)
    with visitor(team) as client:
        assert press(client, "Release") == f"Taken back from a. Task {id} waits for you."
        assert "was stopped on" in shown(client) and team.task(id).state == "blocked"
        press(client, "Retry")
    assert team.task(id).state == "open"


@heavy
def test_work_that_awaits_approval_is_not_retried_by_a_move_and_is_approved_on_today(make_team):
    team = make_team({"a": {"command": "mkdir -p out; echo x > out/x", "approval": True}})
    id = team.add()
    team.dispatch()
    with visitor(team) as client:
        assert "waits for your approval" in post(client, f"/tasks/{id}/move", 400, column="To do")
        assert ">Retry<" not in shown(client, f"/tasks/{id}")
        assert "has landed" in press(client, "Approve")


@heavy
def test_a_chain_is_started_stopped_by_its_budget_raised_and_dismissed(make_team):
    team = make_team({"a": "mkdir -p out; echo $COVEY_TURN >> out/x", "b": "true"})
    with visitor(team) as client:
        form = {"text": "Write chapter 3", "step1": "a", "step3": "b", "until": "07:00", "trial": "on"}
        assert "not a number of rounds" in press(client, "Start the chain", "/chains", 400, **form, rounds="0")
        assert "a → b" in press(client, "Start the chain", "/chains", **form, rounds="3", turns="1")
        [chain] = chains.listed(team.ws)
        assert (chain.rounds, chain.budget.turns) == (3, 1) and chain.until
        team.dispatch()
        assert "used up its budget of 1 turn." in shown(client) and "--budget" not in shown(client)
        assert "--budget" not in press(client, "Go on", code=400)
        assert "goes on" in press(client, "Go on", turns="2")
        team.dispatch()
        assert len(team.turns()) == 2
        press(client, "Dismiss")
        assert not needs(team)
        press(client, "Go on", "/chains", turns="9")
        press(client, "Stop the chain", "/chains")
        assert [need.subject for need in needs(team)] == [chain.id]


@heavy
def test_retrying_a_chains_failed_step_lets_the_chain_go_on(make_team, tmp_path):
    team = make_team({"a": f"test -e {tmp_path}/mended", "b": "true"})
    id = chains.start(team.ws, "a,b", "Go").chain.id
    team.dispatch()
    (tmp_path / "mended").touch()
    with visitor(team) as client:
        assert f"Chain {id} goes on with it" in press(client, "Retry")
    team.dispatch()
    assert [turn.role for turn in team.turns()] == ["a", "a", "b"]


@heavy
def test_a_chain_that_cannot_run_here_is_refused_as_at_the_terminal(make_team):
    team = make_team({"a": {"runtime": "anthropic", "model": "claude-haiku-4-5", "api_key_env": "INVENTED_KEY"}})
    with visitor(team) as client:
        assert "INVENTED_KEY" in post(client, "/chains", 400, text="Go", step1="a")
        assert not chains.listed(team.ws)
        post(client, "/chains", text="Go", step1="a", elsewhere="on")
        assert "INVENTED_KEY" in shown(client, "/chains")


@heavy
def test_a_model_is_tried_first_and_its_caps_are_raised_where_they_stop_it(make_team, monkeypatch):
    from tests.support.model_server import ModelServer, say

    monkeypatch.setenv("INVENTED_KEY", "invented")
    with ModelServer(*[say("Thinking.")] * 9) as model:
        role = {"runtime": "anthropic", "model": "claude-haiku-4-5", "base_url": model.url}
        role |= {"api_key_env": "INVENTED_KEY", "budget": {"run": {"tokens": 1}}}
        team = make_team({"a": role}, "budgets:\n  day: {turns: 1}  # mine\n")
        with visitor(team) as client:
            assert "was not started" in post(client, "/chains", 400, text="Go", step1="a", trial="on")
            id = team.add()
            team.dispatch()
            assert "reached the cap on one run" in shown(client) and "Your answer" not in shown(client)
            assert "90,000 tokens" in press(client, "Raise it and go on", tokens="90000")
            assert team.task(id).state == "open" and "90000" in team.read("roles/a.md")
            assert press(client, "Raise the cap", turns="7") == "Daily cap of the team: $20, 7 turns."
    assert not needs(team) and "# mine" in team.read("covey.yaml")


@heavy
def test_a_long_board_is_paged_and_searched_and_keeps_new_and_dropped_cards_in_view(make_team):
    files = {}
    for number in range(250):
        files |= task_file(f"t{number:03}", role="a", title=f"Chapter {'odd' if number % 2 else 'even'} {number}")
    team = make_team({"a": "true"}, files=files)
    new = team.add("The newest")

    def cards(query):
        return re.findall(r'id="card-(\w+)"', shown(client, f"/board?{query}"))

    with visitor(team) as client:
        assert {new, "t100"} <= set(cards("keep=t100")) and len(cards("")) < 25
        pages = [cards(f"column=open&page={number}")[:100] for number in (1, 2, 3)]
        assert [id for page in pages for id in page] == [task.id for task in team.records(Task, state="open")]
        assert cards("text=even+122") == ["t122"] and len(cards("text=odd&column=open&page=2")) == 25
        assert "text=odd" in re.search(r'rel="next" href="([^"]+)"', shown(client, "/board?text=odd"))[1]
        assert cards("column=open&page=99999999999") == [] and cards("column=open&page=x")[0] == "t000"


@heavy
def test_a_review_that_asks_and_the_change_that_then_waits_are_settled_on_today(make_team, tmp_path):
    shop = Repository(tmp_path, {"app.py": "price = 1\n"})
    dev = coder("echo $COVEY_TURN >> app.py", review="critic")
    team = make_team({"dev": dev, "critic": coder("covey done 'Not yet' --send-back")}, projects(shop=shop))
    id = team.add("Raise the price", role="dev")
    team.dispatch()
    with visitor(team) as client:
        assert "taken as it is" in press(client, "Take the work as it is")
        team.dispatch()
        assert f'href="/changes/{id}"' in shown(client) and "<code>git" not in shown(client)
        more = press(client, "Add task", text="And the tax").split()[1]
        assert team.task(more).change == id
        post(client, f"/tasks/{more}/cancel")
        press(client, "Give the work up")
    assert change(team, id).state == "cancelled"


@heavy
def test_a_roles_message_and_a_cycle_are_settled(make_team):
    files = task_file("one", role="a", after="[two]") | task_file("two", role="a", after="[one]")
    team = make_team({"a": "true"}, files=files)
    team.ws.transact(lambda draft: intake.say(draft, f"@autor {'Long. ' * 90}The **end**", by="a"))
    with visitor(team) as client:
        assert "<strong>end</strong>" in shown(client)
        press(client, "Mark as read")
        press(client, "End this wait of one")
    assert not needs(team) and (team.task("one").after, team.task("two").after) == ((), ("one",))


def test_an_edit_does_not_replace_a_description_that_the_author_has_not_seen(make_team):
    team = make_team({"a": "true"})
    id = team.add("One", body="Old")
    with visitor(team) as client:
        [seen] = re.findall(r'name="seen" value="(\w+)"', shown(client, f"/tasks/{id}"))
        tasks.edit(team.ws, id, body="From the phone")
        assert "changed meanwhile" in post(client, f"/tasks/{id}/edit", 400, seen=seen, title="Two", body="Old")
        assert team.task(id).body == "From the phone"
        assert "already" in post(client, f"/tasks/{id}/edit", seen=seen, title="One", body="From the phone")


@heavy
def test_why_a_turn_failed_and_what_a_cap_is_are_said_in_polish_and_committed_in_english(make_team):
    team = make_team({"a": "echo 'Brak 12 stron' >&2; exit 3"}, "language: pl\n")
    id = team.add()
    team.dispatch()
    with visitor(team) as client:
        for path in ("/", "/board", "/night", f"/tasks/{id}"):
            assert "Program zakończył się błędem (kod 3)." in shown(client, path)
        assert "The command" not in shown(client)
        assert "0,5\N{NO-BREAK SPACE}$" in post(client, "/caps", span="day", usd="0.5")
        assert "Pobudka" in post(client, "/wake", role="a")
    assert team.task(id).reason == "The command exited with code 3. Brak 12 stron"
    assert "Pobudka" not in team.git("log", "--patch")


@heavy
def test_the_chat_shows_a_commands_result_once(make_team):
    team = make_team({"a": r"printf 'First.\n\nLast.\n'"})
    with visitor(team) as client:
        post(client, "/chat/a", text="Write")
        team.dispatch()
        thread = shown(client, "/chat/a").partition('id="thread"')[2]
    assert re.findall(r"First\.|Last\.", thread) == ["First.", "Last."]
