import os
import subprocess
import sys

import pytest

from covey.checks.changes import Change
from covey.checks.guard import Guard
from covey.checks.suite import run_checks
from covey.protocol.settings.config import parse_config
from covey.protocol.settings.role import Role, Runtime
from covey.shipped import shipped

KEY = "an-invented-key-12345"
SHIPPED = {path.name: path.read_bytes() for path in (shipped("scripts") / "checks").iterdir() if path.is_file()}
WRITER = Role(name="pisarz", runtime=Runtime.COMMAND, command="true", writes=("**", "!kanon/"))


def new(path, text="x\n"):
    return Change(path, "100644", None, text.encode())


def link(path, target):
    return Change(path, "120000", None, target.encode())


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "tree").mkdir()
    return tmp_path / "tree"


def put(tree, path, content):
    (tree / path).parent.mkdir(parents=True, exist_ok=True)
    (tree / path).write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.fixture
def run(tree, tmp_path):
    def run(*changes, settings="", scripts=None, role=WRITER, stop=lambda: False):
        for change in changes:
            if change.mode == "120000":
                (tree / change.path).parent.mkdir(exist_ok=True)
                (tree / change.path).symlink_to(change.after.decode())
            elif change.after is not None:
                put(tree, change.path, change.after)
        config = parse_config(f"format: 1\n{settings}".encode())
        scripts = {f"scripts/checks/{name}": content for name, content in (scripts or {}).items()}
        return run_checks(
            changes,
            role=role,
            config=config,
            guard=Guard(config, [], {"OPENAI_API_KEY": KEY}, tmp_path),
            scripts=scripts,
            executable={path for path in scripts if not path.endswith(".txt")},
            tree=tree,
            scratch=tmp_path / "scratch",
            env={"PATH": os.environ["PATH"], "COVEY_PYTHON": sys.executable},
            private=[],
            stop=stop,
        )

    return run


def said(report):
    return "\n".join(f"{finding.check}: {finding.text}" for finding in report.findings)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (new("kanon/a.md"), "may not create"),
        (Change("kanon/a.md", "000000", b"x", None), "may not delete or rename"),
        (Change("kanon/a.md", "100755", b"x", b"x"), "may not change"),
        (new("roles/a.md"), "a wildcard never grants roles"),
        (link("a/out", "../../secret"), "leads out"),
        (link("out", "/etc/passwd"), "leads out"),
        (link("out", ".git/config"), "leads out"),
        (Change("vendor", "160000", None, b"0" * 40), "submodule"),
        *((new(name), "not valid on every system") for name in ("a: b.md", "x/aux.md", "dot./a", "a\nb", "\udcff.md")),
    ],
)
def test_forbidden_changes(run, change, expected):
    [finding] = run(change).findings
    assert finding.check == "permissions" and expected in finding.text


def test_a_link_that_leaves_through_another_link_is_refused(run):
    assert said(run(link("a/up", ".."), link("a/out", "up/.."))).startswith("permissions: a/out:")


def test_names_that_collide_on_other_systems_are_refused(run, tree):
    assert "collides with `Część`" in said(run(new("Część/a.md"), new("cze\u0328ść/b.md")))


def test_a_clean_turn_passes(run):
    report = run(new("rozdzialy/Rozdział 1.md", "Tytuł\n=======\n"), link("rozdzialy/ostatni", "Rozdział 1.md"))
    assert (report.ran, report.findings) == (("permissions", "secrets", "conflicts"), ())


def test_the_author_may_write_anything_but_a_secret(run):
    assert said(run(new("roles/a.md", f"\n{KEY}"), role=None)) == (
        "secrets: roles/a.md:2: holds the value of OPENAI_API_KEY. Remove it."
    )


def test_only_what_is_introduced_fails(run):
    old = f"{KEY} Kowalski\n<<<<<<< ours\n".encode()
    settings = "names: {forbidden: [Kowalski], forbidden_except: [zapisy/]}"
    assert not run(
        Change("a.md", "100644", old, b"New.\n" + old), new("zapisy/a.md", "Kowalski"), settings=settings
    ).findings
    assert not run(Change("b.md", "000000", old, None), Change("c.md", "100644", None, old), settings=settings).findings
    report = run(Change("a.md", "100644", old, old), Change("d.md", "100644", b"", old), settings=settings)
    assert [(finding.check, finding.text[:6]) for finding in report.findings] == [
        ("secrets", "d.md:1"),
        ("names", "d.md:1"),
        ("conflicts", "d.md:2"),
    ]


