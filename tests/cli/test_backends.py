import pytest
from programs import algorithms, needs, report, run, statuses

ONEDNN = needs("lib/dnnbench/onednn.so")
FLOATS = "f64,f32,tf32,f16,bf16"


@pytest.mark.parametrize("options", ["--seed 1", "--seed 2 --align --threads 3"])
def test_the_cpu_backend_runs_every_random_problem(options):
    assert (
        "400 had a passing algorithm"
        in run(
            f"dnncheck fuzz --backend cpu --family conv --dtype {FLOATS} --count 400 {options}"
        ).stdout
    )


def test_gemm_runs_in_place_on_pointwise_and_whole_window_problems():
    parsed = report(
        "dnncheck --backend cpu --algo gemm --conv n3c5h4k7r1 --conv n3c5h4k7r4"
        " --layout nchw,nhwc --pass fwd,bwd-data"
    )
    assert [algorithms(parsed, index)["cpu/gemm"]["workspace_bytes"] for index in range(8)] == [
        0
    ] * 8


@ONEDNN
def test_onednn_passes_on_every_kind_of_geometry():
    specs = [
        "n2c16h9k32p1",
        "c8w30k4s5u2",
        "c4d5h6k8p1",
        "c16h9k32g4u2",
        "c16h9g16,pad=same",
        "c8h9,dilation=2,pad=1:0x2:3",
        "c8h5k16g2p1u2,transposed,output-pad=1",
        "c32h6,nchw32",
        "c8h6,filter=hwio",
    ]
    problems = [word for spec in specs for word in ("--conv", spec)]
    assert len(report("dnncheck --backend onednn --pass all", *problems)["results"]) == 27


@ONEDNN
def test_onednn_times_reorders_with_the_kernel_apart():
    parsed = report("dnnbench --backend onednn --conv n2c32h14k32p1 --max-time 0.01")
    reordered = {name: one for name, one in algorithms(parsed).items() if "+reorder" in name}
    assert parsed["results"][0]["default"] in reordered
    assert all("kernel_us" in one["time"] for one in reordered.values())
    assert len(reordered) < len(algorithms(parsed))


@ONEDNN
def test_onednn_reference_code_runs_only_when_named():
    line = "dnncheck --backend onednn --conv c16h8"
    assert not any("ref:" in name for name in algorithms(report(f"{line} --algo onednn/*")))
    assert statuses(report(f"{line} --algo ref:any")) == {"onednn/ref:any": "pass"}
