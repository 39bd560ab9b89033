"""The state of the book reads the commits that decide it, however many came before."""

from covey.engine.book import looks
from covey.operations import book_state
from covey.protocol.book import canon_changes
from tests.support.counting import counting


def test_earlier_versions_are_not_read_and_one_canon_is_compared_once(make_team, monkeypatch):
    names = ["01.md", "02.md", "03.md"]
    files = {f"rozdzialy/{name}": "Prom płynie.\n" for name in names} | {"kanon/fakty.md": "- Prom jest stary.\n"}
    team = make_team({"kontroler": {"runtime": "attached"}}, files=files)
    for version in range(5):
        team.write("rozdzialy/01.md", f"Prom płynie, {version}.\n")
        team.commit("Edit")
    for name in names:
        team.write(f"raporty/kontroler/{name}", "Fine\n")
    team.commit("Reports")
    team.append("kanon/fakty.md", "- Most jest nowy.\n")
    team.commit("A fact")
    origins = counting(monkeypatch, looks, "origin")
    comparisons = counting(monkeypatch, canon_changes, "changed_lines")

    chapters = book_state.state(team.ws).chapters

    assert [chapter.fact_check.canon_changes for chapter in chapters] == [("Most jest nowy.",)] * 3
    assert len(origins) == 3  # the first commit, the last edit and the reports
    assert len(comparisons) == 1
