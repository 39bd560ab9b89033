"""Diffs that are meant to be read."""

from covey.store.git import diffs

CODE = "def test_sum():\n" + "".join(f"    assert {number}\n" for number in range(1, 10))
LONG = "\n\n".join(f"Akapit numer {number} ma kilka słów." for number in range(600))


def changed(team, files):
    start = team.head()
    for path, text in files.items():
        (team.root / path).unlink() if text is None else team.write(path, text)
    team.commit("Change")
    objects = team.ws.store.objects
    edits = diffs.paired(objects, diffs.work_between(objects, start, team.head()))
    return "\n".join(difference.text for difference in diffs.compare(objects, edits))


def test_each_kind_of_file_is_shown_its_own_way_and_bookkeeping_is_not(make_team):
    files = {"a.md": "On nie wrócił.\n", "old.md": LONG, "t.py": CODE, "p.png": b"\0a", "run": "x\n", "w.md": "a b\n"}
    team = make_team({}, files=files | {".gitattributes": "*.py -diff\n"})
    found = changed(
        team,
        {"a.md": "On wrócił.\n", "old.md": None, "żółw 2.md": LONG, "p.png": b"\0b", "run": "#!x\n", "w.md": "a\nb\n"}
        | {"t.py": CODE.replace("    assert 8", "    skip()"), "new.md": "# Nowy\n\nTekst.\n"}
        | dict.fromkeys(("STAN.md", "SKRZYNKA.md", "tasks/x.md", "Czat/x.md", "memory/a/x.md"), "Bookkeeping\n"),
    )
    assert "Bookkeeping" not in found
    for part in (
        "=== a.md (+0 -1 words)\n1: On [-nie-] wrócił.",
        "=== żółw 2.md (renamed from old.md)",
        "=== p.png (binary or very large)",
        "=== run (mode 100644 → 100755, +1 -1 lines)",
        "=== w.md (only spacing or line breaks)",
        "=== new.md (new, +3 -0 words)\n+# Nowy\n+\n+Tekst.",
        "@@ def test_sum():\n",
        "-    assert 8\n+    skip()",
    ):
        assert part in found


def test_edits_that_cannot_be_a_rename_start_no_git(make_team, monkeypatch):
    team = make_team({}, files={"a.md": "One\n"})
    start = team.head()
    team.write("a.md", "Two\n")
    team.write("b.md", "One\n")
    team.commit("Change")
    objects = team.ws.store.objects
    edits = diffs.work_between(objects, start, team.head())
    monkeypatch.setattr(objects, "git", None)
    found = diffs.paired(objects, edits[::-1])
    assert [(edit.old_path, edit.path) for edit in found] == [("a.md", "a.md"), ("b.md", "b.md")]
