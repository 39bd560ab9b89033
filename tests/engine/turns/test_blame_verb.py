"""A role asks who wrote what, and learns nothing of other work's tasks."""

from tests.support.attached import KRYTYK, ja, verb


def test_a_role_sees_who_wrote_and_removed_but_not_unrelated_orders(make_team, tmp_path):
    seen = tmp_path / "seen"
    team = make_team(
        {
            "writer": "mkdir -p out; printf 'He came in May.\\n\\nIt rained.\\n' > out/1.md",
            "editor": "echo 'He came in May.' > out/1.md",
            "reader": f"cd out; covey blame 1.md > {seen}; covey blame 1.md it rained >> {seen}",
        }
    )
    for role in ("writer", "editor", "reader"):
        team.add(f"Private matter of the {role}", role=role)
        team.dispatch()
    writer, editor, _ = team.turns()
    said = seen.read_text()
    assert f"1 “He came in May.”: writer {writer.id}" in said
    assert f"Was at out/1.md:3: It rained.\n  removed by editor {editor.id}" in said
    assert f"author's order {editor.task}" in said
    assert "Private" not in said


def test_a_role_cannot_blame_what_is_not_in_its_tree(make_team):
    team = make_team({"krytyk": KRYTYK})
    task = team.task(team.add("Review"))
    ja(team, "krytyk")
    for path in (task.path, f"./roles/../{task.path}", f"{team.root}/{task.path}", "../covey.yaml"):
        reply = verb(team, "blame", path=path)
        assert reply.code == 2
        assert "outside the work tree" in reply.text or "bookkeeping" in reply.text
    assert verb(team, "blame", path="covey.yaml").code == 0


def test_a_role_gets_no_secret_and_no_file_that_the_author_took_out_of_git(make_team):
    key = "sk-ant-api03-" + "Zq8vN3xT1bKd7RmWc5YhLp2Js9GfE4uA" * 3
    team = make_team({"krytyk": KRYTYK}, files={"notes.md": f"The key is {key} today.\n", "diary.md": "Dear diary.\n"})
    team.write("notes.md", "Nothing here.\n")
    team.write(".gitignore", "diary.md\n")
    team.git("rm", "-q", "--cached", "diary.md")
    team.commit("Tidy up")
    ja(team, "krytyk", "Review")
    assert "The key is [secret] today." in verb(team, "blame", path="notes.md", words="the key is").text
    assert "has no history" in verb(team, "blame", path="diary.md", words="dear").text
