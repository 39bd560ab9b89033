"""A command that covey names does what covey says."""

import re

from covey.operations import wording
from covey.operations.outcomes import Paused


def test_pausing_a_role_names_the_command_that_resumes_that_role():
    def command(role):
        return re.findall("`(.*)`", wording.paused(Paused(role=role, was_paused=False, stopped=[], still_running=[])))

    assert command("critic") == ["covey resume critic"]
    assert command("") == ["covey resume"]
