"""The parts that need no peer."""

import statistics
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from harness import Json, Part, algorithms, findings, medians, option

PLANTED = "*IllegalAccess*"
TIMED = (
    "--conv n8c64h28p1 --conv n64c64h56p1 --conv n64c256h56k512p1 --conv n64c256h14p1,bwd-filter "
    "--matmul m4096n4096k4096 --attention b4h16q2048d128,causal --layernorm n16384c4096 "
    "--dtype f16 --layout nhwc"
)


def gpu_tests(part: Part, label: str, pattern: str, wrapper: str = "") -> bool:
    program = part.bundle / "tests/gpu_tests"
    return part.run(label, wrapper, program, f"--gtest_filter={pattern}") == 0


def tests(part: Part) -> None:
    """Every family, pass and type passes through every algorithm."""
    others = "*Graph*:*Search*:*Timed*:*Smoke*"
    # Only the second group looks at times, so the first may share the card.
    shards = range(8)
    with ThreadPoolExecutor(len(shards)) as pool:
        passed = pool.map(
            lambda shard: gpu_tests(
                part,
                str(shard),
                f"-Deviceless.*:{PLANTED}:{others}",
                f"env GTEST_TOTAL_SHARDS={len(shards)} GTEST_SHARD_INDEX={shard} OMP_NUM_THREADS=2",
            ),
            shards,
        )
        part.claim(all(list(passed)), "the tests of the device and of every family pass")
    part.claim(
        gpu_tests(part, "timed", f"{others}-Deviceless.*"),
        "those of smoke, graphs, search and timing pass",
    )


def sanitizer(part: Part) -> None:
    """Our kernels are clean under compute-sanitizer."""
    for tool in ("memcheck", "racecheck", "synccheck", "initcheck"):
        wrapper = f"compute-sanitizer --tool {tool} --error-exitcode 1"
        part.claim(gpu_tests(part, tool, f"CudaDevice.*-{PLANTED}", wrapper), f"{tool} is clean")


def list_findings(part: Part, results: list[Json], text: str) -> None:
    failing = [result for result in results if findings(result)]
    hint = "; `opinion` traces these" if failing else ""
    part.claim(not failing, f"nothing fails {text}{hint}")
    if failing:
        rows = ((f"`{one['problem']}`", ", ".join(findings(one)[:4])) for one in failing[:40])
        part.table("Problem, Findings", rows)


def calibration(part: Part) -> None:
    """How much of its allowance each kind of arithmetic uses."""
    sweeps = (
        "--conv n8c64h28p1 --conv n2c512h14p1 --conv n4c16h32r5p2 --pass all --layout nchw,nhwc "
        "--matmul m256n256k256,tb --matmul m32n32k65536,tb --dtype f64,f32,tf32,f16,bf16",
        "--matmul m128n128k8192,tb,out=f32 --matmul m128n128k8192,tb,out=f32,acc=fast "
        "--dtype f8e4m3",
        "--suite smoke --dtype f32,f16,bf16",
    )
    with ThreadPoolExecutor(len(sweeps)) as pool:
        lines = (f"dnncheck --repeat 1 {part.pick(one, '--conv c4h8')}" for one in sweeps)
        reports = list(pool.map(part.report, ("products", "fp8", "families"), lines))
    shares: dict[tuple[str, ...], list[float]] = defaultdict(list)
    for result, one in (pair for report in reports for pair in algorithms(report)):
        if one["status"] == "pass":
            family, spec = result["problem"].split()
            shares[family, spec.split(",")[1], one.get("arithmetic", "IEEE")] += (
                float(probe["allowance_used"]) for probe in one["check"]["probes"]
            )
    rows = ((*key, len(used), f"{max(used):.0%}") for key, used in sorted(shares.items()))
    part.table("Family, Type, Arithmetic, Probes, Largest share", rows)
    list_findings(part, [one for report in reports for one in report["results"]], "on the way")
    caught = part.run("selftest", part.pick("dnncheck selftest", "dnncheck selftest --family lrn"))
    part.claim(caught == 0, "selftest passes")


