"""One dispatcher process, and what can go wrong with its machine."""

import os
import resource
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from tests.faults.launcher import LOST_REPLY, READY
from tests.support.team import until

CAN_FILL_DISK = hasattr(resource, "prlimit")


class Machine:
    def __init__(self, team, log, url, broken):
        self.team, self._log, self._url, self._broken = team, log, url, broken
        self.skew, self.suffered, self._frozen = 0, Counter(), []
        self._line = log.with_suffix(".line")
        team.git("config", "gc.autoDetach", "false")
        for program in ("upload", "receive"):
            wait = f'while [ -e "{self._line}.hang" ]; do sleep 0.05; done; [ ! -e "{self._line}.slow" ] || sleep 0.3'
            if team.remote.exists():
                team.git("config", f"remote.origin.{program}pack", f"{wait}; git {program}-pack")
        self.start()

    def _launcher(self):
        return "tests.faults.launcher", str(self.skew), str(int(self._broken))

    def start(self):
        self.ready = self._killed = False
        self._child = subprocess.Popen(
            [sys.executable, "-m", *self._launcher()],
            cwd=self.team.root,
            env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
        )
        self._reader = threading.Thread(target=self._read, args=(self._child,), daemon=True)
        self._reader.start()

    def _read(self, child):
        with open(child.stdout.fileno(), errors="replace", closefd=False) as output, self._log.open("a", 1) as log:
            for line in output:
                log.write(f"{time.monotonic() % 1000:7.2f} {line}")
                self._hear(line)

    def _hear(self, line):
        self.ready |= READY in line
        self.suffered["lost reply"] += LOST_REPLY in line

    def has_died(self):
        """By a fault. A dispatcher that ends by itself would need a person, and fails the night."""
        if self._child is None or (code := self._child.poll()) is None:
            return False
        self._bury()
        assert code == -signal.SIGKILL, f"a dispatcher exited with {code}:\n{self._log.read_text()[-3000:]}"
        self.suffered["kill -9" if self._killed else "kill -9 at a step"] += 1
        return True

    def _bury(self):
        self._reader.join()
        self._child.stdin.close()
        self._child.stdout.close()
        self._child, self.ready = None, False

    def order(self, name, number):
        if self._child:
            with suppress(BrokenPipeError):
                self._child.stdin.write(f"{name} {number}\n".encode())

    def kill(self):
        self._killed, self.ready = True, False
        self._child.kill()

    def set_clock(self, skew):
        self.skew = skew
        self.order("skew", skew)

    def set_online(self, online):
        self.team.git("config", "remote.origin.url", self._url if online else self.team.root.parent / "nowhere")

    def set_line(self, trouble, troubled):
        """`slow` delays each request to the remote, and `hang` holds it without an answer."""
        mark = Path(f"{self._line}.{trouble}")
        if troubled:
            mark.touch()
        else:
            mark.unlink(missing_ok=True)

    def freeze(self):
        """As when a laptop sleeps: the dispatcher stops, with all that it has started."""
        with suppress(psutil.Error):
            (parent := psutil.Process(self._child.pid)).suspend()
            self._frozen += [parent, *parent.children(recursive=True)]
        for process in self._frozen:
            with suppress(psutil.Error):
                process.suspend()

    def thaw(self):
        while self._frozen:
            with suppress(psutil.Error):
                self._frozen.pop().resume()

    def set_disk_full(self, full):
        """No file can grow, for the dispatcher and everything that it has started."""
        limit = (0 if full else resource.RLIM_INFINITY, resource.RLIM_INFINITY)
        limited = set()
        with suppress(psutil.Error, AttributeError):
            family = [parent := psutil.Process(self._child.pid)]
            while family:  # until no child has been born with the old limit
                for process in family:
                    with suppress(psutil.Error, ProcessLookupError):
                        process.rlimit(psutil.RLIMIT_FSIZE, limit)
                limited.update(family)
                family = [child for child in parent.children(recursive=True) if child not in limited]

    def stop(self):
        self.thaw()
        self.set_line("hang", False)
        if self._child:
            self._child.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(15)
            self._child.kill()
            self._child.wait()
            self._bury()

    def outwait_housekeeping(self):
        """A dispatcher's last act is `git gc --auto`, and `git fsck` beside that misses the objects that it packs."""
        until(lambda: not (self.team.root / ".git/gc.pid").exists(), 120)
