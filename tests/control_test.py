"""Sampling, pauses, the cap on size, and the collector's shortcuts."""

import json

import pytest
from harness import PROGRAMS, SCENARIO, flowing


def record(work, options, *command, **more):
    return work.kernlap("run", "--force", "-o", work.trace, *options.split(), "--", *command, **more)


def explain(work):
    return json.loads(work.kernlap("explain", work.trace, "--format", "json").stdout)


def test_a_sample_counts_all_and_estimates_each_kernel_object_apart(either):
    events = int(record(either, "--sample 32", SCENARIO, "period", 1000).stdout)
    rows = either.rows()
    assert events == rows["first"]["timed"] + rows["mixed"]["timed"]
    assert 800 < events < 1200
    assert 3 < rows["first"]["timed"] < 100  # Not in step with the period.
    assert (rows["first"]["count"], rows["first"]["total_ns"], rows["first"]["mean_ns"]) == (1000, 3_000_000, 3000)
    assert (rows["mixed"]["count"], rows["mixed"]["total_ns"]) == (31_000, 8_000_000)
    assert (rows["mixed"]["estimated"], rows["mixed"]["total_error_ns"]) == (True, 0)
    assert either.column("total_ns", "layer") == {"(no scope)": 11_000_000}


def test_a_sampled_iteration_lasts_until_its_wait_returns(work):
    record(work, "--sample 32", SCENARIO, "launches", 100, 200_000, 5)
    assert work.report()["iterations"][0]["min_ns"] >= 5 * 200_000


def test_sampling_counts_every_short_call_and_times_some(work):
    record(work, "--sample 32", SCENARIO, "storm", 3200, 100)
    row = work.rows("api")["clSetKernelArg"]
    assert row["estimated"]
    assert 100 < row["timed"] < 320
    record(work, "--no-submit", SCENARIO, "storm", 3200, 100)
    assert work.column("timed", "api")["clSetKernelArg"] == row["count"]
    assert work.query("SELECT count(start_ns), count(submitted_ns) FROM commands") == [(3200, 0)]


def test_a_sampled_trace_marks_its_estimates_and_gives_no_busy_time(work):
    summary = record(work, "--sample 4", SCENARIO, "period", 100).stderr
    assert "~300" in summary
    assert "busy time needs every command" in flowing(summary)
    assert "total_error_ns" in work.kernlap("report", work.trace, "--format", "csv").stdout
    report = work.report()
    assert report["devices"][0]["busy_ns"] is None
    assert len(report["warnings"]) == 1
    assert list(work.column("busy_ns", "process").values()) == [None]
    explanation = explain(work)
    assert (explanation["busy_ns"], explanation["idle"], explanation["critical_path"]) == (None, [], [])
    assert "need every command" in explanation["warnings"][0]
    assert "need every command" in flowing(work.kernlap("export", work.trace, "-o", "timeline.json").stderr)


def test_diff_weights_a_sample_by_its_counts(work):
    work.kernlap("run", "-o", "full", "--", SCENARIO, "period", 200)
    record(work, "--sample 4", SCENARIO, "period", 200)
    rows = json.loads(work.kernlap("diff", "full", work.trace, "--by", "queue", "--format", "json").stdout)["rows"]
    assert [row["ratio"] for row in rows] == [pytest.approx(1)]


@pytest.mark.parametrize("scenario", ["invalid-calls", "reference-counts"])
@pytest.mark.parametrize("options", ["--sample 1000000", "--paused"])
def test_the_program_gets_the_same_answers(work, scenario, options):
    assert record(work, options, SCENARIO, scenario).stdout == work.call(SCENARIO, scenario).stdout


@pytest.mark.parametrize("options", ["--sample 1000000", "--paused"])
def test_an_instrument_still_times_everything(work, options):
    assert record(work, options, PROGRAMS / "layers").stdout.split() == ["1", "10", "100", "1000"] * 2


