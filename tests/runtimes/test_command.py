import psutil
import pytest

from covey.runtimes.contract import End, RunResult
from tests.support.runs import open_run


def outcome_of(folder, command, prompt="Write."):
    with open_run(folder, runtime="command", command=command) as run:
        return run.send(prompt)


def test_the_brief_comes_on_standard_input_in_the_work_tree(tmp_path):
    outcome = outcome_of(tmp_path, 'cat > brief; echo "$COVEY_ROLE wrote"; echo warning >&2', "Zażółć $(touch x)")
    assert outcome == RunResult(End.FINISHED, "writer wrote")
    assert [path.read_text() for path in (tmp_path / "trees/one").iterdir()] == ["Zażółć $(touch x)"]


def test_a_command_need_not_read_a_long_brief(tmp_path):
    assert outcome_of(tmp_path, "true", "word " * 200_000) == RunResult(End.FINISHED, "")


def test_a_failure_shows_the_code_and_both_streams(tmp_path):
    outcome = outcome_of(tmp_path, r"echo half; printf 'bad \377' >&2; exit 3")
    assert outcome == RunResult(End.FAILED, "The command exited with code 3.\nhalf\nbad \ufffd")


def test_the_summary_is_the_last_whole_lines_and_the_log_has_everything(tmp_path):
    with open_run(tmp_path, runtime="command", command="seq 100000 199999 | sed s/^/ż/") as run:
        lines = run.send().text.splitlines()
    assert lines[-1] == "ż199999" and len(lines) < 300 and {len(line) for line in lines} == {7}
    assert "".join(text for _, text in run.transcript) == "".join(f"ż{n}\n" for n in range(100000, 200000))


@pytest.mark.heavy
def test_a_halt_ends_the_command_and_its_children(tmp_path):
    with open_run(tmp_path, runtime="command", command="sleep 60 & echo $!; wait") as run:
        run.halt_when = lambda: bool(run.transcript)
        assert run.send().end is End.HALTED
    children = [child for child in psutil.process_iter() if child.pid == int(run.transcript[0][1])]
    assert not psutil.wait_procs(children, timeout=10)[1]


def test_a_child_left_in_the_background_does_not_hold_the_turn(tmp_path):
    assert outcome_of(tmp_path, "sleep 600 & echo over") == RunResult(End.FINISHED, "over")
