"""One shell that takes a page's blocks in turn, and presses Ctrl-C where the reader would."""

import os
import select
import signal
import subprocess
import time
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

import psutil

PATIENCE = 100
"""Seconds for a block to end, or for a command to come to rest."""
_QUIET = 0.6

# A command that does not end by itself reports its process id on $TO_TEST.
_PROLOGUE = r"""
set -euo pipefail
covey() {
    case " $* " in
        *" --until-idle "* | *" --help "*) command covey "$@"; return ;;
        *" serve "*" --port "*) ;;
        " serve "* | " -C "*" serve "*) set -- "$@" --port "$PAGE_PORT" ;;
        " dispatch "* | " -C "*" dispatch "*) ;;
        *) command covey "$@"; return ;;
    esac
    if [ "$KEEP_RUNNING" ]; then
        env --default-signal=INT covey "$@" &
        echo "keep $! $*" >&"$TO_TEST"
        read -r <&"$FROM_TEST"
    else
        (echo "interrupt $BASHPID $*" >&"$TO_TEST"; exec covey "$@") || [ $? = 130 ]
    fi
}
exec {FROM_TEST}<&0
"""


class Shell:
    def __init__(self, folder, scratch, port):
        self.cwd, self._scratch = folder, scratch
        self._log = scratch / "output"
        self._kept = []
        self._reports, reporting = os.pipe()
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                ["bash"],
                cwd=folder,
                env=os.environ | {"TO_TEST": str(reporting), "PAGE_PORT": str(port)},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[reporting],
                start_new_session=True,
                bufsize=0,
            )
        os.close(reporting)
        self._send(_PROLOGUE)

    @property
    def output(self):
        return self._log.read_text("utf-8", "replace")

    def run(self, script, *, fails=False, keep_running=False, until=None):
        """`until` says whether a command that runs until Ctrl-C has done what the page waits for."""
        (self._scratch / "block.sh").write_text(script, "utf-8")
        source = f"source '{self._scratch}/block.sh' </dev/null"
        if fails:
            source = f"set +e; (set -e; {source}); [ $? != 0 ] || {{ echo 'It did not fail.'; exit 1; }}; set -e"
        self._send(f'KEEP_RUNNING={"yes" if keep_running else ""}; {source}; echo "done 0 $PWD" >&"$TO_TEST"\n')
        while True:
            what, pid, rest = self._report()
            if what == "done":
                self.cwd = Path(rest)
                break
            process = psutil.Process(int(pid))
            self._wait_for_rest(process, until)
            if "serve" in rest.split():
                _ask_for_the_page(process)
            if what == "keep":
                self._kept.append(process)
                self._send("\n")
            else:
                process.send_signal(signal.SIGINT)
        if not keep_running:
            for process in self._kept:
                self._wait_for_rest(process, until)

    def interrupt_what_runs_on(self):
        for process in self._kept:
            process.send_signal(signal.SIGINT)
        self._kept = []
        self.run("for job in $(jobs -p); do wait $job || [ $? = 130 ]; done")

    def close(self):
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGTERM)
        self._process.stdin.close()
        self._process.wait()
        os.close(self._reports)

    def _send(self, text):
        self._process.stdin.write(text.encode())

    def _report(self):
        deadline = time.monotonic() + PATIENCE
        line = b""
        while not line.endswith(b"\n"):
            assert time.monotonic() < deadline, "The block did not end."
            ready = select.select([self._reports], [], [], 0.2)[0]
            byte = os.read(self._reports, 1) if ready else b""
            assert byte or self._process.poll() is None, f"A command exited with {self._process.returncode}."
            line += byte
        return line.decode().removesuffix("\n").split(" ", 2)

    def _wait_for_rest(self, process, until):
        """At rest it sleeps, uses next to no CPU, and has no child but the git processes that it keeps."""
        deadline = time.monotonic() + PATIENCE
        quiet_since, used = time.monotonic(), 0
        while time.monotonic() - quiet_since < _QUIET:
            assert time.monotonic() < deadline, "The command did not come to rest."
            assert process.is_running() and process.status() != psutil.STATUS_ZOMBIE, "It ended before Ctrl-C."
            now = sum(process.cpu_times()[:4])
            if now - used > 0.025 or _is_busy(process) or (until and not until()):
                quiet_since, used = time.monotonic(), now
            time.sleep(0.05)


def _is_busy(process):
    try:
        children = process.children(recursive=True)
        if any(child.name() != "git" for child in children):
            return True
        return any(each.status() != psutil.STATUS_SLEEPING for each in (process, *children))
    except psutil.NoSuchProcess:
        return True


def _ask_for_the_page(process):
    ports = [each.laddr.port for each in process.net_connections() if each.status == psutil.CONN_LISTEN]
    assert ports, "`covey serve` does not listen."
    for port in ports:
        connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
        connection.request("GET", "/")
        assert connection.getresponse().status < 500
        connection.close()
