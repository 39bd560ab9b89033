"""A task on a project becomes commits of a change, and nothing of covey's."""

import shutil

import pytest

from covey.engine.projects import clones
from covey.errors import BadInput
from covey.operations import author, chains, changes, log, stalls, tasks, undo
from covey.protocol.projects import changes as rules
from covey.protocol.projects.change import ChangeState, HeadMove
from covey.protocol.tasks.task import State
from tests.support.projects import Repository, change, changed_files, coder, commits, in_clone, projects
from tests.support.team import settle, until

heavy = pytest.mark.heavy


@pytest.fixture
def shop(tmp_path):
    return Repository(tmp_path, {"app.py": "one\n", "tasks/main.yml": "- a\n", "tasks/UPGRADING.md": "Drop it\n"})


def test_a_turn_is_one_commit_with_only_the_projects_files(make_team, shop):
    work = "echo two > app.py; echo '- b' >> tasks/main.yml; mkdir roles; echo x > roles/web.md; echo Count to two"
    team = make_team({"dev": coder(work)}, projects(shop=shop))
    shop.git("config", "user.email", "ada@work.example")
    id = team.add("Fix the count")
    team.dispatch()

    made = change(team, id)
    assert [task.id for task in tasks.listed(team.ws, "all")] == [id] and team.task(id).state is State.DONE
    assert (made.start, made.branch) == (shop.git("rev-parse", "main"), f"covey/{id}-fix-the-count")
    assert changed_files(team, id) == ["app.py", "roles/web.md", "tasks/main.yml"]
    assert in_clone(team, "log", "-1", "--format=%ae %B", made.head) == "ada@work.example Count to two"
    (turn,) = team.turns()
    assert (turn.commit, turn.changed) == (made.head, 3) and "+- b" in log.detail(team.ws, turn.id).diff
    assert not (team.root / "app.py").exists() and team.read("covey.yaml").startswith("format: 2")
    assert (shop.root / "app.py").read_text() == "one\n" and not shop.git("status", "--porcelain")
    with pytest.raises(BadInput, match="an undo changes only the workspace"):
        undo.undo(team.ws, turn.id)


@heavy
def test_a_dot_file_at_the_root_must_be_named_and_a_secret_is_refused(make_team, shop):
    key = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    roles = {
        "wild": coder("mkdir .github; echo x > .github/ci.yml"),
        "named": coder("mkdir .github; echo x > .github/ci.yml", writes=["**", ".github/**"]),
        "leaky": coder("echo ghp_$(echo " + key[4:] + ") > tasks/key.yml"),
    }
    team = make_team(roles, projects(shop=shop))
    wild, named, leaky = (team.add(role=role) for role in roles)
    team.dispatch()

    assert "a wildcard never grants .github" in team.task(wild).reason
    assert changed_files(team, named) == [".github/ci.yml"]
    assert "secrets" in team.task(leaky).reason and not change(team, leaky).head
    assert key not in team.git("log", "-p", "main")


@heavy
def test_delegated_and_handed_over_work_stays_in_the_change(make_team, shop):
    roles = {
        "planner": coder("covey task add 'Build it' --role dev; echo The plan is short", writes=[]),
        "dev": coder("echo two > app.py; covey done 'Count to two' --next reviewer"),
        "reviewer": coder('cat > "$HOME/brief"; echo Fine', writes=[]),
    }
    team = make_team(roles, projects(shop=shop))
    id = team.add("Fix the count")
    team.dispatch()

    assert [(task.role, task.state) for task in changes.show(team.ws, id).tasks] == [(name, "done") for name in roles]
    assert commits(team, id) == ["Count to two"] and team.holder() == "dyspozytor"
    assert "change/" not in team.read("STAN.md")


