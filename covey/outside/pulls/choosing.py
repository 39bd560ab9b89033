"""Choosing the code for a forge's pull requests."""

from collections.abc import Callable
from datetime import datetime

from covey.outside.pulls.gitea import GiteaPulls
from covey.outside.pulls.github import GitHubPulls
from covey.outside.pulls.host import PullHost
from covey.protocol.settings.sources import Source, SourceKind


def pull_host(source: Source, repository: str, clock: Callable[[], datetime]) -> PullHost:
    """For a resolved source that is a forge. It makes no request yet."""
    kind = GitHubPulls if source.kind is SourceKind.GITHUB else GiteaPulls
    return kind(source, repository, clock)
