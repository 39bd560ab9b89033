import json
from base64 import b64encode

import pytest

from covey.errors import BadInput, Refused
from covey.mcp.author_tools import SayTool
from covey.mcp.task_tools import AddTaskTool
from covey.operations import author, tasks
from covey.protocol.alerts.notice import Notice
from covey.protocol.tasks.attachments import ATTACHMENTS, MAX_MEGABYTES, safe_name
from covey.protocol.tasks.task import Task
from covey.protocol.turns import claiming, closing
from covey.protocol.turns.outcome import Effects, TurnOutcome
from covey.protocol.turns.turn import Result
from tests.support.model_server import ModelServer, call
from tests.support.night import api_role, play
from tests.support.team import role_file

COPY = f'mkdir -p out; cat > "out/$COVEY_ROLE"; cat {ATTACHMENTS}/*/* > "out/$COVEY_ROLE.files" 2>/dev/null; true'
PICTURE = b"\x89PNG\r\n\x00\xff"


@pytest.fixture
def letter(tmp_path):
    path = tmp_path / "Marta's letter.md"
    path.write_text("The ferry stopped in 1974.\n")
    return path


@pytest.mark.heavy
def test_files_reach_the_role_and_what_it_delegates_on_another_machine_and_no_other_work(make_team, letter):
    delegates = f'{COPY}; covey task add Part --role b; covey say "@c Another part"'
    nosy = {"command": COPY, "sandbox": False, "writes": ["out/**", "Czat/notes/"]}
    team = make_team({"a": delegates, "b": COPY, "c": COPY, "d": nosy}, remote=True)
    team.covey("task", "add", "Use it", "--attach", letter)
    team.add(role="d", priority=9)
    letter.unlink()
    other = team.clone("other")
    other.dispatch()
    for role in "abc":
        assert other.read(f"out/{role}.files") == "The ferry stopped in 1974.\n"
        assert "/Marta-s-letter.md" in other.read(f"out/{role}")
    assert other.read("out/d.files") == "" and "letter" not in other.read("out/d")
    assert [turn.changed for turn in other.turns()] == [2, 2, 2, 2]


def test_files_go_with_a_handover_and_not_with_an_entry_from_earlier_work(make_team, letter):
    team = make_team({"a": COPY, "b": COPY, "c": {"command": "true", "lane": "side"}})
    team.add(role="c")
    busy = team.ws.transact(lambda draft: claiming.claim(draft, claiming.first(draft), "elsewhere-1"))
    team.add()
    play(team, effects=Effects(entries=("@c About the earlier work",)))
    team.add(attach=[letter])
    play(team, next="b")
    assert team.task(play(team).task).attachments
    team.ws.transact(lambda draft: closing.close(draft, busy, TurnOutcome(result=Result.FAILED)))
    (unread,) = team.records(Task, state="open")
    assert (unread.title, unread.attachments) == ("About the earlier work", ())


@pytest.mark.heavy
def test_a_model_reads_an_entrys_file_with_its_own_tool(make_team, letter):
    team = make_team({"m": {"runtime": "attached"}})
    receipt = author.say(team.ws, "Use this", attach=[letter])
    (path,) = team.task(receipt.task).attachments
    with ModelServer(call("read_file", path=path), call("done")) as server:
        team.write("roles/m.md", role_file(api_role(server)))
        team.commit("Make it a model")
        team.dispatch()
    first, second = (json.dumps(request.body) for request in server.requests)
    assert path in first and "stopped in 1974" in second


def test_an_entry_with_files_becomes_a_task_for_each_addressee_even_in_mid_turn(make_team, letter):
    team = make_team({"a": COPY, "b": COPY})
    running = team.add()
    team.ws.transact(lambda draft: claiming.claim(draft, claiming.first(draft), "elsewhere-1"))
    team.covey("say", "@a @b Use this", "--attach", letter)
    assert sorted(task.role for task in team.records(Task) if task.attachments) == ["a", "b"]
    assert not team.task(running).attachments


