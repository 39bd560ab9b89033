"""Which project a task is on, and how many changes run at once."""

import pytest

from covey.errors import BadFile, BadInput
from covey.operations import author, chains, changes, stalls, status, tasks
from covey.protocol.projects import membership
from covey.protocol.settings.config import parse_config
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns import claiming, closing
from covey.protocol.turns.outcome import TurnOutcome
from covey.protocol.turns.turn import Result
from tests.support.projects import Repository, change, changed_files, coder, projects
from tests.support.team import settle

TWO = "projects:\n  shop: ~/shop\n  Blog: {repo: 'git@example.org:me/blog.git', base: trunk}\n"
ONE = "projects:\n  shop: ~/shop\n"


def claim_all(team):
    def change(draft):
        claimed = []
        while pick := claiming.first(draft):
            claimed.append(claiming.claim(draft, pick, "elsewhere-1"))
        return claimed

    return team.ws.transact(change)


@pytest.mark.parametrize(
    ("setting", "problem"),
    [
        ("shop: {base: main}", "missing the setting `repo`"),
        ("shop: {repo: x, base: 'a b'}", "not a branch name"),
        ("shop: {repo: x, tset: make}", "unknown setting"),
        ("shop: '--upload-pack=x'", "path or the URL"),
        ("shop: https://me:hunter2@example.org/shop", "holds a password"),
        ("../up: x", "cannot be a project's name"),
        ("workspace: x", "cannot be a project's name"),
    ],
)
def test_a_bad_project_is_named(setting, problem):
    with pytest.raises(BadFile, match=problem) as raised:
        parse_config(f"format: 2\nprojects:\n  {setting}\n".encode())
    assert "hunter2" not in str(raised.value)


def test_with_several_projects_a_task_has_to_name_one(make_team):
    team = make_team({"lead": "true", "dev": "true", "me": {"runtime": "attached"}}, TWO)
    with team.ws.read() as snapshot:

        def chosen(title, **fields):
            return membership.chosen(snapshot, Task(id="a1", title=title, **{"role": "dev"} | fields))

        assert [chosen("Fix #blog links"), chosen("[shop] Fix it"), chosen("x", project="BLOG")] == [
            "Blog",
            "shop",
            "Blog",
        ]
        assert chosen("Fix the shop") == chosen("#shop and #blog") == chosen("#shop", key="github:issue:a/b#1") == ""
        assert chosen("Plan", role="lead") == chosen("Look", role="me") == chosen("#workspace Tidy") == "workspace"
    for fields, problem in [
        ({"role": "dev"}, "names no project"),
        ({"project": "shoop"}, "has no project `shoop`. It has shop, Blog"),
        ({"project": "shop", "role": "me"}, "me is an attached role"),
    ]:
        with pytest.raises(BadInput, match=problem):
            team.add(**fields)
    with pytest.raises(BadInput, match="names no project"):
        chains.start(team.ws, "lead,dev", "Fix it")
    with pytest.raises(BadInput, match="me is an attached role"):
        chains.start(team.ws, "dev,me", "Fix it", project="shop")

    team.write("tasks/by-hand.md", "---\nid: hand\nrole: dev\n---\nFix it\n")
    team.commit("A task")
    assert claim_all(team) == [] and "--project" in stalls.of_task(team.ws, "hand")[1].remedy
    tasks.edit(team.ws, "hand", project="blog")
    assert [(turn.project, turn.change) for turn in claim_all(team)] == [("Blog", "hand")]
    with pytest.raises(BadInput, match="has begun on Blog"):
        tasks.edit(team.ws, "hand", project="shop")


def test_a_role_has_a_turn_in_each_change_and_a_change_has_one_turn(make_team):
    team = make_team({"dev": "true", "other": "true"}, ONE)
    one, two = team.add("One"), team.add("Two")
    own = [team.add("Tidy", project="workspace") for _ in range(2)]
    assert [(turn.task, turn.change) for turn in claim_all(team)] == [(one, one), (two, two), (own[0], "")]

    second = team.add("More", role="other", change=one)
    assert claim_all(team) == [] and f"dev is working on change {one}" in stalls.of_task(team.ws, second)[1].text
    assert {lane.task for lane in status.status(team.ws).keyboards} == {one, two, own[0]}


def test_no_change_begins_while_the_author_holds_the_keyboard(make_team):
    team = make_team({"dev": "true"}, ONE, files={"STAN.md": "Klawiatura: autor\n"})
    team.add()
    assert claim_all(team) == []
    team.write("STAN.md", "Klawiatura: dev\n")
    team.commit("Go")
    assert len(claim_all(team)) == 1 and team.holder() == "dyspozytor"


