"""compare, --baseline, ab and known failures. No time here comes from a real clock."""

import copy
import json
import os
import shutil

import pytest
from programs import BUILD, TUNABLE, algorithms, needs, report, run

RUN = f"dnnbench --backend {TUNABLE}"


def first(parsed):
    return parsed["results"][0]["algorithms"][0]


def each(parsed):
    return parsed["results"][0]["algorithms"]


def give_status(ones, status):
    for one in ones:
        one.update(status=status, reason="edited")
        del one["time"]


def slow_down(ones, factor, yardstick=None):
    for one in ones:
        one["time"]["median_us"] *= factor
        for part in one["time"]["rounds"]:
            part["samples_us"] = [factor * sample for sample in part["samples_us"]]
            part.update({"arithmetic_us": yardstick} if yardstick else {})


def change_default(parsed):
    slow_down(each(parsed)[1:], 1.3)
    parsed["results"][0]["default"] = each(parsed)[1]["id"]


def kinds(parsed, effect):
    return {one["kind"] for one in parsed["comparison"]["changes"] if one["effect"] == effect}


@pytest.fixture
def compare(clocked, save):
    def with_edits(edit_new, options="", code=0, edit_old=lambda _: None):
        old, new = copy.deepcopy(clocked), copy.deepcopy(clocked)
        edit_old(old)
        edit_new(new)
        return report(f"dnnbench compare {options}", save("old", old), save("new", new), code=code)

    return with_edits


def test_a_report_holds_independent_rounds_and_equals_itself(clocked, compare):
    assert len(first(clocked)["time"]["rounds"]) == clocked["settings"]["rounds"] == 10
    assert kinds(compare(lambda _: None), "same") == {"same"}


@pytest.mark.parametrize(
    ("edit", "kind"),
    [
        (lambda new: give_status(each(new)[1:], "wrong"), "turned wrong"),
        (lambda new: give_status(each(new)[1:], "crashed"), "crashed"),
        (lambda new: new["results"].pop(), "missing problem"),
        (lambda new: give_status(each(new), "unsupported"), "lost its last passing algorithm"),
        (lambda new: first(new).update(deterministic=False), "lost determinism"),
        (lambda new: slow_down(each(new), 1.08), "slower kernel"),
        (change_default, "changed heuristic"),
    ],
)
def test_each_regression_fails_under_its_name(compare, edit, kind):
    assert kinds(compare(edit, code=1), "fails") == {kind}


@pytest.mark.parametrize(
    ("edit", "kind", "word"),
    [
        (lambda new: each(new).pop(), "lost algorithm", "lost-algorithm"),
        (lambda new: first(new).update(workspace_bytes=1 << 20), "workspace grew", "workspace"),
    ],
)
def test_other_changes_are_listed_and_fail_on_request(compare, edit, kind, word):
    assert kinds(compare(edit), "note") == {kind}
    assert kinds(compare(edit, f"--fail-on {word}", code=1), "fails") == {kind}


def test_a_failure_that_the_baseline_had_is_listed_but_a_crash_always_fails(compare):
    def failing(status):
        return lambda parsed: give_status(each(parsed)[1:], status)

    assert kinds(compare(failing("wrong"), edit_old=failing("wrong")), "note") == {"still wrong"}
    compare(failing("wrong"), "--fail-on old-failure", code=1, edit_old=failing("wrong"))
    compare(failing("wrong"), code=1, edit_old=failing("imprecise"))
    compare(failing("crashed"), code=1, edit_old=failing("crashed"))


def test_the_threshold_is_a_percentage(compare):
    compare(lambda new: slow_down(each(new), 1.08), "--threshold 10")
    compare(lambda new: slow_down(each(new), 1.08), "--threshold 6%", code=1)
    assert "ambiguous" in run("dnnbench compare a b --threshold 0.05", code=2).stderr


def test_a_slower_machine_is_inconclusive(compare):
    parsed = compare(
        lambda new: slow_down(each(new), 1.2, yardstick=120),
        code=3,
        edit_old=lambda old: slow_down(each(old), 1, yardstick=100),
    )
    assert kinds(parsed, "inconclusive") == {"slower machine"}


def test_an_incomplete_report_is_inconclusive_and_misses_nothing(compare):
    parsed = compare(lambda new: new.update(complete=False, results=new["results"][:1]), code=3)
    assert kinds(parsed, "inconclusive") == {"incomplete report", "missing problem"}
    compare(lambda _: None, code=3, edit_old=lambda old: old.update(complete=False))


