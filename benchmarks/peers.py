"""Measures dnnbench beside its peers in one run, and prints the tables of docs/speed.md."""

import argparse
import csv
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("DNNBENCH_BUILD", Path(__file__).parents[1] / "build"))
RESNET = "--suite resnet50 --batch 8 --backend onednn --algo default"
RUNS = 5
# Each at batch 8 and 80.
SCALED = [
    "conv n{}c64h56p1",
    "conv n{}c96h56g96r7p3,bwd-filter",
    "conv n{}c64h56k256r1,bf16,post=bias+relu",
    "matmul b{}m512n512k256,f16",
    "attention b{}h8q256d64",
    "attention b{}h8q256d64,bwd",
    "batchnorm n{}c128h56,nhwc",
    "batchnorm n{}c128h56,bwd",
    "layernorm n{}00c4096",
    "pool n{}c128h56r3u2p1,max,bwd",
    "lrn n{}c128h56",
    "softmax n{}0c32000",
    "activation n{}c128h56,post=gelu,bwd",
    "transform n{}c128h56,to=nhwc",
    "rnn t50n{}h512,bwd",
    "ctc t150n{}c1000l30",
]


def timed(*words: object) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(
        [str(word) for word in words],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        check=True,
    )
    return time.perf_counter() - start, done.stdout


def ours(line: str) -> tuple[float, str]:
    program, *words = line.split()
    return timed(BUILD / "bin" / program, *words)


def median_seconds(line: str) -> float:
    return statistics.median(ours(line)[0] for _ in range(RUNS))


def google(pattern: str, *problems: str) -> dict[str, dict[str, Any]]:
    options = "--benchmark_format=json", "--benchmark_repetitions=3", "--benchmark_min_time=0.15"
    text = timed(
        BUILD / "benchmarks/benchmarks", f"--benchmark_filter={pattern}", *options, *problems
    )[1]
    medians = (
        one for one in json.loads(text)["benchmarks"] if one.get("aggregate_name") == "median"
    )
    return {one["run_name"].removesuffix("/real_time"): one for one in medians}


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def resnet_layers() -> list[dict[str, int]]:
    listed = json.loads(ours(f"dnnbench list {RESNET} --json -")[1])["results"]
    shapes = (result["problem"].split()[1].split(",")[0] for result in listed)
    return [
        {"p": 0, "u": 1} | {key: int(size) for key, size in re.findall(r"(\D)(\d+)", shape)}
        for shape in shapes
    ]


def descriptors() -> list[str]:
    return [
        "mb{n}ic{c}ih{h}oc{k}kh{r}sh{u}ph{p}".format(**layer)
        + f"oh{(layer['h'] + 2 * layer['p'] - layer['r']) // layer['u'] + 1}"
        for layer in resnet_layers()
    ]


def validation(benchdnn: str) -> None:
    for kind in ("f32", "bf16"):
        mine = median_seconds(f"dnncheck {RESNET} --pass all --repeat 1 --dtype {kind}")
        if not benchdnn:
            row(f"Validate, {kind}", f"{mine:.2f} s")
            continue
        options = "--conv", "--mode=C", f"--dt={kind}", "--dir=FWD_D,BWD_D,BWD_W"
        theirs = statistics.median(
            timed(benchdnn, *options, *descriptors())[0]
            for _ in range(1 if kind == "f32" else RUNS)
        )
        row(f"Validate, {kind}", f"{mine:.2f} s", f"{theirs:.1f} s", f"{theirs / mine:.1f}x")


def spread(runs: list[list[float]]) -> str:
    """Each problem's standard deviation between runs, over its mean; the median of those."""
    shares = [statistics.stdev(times) / statistics.mean(times) for times in zip(*runs, strict=True)]
    return f"spread {100 * statistics.median(shares):.1f}%"


def timing(benchdnn: str) -> None:
    def mine() -> tuple[float, list[float]]:
        seconds, text = ours(f"dnnbench {RESNET} --rounds 1 --csv -")
        return seconds, [float(one["median_us"]) for one in csv.DictReader(text.splitlines())]

    def theirs(*options: str) -> tuple[float, list[float]]:
        form = "--perf-template=perf,%0time%"
        seconds, text = timed(
            benchdnn, "--conv", "--mode=P", "--dir=FWD_D", form, *options, *descriptors()
        )
        return seconds, [float(one) for one in re.findall(r"^perf,([\d.]+)", text, re.MULTILINE)]

    budget = f"--max-ms-per-prb={max(1000 * mine()[0] / len(descriptors()), 10):.0f}"
    rivals: dict[str, Callable[[], tuple[float, list[float]]]] = {"dnnbench": mine}
    if benchdnn:
        rivals |= {"benchdnn": theirs, f"benchdnn {budget}": lambda: theirs(budget)}
    # They take turns, so that the machine's drift reaches all alike.
    turns = [[rival() for rival in rivals.values()] for _ in range(RUNS)]
    for name, runs in zip(rivals, zip(*turns, strict=True), strict=True):
        seconds = statistics.median(run[0] for run in runs)
        row(f"Time, {name}", f"{seconds:.1f} s", spread([run[1] for run in runs]))


