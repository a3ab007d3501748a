"""`kernlap replay` on PoCL, with Oclgrind as the counter, the checker and a second driver."""

import json
import re
import shutil
import sys
from contextlib import closing

import pytest
from browser import Browser
from harness import LAUNCHES, flowing

COUNTED = LAUNCHES.parent / "counted.cl"
FAULTS = LAUNCHES.parent / "faults.cl"
SMOOTH = """#define TAPS 32
kernel void smooth(global const float* in, global float* out) {
  float total = 0;
  for (int k = 0; k < TAPS; ++k) total += in[get_global_id(0) + k] * exp(-0.01f * k * k + 0 * in[k]);
  out[get_global_id(0)] = total;
}
"""


def capture(work, source, choice="all", items=1024, **options):
    (work.folder / "program.cl").write_text(source)
    work.run_options = ["--capture", choice]
    work.run(sys.executable, LAUNCHES, "each_kernel", "program.cl", items, **options)


def edited(work, text, **options):
    folder = work.folder / "my edits"
    folder.mkdir(exist_ok=True)
    (folder / "edit.cl").write_text(text, **options)
    return "--source", folder / "edit.cl"


def test_operations_and_bytes_equal_a_count_by_eye(pocl):
    capture(pocl, COUNTED.read_text())
    by_eye = re.findall(r"void (\w+)\(.*// ([\d.]+) operations, (\d+) bytes", COUNTED.read_text())
    answer = pocl.replay()
    assert len(by_eye) == 10
    assert {row["name"]: (row["operations"], row["bytes"]) for row in answer["rows"]} == {
        name: (1024 * float(operations), 1024 * int(size)) for name, operations, size in by_eye
    }
    [unrolled] = (row["lines"] for row in answer["rows"] if row["name"] == "sum")
    accesses = [(line["executions"], line["requests"], line["sectors"]) for line in unrolled if line["requests"]]
    assert accesses == [(16 * 1024, 16 * 32, 16 * 32 * 4), (1024, 32, 32 * 4)]
    assert answer["first_mismatch"] is None
    assert all(row["bit_for_bit"] and row["median_ns"] > 0 and row["original_ns"] > 0 for row in answer["rows"])


def test_each_simulated_group_sees_its_own_linear_ids(pocl):
    source = "kernel void k(global float* in, global float* out) { size_t i = ID; if (i < 100) out[i] += 1; }"
    capture(pocl, "#ifndef ID\n#define ID get_global_id(0)\n#endif\n" + source)
    assert pocl.replay("--options", "-cl-std=CL2.0 -DID=get_global_linear_id()")["rows"][0]["operations"] == 100


def test_a_large_launch_is_counted_on_some_groups_and_marked_as_estimated(pocl):
    capture(pocl, COUNTED.read_text(), "sum", 1 << 18)
    [row] = pocl.replay()["rows"]
    assert (row["operations"], row["bytes"], row["estimated"]) == (32 << 18, 68 << 18, True)
    assert "Work: about 8.39M floating-point operations" in pocl.kernlap("replay", pocl.trace).stdout


def test_each_planted_fault_is_named_first_with_its_line(pocl):
    capture(pocl, FAULTS.read_text())
    expected = {"healthy": None}
    for number, line in enumerate(FAULTS.read_text().splitlines(), 1):
        if declared := re.match(r"kernel void (\w+)", line):
            kernel = declared[1]
        if fault := re.search(r"// fault: (\w+)", line):
            expected[kernel] = (fault[1], None if declared else number)
    rows = pocl.replay("--check", status=1)["rows"]
    assert {row["name"]: next(((it["kind"], it["line"]) for it in row["advice"]), None) for row in rows} == expected


def test_the_check_finds_a_read_past_the_end_in_the_last_group(pocl):
    capture(
        pocl,
        "kernel void k(global const float* in, global float* out) {\n"
        "  const size_t i = get_global_id(0);\n  out[i] = in[64 * i + 64] > 2;\n}",
    )
    text = flowing(pocl.kernlap("replay", pocl.trace, "--check", status=1).stdout)
    assert "1. source.cl:3: Invalid read of size 4 at global memory" in text