@heavy
def test_a_chain_is_one_change_and_its_reviewer_sees_the_diff_and_the_projects_rules(make_team, tmp_path):
    shop = Repository(tmp_path, {"app.py": "one\n", "AGENTS.md": "Use tabs.\n", "tasks/main.yml": "- a\n"})
    review = (
        f"cat >> {tmp_path}/briefs; grep -q c tasks/main.yml && covey done Good --accept || covey done No --send-back"
    )
    roles = {
        "dev": coder('grep -q b tasks/main.yml && n=c || n=b; echo "- $n" >> tasks/main.yml; echo Add $n'),
        "reviewer": coder(review, writes=[], context=["/AGENTS.md"]),
    }
    team = make_team(roles, projects(shop=shop), files={"AGENTS.md": "The workspace's own.\n"})
    chains.start(team.ws, "dev,reviewer", "#shop Extend the play", rounds=3)
    team.dispatch()

    (made,) = changes.listed(team.ws)
    assert made.title == "Extend the play" and commits(team, made.id) == ["Add b", "Add c"]
    _, first, second = (tmp_path / "briefs").read_text().split("You are reviewer")
    assert "Use tabs." in first and "workspace's own" not in first and "> +- b" in first
    since = second.partition("Changed since your last turn")[2]
    assert "> +- c" in since and "> +- b" not in since


@heavy
def test_a_task_that_changes_nothing_leaves_no_open_change(make_team, shop):
    team = make_team({"dev": coder("echo It is fine as it is")}, projects(shop=shop))
    id = team.add()
    team.dispatch()
    assert change(team, id).state is ChangeState.EMPTY and changes.listed(team.ws) == []


@heavy
def test_kept_work_is_resumed_in_the_project(make_team, shop, tmp_path):
    work = f"test -e half && echo Finish it || {{ touch half; cat > {tmp_path}/brief; exit 1; }}"
    team = make_team({"dev": coder(work)}, projects(shop=shop))
    id = team.add()
    team.dispatch()
    (failed,) = team.turns()
    command = failed.report.rpartition("`git ")[2].partition("`")[0].split()
    assert "half" in team.git(*command) and not log.detail(team.ws, failed.id).landed

    shop.commit("Move on", {"other.py": "x\n"})
    tasks.retry(team.ws, id)
    team.dispatch()
    assert changed_files(team, id) == ["half"] and change(team, id).start == shop.git("rev-parse", "main")


@heavy
@pytest.mark.parametrize("meanwhile", ["nothing", "another file", "the same file"])
def test_work_that_needs_approval_becomes_a_commit_only_then(make_team, shop, meanwhile):
    dev = coder("echo two > app.py; covey done 'Count to two\n\nOne was too few.'", approval=True)
    team = make_team({"dev": dev}, projects(shop=shop), remote=True)
    id = team.add()
    team.dispatch()
    assert not change(team, id).head
    if meanwhile != "nothing":
        shop.commit("Move on", {"app.py" if meanwhile == "the same file" else "other.py": "three\n"})

    other = team.clone("other")
    assert "+two" in log.detail(other.ws, id).diff
    author.approve(other.ws, id)
    if meanwhile == "the same file":
        assert other.task(id).state is State.OPEN and not change(other, id).head
        return
    made = change(other, id)
    assert other.task(id).state is State.DONE and made.start == shop.git("rev-parse", "main")
    assert in_clone(other, "log", "-1", "--format=%B", made.head) == "Count to two\n\nOne was too few."
    assert changed_files(other, id) == ["app.py"] and not (other.root / "app.py").exists()


@heavy
def test_any_clone_goes_on_from_the_bundles(make_team, shop):
    dev = coder('echo "$COVEY_TASK" >> app.py; covey done "Step $(wc -l < app.py)"')
    team = make_team({"dev": dev, "later": dev}, projects(shop=shop), remote=True)
    first = team.add(role="dev")
    team.dispatch()
    team.add(role="dev", change=first)
    team.add(role="later", change=first)
    team.dispatch(roles=frozenset(["dev"]))
    shutil.rmtree(team.root / ".git/covey-projects")

    other = team.clone("other")
    other.dispatch()
    assert commits(other, first) == ["Step 2", "Step 3", "Step 4"]
    assert [commit.subject for commit in changes.show(team.ws, first).commits] == ["Step 2", "Step 3", "Step 4"]


