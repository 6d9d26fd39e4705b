"""The real cuDNN accepts every graph that we build; no GPU is needed for that."""

import pytest
from programs import algorithms, needs, report, run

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
