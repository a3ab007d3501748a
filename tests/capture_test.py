"""What is recorded, and that the program cannot tell."""

from collections import Counter

import pytest
from harness import SANITIZED, SCENARIO

DRIVERS = ["", "nvidia", "pocl", "rusticl", "oclgrind"]


@pytest.mark.parametrize("fake", [*DRIVERS, "refuses_profiling=1"])
@pytest.mark.parametrize("scenario", ["queue-answers", "invalid-calls", "reference-counts"])
def test_the_program_gets_the_answers_that_it_gets_without_us(either, scenario, fake):
    bare = either.call(SCENARIO, scenario, env={"KERNLAP_FAKE": fake})
    assert bare.stdout
    assert either.scenario(scenario, fake=fake).stdout == bare.stdout


def test_a_failed_enqueue_is_a_call_and_no_command(either):
    either.scenario("invalid-calls")
    assert either.counts() == {}
    launches = either.rows("api")["clEnqueueNDRangeKernel"]
    assert (launches["count"], launches["errors"]) == (5, 5)
    assert "returned an error, so counted only under API calls: clEnqueueNDRangeKernel x5" in either.warnings()


def test_every_kind_of_command_is_recorded_once_with_its_size(either):
    either.scenario("every-command", "svm", "legacy")
    assert either.column("bytes", "transfer") == {
        **{"WriteBuffer": 1000, "ReadBuffer": 4, "CopyBuffer": 100, "FillBuffer": 200, "MapBuffer": 300},
        **dict.fromkeys(["WriteBufferRect", "ReadBufferRect", "CopyBufferRect"], 64),
        **dict.fromkeys(["WriteImage", "ReadImage", "CopyImage", "FillImage", "MapImage"], 128),
        **dict.fromkeys(["CopyImageToBuffer", "CopyBufferToImage"], 128),
        **{"SVMMemFill": 512, "SVMMemcpy": 256, "SVMMap": 128},
        **dict.fromkeys(["UnmapMemObject", "MigrateMemObjects", "SVMUnmap", "SVMMigrateMem"]),
    }
    assert set(either.column("timed", "transfer").values()) == {1}
    assert either.rows("transfer")["WriteBuffer"]["bytes_per_second"] == pytest.approx(1e9)
    assert either.counts("kernel", "--split", "size").keys() >= {
        "work [32 / auto]",
        "work [32x6 / 8x2]",
        "work [1 / 1]",
    }
    assert either.counts() == {"work": 3, "NativeKernel": 1}

    enqueues = sum(count for name, count in either.counts("api").items() if name.startswith("clEnqueue"))
    assert list(either.counts("queue").values()) == [enqueues] == [32]
    kinds = Counter(item.category for item in either.timeline().slices)
    assert (kinds["marker"], kinds["barrier"], kinds["other"]) == (2, 3, 1)
    assert either.warnings() == ""


def test_only_the_programs_own_calls_are_counted(either):
    either.scenario("launches", 25, 1000, 10)
    assert either.counts("api") == {
        **dict.fromkeys(["clGetPlatformIDs", "clGetPlatformInfo", "clCreateContext", "clCreateCommandQueue"], 1),
        **dict.fromkeys(["clCreateProgramWithSource", "clBuildProgram", "clCreateKernel", "clReleaseProgram"], 1),
        **{"clGetDeviceIDs": 2, "clSetKernelArg": 1, "clEnqueueNDRangeKernel": 25, "clFinish": 3},
    }


def test_objects_released_early_keep_their_names_and_times(either):
    either.scenario("early-release")
    assert either.column("total_ns") == {"released": 5000, "after": 7000, "newcomer": 3000}


def test_sixteen_threads_are_counted_exactly(either):
    either.scenario("threads", 16, 400)
    assert either.counts() == either.column("timed") == {"shared": 6400, "own": 6400}
    assert sorted(either.counts("queue").values()) == [400] * 16 + [6400]
    assert either.warnings() == ""


