"""Scopes, and recording a block. Each test needs a process in which OpenCL has not been used."""

import json
import textwrap

import pytest
from harness import KERNLAP

SETUP = """
import kernlap, numpy as np, pyopencl as cl
{}
context = cl.create_some_context(False)
queue = cl.CommandQueue(context)
kernel = cl.Kernel(cl.Program(context, "kernel void add(global int* x) {{ x[get_global_id(0)] += 1; }}").build(), "add")
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(64, "i"))
def launch(times=1):
    for _ in range(times):
        kernel(queue, (64,), None, buffer)
def show(recording, by="kernel"):
    frame = recording.trace.report(by=by)
    print(dict(zip(frame.name, zip(frame["count"].tolist(), frame.timed.tolist()))), recording.trace.warnings)
"""


def script(body, attach="kernlap.attach()"):
    return SETUP.format(attach) + textwrap.dedent(body)


BLOCKS = """
    launch(2)
    for times in (3, 5):
        with kernlap.profile() as recording:
            launch(times)
        launch()
        show(recording)
    cl.enqueue_copy(queue, result := np.empty(64, "i"), buffer)
    print(result[0], queue.properties)
"""
BLOCKS_PRINT = ["{'add': (3, 3)} []", "{'add': (5, 5)} []", "12 0"]


def test_a_block_has_its_own_commands_on_an_earlier_queue(python):
    assert python(script(BLOCKS)).splitlines() == BLOCKS_PRINT


@pytest.mark.parametrize("option", ["--quiet", "--stacks", "--sample=100"])
def test_blocks_work_under_run_and_leave_its_trace_whole(python, work, option):
    assert python(script(BLOCKS, ""), KERNLAP, "run", option, "-o", work.trace, "--").splitlines() == BLOCKS_PRINT
    assert work.counts() == {"add": 12}


def test_a_block_that_comes_first_needs_no_attach_and_can_be_kept(python, work):
    body = textwrap.indent(script("launch(2)", ""), "    ")
    python(f"import kernlap\nwith kernlap.profile('trace'):\n{body}")
    assert work.counts() == {"add": 2}
    assert work.counts("api")["clCreateContext"] == 1


@pytest.mark.parametrize("call", ["kernlap.attach()", "kernlap.profile().__enter__()"])
def test_it_says_when_it_is_too_late(python, call):
    printed = python(script(f"try:\n    {call}\nexcept kernlap.Error as error:\n    print(error)", ""))
    assert "too late to get in" in printed


def test_scopes_nest_decorate_and_survive_ending_out_of_order(python):
    printed = python(
        script("""
        import json, threading
        decorated = kernlap.scope("function")(launch)
        def steps():
            with kernlap.scope("generator"):
                yield
        with kernlap.profile() as recording:
            with kernlap.scope("outer"):
                decorated(2)
                (thread := threading.Thread(target=decorated)).start()
                thread.join()
            next(suspended := steps())
            with kernlap.scope("later"):
                launch()
                suspended.close()
                launch()
        print(json.dumps(recording.trace.commands().layer.tolist()))
        """)
    )
    assert json.loads(printed) == ["outer/function", "outer/function", "function", "generator/later", "later"]


def test_misuse_raises_and_the_next_block_works(python):
    printed = python(
        script("""
        try:
            with kernlap.profile() as recording:
                for misuse in (lambda: recording.trace, kernlap.profile().__enter__, lambda: kernlap.scope(launch)):
                    try:
                        misuse()
                    except kernlap.Error as error:
                        print(error)
                raise KeyError
        except KeyError:
            with kernlap.profile() as recording:
                launch()
            show(recording)
        """)
    )
    causes = ["not ready until", "another profile()", "needs a name", "{'add': (1, 1)}"]
    assert all(cause in line for cause, line in zip(causes, printed.splitlines(), strict=True))
