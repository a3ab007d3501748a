"""Other people's programs, and our scenarios, on PoCL."""

import json
import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from harness import BUILD, PROGRAMS, SCENARIO, Workspace, flowing

PYOPENCL_PROGRAM = """
import numpy, pyopencl, pyopencl.array
queue = pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()))
values = pyopencl.array.to_device(queue, numpy.arange(1000, dtype=numpy.float32))
for _ in range(5):
    values = values * 0.5 + 1
print(pyopencl.array.sum(values).get(), queue.properties)
"""


@pytest.mark.parametrize(
    "command",
    [["clpeak", "-p", 0, "-d", 0, "--kernel-latency"], [sys.executable, "-W", "ignore", "-c", PYOPENCL_PROGRAM]],
    ids=["clpeak", "pyopencl"],
)
def test_output_is_unchanged_and_launches_match_another_layers_count(pocl, command):
    def without_timings(text):
        return re.sub(r"[\d.]+ us", "", text)

    bare = pocl.call(*command, env={"OPENCL_LAYERS": PROGRAMS / "libother_layer.so"})
    assert without_timings(pocl.run(*command).stdout) == without_timings(bare.stdout)
    assert sum(pocl.column("timed").values()) == bare.stderr.count("other layer saw a launch") > 0
    assert pocl.warnings() == ""


@pytest.mark.parametrize("scenario", ["queue-answers", "invalid-calls"])
def test_answers_are_unchanged(pocl, scenario):
    assert pocl.scenario(scenario, "spare-pocl").stdout == pocl.call(SCENARIO, scenario, "spare-pocl").stdout != ""


def test_every_transfer_is_timed(pocl):
    pocl.scenario("every-command")
    assert list(pocl.column("timed", "transfer").values()) == [1] * 17


def test_callbacks_and_threads_are_counted_exactly(pocl):
    pocl.scenario("callbacks")
    assert pocl.counts() == {"first": 50, "gated": 50, "from_callback": 50}
    pocl.scenario("threads", 16, 100)
    assert pocl.column("timed") == {"shared": 1600, "own": 1600}


def test_an_exit_with_work_in_flight_does_not_wait(pocl):
    pocl.scenario("end", "return")
    assert pocl.column("timed") == {"finished": 300, "stuck": 0}


def test_the_doctor_trusts_pocl(pocl):
    assert "Timestamps can be trusted" in flowing(pocl.kernlap("doctor").stdout)


@pytest.mark.parametrize(
    ("example", "expected"),
    [("events", "sum 1001000 scale took"), ("own_parts", "misses 7 7 7 7 0.0% lookups"), ("from_c", "frame: complete")],
)
def test_the_guides_examples_work(pocl, example, expected):
    assert expected in flowing(pocl.call(BUILD / "examples" / example).stdout)


def test_stamps_can_be_asked_for_after_their_queue_has_gone(tmp_path):
    oclgrind = Workspace(tmp_path, OCL_ICD_VENDORS="/usr/lib/oclgrind/liboclgrind-rt-icd.so", MALLOC_PERTURB_=165)
    assert oclgrind.scenario("stamps-after-release").stdout == oclgrind.call(SCENARIO, "stamps-after-release").stdout


def test_a_sub_device_does_not_inherit_from_one_that_was_released(pocl):
    pocl.scenario("sub-devices")
    pocl.kernlap("export", "trace", "-o", "run.sqlite")
    with closing(sqlite3.connect(pocl.folder / "run.sqlite")) as database:
        units = database.execute(
            "select compute_units from queues join devices on devices.id = device_id order by queues.id"
        )
        assert [row[0] for row in units][1:] == [1] * 6 + [2] * 6


def test_a_command_buffer_is_timed_from_its_start_although_pocls_event_is_not(pocl):
    pocl.scenario("command-buffer")
    row = pocl.rows()["CommandBufferKHR"]
    assert (row["count"], row["timed"]) == (5, 5)
    assert row["min_ns"] > 20_000  # No processor fills 32 MB faster. The event alone lasts under a microsecond.
    assert "EnqueueMarker" not in str(pocl.counts("api"))


def test_a_program_that_its_link_callback_retains_keeps_its_build(pocl):
    pocl.scenario("link-callback")
    assert pocl.query("SELECT count(DISTINCT build_id) FROM kernels") == [(2,)]


def test_the_pausing_example_leaves_its_warm_up_out(pocl):
    pocl.kernlap("run", "--paused", "-o", "trace", BUILD / "examples/pausing")
    assert pocl.counts() == {"answer": 100}


def test_the_guide_quotes_only_code_that_is_compiled():
    root = Path(__file__).parent.parent
    examples = flowing(" ".join(file.read_text() for file in root.glob("examples/*.c*")))
    quotes = re.findall(
        r"```c(?:pp)?\n(.*?)```", "".join(page.read_text() for page in root.glob("docs/*.md")), re.DOTALL
    )
    assert quotes
    assert [quote for quote in quotes if flowing(quote) not in examples] == []


def test_the_timers_see_clblast_and_agree_with_the_trace(pocl):
    def samples(profile, instrument):
        [tree] = [node for node in json.loads(profile)["instruments"] if node["name"] == instrument]
        [layer] = tree["children"]
        return {(layer["name"], leaf["name"].split()[0]): leaf["samples"] for leaf in layer["children"]}

    command = (BUILD / "examples/clblast_layers", "0", "json")
    profile = pocl.run(*command).stdout
    kernels = samples(profile, "kernel_timer")
    assert samples(pocl.call(*command).stdout, "kernel_timer").keys() == kernels.keys()
    assert len(kernels) == 2
    timeline = pocl.timeline()
    for (layer, name), times in kernels.items():
        traced = [(item.arguments["layer"], item.arguments["duration_ns"]) for item in timeline.named(name)]
        assert traced[1:] == [(layer, time) for time in times]
    loops = [item.end - item.begin for item in timeline.named("clip") if item.category == "task"]
    assert samples(profile, "scheduler_timer") == {("head", "clip"): loops[1:]}


def test_one_source_compiled_twice_and_linked_is_marked_and_can_be_split(pocl):
    pocl.scenario("link-variants")
    assert "2 different programs" in pocl.rows("kernel")["same"]["note"]
    assert sorted(pocl.counts("kernel", "--split", "options").values()) == [1, 1]
    assert "same options" not in flowing(pocl.kernlap("explain", pocl.trace).stdout)
