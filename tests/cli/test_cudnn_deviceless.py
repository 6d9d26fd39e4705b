"""The real cuDNN accepts every graph that we build; no GPU is needed for that."""

import re
import shutil
from pathlib import Path

import pytest
from programs import BUILD, algorithms, needs, report, run

pytestmark = needs("lib/dnnbench/cuda.so")
LIST = "dnnbench list --backend cudnn --target h100"


def usable(parsed, index=0):
    return {
        name: one for name, one in algorithms(parsed, index).items() if one["status"] == "unchecked"
    }


def test_engines_and_heuristics_give_distinct_configurations():
    parsed = report(f"{LIST} --conv n8c64h56w56k64r3s3p1,f16,nhwc")
    listed = usable(parsed)
    assert len(algorithms(parsed)) == len(parsed["results"][0]["algorithms"])
    assert len(listed) >= 50
    assert all("workspace_bytes" in one for one in listed.values())
    assert "heuristic A" in listed[parsed["results"][0]["default"]]["notes"]


@pytest.mark.parametrize(
    "spec",
    [
        "n2c16w50k8s5p2",
        "n2c8h14k16p1",
        "n2c8d6h7k16p1",
        "n2c16h12k32g4p1u2",
        "n2c16h12g16p1",
        "n2c8h12,dilation=2,pad=1:0x2:3",
        "n2c8h9p1,flip",
        "n2c16h6k8p1u2,transposed,output-pad=1",
    ],
)
def test_every_geometry_has_an_engine_in_every_type_and_pass(spec):
    parsed = report(f"{LIST} --conv {spec} --pass all --dtype f64,f32,tf32,f16,bf16")
    assert all(usable(parsed, index) for index in range(15))


def test_tf32_engines_are_skipped_for_strict_f32():
    parsed = report(f"{LIST} --conv n8c64h28k64p1,nhwc --dtype f32,tf32")
    only_for_tf32 = usable(parsed, 1).keys() - usable(parsed, 0).keys()
    assert len(only_for_tf32) >= 5
    assert all("TF32" in algorithms(parsed)[name]["reason"] for name in only_for_tf32)


def test_bad_targets_are_refused(tmp_path):
    assert "h100" in run("dnnbench list --conv c4h8 --target h10", code=2).stderr
    (tmp_path / "gpu.json").write_text("{}")
    assert (
        "device properties"
        in run("dnnbench list --conv c4h8 --target gpu.json", code=2, cwd=tmp_path).stderr
    )


@pytest.fixture
def with_stub(tmp_path):
    """Engines that are compiled at run time are listed only if some libcuda.so.1 loads."""
    stubs = sorted(
        Path(shutil.which("nvcc") or "/").resolve().parents[1].glob("**/stubs/libcuda.so")
    )
    if not stubs:
        pytest.skip("the toolkit has no driver stub")
    (tmp_path / "libcuda.so.1").symlink_to(stubs[0])
    return f"{LIST} --library-path {tmp_path}"


STEPS = (
    "scale:0.5 bias add add:0.25 mul linear:2:1 relu relu6 clipped-relu:3 band-pass:2 leaky-relu "
    "elu sigmoid tanh gelu gelu-tanh swish amax bias+gelu+mul+amax+scale:2"
).split()
CONV = "conv n8c64h28p1"
MATMUL = "matmul m256n256k256"
QUANTISED = "post=scale:0.01+add:0.5+bias+relu"
GRAPHS = {
    "matmul": [
        f"{MATMUL},{more}"
        for more in ("f16", "tf32", "bf16,out=f32", "bf16,ta,tb,lda=272,ldb=288,ldd=320")
    ]
    + ["matmul b4m64n128k32,f16"],
    "steps": [
        f"{start},post={step}" for start in (f"{MATMUL},bf16", f"{CONV},f16,nhwc") for step in STEPS
    ],
    "i8": [
        f"{CONV},i8,{layout},{post}"
        for layout in ("nhwc", "nchw4", "nchw32")
        for post in ("", QUANTISED, "post=scale:0.01+bias+relu")
    ]
    + [f"{MATMUL},i8,tb,{more}" for more in ("out=i32", QUANTISED)],
    "fp8": [
        f"{start},{dtype},{more}"
        for start in (f"{MATMUL},tb", f"{CONV},nhwc")
        for dtype in ("f8e4m3", "f8e5m2")
        for more in ("out=bf16", "post=scale:0.01+amax+scale:2", "acc=fast")
    ],
    "attention": [
        f"attention b2h8{shape}d64,{more},{name}"
        for name in ("infer", "train", "bwd")
        for shape, more in (
            ("q512", "f16"),
            ("g2q500", "bf16,causal,bshd"),
            ("q128k512", "bf16,causal-end"),
            ("q512", "f16,bias"),
            ("q512", "f16,lengths=ragged"),
            ("q512", "f16,dropout=0.1"),
        )
    ],
}


@pytest.mark.parametrize("topic", GRAPHS)
def test_every_graph_has_an_engine(topic, with_stub):
    if topic == "attention" and "CUDNN_FRONTEND_ROOT" in (BUILD / "backends.txt").read_text():
        pytest.skip("built without cudnn-frontend")
    parsed = report(f"{with_stub} --suite -", input="\n".join(GRAPHS[topic]))
    assert len(parsed["results"]) == len(GRAPHS[topic])


def test_the_classic_chain_reaches_the_precompiled_engines():
    assert len(usable(report(f"{LIST} --{CONV},f16,nhwc,post=scale:0.5+add:0.25+bias+relu"))) >= 40
    assert "cudnn/reordered:eng0" in usable(report(f"{LIST} --{CONV},i8,nchw32,{QUANTISED}"))


def test_a_configuration_beyond_the_heuristics_is_rebuilt_from_its_id():
    line = f"{LIST} --{CONV},f16,nhwc"
    listed = usable(report(line))
    others = {re.sub(r"_k2=\d+", f"_k2={tile}", name) for name in listed for tile in range(6)}
    others -= listed.keys()
    found = report(f"{line} --algo {','.join(others)}")
    assert others <= algorithms(found).keys()
    assert others & usable(found).keys()
