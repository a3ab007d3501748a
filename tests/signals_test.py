"""A signal does to a program under kernlap what it does to the bare program."""

import os
import signal
import sys

import pytest
from harness import KERNLAP

# Prints each signal as it comes, and ends at SIGUSR2. Those of one kind merge only while they are pending.
LISTENER = """
import os, signal, sys
if sys.argv[1] == "own group":
    os.setpgid(0, 0)
wanted = {signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print(0, flush=True)
while (number := signal.sigwait(wanted)) != signal.SIGUSR2:
    print(int(number), flush=True)
"""


def usual_interrupt():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("group", ["same group", "own group"])
def test_a_signal_reaches_the_program_once(work, send, group):
    with work.start(KERNLAP, "run", "-q", "-o", "trace", sys.executable, "-c", LISTENER, group, process_group=0) as run:
        assert run.stdout.readline() == "0\n"
        os.kill(run.pid, signal.SIGUSR1)  # Once this has been passed on, kernlap has finished starting.
        assert int(run.stdout.readline()) == signal.SIGUSR1
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            send(run.pid, number)
            assert int(run.stdout.readline()) == number
            os.kill(run.pid, signal.SIGUSR1)
            assert int(run.stdout.readline()) == signal.SIGUSR1
        os.kill(run.pid, signal.SIGUSR2)
        assert run.stdout.read() == ""
    assert run.returncode == 0


def test_ctrl_c_stops_a_shell_loop(work):
    loop = (
        """for i in 1 2; do "$0" run -q --force -o trace -- sh -c 'read line; echo ready; read line'; done; echo on"""
    )
    with work.start("bash", "-c", loop, KERNLAP, process_group=0, preexec_fn=usual_interrupt) as shell:
        shell.stdin.write("go\n")
        shell.stdin.flush()
        assert shell.stdout.readline() == "ready\n"
        os.killpg(shell.pid, signal.SIGINT)
        shell.stderr.readline()
        assert shell.communicate()[0] == ""
    assert sorted(file.name for file in work.trace.iterdir()) == ["kernlap.control", "kernlap.manifest"]
