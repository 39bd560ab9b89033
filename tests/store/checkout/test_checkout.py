"""The author's checkout is theirs."""

import os

import pytest

from covey.errors import Busy, Obstructed
from covey.operations import status
from covey.store.git.command import GitFailed
from tests.support.store import WORK, Gate, age, put
from tests.support.systems import NOT_UTF8
from tests.support.team import git, settle, until


@pytest.mark.parametrize("remote", [False, True])
def test_staged_half_staged_and_untracked_work_is_neither_committed_nor_changed(make_team, remote):
    team = make_team({"a": WORK}, files=dict.fromkeys(("staged", "half", "edited", "deleted"), "old\n"), remote=remote)
    for name in ("staged", "half", "new", "intended"):
        team.write(name, "staged\n")
    team.git("add", "staged", "half", "new")
    team.git("add", "-N", "intended")
    for name in ("half", "edited", "untracked"):
        team.write(name, "typed\n")
    (team.root / "deleted").unlink()

    def theirs():
        return [
            team.git(*args) for args in (["status", "--porcelain"], ["diff"], ["diff", "--cached"], ["stash", "list"])
        ]

    before, start, ids = theirs(), team.head(), [team.add(), team.add()]
    team.dispatch()
    assert theirs() == before and team.read("out/done.md").split() == ids
    touched = {path.partition("/")[0] for path in team.git("diff", "--name-only", start, "main").split()}
    assert touched <= {"Czat", "STAN.md", "out", "tasks"}


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("tracked", "tracked"),
        ("untracked", "untracked"),
        ("notes.private", "notes.private"),
        ("x.private", "x.private/inside"),
        ("folder/notes.private", "folder"),
    ],
)
def test_a_modified_untracked_or_ignored_file_is_never_overwritten(make_team, theirs, ours):
    team = make_team({}, files={"tracked": "old\n", ".gitignore": "*.private\n"})
    team.write(theirs, "the author's\n")
    with pytest.raises(Obstructed) as refusal:
        put(team, {"also": "new\n", ours: "covey's\n"})
    team.ws.store.mend()
    assert refusal.value.paths == [theirs] and team.read(theirs) == "the author's\n"
    assert team.subjects() == ["Start"] and not (team.root / "also").exists()


def test_a_staged_or_modified_file_is_not_deleted(make_team):
    team = make_team({}, files={"staged": "old\n", "edited": "old\n"})
    for name in ("staged", "edited"):
        team.write(name, "new\n")
        team.git("add", "staged")
        with pytest.raises(Obstructed, match=name):
            put(team, {name: None})
    assert team.git("status", "--porcelain").split() == ["M", "edited", "M", "staged"]


def test_touched_files_odd_names_and_a_folder_that_becomes_a_file(make_team):
    team, odd = make_team({}, files={"touched": "old\n", "was/folder": "old\n"}), os.fsdecode(b"-" + NOT_UTF8 + b" *\n")
    age(team.root / "touched")
    put(team, {"touched": "new\n", "was/folder": None, "was": "file\n", odd: "one\n"})
    put(team, {odd: "two\n", "was": None, "was/again": "folder\n"})
    assert [team.read(path) for path in ("touched", odd, "was/again")] == ["new\n", "two\n", "folder\n"]
    assert team.git("status", "--porcelain") == ""


@pytest.mark.parametrize("doing", ["merge", "rebase", "cherry-pick"])
def test_covey_waits_for_the_authors_merge_rebase_or_cherry_pick_and_says_why(make_team, doing):
    team = make_team({"a": WORK})
    id = team.add()
    for branch in (["-c", "side"], ["main"]):
        team.git("switch", "-q", *branch)
        team.write("chapter", branch[-1])
        team.commit(branch[-1])
    head = team.head()
    team.git(doing, "side", check=False)
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        assert team.head() == head and f"A {doing} is in progress on main" in team.said[-1]
        assert f"A {doing} is in progress" in str(status.status(team.ws).needs)
        team.git(doing, "--abort")
        team.clock.advance(seconds=2)
        settle(dispatcher)
    assert team.task(id).state == "done" and team.git("status", "--porcelain") == ""


@pytest.mark.parametrize("away", [["-c", "side"], ["--detach"]])
def test_on_another_branch_only_the_ref_moves(make_team, away):
    team = make_team({"a": WORK})
    team.git("switch", "-q", *away)
    id = team.add()
    team.dispatch()
    assert team.git("status", "--porcelain") == "" and not (team.root / "out").exists()
    team.git("switch", "-q", "main")
    assert team.read("out/done.md") == f"{id}\n"