@pytest.mark.parametrize(
    ("edit", "word"),
    [
        (lambda new: new["environment"]["devices"][0].update(name="Other"), "other-device"),
        (lambda new: new["settings"].update(cache="cold"), "other-timing"),
    ],
)
def test_other_settings_are_refused_unless_allowed(clocked, save, compare, edit, word):
    new = copy.deepcopy(clocked)
    edit(new)
    assert word in run("dnnbench compare", save("a", clocked), save("b", new), code=2).stderr
    assert compare(edit, f"--allow {word}")["comparison"]["remarks"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda _: "", "empty"),
        (lambda _: "problem,time\n", "not JSON"),
        (lambda _: '{"context": {}, "benchmarks": []}', "did not write it"),
        (lambda text: text.replace('"schema": 1', '"schema": 2'), "newer"),
        (lambda text: text.replace('"pass"', '"fine"'), "results[0].algorithms[0].status"),
        (lambda text: text.replace('"median_us": ', '"median_us": -'), "not above 0"),
        (lambda text: text.replace("conv n1", "cnov n1"), "cnov"),
    ],
)
@pytest.mark.parametrize("line", ["compare good", "report", "--baseline"])
def test_a_bad_report_is_named_with_its_cause(clocked, save, tmp_path, line, spoil, cause):
    (tmp_path / "bad").write_text(spoil(save("good", clocked).read_text()))
    error = run(f"dnnbench {line} bad", code=2, cwd=tmp_path).stderr
    assert "bad is not a report" in error
    assert cause in error


def test_a_baseline_gates_a_run_after_measuring_suspects_again(clocked, save):
    line = f"{RUN} --baseline {save('old', clocked)}"
    assert len(report(line)["results"]) == 2
    parsed = report(line, code=1, env=os.environ | {"PLUGIN_SLOWDOWN": "1.15"})
    assert parsed["comparison"]["changes"][0]["time"]["ratio"] == pytest.approx(1.15)
    assert parsed["comparison"]["changes"][0]["time"]["new_rounds"] >= 20
    assert kinds(report(f"{line} --conv c4w8k1s1", code=1), "fails") == {"missing problem"}
    run(f"{line} --conv c4w8k1s1 --allow missing")


def test_a_baseline_is_never_overwritten_or_run_on_another_device(clocked, save):
    old = save("old", clocked)
    assert "overwrite" in run(f"{RUN} --baseline {old} --json {old}", code=2).stderr
    assert run(f"{RUN} --baseline {old} --device 1", code=2).stdout == ""
    assert json.loads(old.read_text()) == clocked


@pytest.fixture
def builds(tmp_path):
    for name, file in (("a", TUNABLE), ("b", BUILD / "tests/libslower_plugin.so")):
        (tmp_path / name).mkdir()
        shutil.copy(file, tmp_path / name / "libvendor.so")
    return tmp_path


def test_ab_catches_a_slower_plugin_and_says_what_it_loaded(builds):
    line = "dnnbench ab --backend libvendor.so --conv c4w8k1s1"
    parsed = report(f"{line} --a a --b b", code=1, cwd=builds)
    assert parsed["comparison"]["changes"][0]["time"]["ratio"] == pytest.approx(1.07)
    assert parsed["environment"]["loaded"] == [str(builds / "b/libvendor.so")]
    baseline = parsed["comparison"]["baseline"]
    assert baseline["environment"]["loaded"] == [str(builds / "a/libvendor.so")]
    assert kinds(report(f"{line} --a b --b a", cwd=builds), "improves") == {"faster"}
    assert "same files" in run(f"{line} --a a --b a", cwd=builds).stderr


@needs("lib/dnnbench/onednn.so")
def test_ab_refuses_a_directory_that_it_would_not_load_from(builds):
    line = "dnnbench ab --backend onednn --conv c4h8 --a a --b b"
    assert "none of the libraries" in run(line, code=2, cwd=builds).stderr
    (builds / "a/libdnnl.so.2").touch()
    assert "but the worker loaded" in run(line, code=2, cwd=builds).stderr


FAULTY = "dnncheck --backend zoo --conv c16h8 --algo direct,direct+dropped-tail,direct+crash"


