#!/usr/bin/env python3
"""Measures how often the gate fails identical builds, and how often it catches a slowdown.

Both sides are the build's own oneDNN. slow_onednn.c slows one problem, another one in each run.
"""

import argparse
import json
import math
import os
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("DNNBENCH_BUILD", Path(__file__).parents[1] / "build"))
# From 15 us to 1 ms on two cores. Their outputs differ in size, which tells them apart.
PROBLEMS = """
conv n2c64h28k64p1,nhwc
conv n3c128h14k128p1,nhwc
conv n1c32h14k32p1,nhwc
conv n4c96h28g96r7p3,nhwc
matmul m256n768k768
matmul m8n1024k1024
matmul m512n512k512,post=bias+gelu
layernorm n1024c768
softmax n256c1000
pool n4c64h56r3p1u2,max,nhwc
"""
PLANTED_PERCENT = {"ab": 7, "baseline": 15}
RUNS_PER_BASELINE = 5
OUTCOMES = {0: "passed", 1: "failed", 3: "inconclusive"}


def dnnbench(*arguments: str | Path, slowdown: str = "") -> tuple[int, Any]:
    shim = {"LD_PRELOAD": str(BUILD / "benchmarks/libslow_onednn.so"), "SLOWDOWN": slowdown}
    common = ["--backend", "onednn", "--algo", "default", "--suite", "-", "--json", "-"]
    done = subprocess.run(
        [BUILD / "bin/dnnbench", *arguments, *common],
        input=PROBLEMS,
        env=os.environ | shim,
        capture_output=True,
        text=True,
    )
    if done.returncode not in OUTCOMES:
        raise SystemExit(done.stderr)
    return done.returncode, json.loads(done.stdout)


def output_bytes(result: dict[str, Any]) -> int:
    tensors = result["tensors"]
    return 4 * math.prod(int(size) for size in (tensors.get("y") or tensors["d"])["shape"])


def measure(mode: str, runs: int, directory: Path) -> None:
    _, listed = dnnbench("list")
    library = next(one for one in listed["environment"]["libraries"] if one["name"] == "oneDNN")
    for side in ("usual", "slow"):
        (directory / side).mkdir()
        (directory / side / "libdnnl.so.3").symlink_to(library["path"])
    baseline = directory / "baseline.json"
    gate: list[str | Path] = ["ab", "--a", directory / "usual", "--b", directory / "slow"]
    if mode == "baseline":
        gate = ["--baseline", baseline, "--library-path", directory / "slow"]
    tallies = {0: Counter[str](), PLANTED_PERCENT[mode]: Counter[str]()}
    seconds = dict.fromkeys(tallies, 0.0)
    for run in range(runs):
        if mode == "baseline" and run % RUNS_PER_BASELINE == 0:
            baseline.write_text(json.dumps(dnnbench()[1]))
        victim = listed["results"][run % len(listed["results"])]
        for percent, tally in tallies.items():
            start = time.monotonic()
            code, report = dnnbench(*gate, slowdown=f"{percent} {output_bytes(victim)}")
            seconds[percent] += time.monotonic() - start
            changes = report["comparison"]["changes"]
            failed = {one["problem"] for one in changes if one["effect"] == "fails"}
            blames_another = percent > 0 and bool(failed - {victim["problem"]})
            tally["failed another problem" if blames_another else OUTCOMES[code]] += 1
            if code != (1 if percent else 0) or blames_another:
                notable = [
                    one
                    for one in changes
                    if one["effect"] in ("fails", "inconclusive")
                    or (percent and one["problem"] == victim["problem"])
                ]
                for one in notable:
                    print(
                        f"  run {run}, {percent}%: {one['problem']}: {one['kind']} {one['time']}",
                        flush=True,
                    )
    for percent, tally in tallies.items():
        print(f"{mode}, {percent}% slower: {dict(tally)}, {seconds[percent] / runs:.0f} s a run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=PLANTED_PERCENT)
    parser.add_argument("--runs", type=int, default=50)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        measure(options.mode, options.runs, Path(directory))


if __name__ == "__main__":
    main()
