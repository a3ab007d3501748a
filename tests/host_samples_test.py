"""What the host was doing while the device waited, and the sites of findings."""

import json

import pytest
from harness import KERNLAP, PROGRAMS, flowing, marked, place

SITES = PROGRAMS / "sites"
DECODE = marked("decode", "host_work.cpp")
AROUND = [marked(label, "host_work.cpp") for label in ("before work", "after work")]


def host_bound(work, scenario):
    if "was not sampled" in flowing(work.run(SITES, scenario).stderr):
        pytest.skip("This system does not allow perf_event_open.")
    [finding] = (
        finding for finding in work.findings() if finding["phase"] == "steady" and finding["kind"] == "host_bound"
    )
    return finding


@pytest.mark.parametrize("scenario", ["busy", "delegating"])
def test_the_hot_function_is_named_first(traced, scenario):
    finding = host_bound(traced, scenario)
    assert (place(finding["sites"][0]), finding["sites"][0]["function"]) == (DECODE, "kernlap::scenario::decode_frame")
    assert ("other threads" in finding["evidence"]) == (scenario == "delegating")
    assert [place(site) for site in finding["sites"][-2:]] == AROUND
    assert f"{DECODE[0]}:{DECODE[1]}" in traced.kernlap("explain", "trace").stdout


def test_sleeping_is_blamed_on_no_function(traced):
    assert [place(site) for site in host_bound(traced, "sleeping")["sites"]] == AROUND


def test_without_perf_events_it_says_so_once_and_names_the_calls_around_the_work(work):
    result = work.call(PROGRAMS / "without_perf", KERNLAP, "run", "--stacks", "-o", "trace", SITES, "busy")
    assert flowing(result.stderr).count("perf_event_open failed: Operation not permitted") == 1
    [finding] = (
        finding for finding in work.findings() if finding["kind"] == "host_bound" and finding["phase"] == "steady"
    )
    assert [place(site) for site in finding["sites"]] == AROUND


def test_only_without_stacks_does_explain_suggest_them(work):
    for work.run_options in ([], ["--stacks"]):
        work.run(PROGRAMS / "sites_in_c")
        has_stacks = bool(work.run_options)
        assert ("--stacks" in work.kernlap("explain", "trace").stdout) != has_stacks
        [finding] = (finding for finding in work.findings("--up", 1) if finding["kind"] == "dominant_kernel")
        assert [place(site) for site in finding["sites"]] == [marked("blur", "sites.c")] * has_stacks


def test_the_idle_flame_graph_adds_up_to_the_idle_time_and_shows_the_hot_function(traced):
    host_bound(traced, "busy")
    traced.kernlap("export", "trace", "-o", "idle.folded", "--idle")
    times = dict(line.rsplit(" ", 1) for line in (traced.folder / "idle.folded").read_text().splitlines())
    account = json.loads(traced.kernlap("explain", "trace", "--format", "json").stdout)["account"]
    assert sum(map(int, times.values())) == sum(row["total_ns"] for row in account if row["cause"] != "device")
    decode, log = (sum(int(time) for path, time in times.items() if name in path) for name in ("decode", "write_log"))
    assert decode > log > 0