def test_an_entry_for_a_busy_role_opens_a_change_of_its_own(make_team):
    team = make_team({"dev": "true"}, ONE)
    one = team.add("One")
    claim_all(team)
    author.say(team.ws, "@dev Fix the typo in the README")
    (turn,) = claim_all(team)
    assert turn.change != one and "typo" in turn.title


@pytest.mark.heavy
def test_changes_to_several_projects_run_at_once_up_to_parallel(make_team, tmp_path):
    shop, blog = Repository(tmp_path, {"shop.py": ""}), Repository(tmp_path, {"blog.py": ""})
    work = (
        f'for f in *.py; do echo "$COVEY_TASK" >> $f; done; until test -e {tmp_path}/go; do sleep 0.05; done; echo Sign'
    )
    team = make_team({"dev": coder(work)}, "parallel: 3\n" + projects(shop=shop, blog=blog))
    ids = [team.add(f"Task {number}", project=name) for number, name in enumerate(["shop", "blog", "shop", "shop"])]
    with team.dispatcher() as dispatcher:
        while dispatcher.tick():
            pass
        assert [team.task(id).state for id in ids] == [State.IN_PROGRESS] * 3 + [State.OPEN]
        (tmp_path / "go").touch()
        settle(dispatcher)
    assert [changed_files(team, id) for id in ids] == [["shop.py"], ["blog.py"], ["shop.py"], ["shop.py"]]
    assert all(changes.show(team.ws, id).diff.count("\n+") == 2 for id in ids)  # the file's heading, and one line


@pytest.mark.heavy
def test_a_role_can_give_work_a_change_of_its_own(make_team, tmp_path):
    shop, blog = Repository(tmp_path), Repository(tmp_path)
    lead = "covey task add One --role dev --project shop; covey task add Two --role dev --project blog"
    team = make_team({"lead": lead, "dev": coder("echo two > app.py")}, projects(shop=shop, blog=blog))
    team.add("Fix both")
    team.dispatch()
    assert sorted((each.title, each.project) for each in changes.listed(team.ws)) == [("One", "shop"), ("Two", "blog")]


@pytest.mark.heavy
def test_a_project_that_is_away_stops_no_change_once_it_has_been_fetched(make_team, tmp_path):
    shop = Repository(tmp_path)
    team = make_team({"dev": coder("echo two > app.py")}, projects(shop=shop))
    team.add()
    team.dispatch()
    shop.root.rename(shop.root.with_name("away"))
    id = team.add()
    team.dispatch()
    assert change(team, id).head and any("as it was last seen" in line for line in team.said)


@pytest.mark.heavy
@pytest.mark.parametrize(("setting", "said"), [("repo: ../nowhere", "cannot be fetched"), ("base: trunk", "`trunk`")])
def test_a_project_that_cannot_be_had_runs_no_role_and_fails_no_task(make_team, tmp_path, setting, said):
    settings = {"repo": f"repo: {Repository(tmp_path).root}", setting.partition(":")[0]: setting}
    team = make_team(
        {"dev": coder(f"touch {tmp_path}/ran")}, f"projects:\n  shop: {{{', '.join(settings.values())}}}\n"
    )
    ids = [team.add(), team.add()]
    team.dispatch()
    assert [team.task(id).state for id in ids] == [State.OPEN] * 2 and not (tmp_path / "ran").exists()
    assert said in stalls.of_task(team.ws, ids[0])[1].text


def test_a_second_event_about_an_issue_joins_its_change(make_team):
    team = make_team({"dev": "true"}, ONE)
    author.event(team.ws, "issue:7", "It crashes", role="dev")
    (first,) = claim_all(team)
    outcome = TurnOutcome(result=Result.DONE, summary="Looked")
    team.ws.transact(lambda draft: closing.finish(draft, first.id, outcome))
    assert change(team, first.change).state == "empty"
    author.event(team.ws, "issue:7", "It still crashes", role="dev")
    (second,) = claim_all(team)
    assert second.task != first.task and second.change == first.change and change(team, first.change).state == "open"


def test_a_change_whose_record_is_damaged_is_not_opened_anew(make_team):
    team = make_team({"dev": "true"}, ONE)
    id = team.add()
    (turn,) = claim_all(team)
    team.ws.transact(lambda draft: closing.close(draft, turn, TurnOutcome(result=Result.LOST)))
    team.write(change(team, id).path, "head: [\n")
    team.commit("A slip")
    assert claim_all(team) == [] and "cannot be read" in stalls.of_task(team.ws, id)[1].text


@pytest.mark.heavy
def test_an_order_that_names_no_project_does_not_run_on_the_workspace(make_team):
    team = make_team({"lead": "true", "dev": coder("touch wrong")}, TWO)
    assert "--project NAME" in team.covey("ja", "dev", "Fix it", code=1).stderr and team.turns() == []
