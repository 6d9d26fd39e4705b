"""Times the merge of one qualification's report, copied to many hosts: fleet.py REPORT [HOSTS]."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = Path(__file__).parents[1] / "build/bin/dnnbench"


def main() -> None:
    report = json.loads(Path(sys.argv[1]).read_text())
    hosts = int(sys.argv[2]) if len(sys.argv) > 2 else 1000
    with tempfile.TemporaryDirectory() as directory:
        files = [Path(directory, f"node{i}.json") for i in range(hosts)]
        for file in files:
            for device in report["qualification"]["devices"]:
                device["host"] = file.stem
            file.write_text(json.dumps(report))
        forms = [f"--{form}={directory}/all.{form}" for form in ("json", "html", "junit")]
        start = time.perf_counter()
        done = subprocess.run(
            [PROGRAM, "report", *files, *forms], stdout=subprocess.PIPE, text=True
        )
        seconds = time.perf_counter() - start
        megabytes = sum(file.stat().st_size for file in files) / 1e6
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3
    print(done.stdout.splitlines()[-1])
    print(f"{hosts} reports of {megabytes:.0f} MB in all: {seconds:.1f} s, {peak:.0f} MB at most")


if __name__ == "__main__":
    main()
