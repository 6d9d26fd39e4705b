import pytest
from programs import BUILD, SIMULATOR, algorithms, needs, report, run, statuses

ON_SIMULATOR = f"dnnbench --backend {SIMULATOR} --conv c8w100k1s1"
HONEST = f"{ON_SIMULATOR} --exclude overrun,lost,failing"


def test_a_plugins_device_is_under_the_same_checks():
    parsed = report(ON_SIMULATOR, code=1)
    assert parsed["environment"]["devices"][0]["name"] == "Simulator"
    assert parsed["environment"]["libraries"][0]["version"] == "2.5"
    found = {name: (one["status"], one.get("reason")) for name, one in algorithms(parsed).items()}
    assert found["sim/overrun"] == ("wrong", "integer probe: it wrote past the end of y")
    assert found["sim/lost"] == ("crashed", "the simulator says no while running the integer probe")
    assert found["sim/failing"] == ("error", "the simulator says no")
    assert found["sim/loose"] == ("skipped", "may use TF32; the type tf32 allows that")
    assert found["sim/fast"] == ("pass", None)


def test_winners_ties_and_weighted_totals_follow_the_devices_clock():
    parsed = report(f"{HONEST} --conv c4w50k1s1,count=3")
    result = parsed["results"][0]
    assert (result["best"], result["best_no_workspace"], result["default"]) == (
        "sim/fast",
        "sim/twin",
        "sim/usual",
    )
    times = {name: one["time"] for name, one in algorithms(parsed).items() if "time" in one}
    assert [(name, time["median_us"], time["tied_with_best"]) for name, time in times.items()] == [
        ("sim/fast", 10, False),
        ("sim/twin", 10.05, True),
        ("sim/lean", 20, False),
        ("sim/usual", 30, False),
    ]
    assert times["sim/usual"]["stopped"] == "converged"
    (total,) = parsed["totals"]
    assert (total["best_us"], total["default_us"]) == (40, 120)
    assert "default: sim/usual, 200% slower than the best" in run(HONEST).stdout


def test_limits_skip_algorithms():
    found = statuses(report(f"{HONEST} --workspace-limit 1KiB --deterministic"))
    assert (found["sim/fast"], found["sim/twin"], found["sim/lean"]) == (
        "skipped",
        "skipped",
        "pass",
    )


def test_a_default_that_refuses_to_run_is_an_error():
    parsed = report(f"{HONEST} --cache cold", code=1)
    assert (statuses(parsed)["sim/usual"], statuses(parsed)["sim/fast"]) == ("error", "unsupported")


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (
            BUILD / "tests/libfuture_plugin.so",
            "built for plugin version 2, but this dnnbench needs 1",
        ),
        (BUILD / "lib/dnnbench/cpu.so", "is not a dnnbench plugin"),
        (BUILD / "backends.txt", "is not a loadable plugin"),
        (BUILD / "absent.so", "No such file"),
    ],
)
def test_a_file_that_is_no_usable_plugin_is_refused(path, message):
    assert message in run("dnnbench --conv c4h8 --backend", path, code=2).stderr


@needs("examples/libxsmm_plugin.so")
def test_the_worked_plugin_passes():
    plugin = BUILD / "examples/libxsmm_plugin.so"
    assert (
        report(f"dnnbench --backend {plugin} --conv n2c16h9k32p1u2,nhwc")["results"][0]["best"]
        == "xsmm/row-gemm"
    )
    run(f"dnncheck fuzz --backend {plugin} --count 200 --dtype f32 --layout nhwc --pass fwd")
