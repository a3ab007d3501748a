"""`explain` and `diff` as commands. Their logic is tested on scripted clocks, in src/analyse/."""

import json

import pytest
from harness import PROGRAMS, SCENARIO, flowing


def record(work, name, duration, fake=""):
    program = (SCENARIO, "steady-loop", duration)
    work.kernlap("run", "-q", "-o", name, "--", *program, env={"KERNLAP_FAKE": fake})


def answer(work, *arguments, **options):
    return json.loads(work.kernlap(*arguments, "--format", "json", **options).stdout)


def test_idle_and_busy_time_add_up_and_the_path_holds_the_kernels(work):
    record(work, "trace", 2_000_000)
    result = answer(work, "explain", "trace")
    causes = {row["cause"]: row["total_ns"] for row in result["idle"]}
    assert causes.keys() == {"host", "build", "user_event", "dependency", "launch", "unknown"}
    assert result["busy_ns"] + sum(causes.values()) == result["span_ns"]
    assert result["busy_ns"] == pytest.approx(12 * 3_000_000, rel=0.01)
    assert 0 < result["overhead_ns"] < result["span_ns"]
    assert [step["name"] for step in result["critical_path"]][-1] == "steady"
    assert result["iterations"][0]["commands"] == 2
    assert "iterations of 2 commands" in work.kernlap("explain", "trace").stdout
    assert "Totals are for the whole run" in work.kernlap("report", "trace").stdout


def test_without_stamps_or_work_explain_says_what_it_cannot_tell(work):
    record(work, "trace", 1000, "rusticl")
    result = answer(work, "explain", "trace")
    assert [result[key] for key in ("span_ns", "busy_ns", "idle", "critical_path")] == [None, None, [], []]
    assert "cannot be told" in flowing(work.kernlap("explain", "trace").stdout)
    work.run("true")
    assert "No work was enqueued" in work.kernlap("explain", work.trace).stdout


def test_the_gate_fails_only_for_a_sure_change_above_it(work):
    record(work, "a,b", 1_000_000)
    record(work, "slow", 1_500_000)
    rows = answer(work, "diff", "a,b", "slow")["rows"]
    assert [(row["name"], row["verdict"], round(row["ratio"], 3)) for row in rows] == [
        ("changed", "slower", 1.5),
        ("steady", "same", 1),
    ]
    assert answer(work, "diff", "a,b", "slow")["iteration"][0]["before_ns"] >= 2_000_000
    assert "changed is 50.0% slower" in work.kernlap("diff", "a,b", "slow", "--fail-above", "10%", status=1).stderr
    work.kernlap("diff", "a,b", "slow", "--fail-above", 60)
    assert "changed,faster," in work.kernlap("diff", "slow", "a,b", "--fail-above", 0, "--format", "csv").stdout
    work.kernlap("diff", "slow", "a,b", "--fail-above", "nan", status=2)


def test_a_slower_iteration_of_the_same_kernel_is_named_but_does_not_fail(work):
    for name, launches in (("short", 1), ("long", 20)):
        work.kernlap("run", "-q", "-o", name, SCENARIO, "launches", 12 * launches, 3_000_000, launches)
    assert "That does not fail" in work.kernlap("diff", "short", "long", "--fail-above", 10).stderr


def test_repeats_are_a_comma_list_of_different_runs(work):
    for name in "abcde":
        record(work, name, 1_000_000 if name < "d" else 1_025_000)
    assert answer(work, "diff", "a", "d")["rows"][0]["verdict"] == "same"
    assert answer(work, "diff", "a,b,c", "d,e")["rows"][0]["verdict"] == "slower"
    assert "listed twice" in work.kernlap("diff", "a,./a", "d", status=2).stderr
    assert "gone does not exist" in work.kernlap("diff", "a,gone", "d", status=2).stderr


@pytest.mark.parametrize(
    "subject", ["kernel", "layer", "transfer", "api", "task", "queue", "build", "memory", "process"]
)
def test_a_trace_does_not_differ_from_itself(work, subject):
    work.run(PROGRAMS / "layers")
    for row in answer(work, "diff", work.trace, work.trace, "--by", subject)["rows"]:
        assert (row["ratio"], row["verdict"] in ("same", "unclear")) == (1, True)


def test_diff_says_what_differs_and_what_it_cannot_compare(work):
    record(work, "here", 1000)
    record(work, "there", 1000, "rusticl,name=Other")
    work.run(PROGRAMS / "layers")
    result = answer(work, "diff", "here", "there")
    assert {(row["verdict"], row["ratio"]) for row in result["rows"]} == {("unclear", None)}
    assert "The devices differ" in " ".join(result["warnings"])
    assert "nothing in common" in flowing(work.kernlap("diff", "here", work.trace).stdout)
    assert "cannot decide" in work.kernlap("diff", "here", work.trace, "--fail-above", 5, status=2).stderr
