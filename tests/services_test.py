"""A program that runs on: --keep, pause, resume, snapshots, top and metrics."""

import contextlib
import fcntl
import os
import pty
import random
import re
import shutil
import signal
import struct
import termios
import time

import pytest
from endurance_test import KILLS, PID, RETURNED, STOP, THREADS, start, wait_until
from harness import KERNLAP, SCENARIO, THREAD_SANITIZED, flowing
from prometheus_client.parser import text_string_to_metric_families


@contextlib.contextmanager
def service(work, *flags, rest=1000):
    """Gives a function that waits for a condition, and the program's progress."""
    process, progress = start(work, rest, *flags)
    with process:
        try:
            wait_until(process, lambda: progress[RETURNED] > 100)
            yield lambda condition: wait_until(process, condition), progress
        finally:
            progress[STOP] = 1
    assert process.returncode == 0


def launches(report):
    """Those that are in the trace, and those that were dropped."""
    dropped = [row for row in report["dropped"] or [] if row["subject"] == "kernel"]
    return sum(row["count"] for row in report["rows"]), sum(row["count"] for row in dropped)


def has_dropped(work):
    return any(work.trace.glob("*.kld"))


def samples(file, metric):
    """As Prometheus's own client reads them."""
    families = text_string_to_metric_families(file.read_text())
    return [(sample.labels, sample.value) for family in families for sample in family.samples if sample.name == metric]


def test_keep_holds_the_latest_stretch_and_the_totals_of_the_rest(work):
    with service(work, "--keep", "200ms", "--metrics", "m.prom", rest=20_000) as (wait, progress):
        wait(lambda: has_dropped(work))
        for _ in range(10):  # These race with the dropping.
            assert not re.search("damaged|cut short|lost", str(work.report()))
        wait(lambda: launches(work.report())[1] > 3 * launches(work.report())[0])
    report = work.report()
    assert sum(launches(report)) == progress[RETURNED]
    assert report["span_ns"] >= 200_000_000
    assert [(row["name"], row["count"] - row["timed"]) for row in report["rows"]] == [("work", 0)]
    [dropped] = (row for row in report["dropped"] if row["subject"] == "kernel")
    assert (dropped["total_ns"], dropped["max_ns"]) == (1000 * dropped["count"], 1000)
    assert work.report("memory")["leaked_count"] == 0
    assert work.query("SELECT count FROM dropped WHERE subject = 'kernel'") == [(dropped["count"],)]
    assert "Before that, in all that --keep has dropped" in work.kernlap("report", work.trace).stdout
    assert sum(value for _, value in samples(work.folder / "m.prom", "kernlap_commands_total")) == progress[RETURNED]


@pytest.mark.skipif(THREAD_SANITIZED, reason="Megabytes come faster than so slow a build can drop them.")
def test_keep_bounds_the_size(work):
    with service(work, "--keep", "2MB", rest=300) as (wait, progress):
        wait(lambda: has_dropped(work) and launches(work.report())[1] > 2 * launches(work.report())[0])
    assert sum(launches(work.report())) == progress[RETURNED]
    assert sum(file.stat().st_size for file in work.trace.iterdir()) < 3_000_000
    assert launches(work.report())[0] > 2000  # Threads that left their chunks nearly empty would keep a few hundred.


def test_a_kill_while_data_is_dropped_leaves_every_launch_counted_once(work):
    moments = random.Random(1)
    for round_number in range(KILLS):
        shutil.rmtree(work.trace, ignore_errors=True)
        process, progress = start(work, 0, "--keep", "40ms", process_group=0)
        with process:
            wait_until(process, lambda: has_dropped(work))
            time.sleep(0.05 * moments.random())
            os.killpg(process.pid, signal.SIGKILL) if round_number % 2 else os.kill(progress[PID], signal.SIGKILL)
            process.communicate()
        report = work.report()
        assert 0 <= sum(launches(report)) - progress[RETURNED] <= THREADS
        assert report["span_ns"] >= 40_000_000
        assert [row["name"] for row in report["rows"]] == ["work"]
        assert not re.search("damaged|cut short|lost", str(report))


def test_pause_and_resume_act_on_a_running_program(work):
    def after_more_launches():
        before = progress[RETURNED]
        wait(lambda: progress[RETURNED] > before + 100)
        return work.counts().get("work", 0)

    with service(work, "--paused") as (wait, progress):
        assert after_more_launches() == 0
        work.kernlap("resume", work.trace)
        assert after_more_launches() > 0
        work.kernlap("pause", work.trace)
        count = after_more_launches()
        assert after_more_launches() == count
        assert "Recording is paused" in work.kernlap("top", work.trace, "-n", 1).stdout
    assert "Recording was paused" in work.warnings()