@heavy
def test_a_dropped_turn_publishes_nothing_and_a_retry_opens_a_new_change(make_team, shop, tmp_path):
    wait = f"touch {tmp_path}/begun; until test -e {tmp_path}/go; do sleep 0.05; done"
    team = make_team({"dev": coder(f"echo two > app.py; {wait}; echo Count")}, projects(shop=shop))
    id = team.add()
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        until((tmp_path / "begun").exists)
        assert changes.drop(team.ws, id).cancelled == [id]
        (tmp_path / "go").touch()
        settle(dispatcher)
    dropped = change(team, id)
    assert (dropped.state, dropped.head) == (ChangeState.CANCELLED, "") and "covey/" not in shop.git("branch")

    tasks.retry(team.ws, id)
    team.dispatch()
    assert team.task(id).change != id and commits(team, team.task(id).change) == ["Count"]


@heavy
def test_a_change_after_an_unmerged_one_starts_from_it(make_team, shop):
    team = make_team({"dev": coder('echo x > "$COVEY_TASK"; echo Add a file')}, projects(shop=shop))
    one = team.add("One")
    two = team.add("Two", after=[one])
    three = team.add("Three", after=[one, two])
    apart = team.add("Apart")
    both = team.add("Both", after=[three, apart])
    team.dispatch()

    assert (change(team, two).stacked_on, change(team, two).start) == (one, change(team, one).head)
    assert change(team, three).stacked_on == two and changed_files(team, three) == [three]
    assert "can start from only one" in stalls.of_task(team.ws, both)[1].text

    team.ws.transact(lambda draft: rules.end(draft, rules.lookup(draft, apart), ChangeState.MERGED, "merged"))
    team.dispatch()
    assert change(team, both).stacked_on == three


@heavy
def test_the_commit_that_resolves_a_conflict_replaces_the_merge(make_team, shop, tmp_path):
    work = (
        f"if test -e {tmp_path}/asked; then echo both > app.py; "
        f"elif grep -q '<<<' app.py; then touch {tmp_path}/asked; "
        "else echo ours > app.py; fi; echo Count"
    )
    team = make_team({"dev": coder(work)}, projects(shop=shop))
    id = team.add()
    team.dispatch()
    ours = change(team, id).head
    theirs = shop.commit("Count otherwise", {"app.py": "theirs\n"})
    team.add("Resolve the conflict", change=id)
    with team.ws.read() as snapshot:
        clones.fetch_base(team.ws, snapshot.team.config, "shop")
    clone = clones.clone_of(team.ws, "shop")
    tree = in_clone(team, "merge-tree", "--write-tree", ours, theirs, check=False).split()[0]
    merge = clone.commit(tree, [ours, theirs], "Merge main\n", team.clock())
    bundle = clone.bundle(merge, [ours, theirs], team.ws.store.objects)
    move = HeadMove(old=ours, new=merge, start=theirs, bundle=bundle, conflicts=("app.py",))
    team.ws.transact(lambda draft: rules.move_head(draft, rules.lookup(draft, id), move))
    team.dispatch()

    made = change(team, id)
    assert team.turns()[1].refusals == ("conflicts",) and made.conflicts == ()
    assert in_clone(team, "log", "-1", "--format=%P %s", made.head) == f"{ours} {theirs} Merge main"
    assert in_clone(team, "show", f"{made.head}:app.py") == "both"


@heavy
def test_attached_files_are_in_the_tree_and_never_in_the_project(make_team, shop, tmp_path):
    (tmp_path / "log.txt").write_text("boom\n")
    team = make_team(
        {"dev": coder("cat Czat/.covey/files/*/log.txt > app.py; sed -i s/b/z/ Czat/.covey/files/*/*")},
        projects(shop=shop),
    )
    id = team.add(attach=[tmp_path / "log.txt"])
    team.dispatch()
    assert changed_files(team, id) == ["app.py"] and in_clone(team, "show", f"{change(team, id).head}:app.py") == "boom"
