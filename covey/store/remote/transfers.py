"""Telling a git that is still sending or receiving from one that hangs."""

import re
from contextlib import suppress
from pathlib import Path

import psutil

_NOISE_BYTES = 1024
"""Less than this is keep-alive messages."""


def _family(process: psutil.Process) -> list[psutil.Process]:
    """With ssh or git's helper for https. The hooks of a remote on this disk move nothing, however busy they are."""
    found = [process]
    with suppress(psutil.Error):  # one has ended
        found += process.children(recursive=True)
        for receiver in [each for each in found if each.name() == "git-receive-pack"]:
            hooks = receiver.children(recursive=True)
            found = [each for each in found if each not in hooks]
    return found


def _bytes_moved(process: psutil.Process) -> int:
    counters = process.io_counters()
    return int(counters.read_chars + counters.write_chars)


def _bytes_unsent(process: psutil.Process) -> int:
    """The system takes megabytes at once, and may need minutes to send them."""
    folder = Path(f"/proc/{process.pid}")
    sockets = set()
    for descriptor in (folder / "fd").iterdir():
        with suppress(OSError):
            sockets.update(re.findall(r"^socket:\[(\d+)\]", str(descriptor.readlink())))
    unsent = 0
    for table in folder.glob("net/tcp*") if sockets else ():
        for line in table.read_text().splitlines()[1:]:
            _, _, _, _, queues, _, _, _, _, inode, *_ = line.split()
            if inode in sockets:
                sending, _, _ = queues.partition(":")
                unsent += int(sending, 16)
    return unsent


class TransferMeter:
    """git's progress report falls silent while buffers drain. Linux also counts the bytes."""

    def __init__(self, pid: int) -> None:
        self._process = psutil.Process(pid)
        self._reported = self._moved = self._unsent = 0

    def has_moved(self, report: bytes) -> bool:
        """Since the last movement. `report` is all that git has written to its standard error."""
        moved = unsent = 0
        for process in _family(self._process) if psutil.LINUX else ():
            with suppress(psutil.Error, OSError):  # it has ended
                moved += _bytes_moved(process)
                unsent += _bytes_unsent(process)
        is_noise = abs(moved - self._moved) + abs(unsent - self._unsent) < _NOISE_BYTES
        if is_noise and len(report) == self._reported:
            return False
        self._reported = len(report)
        self._moved = moved
        self._unsent = unsent
        return True

    def is_computing(self) -> bool:
        """Whether it waits for this machine, and not for the network."""
        for process in _family(self._process):
            with suppress(psutil.Error):
                if process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP):
                    return True
        return False
