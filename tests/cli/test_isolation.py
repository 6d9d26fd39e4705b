import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from programs import SIMULATOR, algorithms, command, report, statuses, validated


def test_wrong_crashing_and_hanging_algorithms_get_their_verdicts_while_others_finish():
    chosen = "direct,direct+dropped-term.0,direct+crash,direct+hang,split-k"
    parsed = report(
        f"dnnbench --backend zoo --conv c4h8 --conv c5h8 --timeout 2 --algo {chosen}", code=1
    )
    assert parsed["complete"]
    for index in (0, 1):
        assert statuses(parsed, index) == {
            "zoo/direct": "pass",
            "zoo/direct+dropped-term.0": "wrong",
            "zoo/direct+crash": "crashed",
            "zoo/direct+hang": "timeout",
            "zoo/split-k": "pass",
        }
        timed = {name for name, one in algorithms(parsed, index).items() if "time" in one}
        assert timed == {"zoo/direct", "zoo/split-k"}


def test_a_crash_during_the_search_spares_other_backends_and_problems():
    parsed = report(f"dnncheck --backend {SIMULATOR},cpu --conv c2w13k1s1 --conv c2w14k1s1", code=1)
    assert statuses(parsed)["sim/(search)"] == "crashed"
    assert statuses(parsed)["cpu/direct"] == "pass"
    assert statuses(parsed, 1)["sim/usual"] == "pass"


def test_a_crash_between_steps_is_a_finding_even_if_it_does_not_recur(tmp_path):
    (tmp_path / "crash-once").touch()
    parsed = report(
        f"dnncheck --backend {SIMULATOR} --conv c2w9k1s1 --algo usual", code=1, cwd=tmp_path
    )
    assert statuses(parsed) == {"worker/(unattributed)": "crashed", "sim/usual": "pass"}
    assert "after sim/usual had finished" in algorithms(parsed)["worker/(unattributed)"]["reason"]


@pytest.mark.parametrize("fault", ["state-builds-up", "skips-repeated-work"])
def test_a_fault_of_later_launches_is_caught_in_timing_and_is_never_best(fault):
    parsed = report(f"dnnbench --backend zoo --conv c4h8 --algo direct+{fault}", code=1)
    (algorithm,) = algorithms(parsed).values()
    assert algorithm["reason"].startswith("while being timed")
    assert parsed["results"][0]["best"] is None


def test_a_refusal_at_launch_is_unsupported():
    parsed = report("dnncheck --backend zoo --conv c4h8 --algo direct,direct+refuses-to-run")
    assert statuses(parsed)["zoo/direct+refuses-to-run"] == "unsupported"


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return ["Z", "0"]


def start_hanging(tmp_path):
    """Returns once the first problem is done and the second one's worker exists."""
    problems = "--conv c4h8,tf32 --conv c4h8"
    line = f"dnnbench --backend zoo --algo direct+hang,tf32-nearest {problems} --json r.json"
    process = subprocess.Popen(command(line), stdout=subprocess.PIPE, text=True, cwd=tmp_path)
    while "best:" not in process.stdout.readline():
        assert process.poll() is None
    (worker,) = [
        pid for pid in os.listdir("/proc") if pid.isdigit() and state_of(pid)[1] == str(process.pid)
    ]
    return process, worker


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_a_valid_incomplete_report_and_no_worker(tmp_path, interrupt):
    process, worker = start_hanging(tmp_path)
    process.send_signal(interrupt)
    assert "incomplete" in process.communicate(timeout=60)[0]
    assert process.returncode == 3
    assert state_of(worker)[0] == "Z"
    parsed = validated((tmp_path / "r.json").read_text())
    assert not parsed["complete"]
    assert parsed["results"][0]["best"] == "zoo/tf32-nearest"


def test_a_killed_supervisor_takes_its_worker_along(tmp_path):
    process, worker = start_hanging(tmp_path)
    process.kill()
    process.communicate()
    for _ in range(600):
        if state_of(worker)[0] != "Z":
            time.sleep(0.1)
    assert state_of(worker)[0] == "Z"
