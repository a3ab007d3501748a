"""A long trace is read in parts. KERNLAP_SLICE_RECORDS makes those small, so that these traces count as long."""

import json
import re
import sqlite3
import struct
from contextlib import closing

import pytest
from harness import PROGRAMS, SCENARIO, flowing
from trace_bytes import CHUNK, HEAD, Chunk, chunks_of, in_full

SUBJECTS = ["kernel", "layer", "transfer", "api", "task", "queue", "build", "memory", "process"]
PROGRAMS_AND_SLICES = {
    "every command": ([SCENARIO, "every-command", "svm", "legacy"], 10),
    "memory": ([SCENARIO, "memory"], 10),
    "layers": ([PROGRAMS / "layers"], 10),
    "pauses": ([PROGRAMS / "pausing"], 10),
    "stacks": (["--stacks", PROGRAMS / "sites_in_c"], 10),
    "threads": ([SCENARIO, "threads", 4, 4000], 4000),
    "sampled": (["--sample", 8, SCENARIO, "period", 500], 4000),
}


def record(work, *command):
    work.kernlap("run", "--force", "--quiet", "-o", work.trace, *command)


def whole_and_in_parts(work, records, read):
    whole = read()
    work.environment["KERNLAP_SLICE_RECORDS"] = records
    parts = read()
    del work.environment["KERNLAP_SLICE_RECORDS"]
    return whole, parts


def expected_of(row):
    """Quantiles are within 1%. Each part has a clock fit of its own, so busy times may differ by its error."""
    loose = {"median_ns", "p99_ns", "busy_ns"}
    return {key: pytest.approx(value, rel=0.01 if key in loose else 1e-12) for key, value in row.items()}


@pytest.mark.parametrize("name", PROGRAMS_AND_SLICES)
def test_parts_add_up_to_the_whole(work, name):
    command, records = PROGRAMS_AND_SLICES[name]
    record(work, *command)
    for subject in SUBJECTS + ["site"] * ("--stacks" in command):
        whole, parts = whole_and_in_parts(work, records, lambda by=subject: work.report(by))
        assert (whole["quantile_error"], parts["quantile_error"]) == (0, 0.01)
        assert parts["rows"] == list(map(expected_of, whole["rows"])), subject
        for key in ("span_ns", "warnings", "processes", "peak_bytes", "leaked_bytes"):
            assert parts.get(key) == whole.get(key)


def test_a_loop_in_parts_has_the_same_iterations_account_and_findings(work):
    record(work, SCENARIO, "launches", 20_000, 3000, 100)

    def explain():
        return json.loads(work.kernlap("explain", work.trace, "--format", "json").stdout)

    whole, parts = whole_and_in_parts(work, 8000, explain)
    assert parts["quantile_error"] == 0.01
    for key in ("count", "commands"):
        assert parts["iterations"][0][key] == whole["iterations"][0][key]
    assert parts["wall_ns"] == whole["wall_ns"] == sum(row["total_ns"] for row in parts["account"])
    assert parts["busy_ns"] == pytest.approx(20_000 * 3000, rel=0.001)
    dominant = [[row for row in result["findings"] if row["kind"] == "dominant_kernel"] for result in (whole, parts)]
    assert [row["title"] for row in dominant[1]] == [row["title"] for row in dominant[0]]
    work.environment["KERNLAP_SLICE_RECORDS"] = 8000
    assert "medians and percentiles are within 1%" in flowing(work.kernlap("report", work.trace).stdout)
    rows = json.loads(work.kernlap("diff", work.trace, work.trace, "--format", "json").stdout)["rows"]
    assert [(row["name"], row["ratio"]) for row in rows] == [("work", 1)]


def test_exports_in_parts_have_each_command_once(work):
    record(work, SCENARIO, "threads", 3, 2000)

    def exported():
        work.kernlap("export", work.trace, "-o", "trace.sqlite")
        with closing(sqlite3.connect(work.folder / "trace.sqlite")) as database:
            assert database.execute("PRAGMA foreign_key_check").fetchall() == []
            rows = database.execute("SELECT name, count(*), sum(duration_ns) FROM named_commands GROUP BY 1").fetchall()
            calls = database.execute("SELECT count(*) FROM calls").fetchall()
        timeline = work.timeline()
        work.kernlap("export", work.trace, "-o", "trace.prom")
        counters = re.findall("^kernlap_command.*", (work.folder / "trace.prom").read_text(), re.MULTILINE)
        slices = sorted((item.category, item.name) for item in timeline.slices if item.category in ("kernel", "api"))
        return rows, calls, slices, sum(start.category == "api" for start, _ in timeline.arrows), counters

    whole, parts = whole_and_in_parts(work, 2000, exported)
    assert sum(row[1] for row in whole[0]) == 12_000
    assert parts == whole


def test_a_window_at_the_end_leaves_the_rest_unread(work):
    record(work, SCENARIO, "launches", 100_000, 0, 100)
    window = f"--from=-{work.report()['span_ns'] // 20}ns"
    expected = work.counts("kernel", window)
    with work.files()[0].open("r+b") as file:
        file.seek(HEAD + 2 * CHUNK + 1000)
        file.write(b"damage")
    work.environment["KERNLAP_SLICE_RECORDS"] = 20_000
    assert "1 damaged chunk" in work.warnings()
    report = work.report("kernel", window)
    assert ({row["name"]: row["count"] for row in report["rows"]}, report["warnings"]) == (expected, [])


def test_a_steady_loop_takes_at_most_32_bytes_for_each_launch(work):
    record(work, SCENARIO, "launches", 100_000, 1000, 100)
    assert work.files()[0].stat().st_size <= 32 * 100_000


@pytest.mark.parametrize("options", [[], ["--sample", 3, "--no-submit"]])
def test_short_forms_mean_what_the_manual_says(work, options):
    record(work, *options, SCENARIO, "period", 20)
    [file] = work.files()
    contents = file.read_bytes()
    [short] = chunks_of(contents)
    full = in_full(Chunk(short))
    assert len(full) > 2 * len(short)
    before = work.query("SELECT * FROM commands JOIN calls ON calls.id = call_id"), work.rows("api")
    file.write_bytes(contents[:HEAD] + (b"KCHK" + struct.pack("<IQ", len(full), 0) + full).ljust(CHUNK, b"\0"))
    assert (work.query("SELECT * FROM commands JOIN calls ON calls.id = call_id"), work.rows("api")) == before