def test_ended_threads_hand_on_their_chunks(work):
    work.scenario("short-threads", 300)
    assert work.counts() == {"work": 300}
    assert work.files()[0].stat().st_size < 200_000


@pytest.mark.parametrize("fake", ["pocl", "nvidia"])
def test_callbacks_may_call_back_in(either, fake):
    either.scenario("callbacks", fake=fake)
    assert either.column("timed") == {"first": 50, "gated": 50, "from_callback": 50}


@pytest.mark.parametrize("fake", DRIVERS)
def test_failed_commands_are_counted_and_not_timed(work, fake):
    assert work.scenario("failure", fake=fake).stdout == "-14\n"
    assert work.counts() == {"fine": 1, "fail": 1, "dependent": 1}
    assert work.column("total_ns")["fail"] is None
    assert "2 commands failed" in work.warnings()


@pytest.mark.parametrize("per_finish", [100, 10**9])
def test_a_million_launches_hold_memory_flat_and_take_under_128_bytes_each(work, per_finish):
    def peaks(launches):
        # AddressSanitizer's quarantine would otherwise grow with the driver's own allocations.
        result = work.run(SCENARIO, "storm", launches, per_finish, env={"ASAN_OPTIONS": "quarantine_size_mb=1"})
        return [int(word) for word in result.stdout.split()]

    launches = 100_000 if SANITIZED else 1_000_000
    memory_before, _ = peaks(launches // 4)
    memory, most_events = peaks(launches)
    assert memory - memory_before < 2048
    assert most_events <= 4097
    assert work.counts() == {"work": launches}
    assert work.files()[0].stat().st_size <= 128 * launches


@pytest.mark.parametrize("queue_properties", [0, 1], ids=["in order", "out of order"])
def test_ten_thousand_gated_commands_add_nothing_to_a_launch(work, queue_properties):
    def queries_and_events(pending):
        return [int(word) for word in work.scenario("gate", pending, queue_properties).stdout.split()]

    few_queries, _ = queries_and_events(1000)
    queries, events = queries_and_events(10_000)
    assert queries <= 1.1 * few_queries
    assert events == 10_001
    assert work.column("timed") == {"gated": 10_000, "free": 1000}


def test_extension_commands_are_timed_or_named_as_unseen(either):
    either.scenario("extensions")
    assert either.column("total_ns") == {"before": 50_000_000, "CommandBufferKHR": 1000}
    assert either.column("bytes", "transfer") == {"MemcpyINTEL": 96, "MemFillINTEL": 48}
    assert "the driver gives them no times" in either.warnings()
    assert "went unseen, because kernlap does not trace them: clEnqueueMysteryFAKE" in either.warnings()


def test_a_command_buffer_over_several_queues_is_counted_without_a_time(either):
    assert either.scenario("wide-buffer").stdout == "0\n"
    row = either.rows()["CommandBufferKHR"]
    assert (row["count"], row["timed"]) == (1, 0)


def test_a_queue_that_cannot_make_events_still_runs_its_commands_and_they_are_counted(either):
    either.scenario("steady-loop", 1000, fake="refuses_events=1")
    assert either.counts() == {"changed": 12, "steady": 12}
    assert either.column("timed") == {"changed": 0, "steady": 0}


def test_each_byte_counts_once_in_the_peak(either):
    either.scenario("memory")
    report = either.report("memory")
    assert (report["peak_bytes"], report["leaked_bytes"], report["leaked_count"]) == (1564, 70, 1)
    assert either.column("bytes", "memory") == {"buffer": 2470, "sub-buffer": 0, "svm": 64}


def test_closing_descriptors_and_changing_folder_harm_neither_side(work):
    work.kernlap("run", "-o", "trace", SCENARIO, "daemon", "data")
    assert work.column("timed") == {"work": 10_000}
    assert (work.folder / "data").read_bytes() == b""


def test_stuck_commands_do_not_keep_later_ones_from_being_collected(work):
    assert int(work.scenario("overtaking").stdout) <= 1001 + 4097
    assert work.column("timed") == {"gated": 0, "free": 20_000}
