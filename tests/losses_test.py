"""No command destroys data, and whatever a run misses, it records or says."""

import os
import signal
import time

import pytest
from harness import KERNLAP, PROGRAMS, SANITIZED, SCENARIO, flowing

DAEMON = PROGRAMS / "daemon"
ONE_LAUNCH = (SCENARIO, "launches", 1, 1000, 1)
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="Only root can change its user.")


def test_force_refuses_a_trace_that_is_being_written(work):
    with work.start(KERNLAP, "run", "-q", "-o", "trace", SCENARIO, "midway", "echo half; read line") as first:
        assert first.stdout.readline() == "half\n"
        assert "still writing" in work.run(*ONE_LAUNCH, status=2).stderr
        first.communicate("go on\n")
    assert work.counts() == {"work": 10_000}


def test_a_background_child_is_named_and_its_trace_is_kept_for_it(work):
    os.mkfifo(work.folder / "gate")
    result = work.run("sh", "-c", '"$0" midway "echo >gate; cat gate" >/dev/null 2>&1 &', SCENARIO)
    assert "running: " in result.stderr
    assert "made no OpenCL calls" not in result.stderr
    (work.folder / "gate").read_text()
    assert "still writing" in work.run(*ONE_LAUNCH, status=2).stderr
    assert "Still running" in work.warnings()
    (work.folder / "gate").write_text("go on")
    while "Still running" in work.warnings():
        time.sleep(0.01)
    assert work.counts() == {"work": 10_000}


def test_a_moved_trace_goes_on_growing_and_gets_later_processes(work):
    result = work.run("sh", "-c", '"$0" midway "mv trace moved"; mkdir trace; "$0" launches 7 0 1', SCENARIO)
    assert list(work.trace.iterdir()) == []
    work.trace = work.folder / "moved"
    assert f"kernlap report {work.trace}" in result.stderr
    assert work.counts() == {"work": 10_007}
    assert [file.name for file in work.trace.iterdir() if file.name.startswith(".")] == []


def test_a_program_that_clears_its_environment_is_recorded(either):
    assert "made no OpenCL calls" not in either.run(DAEMON, "clearenv").stderr
    assert either.counts("api") == {"clGetPlatformIDs": 1}
    assert "cleared its environment" in either.warnings()


def test_a_process_without_a_folder_is_said_to_be_missing_but_not_on_its_own_descriptor(work):
    result = work.run("sh", "-c", 'rm -r trace; "$0" stderr=data', DAEMON)
    assert "1 process was not recorded, because daemon cannot create its file" in result.stderr
    assert (work.folder / "data").read_text() == ""


@as_root
@pytest.mark.skipif(SANITIZED, reason="A sanitizer's runtime must come before any preloaded library.")
def test_a_process_of_another_user_is_said_to_be_missing_by_the_run_and_by_reports(work):
    # With the recorder loaded first, because that user may be unable to read the build.
    recorder = {"LD_PRELOAD": PROGRAMS.parent / "lib/libkernlap.so"}
    result = work.kernlap("run", "-q", "-o", "trace", DAEMON, "setuid", env=recorder)
    assert "1 process was not recorded" in result.stderr
    assert "made no OpenCL calls" not in result.stderr
    assert "Permission denied" in work.warnings()


@as_root
def test_a_quiet_run_says_what_was_lost_after_a_change_of_user(work):
    leaks = {"ASAN_OPTIONS": "detect_leaks=0"}  # The checker may not trace a process that has changed its user.
    result = work.kernlap("run", "-q", "-o", "trace", SCENARIO, "midway", "setuid", env=leaks)
    assert f"{10_000 - work.counts()['work']} commands among them" in result.stderr
    assert "start kernlap as that user" in result.stderr


def test_one_bad_file_is_named_and_the_others_are_read(work):
    work.run("sh", "-c", '"$0" launches 3 0 1; "$0" launches 3 0 1', SCENARIO)
    bad = work.files()[0]
    with bad.open("r+b") as file:
        file.write(b"progress: working\n")
    assert work.counts() == {"work": 3}
    assert f"{bad.name} is not a kernlap trace, or its header has been overwritten" in flowing(work.warnings())


def test_an_export_does_not_replace_its_input(work):
    work.run(*ONE_LAUNCH)
    work.trace = work.files()[0].rename(work.folder / "process.json")
    assert "own inputs" in work.kernlap("export", "process.json", "-o", "./process.json", status=2).stderr
    assert work.counts() == {"work": 1}


@pytest.mark.parametrize("given", ["out/output_0.npy", "x=out/output_0.npy"])
def test_saved_outputs_do_not_replace_an_input(work, given):
    (work.folder / "out").mkdir()
    (work.folder / "out/output_0.npy").write_text("mine")
    assert "own inputs" in work.kernlap("model", "m.onnx", "--input", given, "--save-outputs", "out", status=2).stderr
    assert (work.folder / "out/output_0.npy").read_text() == "mine"


@pytest.mark.parametrize(("number", "name"), [(signal.SIGTERM, "out.json"), (signal.SIGHUP, "out.sqlite")])
def test_an_export_that_a_signal_ends_leaves_no_draft(work, number, name):
    work.kernlap("run", "-q", "-o", "trace", SCENARIO, "launches", 30_000, 0, 100)
    usual = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    statuses = []
    while -number not in statuses:  # It may finish before the signal comes.
        assert len(statuses) < 20
        with work.start(KERNLAP, "export", "trace", "-o", name, **usual) as export:
            while export.poll() is None and not any(work.folder.glob(".kernlap-*")):
                pass
            export.send_signal(number)
        statuses.append(export.returncode)
        assert {file.name for file in work.folder.iterdir()} <= {"trace", name}
