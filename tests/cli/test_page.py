"""The HTML report in headless Chromium."""

import shutil

import pytest
from programs import run

webdriver = pytest.importorskip("selenium.webdriver")
pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs Chromium")
NAME = "</script><img src=x onerror=document.title=1>"


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    for argument in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage"):
        options.add_argument(argument)
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver
        assert driver.get_log("browser") == []


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "r.html"
    line = "dnnbench --backend cpu,zoo --algo cpu/*,direct+dropped-tail --rounds 2 --max-time 0.001"
    run(f"{line} --html {path} --matmul m8n8k8 --conv", f"c16h8,name={NAME}", code=1)
    return path.as_uri()


def select(browser, selector):
    return browser.find_elements("css selector", selector)


def texts(browser, selector):
    return [element.text for element in select(browser, selector)]


def test_the_verdict_comes_first_and_names_stay_text(browser, failed):
    browser.get(failed)
    assert texts(browser, "main > :first-child h1") == ["FAILED"]
    assert NAME in texts(browser, "#problems td")
    assert (browser.title, select(browser, "img")) == ("dnnbench: FAILED", [])
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_every_chart_has_marks(browser, failed):
    browser.get(failed)
    select(browser, "#problems .link")[1].click()
    figures = {figure.text.split("\n")[0]: figure for figure in select(browser, "figure")}
    assert list(figures) == [
        "Time per layer",
        "Default against best",
        "Roofline",
        "Where the errors of zoo/direct+dropped-tail lie",
        "Time against workspace",
        "Sample distributions",
        "Error against allowance",
    ]
    assert all(select(figure, ".mark") for figure in figures.values())
    assert "GFLOP/s" in figures["Roofline"].text
    assert "NaN" not in select(browser, "main")[0].get_attribute("innerHTML")


def test_a_rerun_command_can_be_copied(browser, failed):
    browser.get(failed)
    browser.execute_script("navigator.clipboard.writeText = async (text) => { self.got = text }")
    select(browser, "#attention button[title]")[0].click()
    assert browser.execute_script("return self.got").startswith("dnnbench --matmul b1m8n8k8")


def test_it_follows_the_dark_scheme(browser, failed):
    colours = set()
    for scheme in ("light", "dark"):
        feature = {"name": "prefers-color-scheme", "value": scheme}
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [feature]})
        browser.get(failed)
        colours.add(select(browser, "body")[0].value_of_css_property("background-color"))
    assert len(colours) == 2


def test_many_problems_are_paged_sorted_and_filtered(browser, clocked, save, tmp_path):
    result = clocked["results"][0]
    many = [result | {"problem": f"conv c4w{i}k1s1", "count": i} for i in range(1, 2001)]
    path = save("many", clocked | {"results": many})
    run(f"dnnbench compare {path} {path} --html {tmp_path / 'r.html'}")
    browser.get((tmp_path / "r.html").as_uri())
    assert len(select(browser, "#problems tbody tr")) == 25
    count = next(one for one in select(browser, "#problems th button") if one.text == "Count")
    count.click()
    count.click()
    assert "w2000k" in texts(browser, "#problems .link")[0]
    select(browser, "#problems input")[0].send_keys("CONV w77k")
    assert texts(browser, "#problems .link") == ["conv n1c4w77k1s1,f32,ncw,fwd"]
