"""Which roles need the sandbox, on a machine where bubblewrap is missing or forbidden."""

import os
import sys

import pytest

from covey.errors import BadFile, CoveyError
from covey.protocol.settings.role import parse_role
from covey.sandbox import bubblewrap, confinement
from tests.support.runs import make_role

API = {"runtime": "anthropic", "model": "m"}
COMMAND = {"runtime": "command", "command": "true"}


@pytest.fixture(autouse=True)
def no_bubblewrap(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    os.environ["PATH"] = str(tmp_path)


def confine(role, folder):
    return confinement.confine(["true"], role=role, tree=folder, scratch=folder, private=[])


@pytest.mark.parametrize(
    "settings", [API | {"shell": True}, API | {"sandbox": True}, COMMAND | {"sandbox": True}], ids=str
)
def test_a_role_that_needs_it_refuses_to_start(settings, tmp_path):
    role = make_role(**settings)
    why = confinement.unready(role)
    assert "bubblewrap" in why.message and "`sandbox: false` in roles/writer.md" in why.hint
    with pytest.raises(CoveyError):
        confine(role, tmp_path)


@pytest.mark.parametrize(
    "settings", [API, COMMAND, {"runtime": "claude-code"}, API | {"shell": True, "sandbox": False}], ids=str
)
def test_other_roles_run_as_they_are(settings, tmp_path):
    role = make_role(**settings)
    assert confinement.unready(role) is None
    assert confine(role, tmp_path) == ["true"]


@pytest.mark.parametrize(("platform", "ready"), [("linux", False), ("darwin", True)])
def test_codex_needs_it_only_on_linux(monkeypatch, platform, ready):
    monkeypatch.setattr(sys, "platform", platform)
    assert (confinement.unready(make_role(runtime="codex")) is None) is ready


def test_a_bubblewrap_that_cannot_start_is_quoted(tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'setting up uid map: Permission denied' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    assert "uid map" in confinement.unready(make_role(**API, shell=True)).message


@pytest.mark.parametrize(
    ("typed", "network"),
    [
        *(("yes", True), ("False", False), ("example.org", ("example.org",))),
        ("https://Example.org/, *.example.com", ("example.org", "*.example.com")),
        ('["localhost:8080", 10.0.0.1]', ("localhost:8080", "10.0.0.1")),
    ],
)
def test_the_network_is_a_flag_or_hosts(typed, network):
    assert parse_role("roles/a.md", f"---\nruntime: attached\nnetwork: {typed}\n---\n".encode()).network == network


@pytest.mark.parametrize("typed", ["ture", '"*"', '"*.com"', "example.com/path"])
def test_what_is_no_host_is_refused(typed):
    with pytest.raises(BadFile, match="is not true, false or a host"):
        parse_role("roles/a.md", f"---\nruntime: attached\nnetwork: {typed}\n---\n".encode())


def test_a_list_of_hosts_is_never_widened():
    os.environ["PATH"] = ""
    assert "srt is not installed" in str(confinement.unready(make_role(**API, shell=True, network=["example.org"])))
    assert "no list of hosts" in str(confinement.unready(make_role(runtime="codex", network=["example.org"])))


def test_a_mac_is_told_to_install_srt(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    os.environ["PATH"] = ""
    refusal = str(confinement.unready(make_role(**API, shell=True)))
    assert "npm install -g @anthropic-ai/sandbox-runtime" in refusal and "apt" not in refusal


def test_where_apparmor_forbids_bubblewrap_the_remedy_is_a_command(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'setting up uid map: Permission denied' >&2; exit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    (tmp_path / "restricted").write_text("1\n")
    monkeypatch.setattr(bubblewrap, "_APPARMOR", tmp_path / "restricted")
    remedy = bubblewrap.problem().hint
    assert f"profile bwrap {tmp_path}/bwrap flags=(unconfined) {{ userns, }}" in remedy and "apparmor_parser" in remedy


def test_listing_hosts_without_srt_does_not_free_an_attached_roles_checks(tmp_path):
    (tmp_path / "bwrap").write_text("#!/bin/sh\nexit 0\n")
    (tmp_path / "bwrap").chmod(0o755)
    role = confinement.for_check(make_role(runtime="attached", network=["example.org"]), only_reads=False)
    assert role.sandbox and "srt is not installed" in str(confinement.unready(role))
