"""The command of a build of the recorder alone, whose traces the whole command reads."""

import signal
from pathlib import Path

import pytest
from harness import BUILD, PROGRAMS, SANITIZED, SCENARIO, native

RECORDER = BUILD / "bin/kernlap_recorder"
TEN_LAUNCHES = (SCENARIO, "launches", 10, 1000, 5)


def test_its_trace_gives_the_answers_of_the_whole_commands(either):
    result = either.call(RECORDER, "run", "-o", "trace", "--", *TEN_LAUNCHES)
    assert result.stdout == "done\n"
    assert "copy the folder trace" in result.stderr
    counts, times = either.counts("api"), either.column("total_ns")
    assert times == {"work": 10_000}
    either.run(*TEN_LAUNCHES)
    assert (either.counts("api"), either.column("total_ns")) == (counts, times)


def test_it_replaces_a_trace_only_when_forced_and_passes_on_how_the_program_ended(work):
    work.call(RECORDER, "run", "-o", "trace", *TEN_LAUNCHES)
    assert "Add --force" in work.call(RECORDER, "run", "-o", "trace", *TEN_LAUNCHES, status=2).stderr
    assert "not found" in work.call(RECORDER, "run", "--force", "-o", "trace", "absent", status=127).stderr
    assert work.counts() == {"work": 10}
    work.call(RECORDER, "run", "--force", "-o", "trace", SCENARIO, "end", signal.SIGKILL.value, status=137)
    assert work.counts() == {"finished": 300, "stuck": 7}


def test_it_reads_the_clocks(work):
    clock = work.folder / "sys/class/devfreq/gpu"
    clock.mkdir(parents=True)
    (clock / "cur_freq").write_text("600000000\n")
    slow = (SCENARIO, "launches", 8, 50_000_000, 1)
    work.call(RECORDER, "run", "-o", "trace", *slow, env={"KERNLAP_SENSORS": work.folder / "sys"})
    assert work.query("SELECT DISTINCT sensor, value FROM readings") == [("gpu", 600)]


@pytest.mark.parametrize("words", [[], ["report", "trace"], ["run"], ["run", "--stacks", "true"]])
def test_it_says_what_it_lacks(work, words):
    assert "This build of kernlap only records" in work.call(RECORDER, *words, status=2).stderr


@native
@pytest.mark.skipif(SANITIZED, reason="It makes a build of its own.")
def test_it_builds_without_any_library_and_works_after_a_move(work):
    poison = work.folder / "poison"
    for header in ("xxhash.h", "fmt/format.h", "fmt/core.h", "fmt/ranges.h", "nlohmann/json.hpp", "CLI/CLI.hpp"):
        (poison / header).parent.mkdir(parents=True, exist_ok=True)
        (poison / header).write_text("#error This is no header of the compiler's or OpenCL's.\n")
    options = ["-DKERNLAP_RECORDER_ONLY=ON", "-DCMAKE_BUILD_TYPE=None", f"-DCMAKE_CXX_FLAGS=-I{poison}"]
    work.call("cmake", "-G", "Ninja", "-S", Path(__file__).resolve().parent.parent, "-B", "build", *options)
    work.call("cmake", "--build", "build", "--parallel", 2)
    work.call("cmake", "--install", "build", "--prefix", "first")
    home = (work.folder / "first").rename(work.folder / "second")
    needed = work.call("readelf", "--dynamic", home / "bin/kernlap", *(home / "lib/kernlap").iterdir()).stdout
    names = {line.split("[")[1].split(".")[0] for line in needed.splitlines() if "(NEEDED)" in line}
    assert {name for name in names if not name.startswith(("libkernlap", "ld-"))} <= {"libc", "libm", "libgcc_s"}
    work.call(home / "bin/kernlap", "run", "-o", "trace", PROGRAMS / "opener", f"loader={PROGRAMS}/libmali.so")
    assert work.column("timed") == {"work": 3}
