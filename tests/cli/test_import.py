"""import, capture, and logs given to --suite. tests/unit/import_test.cpp covers each format."""

import csv
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from programs import BUILD, command, needs, report, run

LOGS = Path(__file__).parents[1] / "logs"
SAMPLES = Path(__file__).parents[3] / "shared/samples"
CONV = (
    "onednn_verbose,v1,primitive,exec,cpu,convolution,ref,forward_training,"
    "src:f32::blocked:abc::f0 wei:f32::blocked:abc::f0 dst:f32::blocked:abc::f0,,"
    "alg:convolution_direct,mb2_ic3oc4_iw8ow6kw3sw1dw0pw0,0.1"
)
CONV_PROBLEM = "conv n2c3w8k4s3,f32,ncw,fwd"


def canonical(*lines):
    return run("dnnbench import -", input="\n".join(lines)).stdout.splitlines()


def expected_samples():
    if not SAMPLES.exists():
        return [pytest.param(None, None, marks=pytest.mark.skip(reason="there are no samples"))]
    with (SAMPLES / "expected.tsv").open() as table:
        return [
            pytest.param(row["file"], row["problem"], id=row["file"])
            for row in csv.DictReader(table, delimiter="\t")
        ]


def image(given):
    return "".join(f"{key}{given[key]}" for key in "ncdhw" if key in given)


def window(given):
    taps = given["filter"].split("x")
    begins = given["pad"].split("x")
    ends = given.get("pad_end", given["pad"]).split("x")
    sizes = "".join(map("".join, zip("trs"[-len(taps) :], taps, strict=True)))
    pads = "x".join(map(":".join, zip(begins, ends, strict=True)))
    return f"{sizes},pad={pads},stride={given['stride']}"


def steps(given):
    side = given.get("side_input_scale", given.get("beta", "0"))
    chain = [] if side in "0?" else [f"add:{side}"]
    chain += ["bias"] if given.get("bias") or given.get("epilogue") else []
    chain += ["relu"] if given.get("activation") == "relu" else []
    chain += given["post_ops"].split(",") if "post_ops" in given else []
    return ",post=" + "+".join(chain) if chain else ""


def matmul(given):
    if given["layout"] == "row":
        batch = 64 if "batch" in given else 1
        return f"b{batch}m{given['m']}n{given['n']}k{given['k']}" + ",tb" * ("transb" in given)
    flipped = ",tb" * ("layout_a" in given)
    return f"m{given['n']}n{given['m']}k{given['k']},out={given['out_dtype']}{flipped}"


def allows_tf32(name, text):
    """By each library's own rule."""
    legacy = "DEFAULT_MATH" in text and "(v7" not in text
    return legacy or "allow_tf32 = true" in text or "TENSOR_CORE" in text or "xla" in name


def our_lines(name, given):
    kind = given["dtype"].replace("?", "f32")
    if kind == "f32" and "conv" in given["op"] and allows_tf32(name, (SAMPLES / name).read_text()):
        kind = "tf32"
    layout = given["layout"].replace("aBcd16b", "nhwc")
    passes = given["pass"].replace("fwd_training", "train").replace("fwd_inference", "infer")
    if given["op"] == "matmul":
        return [f"matmul {matmul(given)},{kind}{steps(given)}"]
    if given["op"] == "ctc":
        sizes = f"t{given['t']}n{given['n']}c{given['classes']}l{given['max_label']}"
        return [f"ctc {sizes},lengths=ragged"]
    if given["op"] == "pool":
        return [f"pool {image(given)}{window(given)},{kind},{layout},{given['mode']}"]
    if given["op"] == "batchnorm":
        mode = ",per-activation" * (given["mode"] != "spatial")
        return [f"batchnorm {image(given)},{kind},{layout},{passes}{mode}{steps(given)}"]
    flags = ",transposed" * (given["op"] == "deconv") + ",flip" * ("mode" in given)
    shape = f"{image(given)}k{given['k']}g{given['groups']}{window(given)}"
    return [
        f"conv {shape},dilation={given['dilation']},{kind},{layout},{one}{flags}{steps(given)}"
        for one in passes.replace("?", "fwd bwd-data bwd-filter").split()
    ]


