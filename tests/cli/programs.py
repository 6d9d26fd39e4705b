"""Runs the built programs as a user would."""

import json
import os
import subprocess
from pathlib import Path

import jsonschema
import pytest

BUILD = Path(os.environ.get("DNNBENCH_BUILD", Path(__file__).parents[2] / "build"))
SCHEMA = json.loads((BUILD / "share/dnnbench/schema/report.schema.json").read_text())
SIMULATOR = BUILD / "tests/libdevice_plugin.so"
TUNABLE = BUILD / "tests/libtunable_plugin.so"
FAMILIES = (
    "conv matmul attention batchnorm layernorm rmsnorm pool lrn softmax activation "
    "rnn ctc transform"
).split()


def needs(file):
    return pytest.mark.skipif(not (BUILD / file).exists(), reason=f"{file} was not built")


def command(line, *more):
    program, *words = line.split()
    return [str(word) for word in (BUILD / "bin" / program, *words, *more)]


def run(line, *more, code=0, **options):
    done = subprocess.run(
        command(line, *more), capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode in (code if isinstance(code, tuple) else (code,)), (
        done.stdout + done.stderr
    )
    return done


def validated(text):
    parsed = json.loads(text)
    jsonschema.validate(parsed, SCHEMA)
    return parsed


def report(line, *more, **options):
    return validated(run(line, *more, "--json", "-", **options).stdout)


def algorithms(parsed, index=0):
    return {algorithm["id"]: algorithm for algorithm in parsed["results"][index]["algorithms"]}


def statuses(parsed, index=0):
    return {name: algorithm["status"] for name, algorithm in algorithms(parsed, index).items()}


def is_accepted(listed):
    """True unless `list` found a reason against it that needs no GPU to see."""
    return listed["status"] == "unchecked" or "needs a GPU" in listed["reason"]
