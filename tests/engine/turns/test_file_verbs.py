"""A role with no file tools of covey's reads, searches and counts through verbs."""

from covey.operations import role_verbs

CUES = "00:00:01,000 --> 00:00:02,000\nthe flood took\n\n00:00:02,000 --> 00:00:03,000\nthe bridge\n"


def test_a_command_reads_its_own_tree_and_not_the_checkout(make_team):
    script = """mkdir -p out; echo one two three > out/a.md
        { covey words out/a.md; covey search 'took the bridge' '*.srt'; covey read a.srt --line 4
          covey read private.md; } > out/seen 2>&1; covey done Read"""
    team = make_team({"a": script}, files={"a.srt": CUES})
    team.write("private.md", "The author's own.")
    team.add()
    team.dispatch()
    seen = team.read("out/seen")
    assert "out/a.md: 3 words\na.srt:2: [00:00:01] the flood took the bridge\n" in seen
    assert "5\t[00:00:02] the bridge\n" in seen
    assert "`private.md` does not exist" in seen


def test_an_attached_role_is_not_shown_ignored_files(make_team):
    team = make_team({"a": {"runtime": "attached"}}, files={".gitignore": ".env\n", "a.md": "a needle\n"})
    team.write(".env", "NEEDLE=private\n")
    team.add()
    team.covey("ja", "a")

    def act(verb, **arguments):
        return role_verbs.act(lambda: team.ws, verb, arguments, "a").text

    assert act("search", text="needle") == "a.md:1: a needle"
    for reply in (act("read", path=".env"), act("search", text="needle", path=".env"), act("words", path=".env")):
        assert "does not exist" in reply


def test_an_attached_role_searches_the_records_only_if_it_names_their_folder(make_team):
    team = make_team({"a": {"runtime": "attached"}}, files={"a.md": "a needle\n"})
    team.add("Find the needle")
    team.covey("ja", "a")

    def found_in(path):
        return role_verbs.act(lambda: team.ws, "search", {"text": "needle", "path": path}, "a").text

    for path in ("", "*.md"):
        assert "a.md:1: a needle" in found_in(path)
        assert "tasks/" not in found_in(path) and "Czat/" not in found_in(path)
    assert all(found_in(path).startswith("tasks/") for path in ("tasks", "tasks/**/*.md"))