@pytest.mark.parametrize(("name", "problem"), expected_samples())
def test_each_sample_gives_its_problem_or_is_refused(name, problem):
    given = dict(word.split("=") for word in problem.split())
    if "partial" in name or "scale_mode" in given:
        done = run("dnnbench import", SAMPLES / name, code=3)
        assert done.stdout == ""
        assert f"not imported: {SAMPLES / name}:" in done.stderr
        return
    done = run("dnnbench import", SAMPLES / name)
    assert done.stdout.splitlines() == canonical(*our_lines(name, given))
    if "?" in problem or given["layout"] == "aBcd16b":
        assert "note: " in done.stderr


def test_files_and_formats_mix_and_duplicates_merge(tmp_path):
    (tmp_path / "a").write_text(f"starting\n{CONV}\n0:PASSED __REPRO: --matmul 2x3:3x4\n")
    (tmp_path / "b").write_text(f"{CONV_PROBLEM},count=3,name=mine\n")
    printed = run("dnnbench import a - b", input=CONV, cwd=tmp_path).stdout
    assert printed.splitlines() == [f"{CONV_PROBLEM},name=mine,count=5", "matmul b1m2n4k3,f32,fwd"]


def test_a_suite_may_be_a_log_whose_refusals_leave_no_verdict(tmp_path):
    line = "dnncheck --backend cpu --suite -"
    assert report(line, input=CONV)["results"][0]["problem"] == CONV_PROBLEM
    parsed = report(line, input=f"{CONV}\n{CONV[:-20]}", code=3)
    assert len(parsed["results"]) == 1
    assert ":2: the record is cut short" in parsed["not_imported"][0]
    run(f"{line} --json r.json", input=f"{CONV}\n{CONV[:-20]}", code=3, cwd=tmp_path)
    assert "not imported" in run("dnnbench report r.json", code=3, cwd=tmp_path).stdout
    assert "no record could be" in run(line, input=CONV[:-20], code=3).stderr


def test_a_file_without_records_is_no_success(tmp_path):
    (tmp_path / "notes").write_text("nothing here\n")
    assert "notes:1: no record" in run("dnnbench import notes", code=3, cwd=tmp_path).stderr
    assert "No such file" in run("dnnbench import gone", code=2, cwd=tmp_path).stderr


def test_batch_files_nest_and_their_options_leak_out(tmp_path):
    (tmp_path / "pool").mkdir()
    (tmp_path / "pool/top").write_text("--mb=3 --batch=child ic2ih4kh2\n--batch=gone")
    (tmp_path / "pool/child").write_text("ic1ih4kh2 --alg=avg_p")
    done = run("dnnbench import pool/top", code=3, cwd=tmp_path)
    assert done.stdout.splitlines() == canonical("pool n3c1h4r2u1,max", "pool n3c2h4r2u1,avg-pad")
    assert "pool/top:2: the batch file 'gone' was not found" in done.stderr


def test_limits_are_refused_at_once(tmp_path):
    for depth in range(40):
        (tmp_path / f"deep{depth}").write_text(f"--batch=deep{depth + 1}")
    (tmp_path / "cycle").write_text("--conv\n--batch=./cycle")
    (tmp_path / "long").write_text("--conv " + "x" * (1 << 20))
    for name, cause in (("deep0", "nest past 32"), ("cycle", "includes itself"), ("long", "1 MiB")):
        for line in ("import", "--suite"):
            assert cause in run(f"dnnbench {line} {name}", code=2, cwd=tmp_path).stderr


def test_a_benchdnn_descriptor_is_answered_with_its_translation():
    error = run("dnnbench --conv mb4ic3oc8ih9kh3sh2dh1", code=2).stderr
    assert "--conv n4c3h9w9k8r3s3u2,f32,nhwc,fwd,dilation=2" in error


def test_list_shows_the_backends_and_suites():
    printed = run("dnnbench list").stdout
    assert all(word in printed for word in ("cudnn", "libopenblas", "llama-8b-decode", "MobileNet"))
    assert "unavailable: " in run("dnnbench list --backend ./none.so", code=3).stdout


def capture(script, **options):
    return run("dnnbench capture -- sh -c", script, **options)