@pytest.mark.parametrize(("options", "states"), [("--paused", "0101"), ("", "1101")])
def test_the_program_starts_and_stops_the_trace(work, options, states):
    assert record(work, options, PROGRAMS / "pausing").stdout == states
    assert work.column("total_ns") == {"seen": 20_000}
    assert work.column("total_ns", "layer") == {"outer": 20_000}
    assert work.warnings().startswith("Recording was paused")
    explanation = explain(work)
    assert {row["cause"]: row["total_ns"] for row in explanation["idle"]}["unknown"] >= 30_000_000
    assert "leak" not in [finding["kind"] for finding in explanation["findings"]]


def test_starting_does_nothing_without_a_trace_or_before_the_delay(work):
    assert work.call(PROGRAMS / "pausing").stdout == "0000"
    assert record(work, "--delay 1h", PROGRAMS / "pausing").stdout == "0000"
    assert work.counts() == {}


@pytest.mark.parametrize(
    ("options", "counts"),
    [("--delay 1h", {}), ("--duration 1ns", {}), ("--delay 1ns --duration 1h", {"work": 10})],
)
def test_only_the_window_is_recorded(work, options, counts):
    result = record(work, options, SCENARIO, "launches", 10, 1, 5)
    assert result.stdout == "done\n"
    assert "no OpenCL calls" not in flowing(result.stderr)
    assert work.counts() == counts


def test_processes_share_the_cap_and_run_on(work):
    storm = f"{SCENARIO} launches 10000 1 1000"
    assert record(work, "--max-size 200kB", "sh", "-c", f"{storm}; {storm}").stdout == "done\n" * 2
    assert sum(file.stat().st_size for file in work.files()) <= 200_000 + 4096
    assert 0 < work.counts()["work"] < 10_000
    lost = 20_000 - work.counts()["work"]
    assert f"{lost} commands among them, because the trace reached its --max-size" in work.warnings()


@pytest.mark.parametrize("option", ["--sample=0", "--delay=5", "--duration=0s", "--max-size=1kB", "--max-size=-5MB"])
def test_a_bad_setting_is_refused(work, option):
    assert option.split("=")[0] in work.kernlap("run", option, "--", "true", status=2).stderr


@pytest.mark.parametrize(("fake", "completes"), [("", 64), ("complete_lag=5", 1000)])
def test_one_question_covers_a_batch_and_a_failure_in_it_is_found(work, fake, completes):
    statuses, asked_complete = map(int, work.scenario("batch", fake=fake).stdout.split())
    assert statuses <= 6
    assert asked_complete == completes
    assert work.column("timed") == {"work": 999, "fail": 0}
    assert "1 command failed" in work.warnings()


def test_only_the_last_release_of_a_context_collects(either):
    assert either.scenario("context-copies").stdout.split() == ["5", "0"]


@pytest.mark.parametrize(("launches", "held"), [(40, ["40", "0"]), (5, ["5", "5"])])
def test_after_a_long_wait_for_many_commands_stamps_are_read_before_the_next(work, launches, held):
    assert work.scenario("long-waits", launches).stdout.split() == held
    assert work.column("timed") == {"work": 2 * (launches + 1)}


def test_a_block_that_a_command_frees_during_a_pause_is_no_leak(work):
    work.kernlap("run", "--paused", "-o", work.trace, SCENARIO, "enqueued-free")
    report = work.report("memory")
    assert (report["peak_bytes"], report["leaked_bytes"]) == (64, 0)


def test_what_the_cap_cut_off_is_neither_a_leak_nor_a_hung_call(work):
    record(work, "--max-size 100kB", SCENARIO, "many-objects")
    report = work.report("memory")
    assert (report["leaked_bytes"], report["leaked_count"], report["rows"][0]["leaked_bytes"]) == (None, None, None)
    record(work, "--max-size 100kB", SCENARIO, "held-up")  # It reaches the cap inside clFinish or an enqueue.
    assert "max-size" in work.warnings()
    assert "not returned" not in work.warnings()
