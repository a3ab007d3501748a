"""The Perfetto export, read with Perfetto's own schema, against the Chrome export."""

import json
from pathlib import Path

import pytest
from harness import BUILD, Slice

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
    slices = read_export(work)["slices"]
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
    assert read_export(work)["tracks"] == expected
    assert {track["kind"] for track in expected} == {"process", "thread", "lane"}
