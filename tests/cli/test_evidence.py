"""The script that gathers a GPU's evidence, as far as it runs without one."""

import subprocess
import sys
from pathlib import Path

import pytest
from programs import needs

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "benchmarks/gpu"))
from alone import launch_us  # noqa: E402

pytestmark = needs("tests/gpu_tests")


def rehearse(directory, *words):
    line = [ROOT / "scripts/gpu-check", "--evidence", directory, *words, "--rehearse"]
    return subprocess.run(line, capture_output=True, text=True, timeout=600)


def test_a_rehearsal_tabulates_the_allowance_used(tmp_path):
    done = rehearse(tmp_path, "calibration")
    assert done.returncode == 0, done.stdout + done.stderr
    summary = (tmp_path / "calibration.md").read_text()
    assert "rehearsed on the CPU" in summary
    assert "| conv | f32 | IEEE |" in summary


def test_a_part_that_runs_out_of_time_is_not_met(tmp_path):
    done = rehearse(tmp_path, "accurate", "--seconds", "0")
    assert done.returncode == 1
    assert "NOT MET" in done.stdout
    assert "there was time for all" in done.stdout or "reached a verdict" in done.stdout


def test_a_launch_is_the_sum_of_what_recurs_with_it():
    launch = "1000 memset of 4 bytes\n2000 transpose\n2000 transpose\n30000 gemm\n"
    trace = "900000 once\n" + (launch + "7000 dnnbench::hold\n") * 8 + "500000 gemm\n"
    assert launch_us(trace, 6) == pytest.approx(35)