def parts(_: str) -> None:
    rates = google("f64_gemm/3608|resnet_reference/f64")
    gemm, reference = (one["FLOP/s"] / 1e9 for one in rates.values())
    row("f64 reference", f"{reference:.0f} GFLOP/s", f"GEMM {gemm:.0f}", f"{reference / gemm:.0%}")
    sweeps: dict[str, list[float]] = {}
    for name, one in google("sweep").items():
        sweeps.setdefault(name.split("/")[1], []).append(one["bytes_per_second"] / 1e9)
    for name, own in sweeps.items():
        row(
            name,
            *(
                f"{rate:.0f} GB/s, {copy / rate:.1f}x"
                for rate, copy in zip(own, sweeps["memcpy"], strict=True)
            ),
        )
    for line in (
        "dnnbench --help",
        "dnnbench --conv c4h8",
        "dnnbench --conv c4h8 --json -",
        "dnncheck --conv c4h8",
    ):
        row(f"`{line}`", f"{1000 * median_seconds(line):.0f} ms")


def references(pattern: str) -> None:
    import torch_cases  # Only this part needs PyTorch.

    cases = [case for case in torch_cases.cases() if re.search(pattern, case.problem)]
    rows = []
    for case in cases:
        (mine,) = (one["real_time"] for one in google("^reference/", case.problem).values())
        theirs = 1000 * statistics.median(timeit.repeat(case.job(), number=1, repeat=RUNS))
        rows.append((mine / theirs, case.problem, mine, theirs))
    for ratio, problem, mine, theirs in sorted(rows, reverse=True):
        row(f"`{problem}`", f"{mine:.3g} ms", f"{theirs:.3g} ms", f"{ratio:.2f}")
    ratios = [one[0] for one in rows]
    met, mean = sum(ratio <= 1 for ratio in ratios), statistics.geometric_mean(ratios)
    print(f"{met} of {len(rows)} are no slower; the geometric mean is {mean:.2f}")


def cost_of(line: str) -> tuple[float, float, float]:
    """Its seconds, its peak of memory, and the tensors' size in f64."""
    program, *words = line.split()
    with tempfile.NamedTemporaryFile() as peak:
        # A child of ours would start with this process's own peak.
        seconds, text = timed(
            "time", "-f%M", "-o", peak.name, BUILD / "bin" / program, *words, "--json", "-"
        )
        megabytes = int(peak.read()) / 1e3
    tensors = json.loads(text)["results"][0]["tensors"].values()
    return seconds, megabytes, sum(8 * math.prod(one["shape"]) for one in tensors) / 1e6


def scaling(pattern: str) -> None:
    for problem in filter(re.compile(pattern).search, SCALED):
        line = f"dnncheck --backend cpu --algo default --repeat 1 --{problem}"
        # A virtual machine is slow to touch memory for the first time, so the best run counts.
        (small, _, _), (seconds, peak, size) = (
            min(cost_of(line.format(n)) for _ in range(3)) for n in (8, 80)
        )
        row(
            f"`{problem.format(80)}`",
            f"{seconds:.2f} s",
            f"{seconds / small:.1f}x",
            f"{peak:.0f} MB",
            f"{peak / (3 * size + 200):.2f}",
        )


def main() -> None:
    jobs = {
        "validation": validation,
        "timing": timing,
        "parts": parts,
        "references": references,
        "scaling": scaling,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--benchdnn", default="", help="its path, built on the same oneDNN")
    parser.add_argument("--only", choices=jobs, action="append")
    parser.add_argument("--problems", default="", help="a pattern for those of the last two")
    arguments = parser.parse_args()
    for name in arguments.only or jobs:
        print(f"\n{name}", file=sys.stderr)
        jobs[name](arguments.problems if name in ("references", "scaling") else arguments.benchdnn)


if __name__ == "__main__":
    main()
