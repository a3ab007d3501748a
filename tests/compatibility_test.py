"""The two promises: released programs keep working, and released traces keep opening."""

import json
import re
from pathlib import Path

import pytest
from harness import BUILD, SANITIZED

DATA = Path(__file__).parent / "data"
CORE = BUILD / "lib/kernlap/libkernlap_core.so"


def exports(work, library):
    """Each as its kind and its name. Versions' own names are left out."""
    lines = work.call("nm", "-D", "--defined-only", library).stdout.splitlines()
    return [(kind, name) for _, kind, name in map(str.split, lines) if kind != "A"]


@pytest.mark.skipif(SANITIZED, reason="The sanitizers add symbols.")
def test_the_library_exports_the_committed_list(work):
    symbols = exports(work, BUILD / "lib/libkernlap.so")
    # Which weak ones there are, such as vtables, is the compiler's choice.
    assert {name for kind, name in symbols if kind not in "WV"} == set(
        (DATA / "symbols.txt").read_text().splitlines()[1:]
    )
    assert [name for kind, name in symbols if kind in "WV" and not re.match("_Z(T[ISV])?N7kernlap", name)] == []


@pytest.mark.skipif(SANITIZED, reason="The sanitizers add symbols.")
def test_the_helpers_export_only_their_entry_points(work):
    allowed = "cl[A-Z]|dlsym$|kernlap_(capture|annotate|preload)_"
    allowed += "|InitializeInjectionNvtx|__itt_api_init|ompt_start_tool|_ZN2cv"
    names = [name for library in set(BUILD.glob("lib/kernlap/*.so")) - {CORE} for _, name in exports(work, library)]
    assert len(names) > 100
    assert [name for name in names if not re.match(allowed, name)] == []


@pytest.mark.skipif(not CORE.exists(), reason="Neither the Python package nor the provider is built.")
def test_the_core_exports_only_the_c_api_and_the_provider(work):
    c_api = {
        name.partition("@")[0] for name in (DATA / "symbols.txt").read_text().split() if name.startswith("kernlap_")
    }
    names = {name.partition("@")[0] for _, name in exports(work, CORE)}
    assert names - {"KERNLAP_CORE", "CreateEpFactories", "ReleaseEpFactory"} == c_api


def test_a_trace_of_version_1_gives_the_figures_that_it_was_recorded_with(work):
    work.trace = DATA / "version_1"
    assert [int.from_bytes(file.read_bytes()[8:12], "little") for file in work.files()] == [1] * 4
    kernels = {"a": 10**6, "b": 5 * 10**7, "c": 6 * 10**7, "d": 0, "work": 3000, "bias": 2000, "gemm": 200, "own": 20}
    assert work.column("total_ns") == kernels | {"loose": 2}
    layers = work.rows("layer")
    assert (layers["block"]["total_ns"], layers["block"]["host_ns"], layers["block/conv"]["data"]) == (
        2220,
        44053,
        "stride=2",
    )
    assert work.column("total_ns", "task") == {"block/host/sort": 1893}
    assert work.column("bytes", "transfer").items() >= {"WriteBuffer": 1000, "MapImage": 128, "SVMMemcpy": 256}.items()
    assert work.column("bytes", "memory") == {"buffer": 5542, "svm": 576, "image": 512, "sub-buffer": 0}
    assert work.column("total_ns", "build")["program 7d674815"] == 150
    assert work.warnings() == ""
    assert {(start.name, end.name) for start, end in work.timeline().arrows} >= {("a", "b"), ("a", "c"), ("c", "d")}
    assert json.loads(work.kernlap("explain", work.trace, "--format", "json").stdout)["busy_ns"] == 61_028_222


def test_a_sampled_and_paused_trace_of_version_1_keeps_both_facts(work):
    work.trace = DATA / "version_1_sampled"
    row = work.rows()["seen"]
    assert (row["count"], row["timed"], row["total_ns"], row["estimated"]) == (20, 1, 20_000, True)
    assert "paused for 30.5ms" in work.warnings()


def test_a_kept_and_sampled_trace_of_version_2_gives_the_figures_that_it_was_recorded_with(work):
    work.trace = DATA / "version_2"
    report = work.report()
    [row] = report["rows"]
    [dropped] = (total for total in report["dropped"] if total["subject"] == "kernel")
    assert (row["name"], row["count"], row["timed"], row["max_ns"]) == ("work", 20, 7, 1_000_000)
    assert (row["count"] + dropped["count"], row["total_ns"] + dropped["total_ns"]) == (200, 200_000_000)
