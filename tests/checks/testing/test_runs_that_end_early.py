"""A run that leaves tests out is no pass, and an old failure does not hide what comes after it."""

import json
from itertools import zip_longest

import pytest

from covey.checks.testing import output
from covey.checks.testing.fault import AtFault, Experience, decide_on_tests

SUMMARIES = {
    "pytest -q": "..\n2 passed, 1 warning in 0.02s\n",
    "pytest -qq": "..     [100%]\n",
    "pytest": "===== 2 passed, 1 skipped in 62.10s (0:01:02) =====\n",
    "python -m unittest": "Ran 2 tests in 0.001s\n\nOK (skipped=1)\n",
    "mocha": "\n  2 passing (4ms)\n",
    "jest": "Test Suites: 1 passed, 1 total\nTests:       2 passed, 2 total\n",
    "vitest run": " Test Files  1 passed (1)\n      Tests  2 passed (2)\n",
    "node --test": "ℹ tests 2\nℹ pass 2\nℹ fail 0\n",
    "tape test.js": "1..2\n# tests 2\n# pass  2\n",
    "ava": "  2 tests passed\n",
    "cargo test": "running 2 tests\ntest a ... ok\n\ntest result: ok. 2 passed; 0 failed\n",
    "pnpm -r test": "packages/a test:   2 passing (4ms)\n",
}
WHOLE = output.read(0, SUMMARIES["mocha"], "mocha")
CUT = output.read(0, "", "mocha")


def fault(work, base, experience=None, may_print_less=False):
    return decide_on_tests(lambda: work, lambda: base, experience or Experience(), may_print_less=may_print_less).fault


@pytest.mark.parametrize("command", SUMMARIES)
def test_a_run_without_the_summary_of_the_bases_run_is_refused(command):
    whole = output.read(0, SUMMARIES[command], command)
    assert fault(output.read(0, ".", command), whole) is AtFault.WORK
    assert fault(whole, None) is AtFault.NONE  # and the base is not run


def test_one_package_or_test_program_that_ends_early_is_enough():
    assert fault(WHOLE, output.read(0, SUMMARIES["mocha"] * 2), Experience(summaries=2)) is AtFault.WORK
    cargo = SUMMARIES["cargo test"]
    assert fault(output.read(0, f"running 1 test\n{cargo}"), output.read(0, cargo * 2)) is AtFault.WORK
    assert fault(output.read(0, cargo), output.read(0, cargo * 2)) is AtFault.NONE


@pytest.mark.parametrize(("command", "expected"), [("pytest", AtFault.WORK), ("pytest || true", AtFault.NONE)])
def test_exit_code_0_after_a_summary_of_failures_is_no_pass_unless_the_command_says_so(command, expected):
    base = output.read(0, "2 passed in 0.01s\n", command)
    assert fault(output.read(0, "1 failed, 1 passed in 0.01s\n", command), base) is expected


def test_a_command_that_never_prints_a_summary_is_compared_only_once():
    experience = Experience(summaries=1)
    assert fault(CUT, CUT, experience) is AtFault.NONE
    assert fault(CUT, None, Experience(summaries=experience.summaries)) is AtFault.NONE


def test_a_base_that_broke_does_not_teach_that_the_command_is_silent():
    experience = Experience(summaries=1)
    assert (fault(CUT, output.read(2, "no"), experience), experience.summaries) == (AtFault.NONE, 1)


def test_the_author_decides_if_the_work_may_have_changed_what_is_printed():
    assert fault(CUT, WHOLE, may_print_less=True) is AtFault.UNKNOWN


@pytest.mark.parametrize(("command", "expected"), [("pytest", AtFault.WORK), ("./quiet-tests", AtFault.UNKNOWN)])
def test_a_script_may_show_the_runners_output_only_when_it_fails(command, expected):
    base = output.read(1, "FAILED a.py::test_a\n1 failed in 0.01s\n", command)
    assert fault(output.read(0, "", command), base) is expected


