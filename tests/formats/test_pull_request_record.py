from pathlib import Path

from covey.protocol.pulls.pull_request import PullRequest

STORED = Path(__file__).parent / "pull-request" / "k3x9aaaa.yaml"


def test_a_stored_pull_request_is_read_and_keeps_the_id_of_its_opening():
    pull = PullRequest.parse(STORED.name, STORED.read_bytes())
    assert (pull.number, pull.failing, pull.needs_decision) == (7, ("test",), True)
    assert pull.opening == "w333kgmsbtzh"
