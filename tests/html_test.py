"""The HTML report, in headless Chromium."""

import json
import re

import numpy as np
import pytest
from browser import Browser
from harness import PROGRAMS, SANITIZED, marked
from onnx_models import Model, pocl_workspace, run_model

KERNELS = "#device .table:first-of-type"
ROW_HEIGHT = 22


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    try:
        browser.attach()
        yield browser
    finally:
        browser.close()


@pytest.fixture
def show(work, browser):
    """Exports and opens a page. The test fails if that page ever logs anything or asks for anything."""
    file = work.folder / "out.html"

    def check():
        assert browser.problems == []
        assert [url for url in browser.requests if not url.startswith("data:")] == [file.as_uri()]

    def export_and_open(*arguments, **options):
        work.kernlap("export", *(arguments or [work.trace]), "-o", file)
        browser.open(file, **options)
        check()
        return browser

    yield export_and_open
    check()


def rows(page, table):
    """By their first cell, and then by heading."""
    headings = page.texts(f"{table} th")
    cells = page.each(f"{table} tbody tr", "[...node.cells].map((cell) => cell.textContent)")
    return {row[0]: dict(zip(headings, row, strict=True)) for row in cells}


def view(page):
    """The timeline's length and beginning, in nanoseconds."""
    [text] = page.texts("#timeline output")
    units = {"ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9}
    return [float(number) * units[unit] for number, unit in re.findall(r"([\d.]+) (\w+)", text)]


def last_row(page):
    """A point in the middle of the timeline's last row."""
    [box] = page.each("canvas", "(node.scrollIntoView({block: 'center'}), node.getBoundingClientRect().toJSON())")
    return box["x"] + box["width"] / 2, box["bottom"] - ROW_HEIGHT / 2


def test_tables_show_the_reports_figures_and_sort(work, show):
    work.scenario("kernels", "k10", 999, "k2", 2_500_000, "k1", 0, "k10", 1)
    page = show()
    shown = rows(page, KERNELS)
    assert [(name, row["count"], row["total"]) for name, row in shown.items()] == [
        ("k2", "1", "2.50 ms"),
        ("k10", "2", "1.00 µs"),
        ("k1", "1", "0 ns"),
    ]
    assert shown["k10"]["distribution"].startswith("1 ns to 999 ns")
    for heading, order in [("name", "k1 k2 k10"), ("name", "k10 k2 k1"), ("max", "k2 k10 k1"), ("max", "k1 k10 k2")]:
        page.click(f"{KERNELS} th button", heading)
        assert list(rows(page, KERNELS)) == order.split()
    assert page.each("meta[http-equiv]", "node.content")[0].startswith("default-src 'none'")


def test_the_timeline_has_a_row_for_a_clock(work, show):
    clock = work.folder / "sys/class/devfreq/<b>gpu"
    clock.mkdir(parents=True)
    (clock / "cur_freq").write_text("600000000\n")
    work.environment["KERNLAP_SENSORS"] = work.folder / "sys"
    work.scenario("kernels", "long", 2_000_000_000)
    page = show()
    page.mouse("Moved", *last_row(page))
    assert page.texts("#tooltip strong") == ["600"]
    assert page.texts("#tooltip dd")[0] == "Clock MHz (<b>gpu)"


def test_the_timeline_zooms_moves_and_describes_a_slice(work, show):
    work.scenario("kernels", "long", 200_000_000)
    [kernel] = work.timeline().named("long")
    page = show(work.trace, "--from", f"{kernel.begin}ns", "--to", f"{kernel.end}ns")
    assert "The timeline shows" in page.texts("#timeline .note")[0]
    x, y = last_row(page)
    page.mouse("Moved", x, y)
    assert page.texts("#tooltip strong") == ["long"]
    details = dict(zip(page.texts("#tooltip dt"), page.texts("#tooltip dd"), strict=True))
    assert (details["duration"], details["critical path"]) == ("200 ms", "yes")

    picture = page.each("canvas", "node.toDataURL()")
    page.mouse("Wheel", x, y, deltaX=0, deltaY=-240, modifiers=2)
    length, begin = view(page)
    whole = kernel.end - kernel.begin  # On the host's clock, which the fit lets differ from the device's by 0.1%.
    assert length == pytest.approx(whole / 2, abs=50_000 if length < 100e6 else 500_000)  # It shows three digits.
    assert page.each("canvas", "node.toDataURL()") != picture
    page.mouse("Pressed", x, y, button="left", clickCount=1)
    page.mouse("Moved", x - 100, y, button="left")
    page.mouse("Released", x - 100, y, button="left", clickCount=1)
    assert view(page)[1] > begin
    page.press("w")
    assert view(page)[0] == pytest.approx(whole / 4, abs=50_000)
    page.press("0")
    assert view(page)[0] == 200e6


def test_the_layer_tree_folds_and_fits_a_narrow_screen(work, show):
    work.run(PROGRAMS / "layers")
    page = show(width=360)
    totals = {name: row["total"] for name, row in rows(page, "#layers").items()}
    assert totals == {"(no scope)": "2 ns", "▾block": "2.22 µs", "conv": "2.20 µs", "host": "0 ns"}
    page.click("#layers td button", "▾")
    assert list(rows(page, "#layers")) == ["(no scope)", "▸block"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_names_stay_text(work, show):
    plain = ["</script><b>x", "<!--<script>", "<img src=x onerror=console.log(1)>", "\"'`${x}{data}\\", "__proto__"]
    work.scenario("kernels", *[word for name in [*plain, "卷积", "\x1b[2J\n", b"bad\xff"] for word in (name, 10)])
    page = show(work.trace, work.trace)
    expected = {*plain, "卷积", "\\x1b[2J\\n", "bad\\xff"}
    assert rows(page, KERNELS).keys() == rows(page, "#comparison > .table:first-of-type").keys() == expected
    assert page.texts("img, b") == []


def test_an_empty_trace_and_one_without_stamps_say_so(work, show):
    work.run("true")
    assert "no OpenCL calls" in show().texts("#summary")[0]
    work.scenario("launches", 3, 1000, 1, fake="stamps=zero")
    page = show()
    assert "No command has usable timestamps" in page.texts("#summary")[0]
    assert set(page.texts("#warnings p")) >= set(work.report()["warnings"])
    row = rows(page, KERNELS)["work"]
    assert (row["count"], row["timed"], row["total"], row["median"]) == ("3", "0", "unknown", "unknown")


def test_two_traces_are_compared_and_the_rest_shows_the_second(work, show):
    work.scenario("kernels", *["slowed", 100_000] * 30, "gone", 10)
    work.trace.rename(work.folder / "old")
    work.scenario("kernels", *["slowed", 400_000] * 30, "new", 10)
    page = show("old/", work.trace)
    assert "Before is the first trace, old." in page.texts("header")[0]
    compared = rows(page, "#comparison > .table:first-of-type")
    assert {name: row["verdict"] for name, row in compared.items()} == {
        "slowed": "slower",
        "gone": "removed",
        "new": "added",
    }
    assert rows(page, KERNELS).keys() == {"slowed", "new"}


def test_a_long_run_has_part_of_its_timeline_and_all_of_its_figures(work, show):
    work.scenario("launches", 30_000, 1000, 1)
    page = show()
    assert "Perfetto" in page.texts("#timeline .note")[0]
    assert rows(page, KERNELS)["work"]["count"] == "30,000"
    slices = page.each("#data", "JSON.parse(node.text).timeline.tracks.flatMap((track) => track.slices).length")
    assert 20_000 < slices[0] <= 50_000
    findings = json.loads(work.kernlap("explain", work.trace, "--format", "json").stdout)["findings"]
    assert page.texts(".finding h3 span:first-child") == [finding["title"] for finding in findings]


@pytest.mark.skipif(SANITIZED, reason="On the fake driver a layer takes no time, and PoCL is not sanitized")
def test_a_model_has_a_roofline(work, show):
    model = Model(17)
    value = model.input(np.ones((1, 2, 4, 4), np.float32))
    value = model.node("Conv", value, model.initializer(np.ones((3, 2, 1, 1), np.float32)), name="/stem/Conv")
    model.output(model.node("Relu", value, name="relu"))
    run_model(pocl_workspace(work.folder), model, "--runs", 3, "-o", work.trace)
    page = show()
    assert len(page.texts(".roofline circle")) == 1
    statuses = {name: row["status"] for name, row in rows(page, "#model table").items()}
    assert statuses == {"/stem/Conv": "executed", "relu": "fused"}


def test_the_page_leads_with_the_answer_and_then_the_kernels_under_the_scripts_name(work, show):
    (work.folder / "python3.11").symlink_to(PROGRAMS / "scenario")
    work.run("./python3.11", "steady-loop", 20_000_000)
    page = show()
    assert page.texts("h1") == ["steady-loop"]
    sections = page.each("section", "node.id")
    assert sections[0] == "findings"
    assert sections.index("device") < sections.index("timeline")


def test_the_flame_graph_has_widths_by_time_and_zooms(work, show):
    work.run_options = ["--stacks"]
    work.run(PROGRAMS / "sites_in_c")
    page = show()

    def boxes():
        return dict(page.each("#device-flames button", "[node.textContent, node.getBoundingClientRect().toJSON()]"))

    file, line = marked("helper", "sites.c")
    caller = f"main (sites.c:{marked('blur', 'sites.c')[1]})"
    whole = boxes()
    total = sum(row["total_ns"] for row in work.report("site")["rows"])
    assert whole["blur"]["width"] / whole["all"]["width"] == pytest.approx(30_000_000 / total, abs=0.002)
    assert whole[caller]["top"] < whole[f"launch (sites.c:{line})"]["top"] < whole["blur"]["top"]
    assert f"At: launch ({file}:{line})" in page.texts(".finding .site")
    assert rows(page, "#source .table:first-of-type")[f"launch (sites.c:{line})"]["total"] == "30.0 ms"

    leaves = page.texts("#idle-flames .leaf")
    page.click("#idle-flames .leaf", leaves[0])
    assert page.texts("#idle-flames .leaf") == leaves[:1] != leaves
    page.click("#idle-flames button", "all")
    assert page.texts("#idle-flames .leaf") == leaves
