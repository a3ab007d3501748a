"""However a program ends, and whatever becomes of the disk, the program is unharmed and the trace tells."""

import os
import resource
import signal
import time

import pytest
from harness import ARM_ROOT, KERNLAP, SCENARIO, flowing, native


@pytest.fixture(autouse=True, params=[[], ["--stacks"]], ids=["plain", "stacks"])
def with_and_without_stacks(request):
    if ARM_ROOT and not request.param:
        pytest.skip("qemu is slow, and --stacks runs all the same code and more.")
    for name in {"work", "either"} & set(request.fixturenames):
        request.getfixturevalue(name).run_options = request.param


def assert_holds_every_launch(work):
    assert work.counts() == {"finished": 300, "stuck": 7}
    assert work.column("timed") == {"finished": 300, "stuck": 0}
    assert "7 commands unfinished when last seen, so counted but not timed: stuck x7" in work.warnings()


@pytest.mark.parametrize("number", [signal.SIGABRT, signal.SIGSEGV, signal.SIGTERM, signal.SIGKILL, signal.SIGINT])
def test_a_signal_leaves_every_launch(either, number):
    result = either.scenario("end", int(number), status=128 + number)
    assert f"ended by signal {int(number)}" in result.stderr
    assert_holds_every_launch(either)
    assert "did not exit normally" in either.warnings()


@pytest.mark.parametrize("fake", ["", "nvidia", "oclgrind"])
@pytest.mark.parametrize(("how", "status"), [("return", 0), ("_exit", 9)])
def test_an_exit_with_a_gate_unset_does_not_wait(either, fake, how, status):
    either.scenario("end", how, fake=fake, status=status)
    assert_holds_every_launch(either)
    assert ("did not exit normally" in either.warnings()) == (how == "_exit")


@native
@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_interrupting_a_hung_program_names_the_call_that_hung(work, send, number):
    command = (KERNLAP, "run", "-o", "trace", *work.run_options, SCENARIO, "end", "hang")
    with work.start(*command, process_group=0, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        assert process.stdout.readline() == "hanging\n"
        while "Calls that had not returned: clFinish" not in work.warnings():
            time.sleep(0.01)
        send(process.pid, number)
        summary = process.stderr.read()
    assert process.returncode == (-number if send is os.killpg else 128 + number)  # A shell shows both as 128 + n.
    assert "stuck x7" in flowing(summary)
    assert ("had not returned: clFinish in " in flowing(summary)) == bool(work.run_options)
    assert_holds_every_launch(work)


@pytest.mark.parametrize(("fake", "timed"), [("", 5), ("needs_flush=1", 0), ("aborts_at_exit=1,name=Oclgrind", 0)])
def test_exit_collects_what_has_finished_and_flushes_nothing(either, fake, timed):
    either.scenario("leave", fake=fake)
    assert either.counts() == {"work": 5}
    assert either.column("timed") == {"work": timed}


def limited_to(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_a_file_that_cannot_grow_lets_the_program_run_on_and_counts_the_loss(either):
    result = either.scenario("launches", 20_000, 0, 100, **limited_to(200_000))
    assert result.stdout == "done\n"
    kept = either.counts()["work"]
    assert 0 < kept < 20_000
    assert f"{20_000 - kept} commands among them, because it could not grow: File too large" in either.warnings()


@native
def test_no_room_even_for_the_header_is_reported(work):
    result = work.scenario("launches", 10, 0, 100, **limited_to(100))
    assert result.stdout == "done\n"
    assert "could not write its trace" in flowing(result.stderr)


@native
def test_a_trace_removed_during_the_run_changes_nothing_for_the_program(work):
    result = work.run("sh", "-c", 'rm -r trace; "$0" launches 5000 0 100; exit 7', SCENARIO, status=7)
    assert result.stdout == "done\n"
    assert "does not exist" in result.stderr


def test_a_kernel_that_kills_the_process_during_its_enqueue_is_named(either):
    either.scenario("kernels", "fine", 0, "crash", 0, status=128 + signal.SIGKILL)
    assert either.counts() == {"fine": 1}
    assert "Kernels whose enqueue had not returned, and so are not counted: crash." in either.warnings()
