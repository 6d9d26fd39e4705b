"""qualify, on a plugin that simulates a host of accelerators, and the merging of its reports."""

import os
import signal
import subprocess
import time
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from programs import BUILD, command, run, validated

FLEET = BUILD / "tests/libfleet_plugin.so"
QUALIFY = f"dnncheck qualify --backend {FLEET} --conv c4w8k1s1"


def host(letters, node="node1"):
    return os.environ | {"FLEET": letters, "SLURMD_NODENAME": node}


def qualify(directory, letters, options="", *, code=1, node=None, seconds=1):
    directory.parent.mkdir(exist_ok=True)
    environment = host(letters, node or directory.name)
    done = run(
        f"{QUALIFY} --seconds {seconds} {options} --dir",
        directory,
        code=code,
        env=environment,
        cwd=directory.parent,
    )
    return validated((directory / "report.json").read_text())["qualification"], done.stdout


def verdicts(qualification):
    return [(device["verdict"], *device["reasons"]) for device in qualification["devices"]]


@pytest.fixture
def nvml(tmp_path):
    (tmp_path / "libnvidia-ml.so.1").symlink_to(FLEET)
    return f"--library-path {tmp_path}"


def test_the_corrupting_the_slow_and_the_missing_device_are_singled_out(tmp_path):
    # This leaves each device time for its ten thousand launches many times over.
    line = f"{QUALIFY} --seconds 8 --expect-devices 8 --dir"
    printed = run(line, tmp_path, code=1, env=host("..f..s.")).stdout
    found = validated((tmp_path / "report.json").read_text())["qualification"]
    good = ("pass",)
    corrupt, slow, missing = ("fail", "silent corruption"), ("fail", "slow"), ("missing", "missing")
    assert verdicts(found) == [good, good, corrupt, good, good, slow, good, missing]
    assert "8 devices: 2 fail, 1 missing, 5 pass" in printed
    assert "No telemetry: " in printed
    assert list(found["devices"][0]["before"]) == ["absent"]
    soak = found["devices"][2]["soaks"][0]
    assert "1 bit of y, first bit 2 of its element 5" in soak["changes"][0]["place"]
    assert soak["changed"] in (soak["launches"] // 10_000, soak["launches"] // 10_000 + 1)
    again = tmp_path / soak["evidence"] / "rerun.sh"
    path = {"PATH": f"{BUILD}/bin"}
    assert subprocess.run(again, env=host("..f") | path, capture_output=True).returncode == 1
    counts = ET.parse(tmp_path / "junit.xml").getroot().attrib
    assert (counts["tests"], counts["failures"]) == ("8", "3")
    assert "silent corruption" in (tmp_path / "report.html").read_text()


def test_healthy_devices_pass_and_their_evidence_is_never_overwritten(tmp_path):
    found, _ = qualify(tmp_path / "d", "..", code=0)
    assert verdicts(found) == [("pass",)] * 2
    assert len({device["problems"] for device in found["devices"]}) == 1
    assert "not empty" in run(f"{QUALIFY} --dir", tmp_path / "d", code=2).stderr


def test_a_problem_that_was_asked_for_must_run(tmp_path):
    found, _ = qualify(tmp_path / "d", ".", "--matmul m2n2k2", code=3)
    assert verdicts(found) == [("no verdict", "not run")]


def test_a_bad_card_is_told_from_a_bad_library(tmp_path):
    card, _ = qualify(tmp_path / "card", ".w.")
    assert [verdict[0] for verdict in verdicts(card)] == ["pass", "fail", "pass"]
    evidence = tmp_path / "card" / card["devices"][1]["failures"][0]["evidence"]
    assert "n1c1w" in (evidence / "rerun.sh").read_text().splitlines()[-1]
    assert np.load(next(evidence.glob("tensors/**/x.npy"))).size < 32
    library, printed = qualify(tmp_path / "library", "ww")
    assert [verdict[0] for verdict in verdicts(library)] == ["library"] * 2
    assert "on all 2 devices" in printed


def test_other_bits_a_lost_device_and_one_that_does_not_open(tmp_path):
    found, _ = qualify(tmp_path / "d", "..bdx")
    assert verdicts(found)[:3] == [("pass",), ("pass",), ("fail", "other bits")]
    assert verdicts(found)[3][:2] == ("fail", "crashed")
    assert (tmp_path / "d" / found["devices"][2]["soaks"][0]["evidence"] / "rerun.sh").exists()
    assert verdicts(found)[4] == ("fail", "cannot be opened")


def test_telemetry_is_recorded_and_judged(tmp_path, nvml):
    found, _ = qualify(tmp_path / "d", ".he", nvml)
    assert verdicts(found) == [("pass",), ("fail", "throttled"), ("fail", "ECC errors")]
    hot = found["devices"][1]
    assert hot["before"]["identity"] == {"uuid": "GPU-he"}
    assert hot["loaded"]["readings"]["temperature_c"] == 91
    timed = run(f"dnnbench --backend {FLEET} --conv c4w8k1s1 {nvml}", env=host("h")).stdout
    assert "throttled by power cap and heat" in timed


def test_limits_come_from_a_profile_or_a_known_good_report(tmp_path, nvml):
    qualify(tmp_path / "good", ".", code=0)
    known = f"--limits {tmp_path}/good/report.json"
    assert verdicts(qualify(tmp_path / "slow", "s", known)[0]) == [("fail", "past a limit")]
    assert verdicts(qualify(tmp_path / "odd", "b", known)[0]) == [("fail", "other bits")]
    profile = tmp_path / "profile"
    profile.write_bytes(b"\xef\xbb\xbf# Ours\r\n\r\n\tTemperature_C<=55 # cool\r\n")
    found, printed = qualify(tmp_path / "warm", ".", f"--limits {profile} {nvml}")
    assert "temperature_c is 60" in printed
    found, _ = qualify(tmp_path / "blind", ".", f"--limits {profile}", code=3)
    assert verdicts(found) == [("no verdict", "not measured")]
    profile.write_text("temperature <= 5")
    assert "profile:1: unknown figure" in run(f"{QUALIFY} --dir x --limits", profile, code=2).stderr


def test_a_fleet_is_judged_together_and_a_silent_node_fails_it(tmp_path):
    for node, letter in (("a", "."), ("b", "."), ("c", "s")):
        qualify(tmp_path / node, letter, code=0)
    assert "2 devices: 2 pass" in run("dnnbench report a b a/report.json", cwd=tmp_path).stdout
    merged = run("dnnbench report a b c --json -", code=1, cwd=tmp_path).stdout
    assert verdicts(validated(merged)["qualification"])[2] == ("fail", "slow")
    run("dnnbench report a b c --tolerance 15", cwd=tmp_path)
    silent = run("dnnbench report a b --expect-nodes A.example,b,d --json m", code=1, cwd=tmp_path)
    assert "node d" in silent.stdout
    run("dnnbench report m", code=1, cwd=tmp_path)
    qualify(tmp_path / "d", ".", code=0)
    run("dnnbench report m d", cwd=tmp_path)
    (tmp_path / "e").mkdir()
    assert "directory e" in run("dnnbench report a e --markdown -", code=1, cwd=tmp_path).stdout
    assert "is a qualification" in run("dnnbench compare m m", code=2, cwd=tmp_path).stderr


def test_a_device_that_ran_less_than_its_twin_has_no_verdict(tmp_path, save):
    qualify(tmp_path / "d", "..", code=0)
    parsed = validated((tmp_path / "d/report.json").read_text())
    parsed["qualification"]["devices"][1]["answered"] -= 1
    assert "ran less" in run("dnnbench report", save("less", parsed), code=3).stdout


def test_a_known_failure_excuses_the_library_but_no_card(tmp_path):
    (tmp_path / "known").write_text("conv * | fleet/plain | a bug")
    options = f"--known-failures {tmp_path}/known"
    found, _ = qualify(tmp_path / "card", "..d", options, code=3)
    assert [verdict[0] for verdict in verdicts(found)] == ["pass", "pass", "no verdict"]
    found, _ = qualify(tmp_path / "race", "ff", seconds=4)
    assert verdicts(found) == [("library", "library fault")] * 2
    qualify(tmp_path / "excused", "ff", options, code=0, seconds=4)


def test_stalls_a_broken_soak_and_a_slow_majority_do_not_pass(tmp_path):
    found, _ = qualify(tmp_path / "d", "..io")
    assert verdicts(found)[2:] == [("fail", "slow"), ("no verdict", "unfinished")]
    assert "most are slower" in qualify(tmp_path / "most", "ss.", code=3)[1]


def test_each_card_has_one_vote_and_no_record_is_dropped(tmp_path, save):
    qualify(tmp_path / "good", "..", code=0)
    for name in ("first", "again"):
        qualify(tmp_path / name, "b", code=0, node="bad")
    merged = run("dnnbench report good first again --json -", code=1, cwd=tmp_path).stdout
    assert [one[0] for one in verdicts(validated(merged)["qualification"])] == ["pass"] * 2 + [
        "fail"
    ] * 2
    parsed = validated((tmp_path / "first/report.json").read_text())
    parsed["qualification"]["devices"][0]["after"] = {"absent": "gone"}
    parsed["qualification"]["devices"][0]["before"] = {}
    assert (
        "telemetry lost"
        in run("dnnbench report first", save("other", parsed), code=3, cwd=tmp_path).stdout
    )


def test_a_killed_run_keeps_its_findings_and_a_damaged_report_is_missing(tmp_path):
    file = tmp_path / "killed/report.json"
    with subprocess.Popen(
        command(f"{QUALIFY} --seconds 30 --dir", file.parent), env=host("w.")
    ) as process:
        while process.poll() is None and not (file.exists() and '"wrong"' in file.read_text()):
            time.sleep(0.05)
        process.kill()
    assert "1 fail, 1 without a verdict" in run("dnnbench report", file, code=1).stdout
    qualify(tmp_path / "gpu1.a", ".", code=0)
    file.write_text(file.read_text()[:300])
    done = run("dnnbench report killed gpu1.a --expect-nodes gpu1.a,gpu1.b", code=1, cwd=tmp_path)
    assert all(line in done.stdout for line in ("directory killed", "node gpu1.b", "1 pass"))


def test_an_interrupted_qualification_passes_no_device(tmp_path):
    line = command(f"{QUALIFY} --seconds 30 --dir", tmp_path)
    with subprocess.Popen(line, env=host(".."), stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline().startswith("Self-test")
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 3
    found = validated((tmp_path / "report.json").read_text())["qualification"]
    assert {device["verdict"] for device in found["devices"]} == {"no verdict"}


@pytest.mark.skipif(os.path.exists("/dev/nvidiactl"), reason="there is a GPU")
def test_the_cpu_is_qualified_only_when_asked(tmp_path):
    assert "no device to qualify" in run("dnncheck qualify --dir", tmp_path, code=3).stderr
    printed = run(
        "dnncheck qualify --backend cpu --conv c8h8k8r3 --seconds 1 --dir", tmp_path
    ).stdout
    assert "1 device: 1 pass" in printed
