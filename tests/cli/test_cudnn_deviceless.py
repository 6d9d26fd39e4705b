"""The real cuDNN accepts every graph that we build; no GPU is needed for that."""

import re

import pytest
from programs import BUILD, algorithms, is_accepted, needs, report, run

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
    "norm": [
        f"{start},{name}"
        for name in ("infer", "train", "bwd")
        for start in (
            "batchnorm n8c64h14,f16,nhwc",
            "batchnorm n8c64d4h14,bf16,nhwc,post=relu",
            "batchnorm n8c64h14,f16,nhwc,post=add+relu",
            "layernorm n64c1024",
            "layernorm n64c1024,f16,no-bias",
            "rmsnorm n64c1024",
            "rmsnorm n64c1024,bf16,no-bias",
        )
    ],
    "pool": [
        f"pool n8c64{shape},{mode},{more},{name}"
        for shape in ("w30s3u2,pad=0:1", "h14r3u2,ceil", "d6h8r2,nan")
        for mode in ("max", "avg", "avg-pad")
        for more in ("f32", "f16,nhwc")
        for name in ("fwd", "bwd")
    ],
    "pointwise": [
        f"activation n8c64h14,f16,nhwc,post={step},{name}"
        for step in STEPS[6:17]
        for name in ("fwd", "bwd")
    ]
    + [f"transform n8c64h14,nhwc,out={more}" for more in ("f16", "f8e4m3,scale=2")],
}


@pytest.mark.parametrize("topic", GRAPHS)
def test_every_graph_has_an_engine(topic, driver_stub):
    if topic == "attention" and "CUDNN_FRONTEND_ROOT" in (BUILD / "backends.txt").read_text():
        pytest.skip("built without cudnn-frontend")
    parsed = report(
        f"{LIST} --library-path {driver_stub} --suite -", input="\n".join(GRAPHS[topic])
    )
    assert len(parsed["results"]) == len(GRAPHS[topic])
    for index, result in enumerate(parsed["results"]):
        assert any("eng" in name for name in usable(parsed, index)), result["problem"]


@pytest.mark.parametrize(
    ("problem", "names"),
    [
        ("batchnorm n8c8h5,infer", "spatial"),
        ("batchnorm n8c8w50,bf16,bwd", "spatial spatial_persistent"),
        ("batchnorm n8c8h5,per-activation", "per_activation"),
        ("batchnorm n8c8h5,f16,nhwc,post=add+relu", "spatial_persistent"),
        ("pool n2c8d4h6r2,max,nan,bwd", "max max_deterministic"),
        ("pool n2c8w9s3p1,avg-pad", "average"),
        ("lrn n2c8d3h5,f16,size=4,bwd", "cross_channel"),
        ("softmax n2c8", "accurate:instance accurate:channel fast:instance fast:channel"),
        ("softmax n2c8,log,bwd", "log:instance log:channel"),
        ("activation n2c8h5,post=swish:2,bwd", "activation"),
        ("transform n2c8h5,i8,to=nchw4", "transform"),
        ("rnn t4n2i8h16l2,proj=8,bidir,lengths=ragged,dropout=0.1,bwd", "standard:fma"),
        ("rnn t4n2h16,gru,skip-input,batch-major,f64", "standard:fma"),
        ("rnn t4n2h16,f16", "persist_static:tensor_op persist_dynamic:tensor_op"),
        ("ctc t9n4c5l3,lengths=ragged", "deterministic:host_labels nondeterministic:device_labels"),
    ],
)
def test_the_legacy_api_accepts_each_descriptor(problem, names):
    found = algorithms(report(f"{LIST} --{problem}", code=(0, 3)))
    for name in names.split():
        assert is_accepted(found[f"cudnn/{name}"]), name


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
