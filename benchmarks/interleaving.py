#!/usr/bin/env python3
"""Compares each algorithm's median among the others with its median alone.

usage: interleaving.py [dnnbench's arguments for one problem]
"""

import json
import statistics
import subprocess
import sys

ROUNDS = 15
MOST_ALGORITHMS = 6


def medians(*arguments: str) -> dict[str, float]:
    command = ["dnnbench", *sys.argv[1:], *arguments, "--rounds", "1", "--json", "-"]
    report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    timed = [one for one in report["results"][0]["algorithms"] if "time" in one]
    return {one["id"]: one["time"]["median_us"] for one in timed}


def main() -> None:
    names = list(medians())[:MOST_ALGORITHMS]
    together: dict[str, list[float]] = {name: [] for name in names}
    alone: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(ROUNDS):
        for name, median in medians().items():
            together.get(name, []).append(median)
        for name in names:
            alone[name].append(medians("--algo", name)[name])
    for name in names:
        mixed, solo = statistics.median(together[name]), statistics.median(alone[name])
        print(f"{name:55} {mixed:10.2f} us, alone {solo:10.2f} us, {mixed / solo - 1:+.1%}")


if __name__ == "__main__":
    main()
