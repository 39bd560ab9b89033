"""What git ignores is never stored. It stays in the tree of the role that made it."""

import pytest

from covey.operations import tasks

IGNORING = {".gitignore": "build/\n.env\n*.pdf\nlib/\n"}
AS_AUTHOR = 'git -C "$COVEY_WORKSPACE" -c user.name=a -c user.email=a@b'
RUN_THE_BODY = "sed -n 's/^> RUN //p' | sh -e"


def run(team, line, role="a"):
    id = team.add(body=f"RUN {line}", role=role)
    team.dispatch()
    return team.task(id)


@pytest.mark.parametrize("ending", ["true", pytest.param("false", marks=pytest.mark.heavy)])
def test_they_are_named_once_never_stored_and_there_in_the_roles_next_turn(make_team, tmp_path, ending):
    team = make_team({"a": RUN_THE_BODY, "b": RUN_THE_BODY}, files=IGNORING)
    many = "for n in $(seq 20); do echo made > build/$n; done"
    run(team, f"mkdir out build; {many}; echo made | tee .env > out/a.pdf; echo work > out/a; {ending}")
    assert "not committed: .env, build/, out/a.pdf" in team.turns()[0].report.replace(" and ", ", ")
    (tmp_path / "same").write_text("made\n")
    assert team.git("cat-file", "-t", team.git("hash-object", tmp_path / "same"), check=False) == ""

    assert run(team, "cat build/20 .env out/a.pdf > out/seen").state == "done"
    assert team.read("out/seen") == "made\n" * 3 and "not committed" not in team.turns()[1].report
    assert run(team, "test ! -e build; test ! -e .env", role="b").state == "done"


@pytest.mark.heavy
def test_a_file_beside_ignored_ones_is_work_and_one_that_is_no_longer_ignored_is_nobodys(make_team):
    team = make_team({"a": RUN_THE_BODY}, files=IGNORING)
    run(team, "mkdir out; touch out/a.pdf")
    run(team, "touch out/b")
    (team.root / ".gitignore").write_text("")
    team.commit("Ignore nothing")
    assert run(team, "test ! -e out/a.pdf").state == "done"
    assert team.git("ls-files", "out") == "out/b"


@pytest.mark.heavy
def test_a_check_that_misses_a_file_from_an_earlier_turn_names_it(make_team):
    role = "mkdir -p lib out; [ -e lib/money ] || touch lib/money; date > out/a"
    team = make_team({"a": role}, "checks: ['cat lib/money']", files=IGNORING)
    id = team.add()
    team.dispatch()
    tasks.retry(team.ws, id)
    team.dispatch()
    assert ["git ignores lib" in turn.report for turn in team.turns()] == [True, True]


@pytest.mark.heavy
def test_they_do_not_pass_to_another_kind_of_role_with_that_name(make_team):
    team = make_team({"a": RUN_THE_BODY}, files=IGNORING)
    run(team, "touch .env")
    (team.root / "roles/a.md").write_text(team.read("roles/a.md").replace("sandbox: false\n", ""))
    team.commit("Change how a runs")
    assert run(team, "test ! -e .env").state == "done"


@pytest.mark.heavy
def test_a_repair_deletes_nothing_behind_a_link_that_replaced_their_folder(make_team, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/a.pdf").write_text("mine")
    role = f"mkdir out; touch out/a.pdf out/b; covey check; rm -r out; ln -s {tmp_path}/mine out"
    team = make_team({"a": role}, "checks: ['false']", files=IGNORING)
    team.add()
    team.dispatch()
    assert team.turns()[0].refusals and (tmp_path / "mine/a.pdf").read_text() == "mine"


@pytest.mark.heavy
def test_a_command_that_runs_again_after_a_conflict_does_not_find_them(make_team, tmp_path):
    clash = f'echo theirs > "$COVEY_WORKSPACE/out/a"; {AS_AUTHOR} commit -qam Mine'
    once = f"[ -e {tmp_path}/ran ] || {{ touch {tmp_path}/ran; {clash}; }}"
    role = f"[ -e made.pdf ] || {{ echo ours >> out/a; touch made.pdf; }}; {once}"
    team = make_team({"a": role}, files=IGNORING | {"out/a": "start\n"})
    team.add()
    team.dispatch()
    assert team.read("out/a") == "theirs\nours\n"
