"""libkernlap in whole programs, with and without `kernlap run`."""

import pytest
from harness import PLAIN_LOADER, PROGRAMS

TIMES = "1 10 100 1000 " * 2


@pytest.mark.parametrize("program", ["layers", "layers_loader_first"])
def test_the_timer_and_the_trace_count_the_same_kernels_once(either, program):
    assert either.run(PROGRAMS / program).stdout == TIMES
    assert either.column("total_ns") == {"loose": 2, "own": 20, "gemm": 200, "bias": 2000}
    assert either.counts("api").get("clGetEventInfo", 0) <= 4


def test_the_timer_needs_no_run_or_says_why_it_does(work):
    no_layers = {"LD_LIBRARY_PATH": PLAIN_LOADER}
    assert work.call(PROGRAMS / "layers").stdout == TIMES
    assert work.call(PROGRAMS / "layers", env=no_layers).stdout == TIMES
    assert work.call(PROGRAMS / "layers_loader_first").stdout == TIMES
    assert "-lkernlap ahead of -lOpenCL" in work.call(PROGRAMS / "layers_loader_first", env=no_layers, status=5).stderr


def test_each_layer_has_its_whole_time_and_the_rest_is_shown(work):
    summary = work.run(PROGRAMS / "layers").stderr
    rows = work.rows("layer")
    assert {name: (row["count"], row["total_ns"], row["self_ns"], row["calls"]) for name, row in rows.items()} == {
        "(no scope)": (2, 2, 2, 0),
        "block": (6, 2220, 20, 2),
        "block/conv": (4, 2200, 2200, 2),
        "block/host": (0, 0, 0, 2),
    }
    assert rows["block"]["share"] == pytest.approx(2220 / 2222)
    assert rows["block/conv"]["data"] == "stride=2"
    assert work.counts("task") == work.column("pieces", "task") == {"block/host/sort": 2}
    assert "block/host/sort" in summary


def test_scopes_and_tasks_nest_in_the_timeline(work):
    work.run(PROGRAMS / "layers")
    timeline = work.timeline()
    block, host, sort, conv = (timeline.named(name)[0] for name in ("block", "host", "sort", "conv"))
    assert block.begin <= conv.begin <= conv.end <= host.begin <= sort.begin <= sort.end <= host.end <= block.end
    assert (conv.category, conv.arguments, sort.category) == ("scope", {"stride": "2"}, "task")
    assert timeline.named("gemm")[0].arguments["layer"] == "block/conv"