def test_a_wrong_result_on_another_driver_is_traced_to_its_kernel(pocl):
    plain = "kernel void {}(global const float* in, global float* out) {{ out[get_global_id(0)] = in[0]; }}\n"
    wrong = """typedef float real;
        kernel void second(global const real* in, global real* result) {
          result[get_global_id(0)] = 1;
        #ifndef POCL_DEVICE_ADDRESS_BITS
          if (get_global_id(0) % 100 == 37) result[get_global_id(0)] = 1.25f;
        #endif
        }\n"""
    capture(pocl, plain.format("first") + wrong + plain.format("third"))
    answer = pocl.replay("--device", "oclgrind", status=1)
    assert {row["name"]: row["matches"] for row in answer["rows"]} == {"first": True, "second": False, "third": True}
    assert answer["first_mismatch"] == "second"
    [mismatch] = (row["mismatch"] for row in answer["rows"] if row["mismatch"])
    expected = {"argument_name": "result", "type": "float32", "index": 37, "count": 10, "largest_error": 0.25}
    assert mismatch == mismatch | expected


def test_a_reordered_sum_matches_unless_the_tolerance_is_zero(pocl):
    capture(pocl, SMOOTH)
    backwards = edited(pocl, SMOOTH.replace("k = 0; k < TAPS; ++k", "k = TAPS - 1; k >= 0; --k"))
    [row] = pocl.replay(*backwards)["rows"]
    assert (row["matches"], row["bit_for_bit"]) == (True, False)
    assert row["interval"][0] <= row["ratio"] <= row["interval"][1]
    assert pocl.replay(*backwards, "--tolerance", 0, status=1)["first_mismatch"] == "smooth"


@pytest.mark.parametrize("saving", [{"encoding": "utf-8-sig", "newline": "\r\n"}, {"newline": "\r"}])
def test_an_edit_is_read_as_any_editor_saves_it(pocl, saving):
    capture(pocl, SMOOTH)
    [row] = pocl.replay(*edited(pocl, "// é\n" + SMOOTH, **saving))["rows"]
    assert row["bit_for_bit"]
    assert [(it["kind"], it["file"], it["line"]) for it in row["advice"]] == [("costly_function", "edit.cl", 5)]


def test_bad_edits_end_in_a_cause(pocl):
    capture(pocl, SMOOTH)

    def said(text, status, *flags, **options):
        done = pocl.kernlap("replay", pocl.trace, *edited(pocl, text, **options), *flags, status=status)
        return flowing(done.stdout + done.stderr)

    assert re.search(r"edit.cl:5:.*undeclared identifier 'totl'", said(SMOOTH.replace("= total", "= totl"), 2))
    assert "Save it as UTF-8" in said(SMOOTH, 2, encoding="utf-16")
    assert "cannot find the kernel 'smooth'" in said(SMOOTH.replace("smooth", "other"), 1)
    assert "takes 3 arguments, and the capture has 2" in said(SMOOTH.replace("* out", "* out, int more"), 1)
    assert "crashed with signal 11" in said(SMOOTH.replace("out[get", "out[(1L << 44) + get"), 1)
    forever = SMOOTH.replace("float total = 0;", "float total = 0; while (((volatile global float*)in)[0] < 2) {}")
    assert "did not end within 2s" in said(forever, 1, "--timeout", "2s")


def test_a_sweep_has_a_row_for_each_candidate_and_only_right_ones_win(pocl):
    capture(pocl, SMOOTH.replace("= total;", "= total;\n#if BREAK\nout[1L << 44] = 0;\n#endif"), items=1 << 14)
    rows = pocl.replay("--sweep", "--local", 64, "--options", "-D TAPS=2,32 -DBREAK=1,0")["rows"]
    assert [(row["options"], row["matches"], row["error"] is not None) for row in rows] == [
        ("-DTAPS=32 -DBREAK=0", True, False),
        ("-DTAPS=2 -DBREAK=0", False, False),
        ("-DTAPS=2 -DBREAK=1", False, True),
        ("-DTAPS=32 -DBREAK=1", False, True),
    ]
    assert "Add --sweep" in pocl.kernlap("replay", pocl.trace, "--options", "-DTAPS=2,32", status=2).stderr


