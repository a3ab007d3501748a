"""Kills at random moments, and a long run. KERNLAP_KILLS and KERNLAP_MINUTES make them as long as a release needs."""

import mmap
import os
import random
import re
import signal
import time
from pathlib import Path

import pytest
from harness import KERNLAP, SANITIZED, SCENARIO

KILLS = int(os.environ.get("KERNLAP_KILLS", "10"))
MINUTES = float(os.environ.get("KERNLAP_MINUTES", "0"))
THREADS = 4
PID, RETURNED, STOP = range(3)


def start(work, rest, *flags, **options):
    """Starts the scenario, and returns its process and the numbers that it shares."""
    with open(work.folder / "progress", "w+b") as file:
        file.truncate(24)
        progress = memoryview(mmap.mmap(file.fileno(), 24)).cast("q")
    program = (SCENARIO, "endure", "progress", THREADS, rest)
    command = (KERNLAP, "run", "--quiet", "--force", *flags, "-o", "trace", *program)
    return work.start(*command, **options), progress


def wait_until(process, condition):
    while not condition():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.001)


def kill_once(work, delay, flags):
    process, progress = start(work, 0, *flags)
    with process:
        wait_until(process, lambda: progress[PID])
        time.sleep(delay)
        os.kill(progress[PID], signal.SIGKILL)
    report = work.report()
    # A thread may have been killed after the record and before it counted the return.
    assert 0 <= sum(row["count"] for row in report["rows"]) - progress[RETURNED] <= THREADS
    assert not re.search("damaged|cut short|lost", str(report))


@pytest.mark.parametrize("flags", [[], ["--stacks"]], ids=["plain", "stacks"])
def test_a_kill_at_any_moment_leaves_every_launch_that_had_returned(either, flags):
    moments = random.Random(1)
    for _ in range(KILLS):
        kill_once(either, 0.1 * moments.random() ** 2, flags)


def usage(pid):
    """Its own memory, its mappings of the trace, and its descriptors. Libraries' pages come and go."""
    private = int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    chunks = Path(f"/proc/{pid}/maps").read_text().count(".klt")
    return private * 1024, chunks, len(os.listdir(f"/proc/{pid}/fd"))


@pytest.mark.skipif(SANITIZED, reason="The sanitizers keep freed memory.")
def test_a_long_run_holds_memory_and_descriptors_flat_and_counts_exactly(work):
    driver = {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd", "POCL_CACHE_DIR": work.folder} if MINUTES else {}
    process, progress = start(work, 20_000 if MINUTES else 0, env=driver)
    with process:
        try:
            wait_until(process, lambda: progress[RETURNED] > 20_000)
            # The least of several, because the recorder opens its file for a moment to grow it.
            first = [min(column) for column in zip(*(usage(progress[PID]) for _ in range(20)), strict=True)]
            time.sleep(60 * MINUTES)
            wait_until(process, lambda: progress[RETURNED] > 400_000)
            last = [min(column) for column in zip(*(usage(progress[PID]) for _ in range(20)), strict=True)]
        finally:
            progress[STOP] = 1
    print(f"{progress[RETURNED]} launches. Bytes, chunks and descriptors: {first} early, {last} at the end.")
    assert last[0] - first[0] < 1_000_000
    assert last[1] <= 3 * THREADS
    assert last[2] <= first[2]
    assert process.returncode == 0
    assert work.counts() == work.column("timed") == {"work": progress[RETURNED]}


@pytest.mark.skipif(SANITIZED, reason="The sanitizers have their own heap.")
def test_released_objects_leave_only_their_place_in_a_hash_table(work):
    left = dict(line.split() for line in work.scenario("many-objects").stdout.splitlines())
    assert {kind: int(size) < 50 for kind, size in left.items()} == dict.fromkeys(
        ("buffer", "event", "queue", "command_buffer", "program", "kernel"), True
    ), left


def test_events_do_not_pile_up_behind_a_collection_that_is_held_up(work):
    assert int(work.scenario("held-up").stdout) == 101
    assert work.column("timed") == {"first": 1, "meanwhile": 20_000}


def test_a_queue_and_a_program_are_remembered_while_others_keep_them_alive(work):
    assert work.scenario("revival").stdout == "0\n"
    launches = work.query(
        "SELECT queue_id, options FROM commands JOIN kernels ON kernels.id = kernel_id"
        " JOIN builds ON builds.id = build_id"
    )
    assert launches == [(launches[0][0], "-DREVIVED")] * 2
