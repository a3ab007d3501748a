"""`run --stacks` on C and C++: the exact line, or unknown, and never another."""

import resource
import select
import shutil
import signal
import socket
from pathlib import Path

import pytest
from harness import KERNLAP, PROGRAMS, SCENARIO, THREAD_SANITIZED, flowing, marked, native, place

IN_C = PROGRAMS / "sites_in_c"
SITES = PROGRAMS / "sites"
UNKNOWN = (None, None, None)
ODD = marked("odd", "odd_stacks.cpp")


def places(work, by, *options):
    return {name: place(row) for name, row in work.rows(by, *options).items()}


def test_each_kernel_wait_build_and_allocation_has_its_line(either):
    either.run_options = ["--stacks"]
    either.run(IN_C)
    sites = {place(row): row for row in either.report("site")["rows"]}
    helper = sites[marked("helper", "sites.c")]
    assert (helper["function"], helper["count"], helper["total_ns"]) == ("launch", 20, 30_010_000)
    assert helper["host_ns"] == either.rows("api")["clEnqueueTask"]["total_ns"]
    finish = sites[marked("finish", "sites.c")]
    assert (finish["count"], finish["calls"], finish["host_ns"]) == (0, 10, either.rows("api")["clFinish"]["total_ns"])
    assert places(either, "kernel") == dict.fromkeys(("blur", "sum"), marked("helper", "sites.c"))
    assert places(either, "transfer") == {"ReadBuffer": marked("read", "sites.c")}
    assert places(either, "memory") == {"buffer": marked("allocate", "sites.c")}
    assert list(places(either, "build").values()) == [marked("build", "sites.c")]
    assert either.stacks()["blur"][0][-1][2] == "_start"


@pytest.mark.parametrize("options", [("--up", 1), ("--library-code", "launch")])
def test_the_user_may_choose_another_frame(traced, options):
    traced.run(IN_C)
    assert places(traced, "kernel", *options) == {name: marked(name, "sites.c") for name in ("blur", "sum")}
    assert places(traced, "kernel", *options, "--down", 500)["sum"] == marked("helper", "sites.c")


def test_gaps_are_named_by_the_sites_around_them_and_add_up_to_the_idle_time(traced):
    traced.run(IN_C)
    report = traced.report("gap")
    gaps = {(row["before"], row["after"]): row["count"] for row in report["rows"]}
    read, helper = (f"(sites.c:{marked(label, 'sites.c')[1]})" for label in ("read", "helper"))
    assert gaps["(start)", f"launch {helper}"] == gaps[f"main {read}", "(end)"] == 1
    assert gaps[f"main {read}", f"launch {helper}"] == 9
    assert sum(row["total_ns"] for row in report["rows"]) == report["span_ns"] - report["devices"][0]["busy_ns"]


def test_inlined_functions_have_frames_of_their_own(traced):
    traced.run(SITES, "inlined")
    functions = {"inlined": "Pipeline<3>::enqueue", "inlining": "Pipeline<3>::run", "outermost": "inlined"}
    expected = [(*marked(label, "sites.cpp"), f"kernlap::scenario::{name}") for label, name in functions.items()]
    assert [stack[:3] for stack in traced.stacks()["work"]] == [expected] * 3


def test_a_site_is_past_opencl_hpp(traced):
    traced.run(SITES, "wrapped")
    assert places(traced, "kernel") == {"work": marked("wrapped", "sites.cpp")}
    assert traced.rows("kernel", "--down", 1)["work"]["function"] == "cl::CommandQueue::enqueueNDRangeKernel"


def test_a_realigned_frame_of_any_size_is_passed(traced):
    traced.run(SITES, "realigned")
    assert places(traced, "kernel", "--up", 1) == {"work": marked("realigned", "sites.cpp")}


def test_exceptions_unwind_as_they_do_without_kernlap(traced):
    assert (
        traced.run(SITES, "exceptions").stdout == traced.call(SITES, "exceptions").stdout == "unwound 0\nthrown\n" * 2
    )


def odd_stacks(work, *arguments, **options):
    assert work.run(SITES, *arguments, **options).stdout == "done\n"
    stacks = work.stacks()["work"]
    assert {stack[0][:2] for stack in stacks} == {ODD}
    return stacks


def test_a_stack_of_100000_frames_keeps_its_inner_ones(traced):
    room = (200 << 20, resource.getrlimit(resource.RLIMIT_STACK)[1])
    depth = 20_000 if THREAD_SANITIZED else 100_000  # Its own record of the stack overflows, even without kernlap.
    [stack] = odd_stacks(traced, "deep", depth, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_STACK, room))
    assert 300 < len(stack) < 500
    assert {function.rsplit("::")[-1] for _, _, function in stack[1:-1]} == {"descend"}
    assert stack[-1] == UNKNOWN


def test_what_is_beyond_a_smashed_return_address_is_unknown(traced):
    assert [stack[2:] for stack in odd_stacks(traced, "smashed")] == [[UNKNOWN]] * 3


def test_what_is_beyond_generated_code_is_unknown(traced):
    assert [stack[1:] for stack in odd_stacks(traced, "generated")] == [[UNKNOWN]]


@native
@pytest.mark.skipif(THREAD_SANITIZED, reason="It must be told of each fiber.")
def test_a_fiber_has_its_own_frames_only(traced):
    [stack] = odd_stacks(traced, "fiber")
    assert [function.rsplit("::")[-1] for _, _, function in stack[1:4]] == ["descend"] * 3
    assert "main" not in [function for _, _, function in stack]


