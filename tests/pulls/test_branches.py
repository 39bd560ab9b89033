"""With no forge, the branch is the result."""

import pytest

from covey.errors import CoveyError
from covey.operations import publishing
from covey.operations.status import status
from covey.protocol.tasks.task import Task
from tests.support.desk import needs
from tests.support.pulls import briefs, changes, coder

heavy = pytest.mark.heavy


@pytest.fixture
def make(make_team, person, tmp_path):
    def team(repo=tmp_path / "shop.git", **options):
        return make_team({"coder": coder(tmp_path)}, f"projects:\n  shop: {{repo: '{repo}'}}\n", **options)

    return team


def published(team, order="WRITE a one", **fields):
    team.add(order, **fields)
    team.dispatch()
    return changes(team)[-1]


def on(person, branch, name):
    person.git("fetch", "-q", "origin")
    return person.git("show", f"origin/{branch}:src/{name}").split()


def test_a_checkout_gets_one_branch_and_runs_no_hook(make, person, tmp_path):
    hooks = person.folder / ".git/hooks"
    hooks.mkdir()
    for name in ("pre-receive", "update", "post-receive", "post-update", "reference-transaction"):
        (hooks / name).write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'\n")
        (hooks / name).chmod(0o755)
    before = person.git("for-each-ref").splitlines()
    team = make(person.folder)
    change = published(team)
    assert change.branch == f"covey/{change.id}-write-a-one"
    assert person.git("for-each-ref").splitlines() == [f"{change.head} commit\trefs/heads/{change.branch}", *before]
    assert person.git("diff", "--name-only", "main", change.branch) == "src/a"
    assert not (tmp_path / "ran").exists() and not person.git("status", "--porcelain")
    assert (change.pushed, change.bundles) == (change.head, ())
    assert status(team.ws).needs[0].text.startswith(f"The branch {change.branch} in shop waits for you")


@heavy
def test_a_branch_that_is_checked_out_is_left_alone_until_it_is_free(make, person):
    person.git("config", "receive.denyCurrentBranch", "updateInstead")
    team = make(person.folder)
    change = published(team)
    person.commit("other", "new\n")
    person.git("switch", "-q", change.branch)
    team.dispatch()
    assert person.git("rev-parse", "HEAD") == change.head and "is checked out" in needs(team)
    person.git("switch", "-q", "main")
    team.dispatch()
    assert person.git("show", f"{change.branch}:src/other") == "new" and "checked out" not in needs(team)


@heavy
def test_the_base_is_merged_in_and_conflicts_go_to_the_implementer(make, person, tmp_path):
    team = make()
    change = published(team, "WRITE shared ours")
    person.push("main", "other", "harmless\n")
    team.dispatch()
    assert on(person, change.branch, "other") == ["harmless"] and len(team.turns()) == 1
    person.push("main", "shared", "first\ntheirs\n")
    team.dispatch()
    assert on(person, change.branch, "shared") == ["first", "ours", "theirs"]
    assert "src/shared" in briefs(tmp_path)[1] and len(team.turns()) == 2
    assert "<<<<" not in person.git("log", "-p", "-m", f"origin/{change.branch}")
    assert person.git("merge-base", "main", f"origin/{change.branch}") == person.git("rev-parse", "main")
    idle = team.head()
    team.dispatch()
    assert team.head() == idle


@heavy
def test_a_persons_commits_are_kept_beside_later_turns(make, person):
    team = make()
    change = published(team)
    first = person.push(change.branch, "mine", "one\n")
    team.dispatch()
    assert changes(team)[0].head == first
    person.push("main", "a", "theirs\n")
    team.dispatch(roles=frozenset({"nobody"}))
    second = person.push(change.branch, "mine", "two\n")
    team.dispatch()
    assert (on(person, change.branch, "mine"), on(person, change.branch, "a")) == (["two"], ["one", "theirs"])
    assert second in person.git("rev-list", f"origin/{change.branch}")


