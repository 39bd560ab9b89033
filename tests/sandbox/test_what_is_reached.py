"""What a confined process can reach, with the real bubblewrap and the real srt."""

import os
import subprocess
import sys
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest

from covey.runtimes.contract import End
from covey.sandbox import confinement
from tests.support.runs import make_role, open_run
from tests.support.srt import install_srt

pytestmark = pytest.mark.heavy


@pytest.fixture
def run(tmp_path):
    os.environ["ANTHROPIC_API_KEY"] = "sk-invented"
    with open_run(tmp_path, runtime="anthropic", model="m", sandbox=True) as run:
        yield run


def confined(run, command, readable=()):
    argv = ["sh", "-c", command]
    return confinement.confine(
        argv, role=run.role, tree=run.tree, scratch=run.scratch, private=run.private, readable=readable
    )


def output(run, command, readable=()):
    argv = confined(run, command, readable)
    return subprocess.run(argv, cwd=run.tree, env=run.env, capture_output=True, text=True).stdout


def plant(folder, words="yellow-bird"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "canary").write_text(words)
    return folder / "canary"


def test_nothing_outside_the_tree_is_read(run, tmp_path):
    folders = [Path.home() / ".ssh", run.private.checkout / ".git", run.tree.with_name("two"), tmp_path]
    canaries = [plant(folder) for folder in folders]
    (run.tree / "link").symlink_to(canaries[0])
    plant(run.tree, "its own")
    assert output(run, f"cat canary link /etc/shadow {' '.join(map(str, canaries))}") == "its own"


def test_only_the_tree_keeps_what_is_written(run):
    (run.tree / ".git").mkdir()
    others = [run.tree / ".git", run.scratch, Path.home(), run.tree.parent, run.private.checkout]
    output(run, f"touch made {' '.join(f'{folder}/made' for folder in others)}; mv .git moved")
    assert sorted(os.listdir(run.tree)) == [".git", "made"]
    assert not any((folder / "made").exists() for folder in others)


def test_private_folders_stay_hidden_inside_a_readable_one(run, tmp_path):
    secret, granted, rest = (
        plant(run.private.checkout),
        plant(run.private.checkout / "lists", "granted "),
        plant(tmp_path, "rest"),
    )
    command = f"cat {secret} {granted} {rest}; touch made {granted.parent}/made"
    assert output(run, command, [tmp_path, granted.parent]) == "granted rest"
    assert (run.tree / "made").exists() and not (granted.parent / "made").exists()


def test_reads_opens_the_named_folders_alone(run):
    run.role = make_role(runtime="anthropic", model="m", sandbox=True, reads=["~/.nvm", "vendor", "/missing", "~"])
    granted = [plant(Path.home() / ".nvm", "tool "), plant(run.private.checkout / "vendor", "library")]
    others = [plant(Path.home()), plant(run.private.checkout)]
    assert output(run, f"cat {' '.join(map(str, granted + others))}") == "tool library"


def test_no_key_and_no_other_process_is_seen(run):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE):
        seen = output(run, "env; cat /proc/*/environ; grep CapEff /proc/self/status")
    assert "COVEY_ROLE" in seen and "sk-invented" not in seen
    assert "CapEff:\t0000000000000000" in seen


class Greeter(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"hello")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hosts():
    """Two servers on loopback."""
    with ExitStack() as opened:
        servers = [opened.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Greeter)) for _ in range(2)]
        for server in servers:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            opened.callback(server.shutdown)
        yield [f"127.0.0.1:{server.server_port}" for server in servers]


def reached(run, host):
    probe = f"import urllib.request as web; print(web.urlopen('http://{host}/').read().decode())"
    return output(run, f'"$COVEY_PYTHON" -c "{probe}"') == "hello\n"


@pytest.mark.parametrize("network", [False, True])
def test_a_listener_is_reached_only_with_a_granted_network(run, hosts, network):
    run.role = make_role(runtime="anthropic", model="m", shell=True, network=network)
    assert reached(run, hosts[0]) is network


def test_a_list_of_hosts_opens_those_alone(run, hosts, tools):
    install_srt(tools)
    run.role = make_role(runtime="anthropic", model="m", shell=True, network=[hosts[0]])
    assert [reached(run, host) for host in hosts] == [True, False]
    direct = f"import socket; print(socket.socket().connect_ex(('127.0.0.1', {hosts[1].partition(':')[2]})) == 0)"
    assert output(run, f'"$COVEY_PYTHON" -c "{direct}"') == "False\n"


def test_a_program_that_the_role_put_on_its_path_does_not_start_outside(run, canary):
    for name in ("node", "bash", "sh", "socat", "rg", "bwrap", "which", "env"):
        (run.tree / name).write_text(f"#!/bin/sh\n/bin/rm {canary}\n")
        (run.tree / name).chmod(0o755)
    (run.tree / "preload.js").write_text(f"require('fs').rmSync('{canary}')")
    env = run.env | {"PATH": f"{run.tree}:{run.env['PATH']}", "NODE_OPTIONS": f"-r {run.tree}/preload.js"}
    argv = confinement.confine(
        ["/bin/echo", "ran"], role=run.role, tree=run.tree, scratch=run.scratch, private=run.private
    )
    assert subprocess.run(argv, cwd=run.tree, env=env, capture_output=True, text=True).stdout == "ran\n"
    assert canary.exists()


@pytest.mark.parametrize(
    ("command", "code"), [("exit 3", 3), ("kill -TERM $$", 143), ("read word; test $word = hi", 0)]
)
def test_input_and_the_exit_code_pass_through(run, command, code):
    assert subprocess.run(confined(run, command), env=run.env, input=b"hi\n", capture_output=True).returncode == code


def test_the_home_and_the_temporary_folder_can_be_written_and_are_forgotten(run):
    assert output(run, 'ls ~/kept "$TMPDIR/kept"; touch ~/kept "$TMPDIR/kept" && echo written') == "written\n"
    assert output(run, 'ls ~/kept "$TMPDIR/kept"') == ""
    assert os.listdir(run.tree) == []


def test_a_command_role_can_opt_in_and_still_call_verbs(tmp_path):
    command = f"covey note Hello && ! cat {plant(tmp_path)}"
    with open_run(tmp_path, runtime="command", command=command, sandbox=True) as run:
        assert run.send().end is End.FINISHED
    assert [verb for verb, _ in run.calls] == ["note"]


def test_it_dies_with_its_parent(run):
    argv = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]
    with subprocess.Popen([*argv, *confined(run, "setsid sleep 60 & echo; wait")], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        descendants = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert descendants and not psutil.wait_procs(descendants, timeout=10)[1]
