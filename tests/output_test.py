"""Reports and timelines."""

import csv
import io
import json
import random
import subprocess

import pytest
from harness import KERNLAP, flowing

SUBJECTS = ["kernel", "transfer", "api", "queue", "build", "memory"]
KEYS = {"name", "count", "timed", "total_ns", "share", "mean_ns", "median_ns", "p99_ns", "min_ns", "max_ns"}
AWKWARD_NAMES = ['say "a,b"', "two\nlines", "</script>", "=SUM(A1)", "@x", "\x1b[2Jgone", "größe 卷积"]


@pytest.mark.parametrize("fake", ["", "stamps=zero"])
@pytest.mark.parametrize("subject", SUBJECTS)
def test_the_three_formats_agree_and_the_table_fits_80_columns(work, subject, fake):
    summary = work.scenario("every-command", "svm", fake=fake).stderr
    rows = work.report(subject)["rows"]
    assert rows
    assert all(row.keys() >= KEYS for row in rows)

    text = work.kernlap("report", work.trace, "--by", subject, "--format", "csv").stdout
    as_csv = [(row["name"], row["count"], row["total_ns"]) for row in csv.DictReader(io.StringIO(text))]
    assert as_csv == [(r["name"], str(r["count"]), "" if r["total_ns"] is None else str(r["total_ns"])) for r in rows]

    table = work.kernlap("report", work.trace, "--by", subject).stdout
    assert all(row["name"] in table for row in rows)
    assert max(len(line) for line in (table + summary).splitlines() if str(work.trace) not in line) <= 80


def test_one_name_can_be_shown_apart_by_options_size_and_device(work):
    work.scenario("variants", fake="devices=2")
    assert work.counts() == {"same": 6}
    assert work.counts("kernel", "--split", "size") == {"same [64 / 64]": 5, "same [128 / auto]": 1}
    assert work.counts("kernel", "--split", "device") == {"same [Fake device 0]": 4, "same [Fake device 1]": 2}
    by_options = work.column("mean_ns", "kernel", "--split", "options")
    assert {name.split()[-1]: mean for name, mean in by_options.items()} == {"-DN=1]": 100, "-DN=2]": 200}
    assert len(work.rows("kernel", "--split", "size,options,device")) == 3


def test_builds_of_one_source_share_a_row(work):
    work.scenario("variants", fake="devices=2")
    builds = {row["options"]: (row["count"], row["errors"], row["kernels"]) for row in work.rows("build").values()}
    assert builds == {"-DN=1": (3, 0, "same"), "-DN=2": (1, 0, "same"), "-bad-option": (1, 1, "")}


def test_long_names_stay_whole_in_data_and_distinct_in_the_table(work):
    names = ["k" * 1000 + middle + "k" * 999 for middle in "ab"]
    work.scenario("kernels", names[0], 1, names[1], 2)
    assert work.counts() == dict.fromkeys(names, 1)
    shown = {line for line in work.kernlap("report", work.trace).stdout.splitlines() if line.startswith("kkk")}
    assert [len(line) for line in shown] == [80, 80]


def test_names_stay_text_in_every_output(work):
    names = [name.encode() for name in AWKWARD_NAMES] + [b"bad\xff\xfe"]
    summary = work.scenario("kernels", *[word for name in names for word in (name, 10)]).stderr
    expected = {*AWKWARD_NAMES, "bad\ufffd\ufffd"}
    assert work.counts().keys() == expected
    assert {item.name for item in work.timeline().slices if item.category == "kernel"} == expected

    for table in (
        summary,
        work.kernlap("report", work.trace).stdout,
        work.kernlap("report", "trace", "--by=build").stdout,
    ):
        assert "\x1b" not in table
        assert "two\\nlines" in table
    cells = {row[0] for row in csv.reader(io.StringIO(work.kernlap("report", "trace", "--format=csv").stdout))}
    assert cells == {
        *["name", 'say "a,b"', "two\nlines", "</script>", "größe 卷积"],
        *["'=SUM(A1)", "'@x", "\\x1b[2Jgone", "bad\\xff\\xfe"],
    }


def test_overlapping_commands_get_lanes_and_every_dependency_an_arrow(work):
    work.scenario("diamond")
    timeline = work.timeline()
    assert sorted((source.name, target.name) for source, target in timeline.arrows) == [
        *[("a", "b"), ("a", "c"), ("b", "d"), ("c", "d")],
        *[("clEnqueueNDRangeKernel", name) for name in "abc"],
        ("clEnqueueTask", "d"),
    ]
    assert {item.track for item in timeline.slices} == {
        "scenario",
        "Queue 2 (Fake device 0)",
        "Queue 2, lane 2 (Fake device 0)",
    }


def test_a_window_keeps_only_what_overlaps_it(work):
    work.scenario("kernels", "early", 1_000_000, "middle", 40_000_000, "late", 1_000_000)
    [middle] = work.timeline().named("middle")
    window = work.timeline("--from", f"{middle.begin + 1000}ns", "--to", f"{(middle.end - 1000) / 1e6}ms")
    assert [item.name for item in window.slices if item.category == "kernel"] == ["middle"]
    for file in ("late.json", "late.html"):
        assert (
            "after the trace's end" in work.kernlap("export", work.trace, "-o", file, "--from", "1h", status=2).stderr
        )
        assert not (work.folder / file).exists()


def test_a_trace_cut_short_gives_what_it_holds(work):
    work.scenario("launches", 5000, 1000, 100)
    [file] = work.files()
    file.write_bytes(file.read_bytes()[:50_000])
    assert 1000 < work.counts()["work"] < 5000
    assert "cut short" in work.warnings()
    assert "cut short" in flowing(work.kernlap("report", work.trace, "--format", "csv").stderr)


def test_garbage_in_an_unsealed_chunk_never_crashes_a_command(work):
    work.scenario("end", "_exit", status=9)
    [file] = work.files()
    original = file.read_bytes()
    generator = random.Random(1)
    for _ in range(40):
        damaged = bytearray(original)
        for _ in range(4):
            damaged[generator.randrange(7000, 20_000)] = generator.randrange(256)
        file.write_bytes(damaged)
        assert json.loads(work.kernlap("report", "trace", "--by", generator.choice(SUBJECTS), "--format=json").stdout)
        work.kernlap("export", work.trace, "-o", "out.pftrace")


def test_a_full_standard_output_is_an_error(work):
    work.scenario("launches", 1, 1, 1)
    with open("/dev/full", "w") as full:
        result = work.call(KERNLAP, "report", "trace", stdout=full, stderr=subprocess.PIPE, status=2)
    assert "cannot write to standard output" in result.stderr