def test_a_sweep_of_local_sizes_rejects_those_that_change_the_output(pocl):
    capture(
        pocl,
        "kernel void k(global float* in, global float* out) { out[get_global_id(0)] = get_local_size(0) < 64; }",
        items=128,
    )
    rows = pocl.replay("--sweep")["rows"]
    assert {row["local_size"][0]: row["matches"] for row in rows if row["local_size"]} == {
        4: False,
        8: False,
        16: False,
        32: False,
        64: True,
        128: True,
    }


def test_a_kernel_that_crashed_the_program_can_be_checked(pocl):
    capture(pocl, "kernel void k(global float* in, global float* out) {\n out[1L << 44] = 1;\n}", status=139)
    text = flowing(pocl.kernlap("replay", pocl.trace, "--check", status=1).stdout)
    assert "it crashed with signal 11" in text
    assert "source.cl:2: Invalid write of size 4" in text


def test_without_oclgrind_it_says_what_is_missing(pocl):
    capture(pocl, SMOOTH)
    (pocl.folder / "bin").mkdir()
    for tool in ("ld", "as"):
        (pocl.folder / "bin" / tool).symlink_to(shutil.which(tool))
    pocl.environment["PATH"] = pocl.folder / "bin"
    answer = pocl.replay()
    assert [(row["matches"], row["operations"]) for row in answer["rows"]] == [(True, None)]
    assert "Oclgrind is not installed" in answer["warnings"][0]
    assert "Oclgrind is not installed" in pocl.kernlap("replay", pocl.trace, "--check", status=2).stderr


def test_the_page_shows_the_counts_beside_the_source_as_text(pocl):
    hostile = "// </td></table><script>document.title = 'ran'</script><img src=x>"
    capture(pocl, SMOOTH.replace("in[k]);", "in[k]); " + hostile))
    pocl.kernlap("replay", pocl.trace, "-o", "page.html")
    with closing(Browser(pocl.folder)) as browser:
        browser.attach()
        browser.open(pocl.folder / "page.html")
        cells = browser.evaluate(
            "[...document.getElementById(document.querySelector('li a').hash.slice(1)).cells].map(it => it.textContent)"
        )
        assert (cells[1], cells[3]) == ("100%", "4")
        assert cells[4].endswith(hostile)
        assert browser.evaluate("document.querySelectorAll('script, img').length") == 0


def test_damaged_captures_get_status_2_and_paths_stay_inside(pocl):
    capture(pocl, SMOOTH)
    [path] = (pocl.trace / "captures").glob("*.json")
    whole = path.read_text()
    data = pocl.trace / "captures/data" / json.loads(whole)["memories"][0]["before"]
    shutil.copy(data, pocl.folder / "outside.bin")

    def complaint():
        return pocl.kernlap("replay", pocl.trace, status=2).stderr

    for text, cause in [
        (whole[:200], "is damaged"),
        (whole.replace(data.name, "../../../outside.bin"), "is not the name of a data file"),
        (whole.replace('"offset": 0', '"offset": 4', 1), "an argument lies outside its memory"),
        (whole.replace('"version": 1', '"version": 2'), "Use a newer kernlap"),
    ]:
        path.write_text(text)
        assert cause in complaint()
    path.write_text(whole)
    data.write_bytes(bytes(data.stat().st_size))
    assert "its contents have changed" in complaint()
    data.unlink()
    data.symlink_to(pocl.folder / "outside.bin")
    assert "is missing, or is a link" in complaint()


def test_captures_in_version_1_of_the_format_still_replay(pocl):
    text = pocl.kernlap("replay", LAUNCHES.parent.parent / "data/capture_1", "--device", 0).stdout
    assert "6 of 6 match the program's output." in text


def test_a_launch_that_changed_nothing_is_said_to_prove_little(pocl):
    capture(pocl, SMOOTH, "smooth:2")
    assert "an edit that skips work would match too" in flowing(pocl.kernlap("replay", pocl.trace).stdout)


def test_an_edit_replaces_the_unit_of_a_linked_program_that_has_the_kernel(pocl):
    pocl.run_options = ["--capture", "all"]
    pocl.run(sys.executable, LAUNCHES, "linked")
    edit = '#include "twice.h"\nkernel void doubled(global float* x) { x[get_global_id(0)] *= twice(1) + 1; }'
    assert pocl.replay(*edited(pocl, edit))["rows"][0]["bit_for_bit"]