def test_capture_parts_the_log_from_the_programs_own_output():
    done = capture(f"echo one; printf 'two '; echo '{CONV}'; echo '{CONV}'; printf three")
    assert done.stdout == f"{CONV_PROBLEM},count=2\n"
    assert done.stderr == "one\ntwo three\n"


def test_capture_reports_a_failure_and_keeps_what_ran():
    done = capture(f"echo '{CONV}'; exit 7", code=3)
    assert (done.stdout, "exited with status 7" in done.stderr) == (CONV_PROBLEM + "\n", True)
    assert "signal 11" in capture("kill -SEGV $$", code=3).stderr
    assert "executed nothing" in capture("true", code=3).stderr
    assert "cannot run 'no-such'" in run("dnnbench capture -- no-such", code=2).stderr


def test_an_interrupted_capture_keeps_what_ran():
    script = f"echo '{CONV}'; echo ready; exec sleep 100"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command("dnnbench capture -- sh -c", script), **pipes) as process:
        assert process.stderr.readline() == "ready\n"
        process.send_signal(signal.SIGTERM)
        assert (process.stdout.read(), process.wait()) == (CONV_PROBLEM + "\n", 3)


def test_capture_reads_cublaslts_file():
    done = capture(f'grep -m1 Trace {LOGS}/cublaslt.log > "$CUBLASLT_LOG_FILE"')
    assert done.stdout.startswith("matmul b4m64n32k16,tf32")


@needs("lib/dnnbench/onednn.so")
def test_what_onednn_runs_for_us_is_captured_as_it_was_given():
    problems = canonical(
        "conv n2c8h9w7k12g2r3s2,pad=1:0x1,stride=2x1,dilation=1x2,nhwc,post=bias+relu",
        "conv n2c8h9k4p1,nhwc,bwd-filter",
        "matmul b2m5n7k9,tb,post=bias+gelu",
        "pool n2c4h9r3p1u2,avg,nhwc",
        "softmax n4c33,log",
    )
    line = shlex.join(command("dnncheck --backend onednn --algo default --suite -"))
    printed = capture(f"{line} 2>&1", input="\n".join(problems)).stdout
    # The default may reorder its tensors first, and each probe is a launch.
    incidental = re.compile(",n[chw]{3}|,count=.*")
    assert incidental.sub("", printed).splitlines() == [incidental.sub("", one) for one in problems]


@needs("lib/dnnbench/cuda.so")
@pytest.mark.parametrize(
    "problem",
    [
        "conv n2c16h8k32g2,pad=0:1,stride=2x1,f16,nhwc,bwd-data",
        "conv n2c16h8k16p1,bf16,nhwc,post=add+bias+leaky-relu:0.25",
        "batchnorm n4c16h8,f16,nhwc,train",
    ],
)
def test_what_cudnn_logs_of_our_graphs_imports_as_it_was_given(problem, driver_stub, tmp_path):
    logging = {"CUDNN_LOGLEVEL_DBG": "3", "CUDNN_LOGDEST_DBG": str(tmp_path / "log")}
    line = f"dnnbench list --target h100 --library-path {driver_stub} --suite -"
    run(line, input=problem, env=os.environ | logging)
    assert run("dnnbench import", tmp_path / "log").stdout.splitlines() == canonical(problem)


CALLER = """
import ctypes, sys
ctypes.CDLL(sys.argv[1])
cudnn = ctypes.CDLL("libcudnn.so.9")
x, one, zero = ctypes.c_void_p(), ctypes.c_float(1), ctypes.c_float(0)
cudnn.cudnnCreateTensorDescriptor(ctypes.byref(x))
cudnn.cudnnSetTensor4dDescriptor(x, 0, 0, 4, 10, 1, 1)
for _ in range(3000):  # Each is logged, and then fails for want of a handle.
    cudnn.cudnnSoftmaxForward(None, 1, 1, ctypes.byref(one), x, x, ctypes.byref(zero), x, x)
"""


@needs("lib/dnnbench/cuda.so")
def test_capture_reads_cudnns_own_log():
    done = run("dnnbench capture --", sys.executable, "-c", CALLER, BUILD / "lib/dnnbench/cuda.so")
    assert done.stdout == "softmax n4c10,f32,fwd,count=3000\n"
