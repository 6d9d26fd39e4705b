import os
import subprocess
import time

import pytest
from programs import TUNABLE, command, report, run, validated

PROBLEMS = " ".join(f"--conv c4w{width}k1s1" for width in range(1, 6))
LINE = f"dnnbench --backend {TUNABLE} {PROBLEMS} --rounds 1 --json r.json"


def widths(directory):
    log = directory / "log"
    return log.read_text().split() if log.exists() else []


def start_hanging(directory, line=LINE):
    env = os.environ | {"PLUGIN_LOG": "log", "PLUGIN_HANGS_AT": "4"}
    process = subprocess.Popen(command(line), cwd=directory, env=env, stdout=subprocess.DEVNULL)
    while "4" not in widths(directory):
        assert process.poll() is None
        time.sleep(0.02)
    return process


def kill(process):
    process.kill()
    process.wait()


def test_a_killed_run_resumes_without_repeats_or_gaps(tmp_path):
    kill(start_hanging(tmp_path))
    assert len(report("dnnbench report r.json.journal", code=3, cwd=tmp_path)["results"]) == 3
    with open(tmp_path / "r.json.journal", "a") as journal:
        journal.write('{"problem":"conv n1c4w4')
    run(f"{LINE} --resume", cwd=tmp_path, env=os.environ | {"PLUGIN_LOG": "log"})
    assert widths(tmp_path) == ["1", "2", "3", "4", "4", "5"]
    parsed = validated((tmp_path / "r.json").read_text())
    assert parsed["complete"]
    assert [one["tensors"]["x"]["shape"][2] for one in parsed["results"]] == [1, 2, 3, 4, 5]
    assert not (tmp_path / "r.json.journal").exists()


def test_resumed_problems_get_their_rounds_and_plans(tmp_path):
    line = LINE.replace("--rounds 1", "--rounds 3 --save-plans p.json")
    kill(start_hanging(tmp_path, line))
    assert "5 of 5" in run(f"{line} --resume", cwd=tmp_path).stderr
    results = validated((tmp_path / "r.json").read_text())["results"]
    assert [len(one["algorithms"][0]["time"]["rounds"]) for one in results] == [3] * 5


@pytest.mark.parametrize(
    ("more", "variables", "cause"),
    [
        ("--seed 3", {}, "seed was 0, and is now 3"),
        ("--conv c4w6k1s1", {}, "other problems"),
        ("", {"PLUGIN_LIBRARY_VERSION": "2.0"}, "libraries"),
    ],
)
def test_a_journal_of_another_run_is_refused_and_kept(tmp_path, more, variables, cause):
    kill(start_hanging(tmp_path))
    before = (tmp_path / "r.json.journal").read_text()
    done = run(f"{LINE} --resume {more}", code=2, cwd=tmp_path, env=os.environ | variables)
    assert cause in done.stderr
    assert (tmp_path / "r.json.journal").read_text() == before
    run(LINE, cwd=tmp_path)
    assert (tmp_path / "r.json.journal.old").read_text() == before


def test_two_runs_do_not_share_a_journal(tmp_path):
    process = start_hanging(tmp_path)
    try:
        assert "another run" in run(LINE, code=2, cwd=tmp_path).stderr
    finally:
        kill(process)
