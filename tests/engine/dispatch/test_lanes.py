import pytest

from covey.protocol.tasks.task import State
from covey.protocol.turns.turn import Result
from tests.support.model_server import ModelServer, call
from tests.support.night import api_role
from tests.support.team import settle, until

TEXT = "one\n2\n3\n4\n5\n6\n7\nlast\n"


def lanes(make_team, tmp_path, commands, config=""):
    """Each role starts from the same commit, and edits when the test opens the gate."""
    gate = f"touch {tmp_path}/$COVEY_ROLE; until test -e {tmp_path}/gate; do sleep 0.02; done; "
    roles = {name: {"command": gate + command, "lane": name} for name, command in commands.items()}
    team = make_team(roles, config, {"out/t": TEXT})
    for name in roles:
        team.add(role=name)
    return team


def run_together(team, tmp_path, names):
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        until(lambda: all((tmp_path / name).exists() for name in names))
        assert len(dispatcher.pool.active) == len(names)
        (tmp_path / "gate").touch()
        settle(dispatcher)
    assert "<<<<<<<" not in team.git("log", "-p", "main", "--", "out")
    assert {turn.state for turn in team.turns()} == {Result.DONE}


def edit(script):
    return f"sed '{script}' out/t > out/new; mv out/new out/t"


def test_lanes_run_at_once_up_to_the_limit_and_edits_of_one_file_merge(make_team, tmp_path):
    commands = {"a": edit("s/one/A/"), "b": edit("s/last/B/"), "c": "echo c > out/c"}
    team = lanes(make_team, tmp_path, commands, "parallel: 2")
    run_together(team, tmp_path, "ab")
    assert team.read("out/t") == TEXT.replace("one", "A").replace("last", "B")
    assert team.read("out/c") == "c\n"
    assert not any("goes back" in text for text in team.said)


def test_a_command_whose_edit_conflicts_runs_again_on_the_latest_files(make_team, tmp_path):
    team = lanes(make_team, tmp_path, {name: edit(f"1s/$/ {name}/") for name in "ab"})
    run_together(team, tmp_path, "ab")
    assert sorted(team.read("out/t").splitlines()[0].split()) == ["a", "b", "one"]
    assert any("the work goes back" in text for text in team.said)


@pytest.mark.parametrize("resolves", [True, False])
def test_a_model_gets_the_conflict_back_and_no_marker_is_committed(make_team, resolves):
    def meanwhile(request):
        team.write("out/t", "theirs\n")
        team.git("commit", "-qm", "Another edit", "out/t")

    steps = [meanwhile, call("write_file", path="out/t", content="mine\n"), call("done", summary="Written")]
    steps += [call("read_file", path="out/t"), *[call("write_file", path="out/t", content="both\n")] * resolves]
    with ModelServer(*steps, call("done", summary="Resolved")) as server:
        team = make_team({"m": api_role(server, lane="en")}, files={"out/t": TEXT})
        id = team.add()
        team.dispatch()
    assert "Others changed out/t" in server.requests[2].text and "<<<<<<<" in server.requests[3].text
    assert team.read("out/t") == ("both\n" if resolves else "theirs\n")
    assert team.task(id).state is (State.DONE if resolves else State.FAILED)
    assert team.git("grep", "-l", "^<<<<<<<", *team.git("rev-list", "main").split(), check=False) == ""
