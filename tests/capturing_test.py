"""`run --capture` where launches wait, fail or cannot be saved, and what every trace says of a kernel."""

import pytest
from harness import flowing


def captured(work):
    return sorted(path.name.rsplit(".", 2)[0] for path in (work.trace / "captures").glob("*.json"))


def test_a_capture_never_waits_for_what_the_program_has_yet_to_do(either):
    either.run_options = ["--capture", "all"]
    either.scenario("gates")
    assert captured(either) == ["opened.1"]
    assert "of failed was not captured, because it, or a command that it waited for, failed." in either.warnings()
    assert "of shut was not captured, because the program ended before the launch did." in either.warnings()
    assert [path.name for path in (either.trace / "captures").iterdir() if path.suffix != ".json"] == ["data"]


def test_launches_that_cannot_be_saved_still_run(work):
    bare = work.scenario("uncapturable").stdout
    work.run_options = ["--capture", "all", "--capture", "re*:2"]
    done = work.scenario("uncapturable")
    assert done.stdout == bare
    assert work.column("timed") == {"piped": 1, "huge": 1, "unset": 1, "retried": 2}
    assert captured(work) == ["retried.1", "retried.2"]
    for reason in ("it uses a pipe", "its 3000MB of memory are over the limit of 2GB", "argument 1 was not set"):
        assert reason in flowing(done.stderr)


@pytest.mark.parametrize("choice", ["", "blur:", "blur:0", "blur:-1", ":3", "blur:1x"])
def test_a_malformed_choice_is_refused_before_the_program_runs(work, choice):
    assert "--capture" in work.kernlap("run", "--capture", choice, "--", "touch", "ran", status=2).stderr
    assert list(work.folder.iterdir()) == []


def test_the_driver_is_asked_once_what_a_kernel_needs(work):
    first, *later = work.scenario("kernel-objects").stdout.split()
    assert later == [first, first]
    row = work.rows()["work"]
    assert (row["local_bytes"], row["largest_group"], row["registers"]) == (512, 256, None)
