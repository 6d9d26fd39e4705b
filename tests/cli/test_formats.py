"""`dnnbench report`, and the forms that other programs read."""

import copy
import csv
import io
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from programs import TUNABLE, report, run

NAMES = ['=1+1"; <b>&amp;</script>', "a|b\\|c `d` [e](f) @g $(h)", "Größe \udce9"]
FAULTY = "dnnbench --backend zoo --algo direct,direct+dropped-tail --rounds 1 --max-time 0.001"


def rendered(option, name):
    return run(f"{FAULTY} {option} - --conv", f"c16h8,name={name}", code=1, errors="replace").stdout


def as_text(name):
    return name.replace("\udce9", "\ufffd")


@pytest.mark.parametrize("name", NAMES)
def test_junit_keeps_names_as_text_and_counts_failures(name):
    root = ElementTree.fromstring(rendered("--junit", name))
    assert (root.get("tests"), root.get("failures")) == ("2", "1")
    assert root.find("testsuite").get("name").endswith(as_text(name))
    assert "rerun: dnnbench" in root.find(".//testcase[@name='zoo/direct+dropped-tail']/*").text


@pytest.mark.parametrize("name", NAMES)
def test_csv_has_no_live_formulas(name):
    rows = list(csv.DictReader(io.StringIO(rendered("--csv", name))))
    assert [row["status"] for row in rows] == ["wrong", "pass"]
    assert rows[0]["name"] == ("'" if name.startswith("=") else "") + as_text(name)
    assert float(rows[1]["median_us"]) > 0
    assert all(None not in row and None not in row.values() for row in rows)


@pytest.mark.parametrize("name", NAMES)
def test_markdown_keeps_names_in_their_cell(name):
    tokens = MarkdownIt().enable("table").parse(rendered("--markdown", name))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert cells[0][0].content == "dnnbench: FAILED"
    shown = as_text(name).replace("\\|", "\\ |")
    assert any(
        cell and cell[0].type == "code_inline" and shown in cell[0].content for cell in cells
    )
    assert not {"link_open", "html_inline"} & {part.type for cell in cells for part in cell}


def test_googles_comparer_reads_two_reports(clocked, save, tmp_path):
    script = Path("/usr/share/benchmark/compare.py")
    if not script.exists():
        pytest.skip("libbenchmark-tools is missing")
    slower = copy.deepcopy(clocked)
    for part in slower["results"][0]["algorithms"][0]["time"]["rounds"]:
        part["samples_us"] = [1.5 * sample for sample in part["samples_us"]]
    for name, parsed in (("a", clocked), ("b", slower)):
        run(f"dnnbench report {save(name, parsed)} --gbench {name}.json", cwd=tmp_path)
    line = [sys.executable, script, "--dump_to_json", "d.json", "benchmarks", "a.json", "b.json"]
    subprocess.run(line, check=True, cwd=tmp_path, capture_output=True)
    difference = json.loads((tmp_path / "d.json").read_text())[0]
    assert difference["measurements"][0]["time"] == pytest.approx(0.5)
    assert difference["utest"]["time_pvalue"] < 0.001


def test_a_report_survives_reading_and_writing(clocked, save):
    assert report("dnnbench report", save("a", clocked)) == clocked
    failed = report(f"{FAULTY} --conv c16h8", code=1)
    assert report("dnnbench report", save("b", failed), code=1) == failed


def test_a_comparison_renders_in_every_form_and_again_from_its_json(clocked, save, tmp_path):
    save("old", clocked)
    save("new", clocked | {"results": clocked["results"][1:]})
    forms = "--markdown m --junit j --csv c --html h"
    for line in ("compare old new --json both", "report both"):
        run(f"dnnbench {line} {forms}", code=1, cwd=tmp_path)
        assert all("missing problem" in (tmp_path / name).read_text() for name in "mjch")
        assert ElementTree.parse(tmp_path / "j").getroot().get("failures") == "1"


def test_merging_pools_the_rounds_of_one_setting_and_keeps_others_apart(clocked, save):
    later = copy.deepcopy(clocked)
    plain, tiled = later["results"][0]["algorithms"]
    for part in plain["time"]["rounds"]:
        part["samples_us"] = [201]
    tiled.update(status="wrong", reason="edited")
    a, b = save("a", clocked), save("b", later)
    merged = report("dnnbench report", a, b, a, code=1)
    assert len(merged["results"]) == 2
    wrong, pooled = merged["results"][0]["algorithms"]
    assert (wrong["status"], len(pooled["time"]["rounds"])) == ("wrong", 20)
    other = save("c", report(f"dnnbench --backend {TUNABLE} --conv c4w8k1s1 --device 1"))
    apart = report("dnnbench report", a, other)
    assert [result["source"] for result in apart["results"]] == [str(a), str(a), str(other)]


def test_only_one_form_goes_to_standard_output():
    assert "only one" in run("dnnbench --conv c4h8 --json - --csv -", code=2).stderr
