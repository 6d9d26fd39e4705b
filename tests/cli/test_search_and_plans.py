import json
import os

import pytest
from programs import TUNABLE, algorithms, report, run, statuses

RUN = f"dnnbench --backend {TUNABLE}"
PROBLEM = "--conv c4w16k1s1"
OPTIMUM = "tunable/tiled_tile=96_unroll=3_stages=6"


def test_the_search_finds_the_known_optimum_and_its_id_replays():
    parsed = report(f"{RUN} {PROBLEM} --search 3 --exclude *stages=7")
    result = parsed["results"][0]
    assert result["best"] == OPTIMUM
    assert result["default"] == "tunable/plain"
    assert result["search"]["tried"] > result["search"]["timed"] > len(result["algorithms"])
    assert algorithms(parsed)[OPTIMUM]["check"]["probes"]
    assert statuses(report(algorithms(parsed)[OPTIMUM]["rerun"])) == {OPTIMUM: "pass"}


def test_a_fast_but_wrong_configuration_is_a_finding_and_never_best():
    parsed = report(f"{RUN} {PROBLEM} --search 2", code=1)
    wrong = [name for name, status in statuses(parsed).items() if status == "wrong"]
    assert wrong
    assert all(name.endswith("stages=7") for name in wrong)
    assert parsed["results"][0]["best"] == OPTIMUM


def test_a_crash_in_the_search_is_blamed_and_the_run_ends():
    line = f"{RUN} {PROBLEM} --search 1 --exclude *stages=7"
    parsed = report(line, code=1, env=os.environ | {"PLUGIN_CRASHES": "1"})
    crashed = [name for name, status in statuses(parsed).items() if status == "crashed"]
    assert crashed
    assert all("_unroll=4_" in name for name in crashed)
    assert algorithms(parsed)[parsed["results"][0]["best"]]["time"]["median_us"] < 200
    assert parsed["results"][0]["search"]["finished"]


def test_a_search_without_knobs_says_so():
    assert (
        "no selected algorithm has knobs"
        in run(f"dnnbench --backend cpu {PROBLEM} --search 60").stdout
    )


@pytest.fixture
def plans(tmp_path):
    path = tmp_path / "plans.json"
    run(
        f"{RUN} {PROBLEM},name=a,count=2 --conv c2w8k1s1 --algo plain,{OPTIMUM} --save-plans {path}"
    )
    return path


def test_plans_replay_their_winners_and_nothing_else(plans):
    assert json.loads(plans.read_text())["plans"][0]["id"] == OPTIMUM
    parsed = report(f"{RUN} --plans {plans}")
    assert [statuses(parsed, index) for index in range(2)] == [{OPTIMUM: "pass"}] * 2
    assert (parsed["results"][0]["name"], parsed["results"][0]["count"]) == ("a", 2)
    checked = report(f"{RUN.replace('dnnbench', 'dnncheck', 1)} --plans {plans} {PROBLEM}")
    assert len(checked["results"]) == 1


def test_plans_from_another_setting_are_refused(plans):
    assert (
        "'Tunable 0', but this is 'Tunable 1'"
        in run(f"{RUN} --plans {plans} --device 1", code=2).stderr
    )
    newer = os.environ | {"PLUGIN_LIBRARY_VERSION": "1.1"}
    assert (
        "'tunable 1.0', but this is 'tunable 1.1'"
        in run(f"{RUN} --plans {plans}", code=2, env=newer).stderr
    )
    assert (
        "needs the backend 'tunable'"
        in run(f"dnnbench --backend cpu --plans {plans}", code=2).stderr
    )
    assert "holds no plan for" in run(f"{RUN} --plans {plans} --conv c3w8k1s1", code=2).stderr


def test_a_file_of_plans_is_never_lost(plans):
    before = plans.read_text()
    run(f"{RUN} --plans {plans} --json {plans}", code=2)
    run(f"{RUN} {PROBLEM} --json {plans} --save-plans {plans}", code=2)
    assert "not written" in run(f"{RUN} {PROBLEM} --algo none --save-plans {plans}", code=3).stderr
    assert plans.read_text() == before


def test_graph_launch_is_refused_without_cuda():
    assert "CUDA graphs" in run(f"dnnbench --backend cpu {PROBLEM} --launch graph", code=2).stderr
