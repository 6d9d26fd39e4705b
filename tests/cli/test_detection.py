import re
from pathlib import Path

import pytest
from programs import algorithms, report, run


def test_selftest_meets_its_targets():
    assert "PASSED" in run("dnncheck selftest --seed 2027").stdout


def test_honest_emulations_pass_on_random_problems():
    run("dnncheck fuzz --backend zoo --exclude *+* --count 1300 --seed 3 --repeat 1")


def test_fuzz_finds_a_rare_fault_and_shrinks_it():
    fault = "zoo/direct+rare-shape"
    parsed = report(f"dnncheck fuzz --backend zoo --algo {fault} --family conv --count 300", code=1)
    minimal = [result for result in parsed["results"] if result["name"] == "minimal"]
    assert minimal
    for result in minimal:
        assert re.fullmatch(r"conv n1c3w1k1s1u2,f32,ncw,fwd", result["problem"])
        assert fault in result["algorithms"][0]["rerun"]


@pytest.mark.parametrize(
    ("spec", "fault", "diagnosis"),
    [
        ("f32", "tf32-for-f32.0", "asked for f32, behaves like TF32"),
        ("f32", "bf16-for-f32", "asked for f32, behaves like bf16"),
        ("f64", "f32-for-f64", "asked for f64, behaves like f32"),
        ("f16", "f16-accumulation.0", "asked for f16 with f32 sums, behaves like"),
    ],
)
def test_lost_precision_is_diagnosed(spec, fault, diagnosis):
    (found,) = algorithms(
        report(f"dnncheck --backend zoo --conv n2c64h8k16p1,{spec} --algo direct+{fault}", code=1)
    ).values()
    assert found["status"] == "imprecise"
    assert found["reason"].startswith(diagnosis)


def available_gib():
    return int(re.search(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())[1]) / 2**20


@pytest.mark.skipif(available_gib() < 12, reason="needs 12 GiB of memory")
def test_a_fault_past_element_2_to_the_31_is_caught_on_a_tensor_of_that_size():
    fault = "direct+past-element-2147483647"
    line = f"dnncheck --backend zoo --conv n513c1h128k256r1,nhwc --repeat 1 --algo direct,{fault}"
    found = algorithms(report(line, code=1))
    assert found["zoo/direct"]["status"] == "pass"
    assert (
        found["zoo/direct"]["check"]["elements"]
        > 2**31
        > found["zoo/direct"]["check"]["elements_compared"]
    )
    assert "only at n=512" in found[f"zoo/{fault}"]["reason"]
