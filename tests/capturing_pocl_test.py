"""`run --capture` saves any launch whole, or says why not, and never changes the program's results."""

import json
import re
import resource
import stat
import sys

import pytest
from harness import LAUNCHES, flowing


def captures(work):
    found = [json.loads(path.read_text()) for path in (work.trace / "captures").glob("*.json")]
    return sorted(found, key=lambda capture: capture["unix_time_ns"])


def record(work, choice, *scenario, **options):
    """Gives what kernlap said, having checked that the program's output is as without it."""
    bare = work.call(sys.executable, LAUNCHES, *scenario)
    work.run_options += ["--capture", choice]
    traced = work.run(sys.executable, LAUNCHES, *scenario, **options)
    assert traced.stdout == bare.stdout != ""
    return flowing(traced.stderr)


def assert_replays(work, count):
    text = flowing(work.kernlap("replay", work.trace).stdout)
    assert text.count("It matches the program's bit for bit.") == count == len(captures(work)), text
    assert all(any(memory["before"] != memory["after"] for memory in it["memories"]) for it in captures(work))
    return text


@pytest.mark.parametrize(
    ("scenario", "count"), [("values", 1), ("images", 2), ("svm", 1), ("headers", 1), ("linked", 1)]
)
def test_a_launch_replays_to_the_same_bytes(pocl, scenario, count):
    record(pocl, "all", scenario)
    assert_replays(pocl, count)


def test_parts_of_one_buffer_are_stored_together_only_where_they_overlap(pocl):
    record(pocl, "add,add:2,add:3,add:4", "views")
    assert_replays(pocl, 4)
    sizes = [sorted(memory["bytes"] for memory in capture["memories"]) for capture in captures(pocl)]
    assert sizes == [[4096, 4096], [4 << 20], [12288], [4 << 20, 12 << 20]]


@pytest.mark.parametrize("order", ["in order", "out of order"])
def test_a_launch_behind_a_user_event_is_read_when_it_runs(pocl, order):
    record(pocl, "add", "gated", order)
    assert "In the program it took" in assert_replays(pocl, 1)


def test_a_binary_leads_back_to_its_source_only_in_the_run_that_built_it(pocl):
    pocl.run_options += ["--capture", "add"]
    for form, operations in ("source", 64), ("binary", None):
        pocl.run(sys.executable, LAUNCHES, "cached")
        assert [capture["program"]["units"][0]["form"] for capture in captures(pocl)] == [form]
        answer = pocl.replay()
        assert [(row["matches"], row["operations"]) for row in answer["rows"]] == [(True, operations)]
    assert "If it keeps a cache of binaries, clear that" in answer["warnings"][0]


def test_captures_are_private_stored_once_in_no_export_and_removed_by_force(pocl):
    said = record(pocl, "copy,copy:2,copy:3", "each_kernel", LAUNCHES.parent / "counted.cl")
    assert "Capturing held the program up for" in said
    folder = pocl.trace / "captures"
    assert {stat.S_IMODE(path.stat().st_mode) & 0o77 for path in (folder, *folder.rglob("*"))} == {0}
    # The source, the input, and the output before and after.
    assert sorted(path.suffix for path in folder.glob("*/*")) == [".bin", ".bin", ".bin", ".cl"]
    assert len(pocl.timeline().named("kernlap --capture")) == 6
    for name in ("out.html", "out.sqlite", "out.pftrace", "out.json"):
        pocl.kernlap("export", pocl.trace, "-o", name)
        assert b"get_global_id" not in (pocl.folder / name).read_bytes()

    (folder / "data/edited.cl").write_text("mine")
    pocl.run_options = []
    pocl.run("true")
    assert [path.name for path in folder.rglob("*")] == ["data", "edited.cl"]


def test_capturing_takes_little_of_the_programs_memory(pocl):
    assert int(re.search(r"growth (\d+)", record(pocl, "add", "large", 300))[1]) < 64
    assert sum(memory["bytes"] for memory in captures(pocl)[0]["memories"]) == 300_000_000


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000, 5_000_000))


@pytest.mark.parametrize(
    ("scenario", "flags", "options", "reason"),
    [
        (["pointers"], [], {}, "its data holds pointers"),
        (["large", 20], ["--max-size", "10MB"], {}, "it does not fit in --max-size"),
        (["large", 20], [], {"preexec_fn": limit_file_size}, "its files could not be written: File too large"),
    ],
)
def test_a_launch_that_cannot_be_captured_is_skipped_with_the_reason(pocl, scenario, flags, options, reason):
    pocl.run_options += ["--quiet", *flags]
    assert f"was not captured, because {reason}" in record(pocl, "all", *scenario, **options)
    assert reason in pocl.warnings()
    assert "has no captures" in pocl.kernlap("replay", pocl.trace, status=2).stderr


def test_a_choice_that_no_launch_meets_lists_what_ran(pocl):
    said = record(pocl, "Shrink,probe:2", "images")
    assert "no launch of a kernel named Shrink. These ran: probe, shrink." in said
    assert "no launch 2 of probe, which had 1 launch." in said
