"""Runs the commands of one part within its time, and keeps what they write."""

import json
import os
import shlex
import subprocess
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
FINDINGS = ("wrong", "imprecise", "crashed", "timeout", "error")
RESNET = "--suite resnet50 --batch 64 --dtype f16 --layout nhwc --pass all"


@dataclass
class Part:
    name: str
    bundle: Path
    directory: Path
    deadline: float
    rehearsal: bool
    met: bool = True

    def pick(self, real: str, small: str) -> str:
        return small if self.rehearsal else real

    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def file(self, label: str, suffix: str) -> Path:
        return self.directory / f"{self.name}-{label}.{suffix}"

    def run(self, label: str, line: str, *more: object, **variables: object) -> int:
        """At the deadline it gets SIGTERM, on which our programs still write their report."""
        limit = ["timeout", "--kill-after=15", f"{max(self.seconds_left(), 1):.0f}"]
        with self.file(label, "log").open("w") as log:
            return subprocess.run(
                [*limit, *shlex.split(line), *map(str, more)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                env=os.environ | {name: str(value) for name, value in variables.items()},
            ).returncode

    def backends(self) -> str:
        return f"--backend {self.pick('cudnn,cublas', 'cpu')}"

    def report(self, label: str, line: str, *more: object, **variables: object) -> Json:
        path = self.file(label, "json")
        path.unlink(missing_ok=True)
        code = self.run(label, line, *more, *self.backends().split(), "--json", path, **variables)
        report: Json = json.loads(path.read_text()) if path.exists() else {"results": []}
        if code not in (0, 1) or not report.get("complete"):
            self.claim(False, f"`{line}` reached a verdict; see {self.file(label, 'log').name}")
        return report

    def say(self, text: str) -> None:
        print(text, flush=True)
        with (self.directory / f"{self.name}.md").open("a") as summary:
            print(text, file=summary)

    def quote(self, label: str, lines: int) -> None:
        ending = self.file(label, "log").read_text().splitlines()[-lines:]
        self.say("\n".join(f"    {line}" for line in ("", *ending)))

    def claim(self, holds: bool, text: str) -> None:
        self.met &= holds
        self.say(f"- {'Met' if holds else 'NOT MET'}: {text}")

    def table(self, heads: str, rows: Iterable[Iterable[object]]) -> None:
        names = heads.split(", ")
        self.say(f"\n| {' | '.join(names)} |\n{'|---' * len(names)}|")
        for row in rows:
            self.say(f"| {' | '.join(map(str, row))} |")
        self.say("")

    def in_time(self, items: list[Json]) -> Iterator[Json]:
        for done, item in enumerate(items):
            if self.seconds_left() < 0:
                self.claim(False, f"there was time for all {len(items)}, and not only {done}")
                return
            yield item


def algorithms(report: Json) -> Iterator[tuple[Json, Json]]:
    return ((result, one) for result in report["results"] for one in result["algorithms"])


def findings(result: Json) -> list[str]:
    return [f"{a['id']} {a['status']}" for a in result["algorithms"] if a["status"] in FINDINGS]


def medians(report: Json) -> dict[tuple[str, str], float]:
    return {
        (result["problem"], one["id"]): one["time"]["median_us"]
        for result, one in algorithms(report)
        if "time" in one
    }


def option(problem: str) -> list[str]:
    return f"--{problem}".split()
