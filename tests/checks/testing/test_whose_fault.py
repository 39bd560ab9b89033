"""A failure counts against the work only if it is new, and if it happens again."""

import pytest

from covey.checks.testing import output, wording
from covey.checks.testing.fault import AtFault, Experience, decide
from covey.checks.testing.watching import LiveOutput

PASSED = output.read(0, "")

RUNNERS = {
    "pytest": "FAILED tests/test_a.py::{name}[1] - assert {noise} == 2\n",
    "unittest": "FAIL: {name} (test_a.T.{name})\nAssertionError: {noise} != 2\n",
    "go": "--- FAIL: {name} (0.{noise}s)\nFAIL\nFAIL\texample.org/a\t0.{noise}s\n",
    "cargo": "test tests::{name} ... FAILED\nerror: test failed, to rerun pass `--lib`\nerror: 1 target failed:\n",
    "rustdoc": "test src/lib.rs - {name} (line {noise}) ... FAILED\n",
    "tap": "not ok {noise} - {name}\n",
    "node": "✖ {name} ({noise}.5ms)\n",
    "jest": "  ● suite › {name}\n",
    "vitest in pnpm": "packages/a test:  FAIL  a.test.ts > suite > {name}\n",
    "mocha": "  {noise} passing\n  1 failing\n\n  {noise}) app\n       .get()\n         {name}:\n     Error: no\n",
    "a script": "\x1b[31mFAIL\x1b[0m {name} after {noise} ms in /tmp/x{noise}\n",
}


def failing(*names, runner="pytest", noise=1, more=""):
    return output.read(1, "".join(RUNNERS[runner].format(name=name, noise=noise) for name in names) + more)


def ruling(work, base, experience=None):
    """Each list has one attempt for each run that may be asked for, and all must be."""
    work, base = list(work), list(base)
    found = decide(lambda: work.pop(0), lambda: base.pop(0), experience or Experience())
    assert (work, base) == ([], [])
    return found


@pytest.mark.parametrize("runner", RUNNERS)
def test_an_old_failure_is_excused_and_a_new_one_beside_it_is_not(runner):
    old = failing("test_old", runner=runner)
    assert ruling([failing("test_old", runner=runner, noise=7)], [], Experience([old])).fault is AtFault.BASE
    both = failing("test_old", "test_new", runner=runner, noise=8)
    found = ruling([both, both], [old], Experience([old]))
    assert found.fault is AtFault.WORK
    assert len(found.new) == 1 and "test_new" in found.new[0]


def test_the_base_is_run_only_when_needed():
    assert ruling([PASSED], []).fault is AtFault.NONE
    assert ruling([failing("test_a")] * 2, [failing("test_a")]).fault is AtFault.BASE
    assert ruling([failing("test_a")] * 2, [], Experience([PASSED, PASSED])).fault is AtFault.WORK


def test_a_test_that_passes_the_second_time_is_flaky_and_gets_more_runs_later():
    experience = Experience([PASSED, PASSED])
    found = ruling([failing("test_coin"), PASSED], [], experience)
    assert (found.fault, found.flaky) == (AtFault.NONE, ("tests/test_a.py::test_coin[1]",))
    assert ruling([*[failing("test_coin")] * 4, PASSED], [], experience).fault is AtFault.NONE
    assert ruling([failing("test_coin")] * 5, [], experience).fault is AtFault.WORK


def test_different_tests_failing_by_chance_do_not_add_up():
    assert ruling([failing("test_a"), failing("test_b"), PASSED], []).fault is AtFault.NONE


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_failure_whose_name_changes_in_each_run_is_not_taken_for_chance(runner):
    runs = [failing(f"test_id_{number}", runner=runner) for number in range(7)]
    old = failing("test_old", runner=runner)
    assert decide(iter(runs).__next__, lambda: PASSED, Experience()).fault is AtFault.WORK
    experience = Experience()
    assert (ruling(runs[:5], [old, old], experience).fault, experience.flaky) == (AtFault.WORK, [])
    assert ruling(runs[:5], runs[5:]).fault is AtFault.UNKNOWN


