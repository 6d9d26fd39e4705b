"""--shard, and the merging of shards. scripts/slurm-check does the same under Slurm."""

import json

import pytest
from programs import report, run, statuses

SWEEP = "dnncheck --backend cpu --suite smoke --repeat 1"


def verdicts(parsed):
    return {result["problem"]: statuses(parsed, i) for i, result in enumerate(parsed["results"])}


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    directory = tmp_path_factory.mktemp("shards")
    for i in range(1, 5):
        run(f"{SWEEP} --shard {i}/4 --json", directory / str(i))
    return [directory / str(i) for i in range(1, 5)]


def test_shards_from_any_hosts_merge_to_the_single_run(shards, save):
    moved = json.loads(shards[0].read_text())
    moved["environment"]["host"] = "another"
    merged = report("dnnbench report", save("moved", moved), *shards[1:])
    assert verdicts(merged) == verdicts(report(SWEEP))
    assert "sources" not in merged
    assert sum(len(json.loads(one.read_text())["results"]) for one in shards) == len(
        merged["results"]
    )


def test_a_missing_shard_fails_the_merge_until_it_arrives(shards, tmp_path):
    printed = run(
        "dnnbench report", *shards[:2], shards[3], "--json", tmp_path / "m", code=1
    ).stdout
    assert "shard 3/4" in printed
    run("dnnbench report", shards[0], shards[0], code=1)
    run("dnnbench compare", tmp_path / "m", tmp_path / "m", code=1)
    run("dnnbench report", tmp_path / "m", shards[2])


def test_shards_of_another_sweep_are_refused(shards, tmp_path):
    for options in (
        "--shard 1/3",
        "--shard 1/4 --seed 1",
        "--shard 1/4 --algo default",
        "--shard 1/4 --deterministic",
        "",
    ):
        run(f"{SWEEP} {options} --json", tmp_path / "other")
        refused = run("dnnbench report", *shards[1:], tmp_path / "other", code=2)
        assert "not shards of one sweep" in refused.stderr


def test_shards_are_balanced_by_cost():
    line = "dnnbench list --backend cpu --suite deepbench --shard"
    loads = [sum(one["flops"] for one in report(line, f"{i}/4")["results"]) for i in range(1, 5)]
    assert max(loads) < 1.2 * min(loads)


def test_there_may_be_more_shards_than_problems(tmp_path):
    for i in (1, 2):
        run(
            f"dnnbench --backend cpu --conv c1w4 --rounds 1 --shard {i}/2 --json", tmp_path / str(i)
        )
    assert len(report("dnnbench report", tmp_path / "1", tmp_path / "2")["results"]) == 1


@pytest.mark.parametrize("text", ["0/4", "5/4", "4", "1/0", "a/b"])
def test_a_bad_shard_is_refused(text):
    assert "--shard" in run(f"{SWEEP} --shard {text}", code=2).stderr
