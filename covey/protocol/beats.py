"""When heartbeats fire."""

from datetime import datetime

from covey.protocol.snapshot import Snapshot


def outlook(snapshot: Snapshot) -> tuple[list[tuple[datetime, str, str]], list[str]]:
    """The coming beats as time, role and title, the soonest first; and the problems in HEARTBEAT.md."""
    raise NotImplementedError
