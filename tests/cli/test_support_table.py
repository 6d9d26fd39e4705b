"""The table in docs/backends.md says what each backend offers."""

import os
from pathlib import Path

import pytest
from programs import FAMILIES, is_accepted, needs, report

PROBLEMS = [
    "conv n8c64h28r1,nhwc",
    "matmul m256n256k256,tb",
    "attention b2h8q512d64",
    "batchnorm n8c64h14,nhwc",
    "layernorm n64c1024",
    "rmsnorm n64c1024",
    "pool n8c64h14r2,max,nhwc",
    "lrn n8c64h14",
    "softmax n64c1024",
    "activation n8c64h14,nhwc,post=relu",
    "rnn t8n8h64",
    "ctc t32n4c16l8",
    "transform n8c64h14,nhwc,scale=2",
]
TYPES = "f64 f32 f16 bf16 f8e4m3 f8e5m2 i8".split()


def documented(backend):
    text = (Path(__file__).parents[2] / "docs/backends.md").read_text()
    lines = text[text.index("| Family | Passes |") :].split("\n\n")[0].splitlines()
    header, _, *rows = ([cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines)
    return {
        (row[0], name, dtype)
        for row in rows
        for name in row[1].split(", ")
        for dtype in row[header.index(backend)].replace("fp8", "f8e4m3 f8e5m2").split()
    }


def offered(backend, more="", **options):
    line = (
        f"dnnbench list --backend {backend} {more} --suite - --pass all --dtype {','.join(TYPES)}"
    )
    found = set()
    for result in report(line, input="\n".join(PROBLEMS), code=(0, 3), **options)["results"]:
        family, spec = result["problem"].split()
        _, dtype, *words = spec.split(",")
        (name,) = {"fwd", "bwd", "bwd-data", "bwd-filter", "infer", "train"} & set(words)
        if any(map(is_accepted, result["algorithms"])):
            found.add((family, name, dtype))
    return found


def test_the_cpu_column():
    assert offered("cpu") == documented("cpu")
    assert {family for family, _, _ in documented("cpu")} == set(FAMILIES)


@needs("lib/dnnbench/onednn.so")
@pytest.mark.skipif(
    "avx512_bf16" not in Path("/proc/cpuinfo").read_text(), reason="the column is for AVX512-BF16"
)
def test_the_onednn_column():
    pinned = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX512_CORE_BF16"}
    assert offered("onednn", env=pinned) == documented("onednn")


@needs("lib/dnnbench/cuda.so")
@pytest.mark.parametrize("backend", ["cudnn", "cublas"])
def test_the_gpu_columns(backend, driver_stub):
    assert offered(backend, f"--target h100 --library-path {driver_stub}") == documented(backend)
