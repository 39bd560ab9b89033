"""The book's state and a file's history cost what has changed, and are never out of date."""

import sqlite3
from contextlib import closing

import pytest

from covey.engine.book import looks, surveying
from covey.operations import book_state, log, reading
from covey.protocol.book import canon_changes
from covey.protocol.book.builds import RECORD, BuiltFile, render_record
from covey.protocol.book.corrections import Corrections
from covey.protocol.history import word_diff
from covey.store.git import turn_commits
from covey.store.git.command import Git
from tests.support.counting import counting

FIRST = "rozdzialy/01.md"
FILES = {
    FIRST: "# Rzeka\n\nList do Marty leżał na stole.\n",
    "rozdzialy/02.md": "# Prom\n\nProm prowadził Antoni.\n",
    "rozdzialy/en/01.md": "# River\n",
    "raporty/kontroler/01.md": "Fine\n",
    "raporty/kontroler/02.md": "Fine\n",
    "kanon/fakty.md": "- Antoni ma prom.\n",
    "kanon/poprawki.md": "- Zofia → Olga\n",
    "zapisy/01.md": "Marta: Był prom.\n",
}


@pytest.fixture
def team(make_team):
    return make_team({"kontroler": {"runtime": "attached"}, "tlumacz": {"runtime": "attached"}}, files=FILES)


def save(team, path, text, subject="Edit"):
    team.write(path, text)
    team.git("add", path)
    team.git("commit", "-m", subject)


def cache_of(team):
    return team.ws.repo.state / "results.sqlite"


def fresh_state(team):
    """The state with what was kept so far, once it has been shown to equal that without."""
    state = book_state.state(team.ws)
    aside = cache_of(team).rename(cache_of(team).with_name("aside"))
    assert state == book_state.state(team.ws)
    aside.replace(cache_of(team))
    return state


def test_only_what_has_changed_is_worked_out_again(team, monkeypatch):
    save(team, "kanon/fakty.md", "- Antoni ma most.\n")
    book_state.state(team.ws)
    origins = counting(monkeypatch, looks, "origin")
    walks = counting(monkeypatch, turn_commits, "with_edits")
    texts = [
        counting(monkeypatch, Corrections, "old_forms"),
        counting(monkeypatch, canon_changes, "distinct_words"),
        counting(monkeypatch, surveying, "word_count"),
    ]
    canons = counting(monkeypatch, canon_changes, "changed_lines")

    book_state.state(team.ws)
    assert origins == walks == []

    save(team, "zapisy/01.md", "Marta: Nie było promu.\n")
    book_state.state(team.ws)
    assert texts == [[], [], []]

    save(team, FIRST, "Nowy tekst.\n")
    book_state.state(team.ws)
    assert [[call[-1] for call in calls] for calls in texts] == [["Nowy tekst.\n"]] * 3
    assert [call[1] for call in walks] == [[], [team.head()]]
    assert canons == []


def test_a_changed_chapter_correction_or_fact_shows_at_once(team):
    assert fresh_state(team).chapters[0].fact_check.state == "current"

    save(team, "kanon/poprawki.md", "- Marta → Hanna\n")
    assert fresh_state(team).chapters[0].fact_check.old_names == ("Marta → Hanna",)

    save(team, "kanon/fakty.md", "- Antoni ma prom.\n- Antoni ma psa.\n")
    assert [each.fact_check.canon_changes for each in fresh_state(team).chapters] == [(), ("Antoni ma psa.",)]

    save(team, "rozdzialy/02.md", "Prom stał.\n")  # no chapter has the name now, so the fact bears on all
    first, second = fresh_state(team).chapters
    assert first.fact_check.canon_changes == ("Antoni ma psa.",)
    assert (second.words, second.fact_check.chapter_changed) == (2, True)

    save(team, "raporty/kontroler/02.md", "Checked again\n")
    assert fresh_state(team).chapters[1].fact_check.state == "current"


def test_a_changed_setting_or_build_shows_at_once(team):
    save(team, "rozdzialy/en/01.md", "# The river\n", "[tlumacz] Translate")
    save(team, FIRST, "# Rzeka\n")
    save(team, "rozdzialy/en/01.md", "# The River\n")
    assert fresh_state(team).chapters[0].translations["en"].state == "current"

    team.covey("role", "set", "tlumacz", "writes=/rozdzialy/en/")
    assert fresh_state(team).chapters[0].translations["en"].state == "behind"

    team.write("build/book.epub", "A book")
    sources = {FIRST: team.git("rev-parse", f"main:{FIRST}")}
    team.write(RECORD, render_record([BuiltFile("build/book.epub", "", "epub", team.head(), team.clock(), sources)]))
    assert fresh_state(team).chapters[0].build.state == "current"


def test_work_that_has_not_landed_counts_only_for_the_one_who_asks_with_it(team):
    save(team, "kanon/poprawki.md", "- Marta → Hanna\n")
    removal = team.ws.store.objects.diff("main", "main^")
    with team.ws.read() as snapshot:
        states = [surveying.book_state(team.ws, snapshot, work) for work in ([], removal, [])]
    assert [bool(state.chapters[0].fact_check.old_names) for state in states] == [True, False, True]


def test_a_merged_or_rewritten_history_is_read_again(team):
    start = team.head()
    save(team, "raporty/krytyk/01.md", "Good\n")
    reviewed = team.head()
    assert fresh_state(team).chapters[0].review.state == "current"

    team.git("reset", "--hard", start)
    save(team, FIRST, "Nowy tekst.\n")
    assert fresh_state(team).chapters[0].review.state == "missing"

    team.git("merge", "--no-edit", reviewed)
    assert fresh_state(team).chapters[0].review.state == "behind"


@pytest.mark.parametrize("trouble", ["damaged", "unwritable", "misread"])
def test_the_state_does_not_need_the_cache(team, trouble):
    state = book_state.state(team.ws)
    if trouble == "damaged":
        cache_of(team).write_bytes(b"not a database" * 100)
    elif trouble == "unwritable":
        cache_of(team).unlink()
        cache_of(team).mkdir()
    else:
        with closing(sqlite3.connect(cache_of(team))) as database, database:
            database.execute("UPDATE results SET result = ?", [b"{"])
    assert book_state.state(team.ws) == book_state.state(team.ws) == state


def test_a_title_follows_its_file(team):
    def title():
        return reading.titles_of(team.ws, reading.below(team.ws, team.head(), "rozdzialy").values())[FIRST]

    assert title() == title() == "Rzeka"
    save(team, FIRST, "# Most\n")
    assert title() == "Most"


def test_a_files_history_compares_only_its_new_versions(team, monkeypatch):
    def sizes():
        return [change.size(FIRST) for change in log.find(team.ws, FIRST, team.ws.root).changes]

    save(team, FIRST, FILES[FIRST] + "\nDwa słowa.\n")
    earlier = sizes()
    comparisons = counting(monkeypatch, word_diff, "compare")
    runs = counting(monkeypatch, Git, "run")
    assert sizes() == earlier
    assert comparisons == [] and not [call for call in runs if "diff-tree" in call]

    save(team, FIRST, FILES[FIRST] + "\nDwa słowa. I trzy nowe.\n")
    assert sizes() == ["+3 -0 words", *earlier]
    assert len(comparisons) == 1