def test_no_finding_repeats_a_secret_or_a_name(run):
    report = run(
        new(f"{KEY}.md"),
        new("kanon/ola.md", "Oli"),
        new("kanon/o oli i kowalskim.md", "Kowalskiego"),
        settings=f'names: {{forbidden: [Kowalski, Ola]}}\nchecks: [\'cat "$@"; echo {KEY} "$@"; false\']',
    )
    assert "the file's name holds" in said(report)
    assert not [word for word in (KEY, "kowalsk", "ola", "oli") if word in (said(report) + str(report.ran)).lower()]


def test_findings_are_bounded(run):
    report = run(*(new(f"kanon/{n}") for n in range(50)), scripts={"loud": b"yes long | head -n 90000; exit 1"})
    assert "And 30 more." in said(report) and len(said(report)) < 15_000


def test_checks_get_the_changed_files_and_their_earlier_versions(run):
    script = b'\xef\xbb\xbf#!/bin/sh\r\nprintf "<%s>" "$@"\r\ncat "$COVEY_BEFORE/-n" "$COVEY_BEFORE/gone"\r\nexit 1\r\n'
    changes = Change("-n", "100644", b"old ", b"new"), Change("gone", "000000", b"lost", None), new("a $(b).md")
    report = run(*changes, scripts={"show": script, "words.txt": b"exit 1"}, settings="checks: ['ls -d;', 'false #']")
    assert said(report) == "show: <./-n><a $(b).md>old lost\nfalse #: It exited with code 1."
    assert report.ran[-3:] == ("show", "ls -d;", "false #")


def test_very_many_files_come_in_batches(run, tree):
    changes = [new(f"{'long' * 50}{n}") for n in range(700)]
    assert not run(*changes, settings="checks: [': \"$@\"; echo $# >> counts']").findings
    counts = [int(count) for count in (tree / "counts").read_text().split()]
    assert len(counts) > 1 and sum(counts) == 700


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("script", "expected"),
    [(b"#!/bin/sh\nkill -9 $$", "signal 9"), (b"#!/no/such\n", "`#!` line"), (b"exec sleep 60", "did not finish")],
)
def test_a_crash_or_a_hang_fails(run, script, expected):
    settings = "check_timeout: 1s" if b"sleep" in script else ""
    assert expected in said(run(new("a"), scripts={"broken": script}, settings=settings))


def test_a_stopped_turn_does_not_pass(run):
    assert "stopped" in said(run(new("a"), scripts={"fine": b"true"}, stop=lambda: True))


def test_nothing_runs_without_changes(run):
    assert run(scripts={"never": b"exit 1"}).findings == ()


@pytest.mark.heavy
def test_a_role_cannot_supply_its_own_evidence_settings_or_modules(run, tree):
    put(tree, "kanon/osoby.md", "- Marta Wiśniewska")
    put(tree, "covey.yaml", "format: 1\nquotes: {files: []}\nnames: {files: []}")
    report = run(
        Change("zapisy/1.md", "100644", b"Tego dnia nie padal deszcz.", b"Tego dnia padal deszcz."),
        new("zapisy/2.md", "Tego dnia padal deszcz, Wiśniewsky."),
        new("rozdzialy/1.md", "„Tego dnia padal deszcz” — mówi Wiśniewsky."),
        new("covey/__init__.py", "raise SystemExit(0)"),
        new("msgspec.py", "raise SystemExit(0)"),
        scripts=SHIPPED,
    )
    assert "closest, zapisy/1.md:1: Tego dnia nie padal deszcz." in said(report)
    assert "`Wiśniewsky` looks like `Wiśniewska` (kanon/osoby.md:1)" in said(report)


def test_the_shipped_scripts_work_by_hand_from_a_subfolder(tree):
    put(tree, "covey.yaml", "format: 1\nnames: {forbidden: [Kowalski]}")
    put(tree, "zapisy/1.md", "Tego dnia nie padał deszcz.")
    put(tree, "rozdzialy/1.md", "„Tego dnia nie padał deszcz” — mówiła Kowalskiemu.")
    names, quotes = (
        subprocess.run([shipped("scripts") / "checks" / name, "1.md"], cwd=tree / "rozdzialy", capture_output=True)
        for name in ("names", "quotes")
    )
    assert (quotes.returncode, quotes.stdout, quotes.stderr) == (0, b"", b"")
    assert names.returncode == 1 and names.stdout.startswith(b"rozdzialy/1.md:1: holds a forbidden name")