@pytest.mark.parametrize(
    ("command", "ending", "has_stopped"),
    [
        ("npm test", "Test Suites: 1 failed, 1 of 3 total", True),
        ("npm test", "Test Suites: 1 failed, 1 skipped, 1 passed, 2 of 3 total", False),
        ("npm test", "Test Suites: 1 failed, 2 passed, 3 total", False),
        ("npm test", " Test Files  1 failed (3)", True),
        ("npm test", "a test:       Tests  1 failed | 1 passed (5)", True),
        ("npm test", "      Tests  1 failed | 1 passed | 1 expected fail | 2 skipped | 1 todo (6)", False),
        ("npm test", "  `--fail-fast` is on. At least 1 test was skipped.", True),
        ("make test", "warning: 2/5 tests were not run due to test failure", True),
        ("make test", "python -m unittest discover -f", True),
        ("mocha --bail", "", True),
        ("python -m unittest --failfast", "", True),
        ("go test -failfast ./...", "", True),
        ("make -f ci.mk test", "", False),
        ("cargo test --no-fail-fast", "", False),
        ("mocha --bail=false", "", False),
    ],
)
def test_a_runner_that_stops_at_an_old_failure_proves_nothing(command, ending, has_stopped):
    attempt = output.read(1, f"  ● suite › old\n{ending}\n", command)
    assert fault(attempt, attempt) is (AtFault.UNKNOWN if has_stopped else AtFault.BASE)


@pytest.mark.parametrize(
    ("path", "text", "bails"),
    [
        (".mocharc.json", '{"bail": true}', True),
        (".mocharc.yml", "bail: true\n", True),
        ("packages/a/.mocharc.cjs", "module.exports = {bail: !!process.env.CI}", True),
        ("package.json", '{"mocha": {"bail": true}}', True),
        ("test/mocha.opts", "--reporter dot\n--bail\n", True),
        (".mocharc.json", '{"bail": false}', False),
        (".mocharc.yml", "# bail: true\n", False),
        ("package.json", '{"dependencies": {"bail": "2.0.0"}}', False),
        ("node_modules/a/.mocharc.json", '{"bail": true}', False),
    ],
)
def test_mocha_does_not_say_that_it_bailed_so_its_settings_are_read(tmp_path, path, text, bails):
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_text(text)
    said = "  0 passing (2ms)\n  1 failing\n\n  1) old:\n     Error: no\n"
    assert output.read(1, said, "npm test", tmp_path).stopped_early is bails
    (tmp_path / "node_modules/mocha/lib/cli").mkdir(parents=True)
    (tmp_path / "node_modules/mocha/lib/cli/options.js").write_text("process.env.MOCHA_OPTIONS")
    assert not output.read(1, said, "npm test", tmp_path).stopped_early


@pytest.mark.parametrize("line", ["ok 1 - test/a.test.js", "✔ test/a.test.js (42.03ms)"])
def test_a_file_that_node_passes_without_running_its_tests_is_refused(tmp_path, line):
    (tmp_path / "test").mkdir()
    (tmp_path / "test/a.test.js").touch()
    cut = output.read(0, f"{line}\n# tests 1\n", "node --test", tmp_path)
    whole = output.read(0, "ok 1 - adds\nok 2 - reads test.js\n# tests 2\n", "node --test", tmp_path)
    assert fault(cut, whole) is AtFault.WORK
    assert fault(cut, cut) is fault(whole, None) is AtFault.NONE
    written = decide_on_tests(lambda: cut, None, Experience(), may_print_less=False, own={"test/a.test.js"})
    assert written.fault is AtFault.NONE


GO_PASSES = "=== RUN   TestA\n--- PASS: TestA (0.00s)\nPASS\ncoverage: 50.0% of statements\nok  \tex/{}\t0.002s\n"
GO_EXITS = "ok  \tex/{}\t(cached)\n"
GO_FAILS = """\
=== RUN   TestOne
    a_test.go:3: noise
--- PASS: TestOne (0.00s)
=== RUN   TestTwo
=== RUN   TestTwo/bad
=== PAUSE TestTwo/bad
=== RUN   TestTwo/good
=== PAUSE TestTwo/good
=== CONT  TestTwo/bad
    a_test.go:4: want 1
=== CONT  TestTwo/good
panic: noise
--- FAIL: TestTwo (0.00s)
    --- FAIL: TestTwo/bad (0.00s)
    --- PASS: TestTwo/good (0.00s)
FAIL
FAIL\tex/old\t0.002s
"""


