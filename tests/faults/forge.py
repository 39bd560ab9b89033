"""The forge of a night: several dispatchers and a maintainer use it at once, and it has faults of its own."""

import threading
from collections import Counter

from tests.support.helpdesk import Hangup
from tests.support.pulls import GitHubProject


class NightForge(GitHubProject):
    def __init__(self, bare):
        super().__init__(bare)
        self.lock, self._asker = threading.RLock(), threading.local()
        self.suffered, self.loses_reply, self.refusals = Counter(), False, 0
        self.openings = []
        """The branch of each request for a pull request. A forge refuses a second only while the first is open."""

    @property
    def asked_unless(self):
        return self._asker.etag

    @asked_unless.setter
    def asked_unless(self, etag):
        self._asker.etag = etag

    def answer(self, request):
        with self.lock:
            if self.refusals and request.method == "GET":
                self.refusals -= 1
                self.suffered["forge is down"] += 1
                return 503, {"message": "Service Unavailable"}, {}
            if request.method == "POST" and request.path.endswith("/pulls"):
                self.openings.append(request.body["head"])
            answer = super().answer(request)
            if self.loses_reply and request.method != "GET":
                self.loses_reply = False
                self.suffered["forge's reply is lost"] += 1
                raise Hangup
            return answer

    def pulls_for(self, issue):
        with self.lock:
            return [number for number in self.pulls if f"Closes #{issue}." in self.issues[number]["body"]]