def test_the_role_hears_of_a_part_that_broke_beside_an_old_failure():
    work = failing("TestOld", runner="go", more="FAIL\texample.org/b [build failed]\n")
    found = ruling([work] * 2, [], Experience([failing("TestOld", runner="go")] * 2))
    assert "not without it: FAIL example.org/b [build failed]." in wording.refusal("go test", found, 60)


def test_a_second_failure_under_the_same_name_is_new():
    base = Experience([failing("works", runner="jest")] * 2)
    assert ruling([failing("works", "works", runner="jest")] * 2, [], base).fault is AtFault.WORK


@pytest.mark.parametrize(
    "more",
    [
        "src/a.ts(3,1): error TS2322: no\n",
        "FAIL\texample.org/b [build failed]\n",
        "npm error workspace @shop/b@1.0.0\n",
        "make: *** [Makefile:9: lint] Error 1\n",
        "!!!!! Interrupted: 1 error during collection !!!!!\n",
    ],
)
def test_an_old_failure_does_not_cover_for_a_part_that_broke(more):
    base = Experience([failing("test_old")] * 2)
    assert ruling([failing("test_old", more=more)] * 2, [], base).fault is AtFault.WORK


def test_a_crash_is_not_an_old_failure():
    assert ruling([output.read(139, "")] * 2, [], Experience([failing("test_old")] * 2)).fault is AtFault.WORK


@pytest.mark.parametrize(
    "attempt",
    [output.read(2, ""), output.read(None, ""), failing("test_old", more="!!!! stopping after 1 failures !!!!\n")],
)
def test_a_base_that_never_gets_through_its_tests_proves_nothing(attempt):
    assert ruling([attempt], [], Experience([attempt])).fault is AtFault.UNKNOWN


def test_go_tests_that_exit_after_an_old_failure_are_not_excused():
    exited = output.read(1, "--- FAIL: TestOld (0.00s)\n2027/01/02 16:21:12 no\nFAIL\texample.org/a\t0.007s\nFAIL\n")
    assert ruling([exited] * 2, [], Experience([failing("TestOld", runner="go")] * 2)).fault is AtFault.WORK


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("mocha test/unit && mocha test/api", AtFault.UNKNOWN),
        ("npm run test:unit && tsc", AtFault.UNKNOWN),
        ("mocha -b test/", AtFault.UNKNOWN),
        ("yarn workspaces run test", AtFault.UNKNOWN),
        ("npm run test --workspaces", AtFault.BASE),
        ("cd test && eslint . && mocha", AtFault.BASE),
        ("npm run build && npm test", AtFault.BASE),
    ],
)
def test_an_old_failure_that_keeps_the_rest_of_a_script_from_running_proves_nothing(line, fault):
    attempt = failing("test_old", runner="mocha", more=f"> {line}\n")
    assert ruling([attempt], [], Experience([attempt])).fault is fault


@pytest.mark.parametrize("command", ["pytest && mypy", "yarn workspaces run test"])
def test_nor_does_one_that_ends_the_command_itself(command):
    attempt = output.read(1, failing("test_old").output, command)
    assert ruling([attempt], [], Experience([attempt])).fault is AtFault.UNKNOWN


def test_a_run_that_hung_is_not_repeated():
    assert ruling([output.read(None, "")], [PASSED], Experience([PASSED])).fault is AtFault.WORK


def test_the_excerpt_has_the_new_failure_from_the_middle_and_the_total():
    def details(name):
        return f"____ {name} ____\n" + "    some code\n" * 200 + f"E   cause of {name}\n"

    text = "".join(map(details, ["test_old", "test_new", "test_older"])) + "warning\n" * 900 + "3 failed\n"
    shown = output.excerpt(text, ["tests/test_a.py::test_new"])
    assert "cause of test_new" in shown and shown.endswith("3 failed") and "cause of test_old" not in shown
    assert len(shown) < output.EXCERPT_CHARS + 200


def test_output_is_shown_in_whole_lines_as_it_comes():
    shown = []
    live = LiveOutput(shown.append)
    live.add(b"one\ntw")
    assert shown == ["one\n"]
    live.add(b"o")
    assert live.finish() == "one\ntwo" and shown == ["one\n", "two\n"]
