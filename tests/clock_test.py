"""Device stamps on the host's timeline, from drivers whose clocks and stamps are scripted."""

from itertools import pairwise

import pytest


def assert_causal(work, launches, per_finish):
    """Each kernel lies between its enqueue and its clFinish, and after the kernel before it."""
    timeline = work.timeline()
    kernels, finishes = timeline.named("work"), timeline.named("clFinish")
    assert len(kernels) == len(timeline.arrows) == launches
    for call, kernel in timeline.arrows:
        assert kernel.begin - kernel.arguments["queued_to_start_ns"] >= call.begin
    for index, kernel in enumerate(kernels):
        assert kernel.end <= finishes[index // per_finish].end
    for earlier, later in pairwise(kernels):
        assert earlier.end <= later.begin


@pytest.mark.parametrize("fake", ["pocl", "nvidia", "rate=1.0001", "rate=0.9999", "device_timer=1"])
def test_a_sound_clock_needs_no_warning_and_has_a_bound(work, fake):
    work.scenario("launches", 400, 20_000, 4, 5000, fake=fake)
    assert_causal(work, 400, 4)
    report = work.report()
    assert report["warnings"] == []
    assert report["devices"][0]["clock_error_ns"] > 0
    assert report["rows"][0]["mean_ns"] == pytest.approx(20_000, abs=3)


@pytest.mark.parametrize("step", [-5_000_000_000, -50_000_000, 5_000_000_000])
def test_a_clock_that_steps_is_aligned_anew(work, step):
    work.scenario("launches", 200, 100_000, 20, fake=f"step_at=110,step={step}")
    assert_causal(work, 200, 20)
    assert work.column("total_ns") == {"work": 200 * 100_000}
    assert "jumped or changed pace 1 time" in work.warnings()


def test_a_clock_42_times_too_slow_is_rescaled_with_a_warning(work):
    work.scenario("launches", 100, 1_000_000, 5, fake=f"rate={1 / 42}")
    assert_causal(work, 100, 5)
    assert "42 times too slow" in work.warnings()
    assert work.column("mean_ns")["work"] == pytest.approx(1_000_000, rel=0.01)


@pytest.mark.parametrize(
    ("stamps", "reason"),
    [
        ("zero", "are zero"),
        ("constant", "are zero"),
        ("frozen", "are constant"),
        ("unwritten", "gave no timestamps"),
        ("refused", "gave no timestamps"),
        ("reversed", "out of order"),
        ("overlong", "more time than passed"),
    ],
)
def test_stamps_that_cannot_be_true_are_unknown_with_the_reason(work, stamps, reason):
    work.scenario("launches", 20, 1000, 5, fake=f"stamps={stamps}")
    row = work.rows()["work"]
    assert (row["count"], row["timed"]) == (20, 0)
    assert {value for key, value in row.items() if key.endswith("_ns")} == {None}
    assert reason in work.warnings()
    table = work.kernlap("report", work.trace).stdout
    assert ["work", "20", "0", "unknown", "-", *["unknown"] * 5] in [line.split() for line in table.splitlines()]


def test_zero_stamps_on_barriers_are_no_cause_for_a_warning(work):
    work.scenario("every-command", fake="nvidia")
    [queue] = work.rows("queue").values()
    assert queue["count"] - queue["timed"] == 2
    assert work.warnings() == ""


def test_the_shortest_durations_are_exact_and_zero_is_not_unknown(work):
    work.scenario("kernels", "none", 0, "one", 1, "short", 999, fake="pocl,complete_lag=5000000")
    for key in ("total_ns", "mean_ns", "median_ns", "p99_ns", "min_ns", "max_ns"):
        assert work.column(key) == {"none": 0, "one": 1, "short": 999}
    table = [line.split() for line in work.kernlap("report", work.trace).stdout.splitlines()]
    assert ["none", "1", "0ns", "0.0%", *["0ns"] * 5] in table
    assert work.timeline().named("short")[0].arguments["end_to_complete_ns"] == 5_000_000


def test_a_finish_that_returns_early_does_not_end_the_command(work):
    work.scenario("flush-and-finish", fake="rusticl,stamps=good")
    assert work.column("total_ns") == {"work": 200_000_000}


def test_a_driver_that_stamps_queued_at_the_flush_keeps_its_times(work):
    work.scenario("launches", 2000, 10_000, 100, fake="needs_flush=1,queued_at_flush=1")
    assert_causal(work, 2000, 100)
    assert work.column("total_ns") == {"work": 2000 * 10_000}
    assert work.warnings() == ""
