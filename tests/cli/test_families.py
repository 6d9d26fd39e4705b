"""The families beyond plain convolution, as a user runs them."""

import os

import numpy as np
import pytest
from programs import FAMILIES, algorithms, needs, report, run, statuses


@pytest.mark.parametrize("family", FAMILIES)
def test_the_built_in_algorithms_pass_on_random_problems(family):
    printed = run(f"dnncheck fuzz --backend cpu --family {family} --count 600 --seed 4").stdout
    assert int(printed.split(" had a passing")[0].split()[-1]) >= 570


@needs("lib/dnnbench/onednn.so")
@pytest.mark.parametrize(
    "problem",
    [
        "--matmul b2m33n40k70,ta,tb,lda=40,ldd=64",
        "--matmul m33n40k70,post=scale:0.5+add:0.25+bias+gelu+mul",
        "--conv n2c16h9k32p1,nhwc,post=bias+add+relu6",
    ],
)
def test_onednn_fuses(problem):
    run(f"dnncheck --backend onednn {problem}")


@needs("lib/dnnbench/onednn.so")
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="names x86 instructions")
@pytest.mark.parametrize(
    ("dtype", "missing"),
    [("i8", "VNNI"), ("bf16", "AVX-512"), ("f16", "FP16"), ("f8e4m3", "AVX10.2")],
)
def test_onednn_names_the_instructions_that_it_misses(dtype, missing):
    old = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    (answer,) = algorithms(
        report(f"dnncheck --backend onednn --matmul m8n8k8,{dtype}", code=3, env=old)
    ).values()
    assert answer["status"] == "unsupported"
    assert missing in answer["reason"]


def test_an_output_that_ignores_its_sums_proves_nothing():
    parsed = report("dnncheck --backend cpu --matmul m8n8k8,post=relu+scale:-1+relu", code=3)
    assert "hardly depends" in algorithms(parsed)["cpu/gemm"]["reason"]


def test_the_report_says_where_one_term_cannot_show():
    parsed = report("dnncheck --backend cpu --matmul m8n8k4096,i8,post=scale:1e-5")
    assert "single wrong term" in algorithms(parsed)["cpu/gemm"]["check"]["caveat"]


def test_a_mask_that_cannot_be_reproduced_is_checked_at_rate_0_and_the_report_says_so():
    line = "dnncheck --backend zoo --attention h2q40d16,causal,dropout=0.2 --repeat 1"
    found = algorithms(report(f"{line} --algo flash,own-mask,own-mask+dropped-key", code=1))
    assert "caveat" not in found["zoo/flash"]["check"]
    assert "rate 0" in found["zoo/own-mask"]["check"]["caveat"]
    assert found["zoo/own-mask"]["check"]["repeats_identical"]
    assert found["zoo/own-mask+dropped-key"]["status"] == "wrong"


@pytest.mark.parametrize(
    "problem",
    [
        "--matmul m300n300k64,ldd=320,post=bias+add+relu",
        "--attention h8q300d8,causal",
        "--attention h8q70d8,bwd",
    ],
)
def test_a_sampled_check_says_so(problem):
    parsed = report(f"dnncheck --backend cpu {problem} --reference-budget 1e-6")
    assert all(
        0 < one["check"]["elements_compared"] < one["check"]["elements"]
        for one in algorithms(parsed).values()
    )


def answer(directory, compute):
    for probe in directory.glob("*/in"):
        inputs = {file.stem: np.load(file).astype(np.float64) for file in probe.iterdir()}
        for name, values in compute(**inputs).items():
            np.save(probe.parent / "out" / name, values)
    return f"dnncheck verify --dir {directory}"


def test_outside_code_is_judged_on_a_quantised_matmul(tmp_path):
    run(f"dnncheck dump --matmul m9n10k50,i8,post=scale:0.01+bias+amax --dir {tmp_path}")

    def compute(a, b, bias, limit=127):
        exact = 0.01 * a @ b + bias
        return {
            "d": np.clip(np.rint(exact), -limit - 1, limit),
            "amax": np.abs(exact).max().reshape(1),
        }

    run(answer(tmp_path, compute))
    assert (
        "must saturate"
        in run(answer(tmp_path, lambda **given: compute(**given, limit=1e9)), code=1).stdout
    )