@heavy
@pytest.mark.parametrize("way", ["merge", "squash", "squash and edit"])
def test_a_merge_ends_the_change_and_the_one_on_top_moves_to_the_base(make, person, way):
    team = make()
    first = team.add("WRITE a one")
    team.add("WRITE a two", after=[first])
    team.dispatch()
    below, above = changes(team)
    assert f"git diff {below.branch}...{above.branch}" in needs(team)
    person.switch("main")
    person.git("merge", "-q", "--no-ff" if way == "merge" else "--squash", f"origin/{below.branch}")
    person.commit("unrelated", "x\n")
    if way == "squash and edit":
        person.commit("a", "zero\none\n")
    person.git("push", "-q", "origin", "main", f":{below.branch}")
    team.dispatch()
    assert [change.state for change in changes(team)] == ["merged", "open"] and len(team.turns()) == 2
    assert on(person, above.branch, "a")[-2:] == ["one", "two"]
    assert person.git("diff", "--numstat", f"main...origin/{above.branch}") == "1\t0\tsrc/a"
    assert f"git diff main...{above.branch}" in needs(team) and below.branch not in needs(team)


@heavy
def test_a_deleted_branch_is_named_and_comes_back_only_on_request(make, person):
    team = make()
    change = published(team)
    person.git("push", "-q", "origin", f":{change.branch}")
    person.push("main", "a", "conflicting\n")
    team.dispatch()
    assert "was deleted" in needs(team) and len(team.turns()) == 1
    assert change.branch not in person.git("ls-remote", "origin")
    person.git("rm", "-q", "src/a")
    person.git("commit", "-qm", "Gone again")
    person.git("push", "-q", "origin", "main")
    assert publishing.publish(team.ws, change.id).pushed
    assert on(person, change.branch, "a") == ["one"] and "deleted" not in needs(team)


@heavy
def test_a_force_push_is_named_and_never_overwritten(make, person):
    team = make()
    change = published(team)
    person.push("main", "a", "theirs\n")
    team.dispatch(roles=frozenset({"nobody"}))
    person.switch(change.branch)
    person.git("commit", "-q", "--amend", "-m", "In my words")
    person.git("push", "-qf", "origin", change.branch)
    rewritten = person.git("rev-parse", "HEAD")
    team.dispatch(roles=frozenset({"nobody"}))
    team.dispatch()
    assert "force-pushed" in needs(team) and len(team.turns()) == 1
    assert person.git("ls-remote", "origin", change.branch).split()[0] == rewritten
    publishing.publish(team.ws, change.id)
    team.dispatch()
    assert on(person, change.branch, "a") == ["one", "theirs"] and "force-pushed" not in needs(team)
    history = person.git("rev-list", f"origin/{change.branch}")
    assert rewritten in history and change.head not in history
    assert "<<<<" not in person.git("log", "-p", "-m", f"origin/{change.branch}")


@heavy
def test_what_was_taken_out_of_the_base_does_not_come_back(make, person):
    person.push("main", "leak", "oops\n")
    team = make()
    change = published(team)
    person.git("reset", "-q", "--hard", "HEAD~")
    person.git("push", "-qf", "origin", "main")
    team.dispatch()
    assert "main no longer has the commit" in needs(team)
    publishing.publish(team.ws, change.id)
    person.git("fetch", "-q")
    assert person.git("diff", "--name-only", f"main...origin/{change.branch}") == "src/a"


@heavy
def test_unfinished_work_is_published_only_on_request(make_team, person, tmp_path):
    role = coder(tmp_path)
    role["command"] += "covey ask 'Is this right?'"
    team = make_team({"coder": role}, f"projects:\n  shop: {{repo: '{tmp_path}/shop.git'}}\n")
    change = published(team)
    assert [task.state for task in team.records(Task)] == ["blocked"]
    assert "covey/" not in person.git("ls-remote", "origin")
    assert change.branch in team.covey("change", "publish", change.id[:4]).stdout
    assert on(person, change.branch, "a") == ["one"]
    with pytest.raises(CoveyError, match="There is no change"):
        publishing.publish(team.ws, "zzz")


@heavy
def test_another_machine_goes_on_and_the_base_is_merged_once(make, person):
    team = make(remote=True)
    team.add("WRITE a one")
    other = team.clone("other")
    team.dispatch()
    (change,) = changes(team)
    person.push("main", "other", "new\n")
    other.dispatch()
    team.dispatch()
    assert on(person, change.branch, "other") == ["new"]
    assert person.git("rev-list", "--count", f"main..origin/{change.branch}") == "2"
