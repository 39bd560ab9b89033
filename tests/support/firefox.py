"""Debian's Firefox, driven over WebDriver BiDi, with a scratch profile that keeps it off the network."""

import itertools
import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

PATIENCE_SECONDS = 120
SWITCHED_OFF = (
    "app.normandy.enabled",
    "app.update.auto",
    "browser.newtabpage.enabled",
    "browser.region.update.enabled",
    "browser.safebrowsing.downloads.enabled",
    "browser.safebrowsing.malware.enabled",
    "browser.safebrowsing.phishing.enabled",
    "browser.search.update",
    "datareporting.healthreport.uploadEnabled",
    "datareporting.policy.dataSubmissionEnabled",
    "datareporting.usage.uploadEnabled",
    "dom.push.connection.enabled",
    "extensions.getAddons.cache.enabled",
    "extensions.systemAddon.update.enabled",
    "extensions.update.enabled",
    "media.gmp-manager.updateEnabled",
    "network.captive-portal-service.enabled",
    "network.connectivity-service.enabled",
    "network.prefetch-next",
    "network.proxy.allow_bypass",
    "network.proxy.failover_direct",
    "toolkit.telemetry.unified",
)


def preferences(closed_port):
    """Whatever the switches miss goes to a proxy that is not there. Loopback addresses need no proxy."""
    return dict.fromkeys(SWITCHED_OFF, False) | {
        "app.update.disabledForTesting": True,
        "network.dns.disabled": True,
        "network.trr.mode": 5,  # no DNS over HTTPS
        "network.proxy.type": 1,
        "network.proxy.http": "127.0.0.1",
        "network.proxy.http_port": closed_port,
        "network.proxy.ssl": "127.0.0.1",
        "network.proxy.ssl_port": closed_port,
    }


class Tab:
    """One tab, with a mouse and a keyboard."""

    def __init__(self, connection):
        self._connection, self._ids = connection, itertools.count()
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.create", type="tab")["context"]

    def _call(self, method, **params):
        self._connection.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        answer = json.loads(self._connection.recv(PATIENCE_SECONDS))
        assert answer["type"] == "success", answer
        return answer["result"]

    def _perform(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._call("input.performActions", context=self._context, actions=[source])

    def go(self, address):
        self._call("browsingContext.navigate", context=self._context, url=address, wait="complete")

    def value(self, expression):
        script = f"JSON.stringify({expression})"
        answer = self._call("script.evaluate", expression=script, target={"context": self._context}, awaitPromise=False)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def drag(self, start, end):
        first, last = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in (start, end))
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self._perform("pointer", [first, down, last, up])

    def click(self, selector):
        box = self.value(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect()")
        middle = (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        self.drag(middle, middle)

    def type(self, text):
        self._perform("key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")])


@contextmanager
def firefox_tab(profile):
    """Starts Firefox with the new folder `profile`, and ends it afterwards."""
    program = shutil.which("firefox-esr")
    assert program, "run .ci/tools/firefox.sh"
    profile.mkdir()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        chosen = preferences(closed.getsockname()[1])
        (profile / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in chosen.items()))
        command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
        env = os.environ | {"MOZ_CRASHREPORTER_DISABLE": "1"}
        with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as browser:
            try:
                address = next((line.split()[-1] for line in browser.stderr if "ws://" in line), None)
                assert address, "Firefox ended without an address"
                with connect(f"{address}/session", proxy=None, open_timeout=PATIENCE_SECONDS) as connection:
                    yield Tab(connection)
            finally:
                browser.terminate()