def test_a_snapshot_is_a_trace_that_stands_still(work):
    with service(work, "--keep", "100ms") as (wait, progress):
        wait(lambda: has_dropped(work))
        before = progress[RETURNED]
        work.kernlap("snapshot", work.trace, "-o", "copy")
        after = progress[RETURNED]
        assert "copy" in work.kernlap("snapshot", work.trace, "-o", "copy", status=2).stderr
    work.trace = work.folder / "copy"
    report = work.report()
    assert before <= sum(launches(report)) <= after + THREADS
    assert "This is a snapshot" in report["warnings"][0]
    assert not re.search("damaged|cut short|lost|did not exit", str(report))


@pytest.mark.parametrize(("limit", "count"), [("5ms", 1), ("1min", 0)])
def test_slow_commands_cause_one_snapshot_at_a_time(work, limit, count):
    work.run_options = ["--snapshot-above", limit, "--quiet"]
    said = work.scenario("launches", 3, 10_000_000, 1).stderr
    copies = list(work.folder.glob("trace.*.kernlap"))
    assert len(copies) == said.count("There is a snapshot") == count
    for work.trace in copies:
        assert re.search(r"snapshot, taken at \S+ because .* took \d", work.warnings())


@pytest.mark.parametrize("command", [["top"], ["pause"], ["resume"], ["snapshot", "-o", "copy"]])
def test_only_a_running_trace_can_be_controlled(work, command):
    assert "does not exist" in work.kernlap(*command, "nothing", status=2).stderr
    assert "trace" in work.kernlap(*command, ".", status=2).stderr
    work.scenario("launches", 1, 1, 1)
    assert "is finished" in work.kernlap(*command, work.trace, status=2).stderr
    if os.geteuid() == 0:
        for path in (work.trace, *work.trace.iterdir()):
            os.chown(path, 65534, -1)
        assert "another user" in work.kernlap(*command, work.trace, status=2).stderr
    assert not (work.folder / "copy").exists()


@pytest.mark.parametrize("text", ["500M", "60", "0s", "-1s", "10kB", "1.2.3MB", "5 parsecs", ""])
def test_a_bad_keep_is_refused(work, text):
    assert "--keep" in work.kernlap("run", "-o", "trace", "--keep", text, "true", status=2).stderr
    assert not work.trace.exists()


def test_top_prints_plain_lines_in_a_pipe(work):
    with service(work):
        text = work.kernlap("top", work.trace, "-n", 2, "--interval", "10ms").stdout
    assert "\x1b" not in text
    for pattern in (r"^Fake device 0: busy \d", "^Idle time, by cause: ", "^Device memory held: ", r"^work +\d+ "):
        assert len(re.findall(pattern, text, re.MULTILINE)) == 2, text


@pytest.mark.parametrize("ending", [b"q", b"\x03"])
def test_top_repaints_a_terminal_and_leaves_it_as_it_was(work, ending):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 8, 70, 0, 0))
    settings = termios.tcgetattr(theirs)
    options = {"stdin": theirs, "stdout": theirs, "start_new_session": True}
    options["preexec_fn"] = lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    with service(work), work.start(KERNLAP, "top", work.trace, "--interval", "20ms", **options) as top:
        screen = b""
        while screen.count(b"\x1b[J") < 3:
            screen += os.read(ours, 4096)
        assert not termios.tcgetattr(theirs)[3] & termios.ECHO
        os.write(ours, ending)
        assert top.wait(20) == 0
    assert termios.tcgetattr(theirs) == settings
    for view in screen.decode().split("\x1b[H")[1:3]:
        lines = re.sub(r"\x1b\[[0-9;]*[a-zA-Z]", "", view).splitlines()
        assert len(lines) < 8
        assert max(map(len, lines)) <= 70
        assert "Fake device 0: busy" in flowing(" ".join(lines))


def test_names_stay_text_in_metrics_and_series_are_bounded(work):
    odd = 'a"b\\c\n\x1b[31m} 1'
    names = [odd, *(f"k{number}" for number in range(150))]
    work.run_options = ["--metrics", "m.prom"]
    work.scenario("kernels", *(word for name in names for word in (name, 2000)))
    work.kernlap("export", work.trace, "-o", "exported.prom")
    for file in (work.folder / "m.prom", work.folder / "exported.prom"):
        counts = {labels["name"]: value for labels, value in samples(file, "kernlap_commands_total")}
        assert (len(counts), sum(counts.values()), counts["(others)"]) == (101, 151, 51)
        assert sum(name.startswith('a"b\\c') and name.endswith("} 1") for name in counts) == 1
        assert "\x1b" not in file.read_text()
        buckets = [value for labels, value in samples(file, "kernlap_command_seconds_bucket") if labels["name"] == "k0"]
        assert buckets[:3] == [0, 1, 1]


def test_metrics_that_cannot_be_written_stop_the_run_before_it_starts(work):
    said = work.kernlap("run", "-o", "trace", "--metrics", "none/m.prom", SCENARIO, status=2).stderr
    assert "none/m.prom" in said
    assert not work.trace.exists()