def test_outside_code_is_judged_on_attention(tmp_path):
    run(f"dnncheck dump --attention h2q20d8,f16,causal,train,dropout=0.2 --dir {tmp_path}")

    def compute(q, k, v, dropout, seed, diagonal=0):
        scores = np.where(np.tri(20, k=diagonal), q @ k.swapaxes(2, 3) / np.sqrt(8), -np.inf)
        stats = np.logaddexp.reduce(scores, axis=3, keepdims=True)
        kept = np.random.default_rng(int(seed[0])).random(scores.shape) >= dropout
        return {"o": np.exp(scores - stats) * kept / (1 - dropout) @ v, "stats": stats}

    assert statuses(report(answer(tmp_path, compute))) == {"files/out": "pass"}
    run(answer(tmp_path, lambda **given: compute(**given, diagonal=1)), code=1)


def test_the_smoke_suite_passes_and_has_every_pass_of_every_family():
    def kinds(parsed):
        passes = {"fwd", "bwd", "bwd-data", "bwd-filter", "infer", "train"}
        return {
            (result["problem"].split()[0], *passes & set(result["problem"].split(",")))
            for result in parsed["results"]
        }

    every = kinds(report("dnnbench list --backend cpu --suite smoke --pass all"))
    assert kinds(report("dnncheck --backend cpu --suite smoke")) == every
    assert {family for family, _ in every} == set(FAMILIES)


@needs("lib/dnnbench/onednn.so")
@pytest.mark.parametrize(
    "problem",
    [
        "--batchnorm n4c19h5,nhwc,post=relu",
        "--batchnorm n4c3h5,per-activation",
        "--layernorm n9c70,no-bias",
        "--pool n2c5d4h9r3u2,max,ceil,pad=0:1",
        "--pool n2c5w19s4p1,avg",
        "--lrn n2c16h5",
        "--softmax n7c100,log",
        "--activation n2c5h9,post=gelu",
        "--rnn t5n3i7h9,gru,bidir,batch-major",
        "--rnn t5n3i4h9l2,proj=4",
        "--transform n2c8h5,to=nchw4,scale=0.5",
    ],
)
def test_onednn_passes_in_every_pass(problem):
    run(f"dnncheck --backend onednn {problem} --pass all")


@needs("lib/dnnbench/onednn.so")
def test_an_even_window_that_leans_the_other_way_is_unsupported():
    (answer,) = algorithms(report("dnncheck --backend onednn --lrn c8h3,size=4", code=3)).values()
    assert answer["status"] == "unsupported"
    assert "lean" in answer["reason"]


def test_memory_bound_families_report_their_share_of_a_copy():
    parsed = report("dnnbench --backend cpu --softmax n64c256 --matmul m8n8k8 --max-time 0.01")
    times = {result["problem"][:6]: result["algorithms"][0]["time"] for result in parsed["results"]}
    assert times["softma"]["gb_per_s"] == pytest.approx(
        2 * 64 * 256 * 4 / times["softma"]["median_us"] / 1e3, rel=1e-3
    )
    assert times["softma"]["share_of_copy"] > 0
    assert "share_of_copy" not in times["matmul"]


@pytest.mark.parametrize("winner", [np.argmax, lambda x, axis: 3 - np.argmax(x[..., ::-1], axis)])
def test_either_of_equal_maxima_may_get_the_gradient(tmp_path, winner):
    run(f"dnncheck dump --pool n2c8w400s4,max,bf16,bwd --dir {tmp_path}")

    def compute(x, dy, shift=0):
        chosen = (winner(x.reshape(2, 8, 100, 4), axis=3) + shift) % 4
        return {"dx": (np.eye(4)[chosen] * dy[..., None]).reshape(x.shape)}

    run(answer(tmp_path, compute))
    run(answer(tmp_path, lambda **given: compute(**given, shift=1)), code=1)


@pytest.mark.parametrize("amax", [lambda d: d.max(), lambda d: np.abs(d[:, :-1]).max()])
def test_an_amax_that_misses_a_sign_or_a_row_is_wrong(tmp_path, amax):
    run(f"dnncheck dump --matmul m72n72k64,post=amax --dir {tmp_path}")
    line = answer(tmp_path, lambda a, b: {"d": a @ b, "amax": amax(a @ b).reshape(1)})
    assert "amax has 1 wrong" in run(line, code=1).stdout


@pytest.mark.parametrize(
    "spoil", [lambda a: np.where(np.abs(a) < 2**-6, 0, a), lambda a: np.clip(a, -240, 240)]
)
def test_fp8_inputs_are_probed_at_both_ends_of_their_range(tmp_path, spoil):
    run(f"dnncheck dump --matmul m64n64k256,f8e4m3,out=f32 --dir {tmp_path}")
    run(answer(tmp_path, lambda a, b: {"d": a @ b}))
    run(answer(tmp_path, lambda a, b: {"d": spoil(a) @ b}), code=1)
