"""Names and CPU work from other people's libraries and launchers. Only OpenCV needs a real driver."""

import os
from collections import Counter

import numpy as np
from harness import BUILD, KERNLAP, PROGRAMS, SCENARIO
from onnx_models import Model, pocl_workspace

NVTX_PROGRAM = """
import ctypes, sys, nvtx
three_launches = ctypes.CDLL(sys.argv[1]).run_plugin

@nvtx.annotate("block", color="red")
def block():
    with nvtx.annotate("conv", domain="engine", category="layers", payload=3):
        three_launches()

block()
started = nvtx.start_range("t\\u00eate")
three_launches()
nvtx.end_range(started)
"""

MILLISECOND = 1_000_000


def record(work, annotations, *command, **options):
    return work.kernlap("run", "--force", "-o", work.trace, "--annotations", annotations, "--", *command, **options)


def test_a_python_program_names_its_layers_with_the_nvtx_package(work):
    python = BUILD / "venv/bin/python"
    assert python.exists(), "scripts/test makes this environment"
    work.run(python, "-c", NVTX_PROGRAM, PROGRAMS / "libplugin.so")
    assert work.counts("layer") == {"block": 3, "block/conv": 3, "tête": 3}
    assert work.warnings() == ""


def test_the_tasks_of_onetbb_are_cpu_work_in_the_scope_that_started_them(work):
    work.run(PROGRAMS / "tbb_loop")
    assert work.rows("task")["sort/tbb_parallel_for"]["total_ns"] >= 40 * MILLISECOND
    assert "sort/tbb_parallel_for" in work.rows("layer")
    assert work.warnings() == ""


def test_an_openmp_worker_is_busy_until_it_reaches_the_barrier(work):
    record(work, "openmp", PROGRAMS / "openmp_llvm")
    rows = {name.split("/omp parallel openmp_llvm+0x")[0]: row for name, row in work.rows("task").items()}
    uneven = rows["uneven"]
    assert (uneven["count"], uneven["pieces"]) == (2, 6)
    # With the waits, the pieces would add up to three times the whole.
    assert 400 * MILLISECOND <= uneven["pieces_ns"] < 2 * uneven["total_ns"]
    assert rows["tasks"]["pieces_ns"] >= 60 * MILLISECOND
    assert work.counts("layer") == {"uneven": 2, "tasks": 0}
    assert work.warnings() == ""

    work.run(PROGRAMS / "openmp_llvm")
    assert work.rows("task") == {}


def test_libgomp_is_kept_and_said_to_have_no_ompt(work):
    record(work, "openmp", PROGRAMS / "openmp_gnu")
    assert work.rows("task") == {}
    assert "libgomp, which has no OMPT" in work.warnings()


def test_each_convolution_of_an_opencv_network_gets_its_own_timed_row(tmp_path):
    work = pocl_workspace(tmp_path)
    work.environment |= {"OPENCV_OPENCL_DEVICE": ":CPU:", "OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES": 1}
    model = Model(11)
    value = model.input(np.zeros((1, 3, 8, 8), np.float32))
    names = ["stem", "block.0/conv", "block.1/conv"]
    for name in names:
        weights = model.initializer(np.ones((3, 3, 3, 3), np.float32))
        value = model.node("Conv", value, weights, name=name, kernel_shape=[3, 3], pads=[1] * 4)
    model.output(value, shape=[1, 3, 8, 8])
    model.save(tmp_path / "m.onnx")
    command = [PROGRAMS / "opencv_net", "m.onnx", 8]

    answer = work.call(*command).stdout
    before = set(tmp_path.iterdir())
    assert record(work, "opencv", *command).stdout == answer
    assert set(tmp_path.iterdir()) - before == {work.trace}
    assert Counter(path.suffix for path in work.trace.iterdir()) == {".klt": 1, ".manifest": 1, ".control": 1}
    rows = work.rows("layer")
    for name in names:
        row = rows[f"cv::dnn::Net::forward/{name}"]
        assert row["timed"] == row["count"] >= 2
        assert row["total_ns"] > 0


def test_the_ranks_under_mpirun_give_one_trace(work):
    # The ranks only run side by side, so mpirun needs no remote shell, and no network but the loopback.
    options = [
        "--allow-run-as-root",
        "--oversubscribe",
        "--mca",
        "plm",
        "isolated",
        "--mca",
        "oob_tcp_if_include",
        "lo",
    ]
    command = [KERNLAP, "run", "-o", work.trace, "--", SCENARIO, "launches", 10, 1000, 5]
    work.call("mpirun", *options, "-n", 4, *command, env={"HOME": work.folder, "TMPDIR": work.folder})
    processes = work.report()["processes"]
    assert [(process["rank"], process["host"]) for process in processes] == [(n, os.uname().nodename) for n in range(4)]
    assert sum(work.counts().values()) == 40


def test_the_programs_own_tools_are_started_and_what_they_hide_is_said(work):
    program = PROGRAMS / "own_tools"
    assert work.call(program).stdout == "own NVTX tool\n7\nown OpenMP tool\nregion\n"
    assert work.kernlap("run", "-o", "trace", "--annotations", "openmp", program).stdout == work.call(program).stdout
    assert "an NVTX tool of its own" in work.warnings()
    assert "an OMPT tool of its own" in work.warnings()


def test_a_script_that_turns_openmps_tools_off_gives_a_warning(work):
    work.kernlap("run", "-o", "trace", "--annotations", "openmp", "env", "OMP_TOOL=Disabled", PROGRAMS / "own_tools")
    assert "OMP_TOOL turned" in work.warnings()
