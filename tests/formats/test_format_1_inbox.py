"""covey 0.1.0 wrote the folder `1-inbox`, whose inbox it split into other entries. The folder is never edited."""

from pathlib import Path

from covey.operations import author
from covey.protocol.inbox.receipt import Receipt
from tests.support.attached import orders, save

INBOX = "SKRZYNKA.md"
FOLDER = Path(__file__).parent / "1-inbox"


def test_nothing_is_delivered_again_or_lost_however_the_inbox_is_tidied(make_team):
    files = {str(file.relative_to(FOLDER)): file.read_bytes() for file in FOLDER.rglob("*") if file.is_file()}
    team = make_team({}, files=files)
    before = orders(team)
    author.say(team.ws, "six")
    for old, new in [("- six\n", "- six\n- seven\n"), ("@dve", "@dev"), ("## Done\n", ""), ("2. [x]", "2. [ ]")]:
        save(team, INBOX, team.read(INBOX).replace(old, new))
    added = [("lead", "six", "open"), ("lead", "seven", "open"), ("dev", "three", "open")]
    assert orders(team) == [*before, *added] and len(before) == 6
    assert not team.records(Receipt, state="flagged") and "format: 1" in team.read("covey.yaml")
    assert "own quote" not in team.task(team.records(Receipt)[-1].task).body