@pytest.mark.parametrize("name", ["index.lock", "refs/heads/main.lock"])
def test_a_foreign_lock_is_waited_for_and_never_deleted(make_team, name):
    team = make_team({"a": WORK})
    id, lock = team.add(), team.root / ".git" / name
    lock.touch()
    age(lock)
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        assert lock.exists() and str(lock) in team.said[-1] and team.task(id).state == "open"
        lock.unlink()
        team.clock.advance(seconds=2)
        settle(dispatcher)
    assert team.task(id).state == "done"


def test_the_author_cannot_commit_while_the_files_change(make_team):
    team = make_team({})
    attempt = "unset GIT_INDEX_FILE; git -c user.name=A -c user.email=a@b commit --allow-empty -m Between 2> ../said"
    team.write(".git/info/attributes", "file filter=meddling\n")
    team.git("config", "filter.meddling.smudge", f"({attempt}) < /dev/null >&2; cat")
    put(team, {"file": "text\n"})
    assert "index.lock" in team.read("../said") and team.subjects() == ["Start", "[T] file"]


def test_a_step_that_git_cannot_finish_is_undone_and_blocks_nothing(make_team):
    team = make_team({}, files={"a": "old\n", ".gitattributes": "z filter=broken\n"})
    for name, value in {"smudge": "false", "clean": "cat", "required": "true"}.items():
        team.git("config", f"filter.broken.{name}", value)
    with pytest.raises(GitFailed, match="broken"):
        put(team, {"a": "new\n", "b": "new\n", "z": "new\n"})
    assert team.read("a") == "old\n" and team.git("status", "--porcelain") == ""
    put(team, {"c": "new\n"})
    assert team.subjects() == ["Start", "[T] c"]


def test_a_file_that_the_author_took_out_of_the_index_is_not_picked_up(make_team):
    team = make_team({}, files={"tasks/one.md": "# One\n"})
    team.git("rm", "--cached", "tasks/one.md")
    team.ws.catch_up()
    assert team.subjects() == ["Start"] and "tasks/one.md is staged" in team.said[-1]


def test_unresolved_conflicts_of_a_stash_are_waited_for(make_team):
    team = make_team({}, files={"chapter": "old\n"})
    team.write("chapter", "stashed\n")
    team.git("stash")
    team.write("chapter", "committed\n")
    team.commit("Write")
    team.git("stash", "pop", check=False)
    with pytest.raises(Busy, match="unresolved conflicts"):
        put(team, {"file": "text\n"})
    assert team.git("status", "--porcelain") == "UU chapter"


def test_a_role_fails_halfway_while_the_author_edits_and_the_remote_moves(make_team, tmp_path):
    gate, files = Gate(tmp_path), {"out/chapter.md": "Start.\n"}
    team = make_team({"a": f"echo Half. >> out/chapter.md; {gate.wait}; exit 1"}, files=files, remote=True)
    id = team.add()
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        until(gate.arrivals)
        team.append("out/chapter.md", "The author's.\n")
        (other := team.clone("other")).write("elsewhere.md", "text\n")
        other.commit("Elsewhere", push=True)
        gate.open()
        settle(dispatcher)
    task = team.task(id)
    assert task.state == "failed" and team.git("show", f"{task.kept}:out/chapter.md") == "Start.\nHalf."
    assert team.read("out/chapter.md") == "Start.\nThe author's.\n" and team.read("elsewhere.md") == "text\n"
    assert team.git("status", "--porcelain") == "M out/chapter.md" and not team.ws.store.checkout.unfinished()
    assert git(team.remote, "for-each-ref", "--format=%(refname)") == "refs/heads/main"


@pytest.mark.parametrize("damage", [lambda index: index.unlink(), lambda index: index.write_bytes(b"junk" * 20)])
def test_without_gits_own_index_covey_waits_and_commits_nothing(make_team, damage):
    team = make_team({"a": WORK})
    id, head, index = team.add(), team.head(), team.root / ".git/index"
    with team.dispatcher() as dispatcher:
        damage(index)
        dispatcher.tick()
        assert team.head() == head and "index" in " ".join(team.said).replace(str(team.root), "")
        index.unlink(missing_ok=True)
        team.git("reset")
        team.clock.advance(seconds=2)
        settle(dispatcher)
    assert team.read("out/done.md") == f"{id}\n" and team.git("status", "--porcelain") == ""
