import os

import pytest

from covey.errors import BadFile
from tests.support.night import Receiver


def test_a_keyboard_line_that_cannot_be_read_stops_turns_and_the_author_is_notified(make_team):
    team = make_team({"a": "true"})
    with Receiver() as phone:
        os.environ["COVEY_NOTIFY"] = phone.url
        team.dispatch()
        team.add()
        team.write("STAN.md", "Klawiatura:\n")
        team.commit("A slip")
        with pytest.raises(BadFile, match=r"STAN\.md:1"):
            team.dispatch()
    assert not team.turns()
    assert ["STAN.md:1" in message["message"] for message in phone.got] == [True]