def test_known_failures_stay_visible_and_stale_ones_are_reported(tmp_path):
    known = tmp_path / "known"
    known.write_text(
        "\ufeff# Reviewed\r\n"
        "CONV c16 h8, float32 | direct+dropped-tail | Vendor bug #12 | tail\r\n"
        "conv * | zoo/*crash | crashed,timeout | Vendor bug #13\r\n"
        "* | direct | Fixed long ago\r\n"
    )
    printed = run(f"{FAULTY} --known-failures {known}").stdout
    assert "2 known failures" in printed
    assert f"{known}:4 can go" in printed
    found = algorithms(report(f"{FAULTY} --known-failures {known}"))["zoo/direct+dropped-tail"]
    assert (found["status"], found["known_failure"]) == ("wrong", "Vendor bug #12 | tail")


@pytest.mark.parametrize("line", ["matmul * | * | Other family", "* | * | wrong | Not a crash"])
def test_an_entry_excuses_nothing_else(tmp_path, line):
    (tmp_path / "known").write_text(line)
    run(f"{FAULTY} --known-failures known", code=1, cwd=tmp_path)


@pytest.mark.parametrize("line", ["* | *", "* | * |", "* | * | wrong", "cnov * | * | why"])
def test_a_bad_entry_is_refused_with_its_line(tmp_path, line):
    (tmp_path / "known").write_text(f"\n{line}\n")
    assert "known:2" in run(f"{FAULTY} --known-failures known", code=2, cwd=tmp_path).stderr


def test_a_known_failure_keeps_a_comparison_usable(compare, tmp_path):
    (tmp_path / "known").write_text("conv *w8* | * | Vendor bug")
    options = f"--known-failures {tmp_path / 'known'}"
    parsed = compare(lambda new: give_status(each(new), "wrong"), options)
    assert kinds(parsed, "note") == {"known failure"}


def test_a_known_failure_excuses_no_other_algorithm(clocked, compare, tmp_path):
    best, other = (one["id"] for one in each(clocked))

    def known(algorithm):
        (tmp_path / "known").write_text(f"* | {algorithm} | Vendor bug\n* | typo | Another")
        return f"--known-failures {tmp_path / 'known'}"

    def lose_best(new, factor):
        give_status(each(new)[:1], "wrong")
        slow_down(each(new)[1:], factor)

    compare(lambda new: lose_best(new, 1), known(best))
    parsed = compare(lambda new: lose_best(new, 10), known(best), code=1)
    assert kinds(parsed, "fails") == {"slower kernel"}

    def lose_both(new):
        give_status(each(new)[:1], "unsupported")
        give_status(each(new)[1:], "wrong")

    parsed = compare(lose_both, known(other), 1, lambda old: give_status(each(old)[1:], "wrong"))
    assert kinds(parsed, "fails") == {"lost its last passing algorithm"}
    assert "excuses nothing" in run(f"{RUN} --conv c4w8k1s1 {known(best)}").stdout


def test_a_time_on_one_side_only_is_inconclusive(compare):
    def untime(parsed):
        for one in each(parsed):
            del one["time"]

    assert kinds(compare(untime, code=3), "inconclusive") == {"untimed"}
    assert kinds(compare(lambda _: None, code=3, edit_old=untime), "inconclusive") == {"untimed"}
    parsed = compare(lambda new: new["results"][0].update(default="gone"), code=3)
    assert kinds(parsed, "inconclusive") == {"no timed default"}


def test_closer_threads_could_hide_a_slowdown(compare):
    def barriers(parsed, microseconds):
        for part in first(parsed)["time"]["rounds"]:
            part["barrier_us"] = microseconds

    parsed = compare(lambda new: barriers(new, 0.5), code=3, edit_old=lambda old: barriers(old, 2))
    assert kinds(parsed, "inconclusive") == {"faster machine"}


def test_an_interrupted_run_fails_no_time(compare):
    compare(lambda new: (new.update(complete=False), slow_down(each(new), 1.5)), code=3)


def test_ab_refuses_a_plugin_that_one_side_lacks(builds):
    (builds / "b/libvendor.so").rename(builds / "b/libvendor2.so")
    line = "dnnbench ab --backend a/libvendor.so --conv c4w8k1s1 --a a --b b"
    assert "'b' holds no libvendor.so" in run(line, code=2, cwd=builds).stderr


def test_a_rebuilt_library_is_not_resumed(builds):
    line = "dnnbench --backend a/libvendor.so --conv c4w8k1s1 --json out.json"
    run(f"{line} --junit /dev/full", code=3, cwd=builds)
    shutil.copy(builds / "b/libvendor.so", builds / "a/libvendor.so")
    assert "has changed" in run(f"{line} --resume", code=2, cwd=builds).stderr