@native
@pytest.mark.parametrize(("scenario", "label", "count"), [("signal", "raise", 2), ("callback", "set", 1)])
def test_a_stack_runs_through_a_signal_handler_or_a_callback(traced, scenario, label, count):
    # OpenCL allocates, and so may only be called from a handler that has not interrupted malloc. This one is raised.
    stacks = odd_stacks(traced, scenario, env={"TSAN_OPTIONS": "report_signal_unsafe=0"})
    assert [marked(label, "odd_stacks.cpp") in [frame[:2] for frame in stack] for stack in stacks] == [True] * count


@pytest.mark.parametrize(("scenario", "count"), [("fork", 3), ("threads", 12)])
def test_children_and_threads_have_their_own_stacks(traced, scenario, count):
    assert len(odd_stacks(traced, scenario)) == count


def test_a_library_at_the_addresses_of_an_unloaded_one_has_its_own_names(traced):
    order = ["first", "second", "first"]
    for name in order:
        shutil.copy(PROGRAMS / f"lib{name}_plugin.so", traced.folder)
    traced.run(SITES, "plugins", *(f"./lib{name}_plugin.so" for name in order))
    assert [stack[0][2] for stack in traced.stacks()["work"]] == [f"launch_from_{name}" for name in order]


@native
def test_a_trace_reads_the_same_once_its_program_has_gone(traced):
    shutil.copy(IN_C, traced.folder / "app")
    traced.run("./app")
    before = traced.report("site")
    shutil.copy(SITES, traced.folder / "app")
    traced.trace = traced.trace.rename(traced.folder / "moved")
    assert traced.report("site") == before
    assert place(before["rows"][0]) == marked("helper", "sites.c")


@native
@pytest.mark.parametrize("program", [IN_C, PROGRAMS / "sites_without_build_id"])
@pytest.mark.parametrize(("then", "function"), [("true", "launch"), (f"cp {SITES} app", None), ("rm app", None)])
def test_a_program_that_was_replaced_during_the_run_gets_no_names(traced, program, then, function):
    shutil.copy(program, traced.folder / "app")
    traced.run("sh", "-c", f"./app && {then}")
    row = traced.report("site")["rows"][0]
    assert (row["function"], row["count"], row["name"].startswith("app+0x")) == (function, 20, function is None)


@native
def test_a_stripped_program_has_addresses_until_its_debug_file_is_beside_it(traced):
    traced.call("objcopy", "--only-keep-debug", IN_C, "app.debug")
    traced.call("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", IN_C, "app")
    traced.run("./app")
    assert places(traced, "kernel")["blur"] == marked("helper", "sites.c")
    (traced.folder / "app.debug").unlink()
    traced.run("./app")
    assert traced.rows()["blur"]["site"].startswith("app+0x")


@native
@pytest.mark.parametrize(("options", "is_asked"), [([], False), (["--debuginfod"], True)])
def test_names_are_downloaded_only_on_request(traced, options, is_asked):
    traced.call("objcopy", "--strip-all", IN_C, "app")
    traced.run_options += options
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        variables = {
            "DEBUGINFOD_URLS": url,
            "DEBUGINFOD_MAXTIME": 1,
            "DEBUGINFOD_RETRY_LIMIT": 0,
            "HOME": traced.folder,
            "LSAN_OPTIONS": f"suppressions={Path(__file__).parent}/stacks/debuginfod_leaks.txt:print_suppressions=0",
        }
        assert traced.run("sh", "-c", "./app; echo $DEBUGINFOD_URLS", env=variables).stdout == url + "\n"
        assert bool(select.select([server], [], [], 0)[0]) == is_asked


@native
def test_a_run_that_was_killed_is_named_when_it_is_read(traced):
    with traced.start(KERNLAP, "run", "--stacks", "-o", "trace", "sh", "-c", f"{IN_C}; echo over; read x") as process:
        assert process.stdout.readline() == "over\n"
        process.send_signal(signal.SIGKILL)
    assert places(traced, "kernel")["blur"] == marked("helper", "sites.c")


@native
def test_force_and_an_outer_run_take_the_names_along(traced):
    shutil.copy(IN_C, traced.folder / "app")
    traced.run("true")
    traced.run_options = []
    traced.run("sh", "-c", f"{KERNLAP} run --stacks -o inner ./app && rm app")
    assert len(list(traced.trace.glob("*.klr"))) == 1
    assert places(traced, "kernel")["blur"] == marked("helper", "sites.c")


def test_a_steady_loop_takes_at_most_4_bytes_more_for_each_launch(work):
    sizes = []
    for work.run_options in ([], ["--stacks"]):
        work.scenario("launches", 100_000, 0, 100)
        sizes.append(work.files()[0].stat().st_size)
    assert sizes[1] - sizes[0] <= 4 * 100_000


@pytest.mark.parametrize(
    "line",
    ["report trace --by site", "report trace --by gap", "report trace --split site", "diff trace trace --by site"],
)
def test_sites_without_stacks_get_the_remedy(work, line):
    work.run(SCENARIO, "launches", 1, 1, 1)
    assert "kernlap run --stacks" in flowing(work.kernlap(*line.split(), status=2).stderr)
