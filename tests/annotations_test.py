"""Ranges of every form, well used and badly, from a program that takes its steps from its arguments."""

import json

import pytest
from harness import KERNLAP, PROGRAMS, flowing

ANNOTATED = PROGRAMS / "annotated"


def record(work, steps, *options, **keywords):
    command = [ANNOTATED, *steps.split()]
    return work.kernlap("run", "--force", "-o", work.trace, *options, "--", *command, **keywords)


def own_launches(work):
    return {path: time // 1000 for path, time in work.column("self_ns", "layer").items() if time}


@pytest.mark.parametrize(
    ("steps", "launches"),
    [
        ("push=a launch push=b launch launch pop pop launch", {"a": 1, "a/b": 2, "(no scope)": 1}),
        ("wide launch pop", {"wé世😀": 1}),
        ("push= launch pop", {"(unnamed)": 1}),
        ("dpush=a push=b launch dpop launch pop", {"a/b": 1, "b": 1}),
        ("start=a start=b end=a start=c end=b launch end=c", {"c": 1}),
        ("push=a thread:launch pop", {"(no scope)": 1}),
        ("task=a task=forward name=conv launch done launch done", {"a/conv": 1, "a": 1}),
        (
            "opencv=cv::dnn::dnn4_v1::Net::forward(int) opencv=f opencv=g layer=onnx_node!a/b opencv=h layer=again "
            "launch return return launch return return",
            {"cv::dnn::Net::forward/a/b": 1, "cv::dnn::Net::forward": 1},
        ),
        (
            "scope=a push=b scope=c task=d launch done launch close launch pop launch close",
            {"a/b/c/d": 1, "a/b/c": 1, "a/b": 1, "a": 1},
        ),
        ("push=a fork push=b launch pop pop", {"a/b": 2}),
        ("early=a done task=b launch done", {"b": 1}),
        ("task=a stamped done other=b launch done", {"a": 1}),
        ("dpush=a popload payload launch dpop", {"(unnamed)": 1}),
    ],
    ids=[
        "stack",
        "wide",
        "empty",
        "domains",
        "overlap",
        "threads",
        "ITT",
        "OpenCV's ITT",
        "with Scope",
        "fork",
        "early domain",
        "other tasks",
        "payloads",
    ],
)
def test_a_command_belongs_to_the_ranges_that_it_was_enqueued_in(work, steps, launches):
    record(work, steps)
    assert own_launches(work) == launches
    assert work.warnings() == ""


@pytest.mark.parametrize(
    ("steps", "launches", "warning"),
    [
        ("pop push=a launch pop pop", {"a": 1}, "ended that was not open"),
        ("start=a launch end=a end=a", {"a": 1}, "ended that was not open"),
        ("push=a launch", {"a": 1}, "never ended on the thread that began it, so its host time is unknown"),
        ("thread:task=a launch", {"(no scope)": 1}, "never ended"),
        ("push=a thread:pop launch", {"a": 1}, "popped on another"),
        ("push=a " * 300 + "pop " * 299 + "launch pop", {"a": 1}, "256 ranges open"),
    ],
    ids=["extra pop", "two ends", "open", "open thread", "foreign pop", "deep"],
)
def test_a_misused_range_gives_a_warning_and_spoils_no_other(work, steps, launches, warning):
    record(work, steps)
    assert own_launches(work) == launches
    assert work.warnings().count(warning) == 1


@pytest.mark.parametrize(
    ("steps", "counts"),
    [
        ("start=a launch start=b launch end=b end=a", {"a": 2, "a/b": 1}),
        ("start=a launch start=b launch end=a launch end=b", {"a": 2, "b": 2}),
        ("start=a start=b launch end=b start=b launch end=a start=c launch end=b end=c", {"a": 2, "b": 3, "c": 1}),
        ("push=p start=a start=b push=k launch pop end=a end=b pop", {"p": 1, "p/a": 1, "p/b": 1, "p/b/k": 1}),
        ("push=p start=a launch pop launch end=a", {"p": 1, "a": 2}),
        ("start=a launch thread:end=a launch", {"a": 1, "(no scope)": 1}),
        ("thread:start=a launch end=a launch", {"a": 1, "(no scope)": 1}),
        ("start=a start=b thread:launch end=a thread:launch end=b", {"a": 1, "b": 2}),
        ("thread:start=a push=own launch pop end=a", {"a": 0, "own": 1}),
    ],
    ids=["nested", "crossed", "by chance", "in and around", "outliving", "ended afar", "begun afar", "worker", "own"],
)
def test_started_ranges_overlap_and_each_has_its_whole_count(work, steps, counts):
    record(work, steps)
    assert work.counts("layer") == counts
    assert work.warnings() == ""
    compared = json.loads(work.kernlap("diff", "trace", "trace", "--by", "layer", "--format", "json").stdout)["rows"]
    assert {row["name"]: row["after_count"] for row in compared} == {name: n for name, n in counts.items() if n}


def test_a_window_of_open_requests_makes_one_row_for_each(work):
    record(work, " ".join(f"start=r{n} launch" + f" end=r{n - 50}" * (n >= 50) for n in range(400)), "--quiet")
    assert work.counts("layer") == {f"r{n}": min(51, 400 - n) for n in range(400)}
    assert work.query("SELECT count(*) FROM scopes")[0][0] < 1000


def test_a_timeline_holds_a_scopes_many_keys_once(work):
    record(work, "keys=500", "--quiet")
    assert sorted(len(stay.arguments) for stay in work.timeline().named("noted")) == [1] * 499 + [500]


def test_a_domain_that_the_program_switched_off_stays_off(work):
    record(work, "task=a off=b launch done")
    assert own_launches(work) == {"a": 1}


@pytest.mark.parametrize("value", ["disabled", "DISABLED"])
def test_openmps_tools_being_off_gives_a_warning(work, value):
    record(work, "launch", "--annotations", "openmp", env={"OMP_TOOL": value})
    assert "OMP_TOOL was already set" in work.warnings()


def test_ranges_are_recorded_once_a_paused_trace_starts(work):
    record(work, "push=early launch pop resume push=a task=b launch done pop", "--paused")
    assert own_launches(work) == {"a/b": 1}


def test_scopes_that_nest_too_deep_keep_their_time(work):
    record(work, "scope=a " * 400 + "scope=b launch " + "close " * 401)
    assert own_launches(work) == {"a/" * 299 + "b": 1}
    assert "nest over 300 deep" in work.warnings()


def test_ranges_that_cross_get_lanes_of_their_own(work):
    record(work, "start=a start=b launch end=a launch end=b")
    a, b = (work.timeline().named(name)[0] for name in "ab")
    assert a.begin < b.begin < a.end < b.end
    assert a.track != b.track


def test_a_counter_in_a_name_makes_a_bounded_number_of_scopes(work):
    record(work, "count=5000", "--quiet")
    calls = work.column("calls", "layer")
    assert len(calls) == 2002
    assert calls["step 999/conv1"] == 2
    assert calls["step #/conv1"] == 8000
    assert "differ only in a number" in work.warnings()


@pytest.mark.parametrize(("listed", "path"), [("openmp", "a/b"), ("none", "(no scope)"), ("none,itt", "b")])
def test_the_list_adds_to_the_defaults_and_none_clears_them(work, listed, path):
    record(work, "push=a task=b launch done pop", "--annotations", listed)
    assert own_launches(work) == {path: 1}


@pytest.mark.parametrize("variable", ["NVTX_INJECTION64_PATH", "INTEL_LIBITTNOTIFY64", "OMP_TOOL_LIBRARIES"])
def test_the_users_own_collector_is_left_alone_with_a_warning(work, variable):
    mine = {variable: "libmine.so"}
    record(work, "launch", "--annotations", "openmp", env=mine)
    assert f"{variable} was already set" in work.warnings()
    result = work.run("printenv", variable, env=mine)
    assert result.stdout == "libmine.so\n"
    assert (variable in result.stderr) == (variable != "OMP_TOOL_LIBRARIES")


@pytest.mark.parametrize(("listed", "path"), [("nvtx", "a"), ("none", "(no scope)")])
def test_an_outer_runs_collector_is_not_the_users(work, listed, path):
    work.run(KERNLAP, "run", "-o", "inner", "--annotations", listed, ANNOTATED, "push=a", "launch", "pop")
    assert own_launches(work) == {path: 1}
    assert work.warnings() == ""


@pytest.mark.parametrize("options", [[], ["--quiet"]])
def test_ranges_alone_do_not_hide_that_there_was_no_opencl(work, options):
    assert "made no OpenCL calls" in flowing(record(work, "push=a pop", *options).stderr)
    assert work.column("calls", "layer") == {"a": 1}
    assert "made no OpenCL calls" not in flowing(record(work, "push=a launch pop", *options).stderr)


def test_a_command_buffers_kernels_count_in_the_scopes_that_put_them_there(work):
    record(work, "push=a keep keep pop push=b keep pop push=c replay replay replay pop")
    assert work.counts("layer") == {"a": 6, "b": 3, "c": 3}
