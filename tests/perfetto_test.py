"""The Perfetto export, read with Perfetto's own schema, against the Chrome export."""

import json
from pathlib import Path

import pytest
from harness import BUILD, PROGRAMS, Slice, marked

READER = Path(__file__).with_name("read_perfetto.py")


def read_export(work):
    python = BUILD / "venv/bin/python"
    assert python.exists(), "scripts/test makes this environment"
    work.kernlap("export", work.trace, "-o", "out.pftrace")
    return json.loads(work.call(python, READER, "out.pftrace").stdout)


def as_slice(item):
    return Slice(item["name"], item["category"], item["begin"], item["end"], item["track"]["name"], item["arguments"])


@pytest.mark.parametrize(("scenario", "fake"), [("callbacks", ""), ("diamond", ""), ("diamond", "stamps=zero")])
def test_it_has_the_slices_and_arrows_of_the_chrome_export(work, scenario, fake):
    work.scenario(scenario, fake=fake)
    timeline = work.timeline()
    slices = [item for item in read_export(work)["slices"] if item["category"] != "iteration"]
    assert [as_slice(item) for item in slices] == timeline.slices != []
    assert [item["instant"] for item in slices] == ["untimed_because" in item.arguments for item in timeline.slices]

    starts = [(arrow, as_slice(item)) for item in slices for arrow in item["arrows_out"]]
    ends = {arrow: as_slice(item) for item in slices for arrow in item["arrows_in"]}
    assert sorted(arrow for arrow, _ in starts) == sorted(arrow for item in slices for arrow in item["arrows_in"])
    assert [(start, ends[arrow]) for arrow, start in starts] == timeline.arrows != []


def test_threads_and_queues_are_tracks_of_their_process(work):
    work.scenario("threads", 2, 1)
    work.timeline()
    events = json.loads((work.folder / "timeline.json").read_text())["traceEvents"]
    expected = []
    for event in (event for event in events if event["ph"] == "M"):
        track = {"pid": event["pid"], "name": event["args"]["name"]}
        if event["name"] == "process_name":
            expected.append(track | {"kind": "process"})
        elif track["name"].startswith("Queue"):
            expected.append(track | {"kind": "lane"})
        else:
            expected.append(track | {"kind": "thread", "tid": event["tid"]})
    tracks = read_export(work)["tracks"]
    assert [track for track in tracks if track["kind"] != "counter" and track["name"] != "Iterations"] == expected
    assert {track["kind"] for track in expected} == {"process", "thread", "lane"}


def test_it_has_iterations_and_counters(work):
    work.scenario("steady-loop", 2_000_000)
    export = read_export(work)
    shown = [item["arguments"]["number"] for item in export["slices"] if item["track"]["name"] == "Iterations"]
    assert shown == list(range(1, work.report()["iterations"][0]["count"] + 1))
    [busy] = [track["values"] for track in export["tracks"] if track["name"].startswith("Busy %")]
    assert (busy[0][1], max(value for _, value in busy)) == (0, 100)
    work.scenario("memory")
    [held] = [track["values"] for track in read_export(work)["tracks"] if track["name"] == "Allocated bytes"]
    assert max(value for _, value in held) == work.report("memory")["peak_bytes"]


def test_a_command_and_its_call_have_their_site_and_stack(traced):
    traced.run(PROGRAMS / "sites_in_c")
    slices = read_export(traced)["slices"]
    helper, caller = (marked(label, "sites.c") for label in ("helper", "blur"))
    for name in ("blur", "clEnqueueTask"):
        item = next(item for item in slices if item["name"] == name)
        assert item["arguments"]["site"] == f"launch (sites.c:{helper[1]})"
        assert item["stack"][-2:] == [["sites_in_c", *caller, "main"], ["sites_in_c", *helper, "launch"]]
