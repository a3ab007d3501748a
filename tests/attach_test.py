"""Getting into programs, however they reach OpenCL."""

import os
import shutil

import pytest
from harness import BUILD, KERNLAP, OCL_ICD_FOLDER, PLAIN_LOADER, PROGRAMS, SCENARIO, flowing, native

OPENER = PROGRAMS / "opener"
TEN_LAUNCHES = (SCENARIO, "launches", 10, 1000, 5)
OTHER_LAYER = {"OPENCL_LAYERS": PROGRAMS / "libother_layer.so"}


def test_the_program_keeps_its_loader(either):
    either.run(*TEN_LAUNCHES)
    folder = either.environment["LD_LIBRARY_PATH"]
    [process] = either.report()["processes"]
    assert process["loader"] == f"{folder}/libOpenCL.so.1"
    assert process["attached_by"] == ("interposer" if folder == PLAIN_LOADER else "layer")


@pytest.mark.parametrize(
    "step",
    [
        "loader=libOpenCL.so.1",
        f"loader={OCL_ICD_FOLDER}/libOpenCL.so.1",
        f"loader={PLAIN_LOADER}/libOpenCL.so.1",
        f"plugin={PROGRAMS}/libplugin.so",
    ],
    ids=["by name", "ocl-icd by path", "no layers by path", "linked library"],
)
def test_dlopen_dlclose_dlopen_counts_once(either, step):
    assert either.run(OPENER, step, step).stdout == "platforms: 1\n" * 2
    assert either.column("timed") == {"work": 6}
    assert either.counts("api")["clGetPlatformIDs"] == 2


def test_two_loaders_in_one_process_each_keep_their_drivers(work):
    steps = [f"plugin={PROGRAMS}/libplugin_with_own_loader.so", f"loader={OCL_ICD_FOLDER}/libOpenCL.so.1"]
    (work.folder / "none").mkdir()
    without_path = {"LD_LIBRARY_PATH": None}
    no_drivers = without_path | {"OCL_ICD_VENDORS": work.folder / "none"}
    assert work.run(OPENER, *steps, env=no_drivers).stdout == "platforms: 1\nplatforms: 0\n"
    assert work.counts() == {"work": 3}
    work.run(OPENER, *steps, env=without_path)
    assert work.counts() == {"work": 6}


def test_dlsym_finds_what_it_finds_without_us(work):
    assert work.run(OPENER, "probe").stdout == work.call(OPENER, "probe").stdout == "01011\n"


def test_another_layer_stays_and_agrees_with_our_count(work):
    assert work.run(*TEN_LAUNCHES, env=OTHER_LAYER).stderr.count("other layer saw a launch") == 10
    assert work.counts() == {"work": 10}


@native
def test_a_child_keeps_both_layers_although_ocl_icd_passes_on_only_the_first(work):
    result = work.run(SCENARIO, "exec", *TEN_LAUNCHES, env=OTHER_LAYER)
    assert result.stderr.count("other layer saw a launch") == 15
    assert work.counts() == {"before_exec": 5, "work": 10}


def test_the_layer_alone_is_enough(work):
    work.run("env", "-u", "LD_PRELOAD", *TEN_LAUNCHES)
    assert work.counts() == {"work": 10}


def test_a_run_inside_a_run_counts_once_in_each(either):
    either.run(KERNLAP, "run", "-o", "inner", "--", *TEN_LAUNCHES)
    assert either.counts() == {"work": 10}
    assert either.counts("kernel", "inner") == {"work": 10}
    either.trace = either.folder / "inner"
    assert either.counts() == {"work": 10}


def test_children_each_get_a_file(either):
    either.run("sh", "-c", '"$@" & "$@" & "$@"; wait', "sh", *TEN_LAUNCHES)
    assert either.counts() == {"work": 30}
    assert list(either.counts("kernel", "--split", "process").values()) == [10, 10, 10]


def test_fork_loses_and_repeats_nothing(either):
    either.scenario("fork")
    assert either.counts() == either.column("timed") == {"parent": 2010, "child": 4000}
    assert len(either.files()) == 3


@native
def test_a_program_without_opencl_is_told_from_one_we_never_got_into(work):
    assert "made no OpenCL calls, although kernlap was loaded" in work.run("true").stderr
    assert "no OpenCL call was recorded" in work.warnings()
    assert "no OpenCL calls before it failed with status 1" in work.run("false", status=1).stderr
    assert "never got into sealed" in work.run(PROGRAMS / "sealed").stderr
    assert "never got into true" in work.run("env", "-i", "true").stderr


@native
def test_a_script_on_the_path_runs_through_a_link_to_kernlap(work):
    (work.folder / "link").symlink_to(KERNLAP)
    script = work.folder / "my script"
    script.write_text(f'#!/bin/sh\nexec "{SCENARIO}" launches "$1" 1000 5\n')
    script.chmod(0o755)
    work.call("./link", "run", "-o", "trace", "my script", 7, env={"PATH": f"/nowhere:{work.folder}"})
    assert work.counts() == {"work": 7}


def test_kernlap_works_from_a_folder_with_a_space_and_says_where_it_looked(either):
    home = either.folder / "größe 1"
    shutil.copytree(BUILD / "bin", home / "bin")
    result = either.call(home / "bin/kernlap", "run", "-o", "trace", *TEN_LAUNCHES, status=2)
    assert f"{home}/lib/kernlap/libkernlap_capture.so" in result.stderr
    assert not either.trace.exists()

    shutil.copytree(BUILD / "lib", home / "lib")
    assert "ld.so" not in either.call(home / "bin/kernlap", "run", "-o", "trace", *TEN_LAUNCHES).stderr
    assert either.counts() == {"work": 10}


def test_no_driver_is_named_as_the_cause(work):
    (work.folder / "none").mkdir()
    result = work.run(*TEN_LAUNCHES, env={"OCL_ICD_VENDORS": work.folder / "none"}, status=3)
    assert "found no OpenCL driver" in flowing(result.stderr)


@pytest.mark.parametrize(
    "launcher",
    [
        {"rank": "OMPI_COMM_WORLD_RANK", "PMIX_NAMESPACE": "job.1"},
        {"rank": "SLURM_PROCID", "SLURM_JOB_ID": "5", "SLURM_STEP_ID": "0"},
        {"rank": "PMI_RANK", "PMI_SIZE": "4"},
    ],
    ids=["Open MPI", "Slurm", "MPICH"],
)
def test_the_ranks_of_a_launch_join_one_trace(work, launcher):
    def launch(*options):
        command = (KERNLAP, "run", *options, "-o", "trace", *TEN_LAUNCHES)
        ranks = [work.start(*command, env=launcher | {launcher["rank"]: rank}) for rank in range(4)]
        for rank in ranks:
            rank.communicate()
        return [rank.returncode for rank in ranks]

    assert launch() == [0] * 4
    assert launch() == [2] * 4
    assert launch("--force") == [0] * 4
    assert work.counts() == {"work": 40}
    assert [(p["rank"], p["host"]) for p in work.report()["processes"]] == [(n, os.uname().nodename) for n in range(4)]


def test_a_variable_named_like_an_opencl_function_stays_the_programs_own(either):
    assert either.run(OPENER, f"plugin={PROGRAMS}/libvariable_plugin.so").stdout == "platforms: 1\n"
    assert either.counts("api") == {"clGetPlatformIDs": 1}


@native
def test_a_program_linked_with_an_unversioned_loader_is_recorded(work):
    work.run(PROGRAMS / "unversioned", env={"LD_LIBRARY_PATH": None})
    assert work.counts() == {"work": 3}