def test_an_entry_that_names_a_task_adds_its_files_to_that_task(make_team, letter):
    team = make_team({"a": COPY})
    id = team.add(attach=[letter])
    author.say(team.ws, f"{id}: and a second one", attach=[letter])
    assert len(set(team.task(id).attachments)) == 2


def test_files_wait_with_their_task_while_the_remote_is_away(make_team, tmp_path):
    team = make_team({"a": COPY}, remote=True)
    (tmp_path / "map.png").write_bytes(PICTURE)
    team.remote.rename(tmp_path / "away")
    id = team.add(attach=[tmp_path / "map.png"])
    (tmp_path / "away").rename(team.remote)
    team.dispatch()
    assert (team.root / "out/a.files").read_bytes() == PICTURE and team.task(id).attachments


def test_a_waiting_file_with_a_name_that_was_forbidden_since_holds_up_nothing_else(make_team, tmp_path, letter):
    names = tmp_path / "names.txt"
    names.write_text("Kowalska\n")
    team = make_team({"a": COPY}, f"names: {{forbidden_file: {names}}}", remote=True)
    letter.write_text("Ask Nowakowska.\n")
    team.remote.rename(tmp_path / "away")
    team.add("Use the letter", attach=[letter])
    team.add("Something else")
    names.write_text("Kowalska\nNowakowska\n")
    (tmp_path / "away").rename(team.remote)
    team.dispatch()
    assert [task.title for task in team.records(Task)] == ["Something else"]
    (notice,) = team.records(Notice)
    assert "Use the letter" in notice.body and b64encode(letter.read_bytes()).decode() not in notice.body
    assert not team.git("ls-tree", "-r", "main", ATTACHMENTS)


def test_files_that_cannot_go_are_refused_and_nothing_is_filed(make_team, tmp_path, letter):
    team = make_team({"a": COPY}, "names: {forbidden: [Kowalska]}")
    head = team.head()
    (tmp_path / "large").write_bytes(bytes(MAX_MEGABYTES * 10**6))
    (tmp_path / "notes.txt").write_text("Ask Kowalska.\n")
    (tmp_path / "kowalska.png").write_bytes(PICTURE)
    for names, error, message in [
        (["gone.txt"], BadInput, "gone.txt is not a file"),
        (["."], BadInput, "not a file"),
        (["large", letter.name], BadInput, "10 MB"),
        ([letter.name] * 11, BadInput, "10 files"),
        (["notes.txt"], Refused, "notes.txt:1"),
        (["kowalska.png"], Refused, "file's name"),
    ]:
        files = [tmp_path / name for name in names]
        with pytest.raises(error, match=message):
            tasks.add(team.ws, "Use it", attach=files)
        with pytest.raises(error, match=message):
            author.say(team.ws, "Use it", attach=files)
    with pytest.raises(BadInput, match="reach no role"):
        author.say(team.ws, "@autor A reminder", attach=[letter])
    assert team.head() == head


def test_a_chat_client_attaches_files_by_their_paths(make_team, letter):
    team = make_team({"a": COPY})
    team.write("scans/map.png", PICTURE)
    AddTaskTool("Use the map", attach=("scans/map.png",)).run(team.ws)
    SayTool("Use the letter", attach=(str(letter),)).run(team.ws)
    names = [path.rpartition("/")[2] for task in team.records(Task) for path in task.attachments]
    assert names == ["map.png", "Marta-s-letter.md"]


def test_a_role_cannot_attach_files(make_team, letter):
    team = make_team({"a": {"runtime": "attached"}})
    for command in (("task", "add"), ("say",)):
        assert "Only the author" in team.covey(*command, "Use it", "--attach", letter, "--as", "a", code=2).stderr


def test_names_are_made_safe_and_kept_apart():
    names = []
    for given in (".gitattributes", "Żółw 1.PNG", "żółw-1.png", "-rf\n*.t xt", "...", "NUL.txt", "x" * 300):
        names.append(safe_name(given, names))
    assert names == ["gitattributes", "Żółw-1.PNG", "żółw-1-2.png", "rf.t-xt", "file", "file-NUL.txt", "x" * 50]