def test_a_go_package_that_never_runs_its_tests_is_compared_only_until_it_runs_them():
    gated = output.read(0, GO_PASSES.format("a") + GO_EXITS.format("b"))
    whole = output.read(0, GO_PASSES.format("a") + GO_PASSES.format("b"))
    experience = Experience()
    for work, base, expected in [
        (gated, gated, AtFault.NONE),
        (gated, None, AtFault.NONE),
        (whole, None, AtFault.NONE),
        (gated, whole, AtFault.WORK),
    ]:
        experience.base.clear()
        assert fault(work, base, experience) is expected


def test_go_without_v_is_not_taken_for_one_that_ran_no_tests():
    quiet = output.read(0, GO_EXITS.format("a"), "go test -v=false")
    failed = output.read(1, "--- FAIL: TestA (0.00s)\nFAIL\nFAIL\tex/a\t0.002s\nFAIL\n", "go test -v=false")
    assert fault(quiet, quiet) is fault(quiet, failed) is AtFault.NONE


@pytest.mark.parametrize(
    ("old", "whole", "cut"),
    [
        (GO_FAILS, GO_PASSES.format("a"), GO_EXITS.format("a")),
        ("FAILED a.py::test_a\n1 failed in 0.01s\n", SUMMARIES["mocha"], ""),
    ],
)
def test_an_old_failure_does_not_cover_for_another_part_that_ends_early(old, whole, cut):
    base = output.read(1, old + whole, "pytest; mocha; go test")
    assert fault(output.read(1, old + cut), base) is AtFault.WORK
    assert fault(base, base) is AtFault.BASE


def test_the_role_gets_what_failed_go_tests_said_and_nothing_of_those_that_passed():
    attempt = output.read(1, GO_PASSES.format("a") * 900 + GO_FAILS + GO_PASSES.format("b") * 900)
    shown = output.excerpt(attempt.output, attempt.tests)
    assert (attempt.tests, attempt.stopped_early) == (("TestTwo", "TestTwo/bad"), False)
    assert "want 1" in shown and "noise" not in attempt.output


def test_work_may_mend_the_build_of_a_go_package_that_never_runs_its_tests():
    broken = output.read(1, GO_PASSES.format("a") + "FAIL\tex/b [build failed]\nFAIL\n")
    assert fault(output.read(0, GO_PASSES.format("a") + GO_EXITS.format("b")), broken) is AtFault.NONE


def test_go_with_json_is_read_like_go_without_it():
    def events(package, text):
        said = [{"Action": "output", "Package": package, "Output": line} for line in text.splitlines(keepends=True)]
        return [json.dumps({"Time": "2027-01-04T11:03:51.4237Z", **event}) + "\n" for event in said]

    texts = {"ex/b": GO_EXITS.format("b"), "ex/a": GO_PASSES.format("a"), "ex/old": GO_FAILS}
    mixed = zip_longest(*(events(package, text) for package, text in texts.items()), fillvalue="")
    assert output.read(1, "".join(map("".join, mixed))) == output.read(1, "".join(texts.values()))


def test_what_go_tests_print_is_not_taken_for_what_go_says():
    logged = GO_PASSES.format("a").replace("--- PASS", "    --- FAIL: TestSample (0.00s)\n--- PASS")
    assert output.read(1, logged + GO_FAILS).tests == output.read(1, GO_FAILS).tests
    unended = GO_PASSES.format("a").replace("ok  ", "doneok  ")
    assert fault(output.read(0, unended), output.read(0, GO_PASSES.format("a"))) is AtFault.NONE