def fuzz(part: Part) -> None:
    """No false alarm in 2,000 random problems."""
    seeds = range(8)
    count = int(part.pick("250", "13"))
    line = f"dnncheck fuzz --count {count} --repeat 2 --threads 2 --seed"
    with ThreadPoolExecutor(len(seeds)) as pool:
        reports = list(pool.map(lambda seed: part.report(str(seed), line, seed), seeds))
    results = [one for report in reports for one in report["results"]]
    results.sort(key=lambda one: one["name"] != "minimal")
    list_findings(part, results, f"in up to {count * len(seeds)} problems")
    for seed in seeds:
        part.quote(str(seed), 1)


def robust(part: Part) -> None:
    """Planted faults cost one verdict each, and the largest shapes run."""
    part.claim(gpu_tests(part, "planted", f"{PLANTED}:*Guards*"), "planted faults are survived")
    line = f"dnncheck --repeat 1 --suite {part.pick('field-faults', 'smoke')}"
    list_findings(part, part.report("large", line)["results"], "on the large shapes")


def launch_us(trace: str, samples: int) -> float:
    """One launch's kernels and memsets, from a trace with at least `samples` launches."""
    durations: dict[str, list[int]] = defaultdict(list)
    for line in trace.splitlines():
        nanoseconds, name = line.split(" ", 1)
        if "dnnbench" not in name:
            durations[name].append(int(nanoseconds))
    frequent = {name: own for name, own in durations.items() if len(own) >= samples}
    launches = min(
        (len(own) for name, own in frequent.items() if not name.startswith("memset")), default=1
    )
    return (
        sum(statistics.median(own) * round(len(own) / launches) for own in frequent.values()) / 1e3
    )


def accurate(part: Part) -> None:
    """Medians repeat within 1%, and agree with CUPTI within 3% or 2 us."""
    line = f"dnnbench --rounds 1 {part.pick(TIMED, '--conv c32h28')}"
    first, second = (part.report(label, line) for label in ("first", "second"))
    before, after = medians(first), medians(second)
    gaps = [abs(after[key] / us - 1) for key, us in before.items() if us > 20 and key in after]
    close = sum(gap <= 0.01 for gap in gaps)
    part.claim(
        0 < close == len(gaps),
        f"{close} of {len(gaps)} medians over 20 us repeat within 1%, "
        f"and all within {max(gaps, default=0):.1%}",
    )
    rows, agreeing = [], 0
    for result in part.in_time([one for one in first["results"] if one["best"]]):
        trace = part.file("cupti", "txt")
        trace.write_text("")
        part.run(
            "cupti",
            f"dnnbench {part.backends()} --algo",
            result["best"],
            *option(result["problem"]),
            CUPTI_TRACE=trace,
            CUDA_INJECTION64_PATH=part.bundle / "benchmarks/libcupti_trace.so",
        )
        ours, theirs = before[result["problem"], result["best"]], launch_us(trace.read_text(), 6)
        agreeing += theirs > 0 and abs(ours - theirs) <= max(2, 0.03 * theirs)
        rows.append((f"`{result['problem']}`", f"{ours:.1f} us", f"{theirs:.1f} us"))
    part.table("Problem, dnnbench, CUPTI", rows)
    part.claim(0 < agreeing == len(rows), f"{agreeing} of {len(rows)} agree with CUPTI")


def fixtures(part: Part) -> None:
    """A small real report, real logs of cuDNN and cuBLASLt, and a quick qualification."""
    problems = "--conv n8c64h28p1,f16,nhwc --matmul m256n512k128,bf16,tb,post=bias+relu"
    part.report("report", f"dnnbench {problems} --rounds 2")
    logs = {name: part.file(name, "txt") for name in ("cudnn", "cublaslt")}
    for backend, variables in (
        ("cudnn", {"CUDNN_LOGLEVEL_DBG": 3, "CUDNN_LOGDEST_DBG": logs["cudnn"]}),
        ("cublas", {"CUBLASLT_LOG_LEVEL": 2, "CUBLASLT_LOG_FILE": logs["cublaslt"]}),
    ):
        line = f"dnncheck {problems} --repeat 1 --algo default --backend {backend}"
        part.run(backend, line, **variables)
    for name, log in logs.items():
        part.claim(part.run(f"import-{name}", "dnnbench import", log) == 0, f"{log.name} imports")
    line = f"dnncheck qualify --level quick {part.backends()} --dir"
    code = part.run("qualify", line, part.file("qualify", "d"))
    part.claim(code in (0, 1), "qualify gives a verdict")
    part.quote("qualify", 20)
