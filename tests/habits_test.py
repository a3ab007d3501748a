"""Recording costs in proportion, and leaves the program as it was, whatever its habits."""

import signal

import pytest
from harness import SCENARIO, THREAD_SANITIZED


@pytest.mark.parametrize(("ending", "status"), [([], 0), ([int(signal.SIGKILL)], 128 + signal.SIGKILL)])
def test_a_polling_loop_is_counted_exactly_in_a_small_trace(work, ending, status):
    work.scenario("poll", 100_000, *ending, status=status)
    assert work.files()[0].stat().st_size < 300_000
    calls = work.rows("api")
    assert (calls["clFlush"]["count"], calls["clGetEventInfo"]["count"]) == (100_000, 200_000)
    polls = calls["clGetEventInfo"]
    assert polls["min_ns"] <= polls["mean_ns"] <= polls["max_ns"] <= polls["total_ns"]
    assert polls["median_ns"] is None
    assert work.query(
        "SELECT sum(coalesce(count, 1)), sum(duration_ns) FROM calls LEFT JOIN folded_calls ON call_id = id "
        "WHERE function = 'clGetEventInfo'"
    ) == [(200_000, polls["total_ns"])]
    assert sum(item.arguments.get("calls", 1) for item in work.timeline().named("clFlush")) == 100_000


@pytest.mark.parametrize("how", ["finish", "wait"])
def test_a_wait_asks_about_a_few_queues_however_many_are_busy(work, how):
    assert int(work.scenario("busy-queues", 1000, how).stdout) < 12 * 1000
    assert work.column("timed") == {"work": 1000}


def test_many_processes_that_lose_records_share_one_warning(work):
    script = 'for i in 1 2 3 4 5 6; do "$0" launches 10 0 1; done'
    work.kernlap("run", "-o", "trace", "--max-size", "100kB", "sh", "-c", script, SCENARIO)
    assert work.warnings().count("--max-size") == 1
    assert "and 4 other files lost" in work.warnings()
    assert " 50 commands among them" in work.warnings()


@pytest.mark.skipif(THREAD_SANITIZED, reason="Writing to a closed descriptor races with every open, by design.")
def test_writes_to_closed_standard_descriptors_fail_and_reach_no_trace(work):
    work.scenario("closed-streams")
    assert work.counts() == {"work": 50_000}
    assert "damaged" not in work.warnings()


def test_a_refused_command_buffer_leaves_nothing_to_wait_for(either):
    assert either.scenario("refused-buffer").stdout == "-59\n"


@pytest.mark.parametrize("out_of_order", [0, 1])
def test_a_command_buffer_is_timed_from_the_end_of_its_wait_list(work, out_of_order):
    work.scenario("buffer-behind", out_of_order, fake="pocl")
    before, buffer = (work.timeline().named(name)[0] for name in ("before", "CommandBufferKHR"))
    assert buffer.begin == before.end
    assert work.column("total_ns")["CommandBufferKHR"] == buffer.end - buffer.begin > 0


@pytest.mark.parametrize("fake", ["nvidia", "rusticl"])
def test_no_queue_is_created_inside_a_call_that_a_callback_may_make(work, fake):
    assert work.scenario("callback-questions", fake=fake).stdout == "0\n"


@pytest.mark.parametrize("tick", [1024, 10_000, 1_000_000])
def test_a_coarse_timer_times_every_command_within_its_call_and_its_wait(work, tick):
    work.scenario("launches", 400, 3000, 20, fake=f"tick={tick}")
    assert work.column("timed") == {"work": 400}
    assert work.report()["devices"][0]["clock_error_ns"] >= tick / 2
    assert "clock of" not in work.warnings()
    assert ("it reads 0 for" in work.warnings()) == (tick > 3000)
    early = "SELECT count(*) FROM commands JOIN calls ON calls.id = call_id WHERE commands.start_ns < calls.start_ns"
    assert work.query(early) == [(0,)]
