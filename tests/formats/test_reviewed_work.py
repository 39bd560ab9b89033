"""The folder `reviewed` holds a review of format 2 that waits for the author. It is never edited."""

from pathlib import Path

from covey.operations import author
from covey.protocol.reviews.review import Review, ReviewState

FOLDER = Path(__file__).parent / "reviewed"


def test_the_stored_question_can_be_answered(make_team):
    paths = [path for path in FOLDER.rglob("*") if path.is_file()]
    team = make_team({"dev": "true", "critic": "true"}, files={p.relative_to(FOLDER): p.read_text() for p in paths})
    assert author.answer(team.ws, "r6ndefnc", "Accept.").remark == "the work is taken as it is"
    assert [review.state for review in team.records(Review)] == [ReviewState.OVERRULED]
