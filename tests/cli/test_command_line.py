import os
import pty
import shlex
import subprocess

import pytest
from programs import BUILD, algorithms, command, needs, report, run, statuses, validated

TINY = "--backend cpu --conv c4h8"


@pytest.mark.parametrize("program", ["dnnbench", "dnncheck"])
def test_help_and_version(program):
    assert "Examples:" in run(f"{program} --help").stdout
    assert run(f"{program} --version").stdout.startswith(f"{program} 0.")


def test_the_main_job_names_its_backend_and_ranks_every_algorithm():
    lines = run(f"dnnbench {TINY}").stdout.splitlines()
    assert lines[0].startswith("Backend cpu on ")
    assert sum(line.split()[1:2] == ["pass"] for line in lines) == 4
    assert any(line.startswith("  default: cpu/direct") for line in lines)
    assert lines[-1].startswith("PASSED")


def test_problems_keep_their_order_and_options_need_none():
    parsed = report(
        "dnnbench --conv c2h8 --suite - --backend cpu list --conv c4h8", input="conv c3h8\n"
    )
    assert [result["tensors"]["x"]["shape"][1] for result in parsed["results"]] == [2, 3, 4]
    assert set(statuses(parsed).values()) == {"unchecked", "unsupported"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("dnnbench", "no problem given"),
        ("dnnbench --conv c4h8 --conv c4h8,f61", "unknown attribute 'f61'"),
        ("dnnbench --conv c4h8 --btach 3", "did you mean '--batch'"),
        ("dnnbench --conv c4h8 --batch 0", "--batch '0' applies to no problem"),
        ("dnnbench --conv c4h8 --dtype f16,", "empty value"),
        ("dnnbench --conv c4h8 --backend cudn", "did you mean 'cudnn'"),
        ("dnnbench --conv c4h8 --timeout 0", "--timeout must be a number above 0"),
        ("dnnbench --conv c4h8 --workspace-limit 4XB", "not a size"),
        ("dnnbench --conv c4h8 --json /no/such/dir/r.json", "cannot write /no/such/dir/r.json"),
        ("dnnbench --conv c4h8 --json --verbose", "--json needs a value"),
        ("dnnbench --conv c4h8 --target h100", "--target does not apply to 'dnnbench'"),
        ("dnnbench --suite resnet5", "did you mean 'resnet50'"),
        ("dnnbench lst --conv c4h8", "did you mean 'list'"),
        ("dnncheck fuzz --conv c4h8", "--conv does not apply to 'dnncheck fuzz'"),
        ("dnncheck fuzz --dtype f16,f61", "unknown type 'f61'"),
        ("dnncheck verify", "needs --dir"),
        (f"dnnbench {TINY} --conv n100000c1000h1000", "bytes) for its tensors, but"),
    ],
)
def test_bad_input_is_named_and_nothing_runs(line, message):
    done = run(line, code=2)
    assert message in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("narrowing", ["--algo nothing", "--algo gemm", "--workspace-limit 0"])
def test_work_that_is_wholly_skipped_gives_no_verdict(narrowing):
    assert "NO VERDICT" in run(f"dnnbench {TINY} {narrowing}", code=3).stdout


def test_patterns_select_by_name_or_by_id():
    assert set(algorithms(report(f"dnncheck {TINY} --algo wino*,cpu/direct --exclude *4"))) == {
        "cpu/winograd2",
        "cpu/direct",
    }
    assert set(algorithms(report(f"dnncheck {TINY} --algo default"))) == {"cpu/direct"}


def test_a_rerun_command_repeats_the_result():
    fault = "zoo/direct+dropped-term.0"
    first = algorithms(
        report(f"dnncheck --backend zoo --conv c4h8 --seed 9 --algo {fault}", code=1)
    )[fault]
    program, *words = shlex.split(first["rerun"])
    assert algorithms(report(program, *words, code=1)) == {fault: first}


def test_a_report_replaces_the_file_behind_a_link_and_keeps_odd_names(tmp_path):
    (tmp_path / "r.json").write_text("old")
    (tmp_path / "link").symlink_to("r.json")
    run("dnnbench --conv c0h8 --json link", code=2, cwd=tmp_path)
    assert (tmp_path / "r.json").read_text() == "old"
    run("dnnbench --backend cpu --json link --conv", 'c4h8,name=é "$(x)" <b>', cwd=tmp_path)
    assert validated((tmp_path / "r.json").read_text())["results"][0]["name"] == 'é "$(x)" <b>'
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "r.json"]


def test_a_report_never_overwrites_an_input(tmp_path):
    (tmp_path / "s.txt").write_text("conv c4h8")
    assert "overwrite" in run("dnncheck --suite s.txt --json ./s.txt", code=2, cwd=tmp_path).stderr
    assert (tmp_path / "s.txt").read_text() == "conv c4h8"


def test_a_pattern_that_matches_nothing_is_noted():
    assert "'typo' matched no algorithm" in run(f"dnncheck {TINY} --algo direct,typo").stderr


def on_terminal(**variables):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    line = "dnncheck --backend zoo --conv c4h8 --algo direct+hang --timeout 0.6"
    subprocess.run(command(line), stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        return terminal.read(65536).decode()


def test_colour_and_progress_appear_on_a_terminal_only():
    shown = on_terminal()
    assert "\x1b[31mtimeout" in shown
    assert "\r[----" in shown
    assert "\x1b[31m" not in on_terminal(NO_COLOR="1")
    piped = run(f"dnnbench {TINY}")
    assert "\x1b" not in piped.stdout
    assert piped.stderr == ""


@needs("lib/dnnbench/cuda.so")
def test_an_unusable_gpu_is_an_error_and_no_fallback():
    done = run(
        "dnnbench --conv c4h8 --backend cudnn",
        code=3,
        env={**os.environ, "CUDA_VISIBLE_DEVICES": ""},
    )
    assert "--backend cpu" in done.stderr
    assert done.stdout == ""


def test_the_worker_refuses_to_run_by_hand():
    assert subprocess.run(BUILD / "libexec/dnnbench-worker", capture_output=True).returncode == 2
