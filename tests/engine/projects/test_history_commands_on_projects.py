"""`undo`, `blame` and `log FILE` are for the workspace. Asked about a project, they say what to do instead."""

import pytest

from tests.support.projects import Repository, change, coder, projects


@pytest.mark.heavy
def test_a_projects_file_or_commit_is_refused_with_the_way_to_go(make_team, tmp_path):
    shop = Repository(tmp_path, {"src/app.py": "one\n", "both.md": "The shop's.\n"})
    roles = {"dev": coder("echo two > src/new.py; echo Add two")}
    team = make_team(roles, projects(shop=shop), files={"both.md": "The team's.\n"})
    id = team.add(role="dev")
    team.dispatch()

    def refusal(*args):
        return team.covey(*args, code=2).stderr

    for file in ("src/app.py", "src/new.py", shop.root / "src/app.py"):
        path = "src/new.py" if file == "src/new.py" else "src/app.py"
        assert f"`git blame -- {path}`" in refusal("blame", file)
        assert f"`git log -- {path}`" in refusal("log", file)
        said = refusal("undo", "--since", "1h", file)
        assert f"{path} belongs to the project shop" in said and "--change ID" in said
    commit = change(team, id).head[:10]
    assert f"`git show {commit}`" in refusal("log", commit) and "--change ID" in refusal("undo", commit)
    assert f"--change {id}" in refusal("undo", team.turns()[0].id, "src/new.py")
    assert "The team's." in team.covey("blame", "both.md").stdout
    assert "project" not in refusal("blame", "both.md", "...") + refusal("blame", "nowhere.md")
