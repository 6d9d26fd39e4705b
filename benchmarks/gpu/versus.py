"""The parts that put PyTorch on the same card."""

import json
import statistics
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy
import torch
from harness import FINDINGS, RESNET, Json, Part, algorithms, findings, medians, option
from torch_operator import Operator

WORKLOADS = {
    "resnet": (RESNET, "--conv n2c8h12p1u2,bf16,nhwc --pass all", 2),
    "llama": (
        "--suite llama-8b-prefill --suite llama-8b-decode",
        "--matmul m8n64k32,bf16,tb --attention h4g2q16d8,bf16,bshd,causal "
        "--rmsnorm n4c64,bf16,infer,no-bias --activation n4c64w1,bf16,post=swish",
        5,
    ),
}


def microseconds(part: Part, job: Callable[[], object], timer: str) -> float:
    job()  # With cudnn.benchmark on, the first call chooses.
    if part.rehearsal:
        return 1e6 * statistics.median(timeit.repeat(job, number=1, repeat=9))
    from triton import testing

    return 1e3 * float(getattr(testing, timer)(job, return_mode="median"))


def verdict_on_pytorch(part: Part, operator: Operator, dtype: torch.dtype | None) -> str:
    with tempfile.TemporaryDirectory() as dump:
        if part.run("dump", "dnncheck dump --dir", dump, *option(operator.result["problem"])):
            return "no dump"
        for folder in Path(dump).glob("*/in"):
            inputs = {file.stem: torch.from_numpy(numpy.load(file)) for file in folder.iterdir()}
            output = operator.call(operator.placed(inputs, part.pick("cuda", "cpu"), dtype))
            numpy.save(folder.parent / "out" / operator.output, output.double().cpu().numpy())
        code = part.run("verify", "dnncheck verify --dir", dump)
    return {0: "passes", 1: "fails"}.get(code, "no verdict")


def opinion(part: Part) -> None:
    """Whose fault each finding is: the documented ones, and those of earlier parts."""
    known = part.report("known", "dnncheck --suite", Path(__file__).with_name("cudnn-faults"))
    reports = (json.loads(path.read_text()) for path in sorted(part.directory.glob("*.json")))
    failing = (one for report in reports for one in report["results"] if findings(one))
    results = {one["problem"]: one for one in (*known["results"], *failing)}
    rows = []
    for result in part.in_time(list(results.values())):
        passing = sum(one["status"] == "pass" for one in result["algorithms"])
        try:
            operator = Operator(result)
            with torch.backends.cudnn.flags(enabled=False):
                opinions = [verdict_on_pytorch(part, operator, torch.double)]
            opinions.append(verdict_on_pytorch(part, operator, None))
        except NotImplementedError:
            opinions = ["no such call", ""]
        rows.append((f"`{result['problem']}`", ", ".join(findings(result)[:4]), passing, *opinions))
    part.table("Problem, Findings, Passing, PyTorch in f64 without cuDNN, PyTorch as used", rows)
    verdicts = {row[3] for row in rows} - {"no such call"}
    part.claim(verdicts == {"passes"}, "PyTorch in f64 confirms each reference that it can")
    part.claim(min((row[2] for row in rows), default=0) > 0, "some algorithm passes each problem")


def fast(part: Part) -> None:
    """ResNet-50 takes under 60 s, and per algorithm half the time of a PyTorch script."""
    start = time.perf_counter()
    report = part.report("resnet", f"dnnbench --rounds 1 {part.pick(*WORKLOADS['resnet'][:2])}")
    seconds = time.perf_counter() - start
    judged = sum(one["status"] in ("pass", *FINDINGS) for _, one in algorithms(report))
    part.claim(judged > 0 and seconds < 60, f"{judged} algorithms take {seconds:.1f} s")
    theirs = []
    for result in part.in_time(report["results"]):
        start = time.perf_counter()
        operator = Operator(result)
        inputs = operator.placed(operator.random_inputs(), part.pick("cuda", "cpu"))
        expected = operator.call(operator.placed(inputs, "cpu", torch.double))
        error = (operator.call(inputs).cpu() - expected).abs().max()
        if error > 0.01 * expected.abs().max():
            part.say(f"PyTorch fails its own check on `{result['problem']}`")
        microseconds(part, partial(operator.call, inputs), "do_bench")
        theirs.append(time.perf_counter() - start)
    if judged and theirs:
        ours, peer = 1e3 * seconds / judged, 1e3 * statistics.mean(theirs)
        part.claim(2 * ours <= peer, f"each takes {ours:.0f} ms, and {peer:.0f} ms in PyTorch")


def worth(workload: str, part: Part) -> None:
    real, small, search_seconds = WORKLOADS[workload]
    line = f"dnnbench --rounds 1 {part.pick(real, small)}"
    plain = part.report("plain", line)
    times = medians(plain)
    torch.backends.cudnn.benchmark = True

    def pytorch_us(result: Json) -> float:
        operator = Operator(result)
        inputs = operator.placed(operator.random_inputs(), part.pick("cuda", "cpu"))
        # Like our own timing, a graph's replay has warm caches and no launch latency.
        return microseconds(part, partial(operator.call, inputs), "do_bench_cudagraph")

    answered = [one for one in plain["results"] if (one["problem"], one["default"]) in times]
    peer = {one["problem"]: pytorch_us(one) for one in part.in_time(answered)}
    default = {one["problem"]: times[one["problem"], one["default"]] for one in answered}
    part.claim(0 < len(peer) == len(plain["results"]), f"{len(peer)} problems could be compared")
    torch.cuda.empty_cache()

    def compare(report: Json, how: str) -> None:
        own = medians(report)
        rows = [
            (one["problem"], one["count"], own[one["problem"], one["best"]])
            for one in report["results"]
            if one["problem"] in peer and (one["problem"], one["best"]) in own
        ]
        if not rows:
            return
        total = sum(count * best for _, count, best in rows)
        gain, over_default = (
            sum(count * other[problem] for problem, count, _ in rows) / total
            for other in (peer, default)
        )
        losses = [(p, best) for p, _, best in rows if best > peer[p] + max(2, 0.03 * peer[p])]
        part.claim(
            not losses,
            f"{how}, {len(losses)} of {len(rows)} are slower than PyTorch by 3% and 2 us; the "
            f"weighted gain is {gain:.2f} over it and {over_default:.2f} over the default",
        )
        if losses:
            cells = ((f"`{p}`", f"{best:.1f} us", f"{peer[p]:.1f} us") for p, best in losses)
            part.table("Problem, Our best, PyTorch", cells)

    compare(plain, "without a search")
    compare(part.report("search", line, "--search", search_seconds), "with a search")


def resnet(part: Part) -> None:
    """Our best for ResNet-50 against PyTorch's choice and the default."""
    worth("resnet", part)


def llama(part: Part) -> None:
    """The same for the Llama-style suites."""
    worth("llama", part)
