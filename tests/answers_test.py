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


def test_the_gate_judges_the_total_unless_the_unit_says_otherwise(work):
    for name, launches in (("short", 1), ("long", 20)):
        work.kernlap("run", "-q", "-o", name, SCENARIO, "launches", 12 * launches, 3_000_000, launches)
    failed = work.kernlap("diff", "short", "long", "--fail-above", 10, status=1)
    assert "total is" in failed.stderr
    assert failed.stdout.split("\n")[3].startswith("total (steady state)")
    work.kernlap("diff", "short", "long", "--fail-above", 100, "--per", "launch")


def test_the_gate_cannot_decide_about_regrouped_work_until_it_is_told_the_unit(work):
    for name, launches, each in (("few", 8, 10_000_000), ("many", 160, 1_500_000)):
        work.kernlap("run", "-q", "-o", name, SCENARIO, "launches", launches, each, 1)
    assert "regrouped" in work.kernlap("diff", "few", "many", "--fail-above", 10, status=2).stderr
    assert answer(work, "diff", "few", "many")["total"]["verdict"] == "unclear"
    assert (
        "work is 200.0% slower"
        in work.kernlap("diff", "few", "many", "--fail-above", 10, "--per", "run", status=1).stderr
    )


def test_windows_divide_the_rows_and_the_account(work):
    work.scenario("kernels", "prepare", 5_000_000, *["work", 1_000_000] * 20)
    assert work.counts("kernel", "--phase", "Warmup") == {"prepare": 1}
    assert work.counts("kernel", "--phase", "steady") == {"work": 20}
    whole = answer(work, "explain", "trace")
    assert sum(row["total_ns"] for row in whole["account"]) == whole["wall_ns"] == work.report()["span_ns"]
    assert whole["phases"] == work.report()["phases"]
    assert answer(work, "explain", "trace", "--from=-5ms")["wall_ns"] == 5_000_000
    middle = f"{whole['wall_ns'] - 10_000_000}ns"
    assert sum(sum(work.counts("kernel", option, middle).values()) for option in ("--from", "--to")) == 21
    rows = answer(work, "diff", "trace", "trace", "--phase", "steady")["rows"]
    assert [(row["name"], row["after_total_ns"]) for row in rows] == [("work", 20_000_000)]
    split = work.rows("kernel", "--split", "size,phase")
    assert {(row["base_name"], row["size"], row["phase"]) for row in split.values()} == {
        ("prepare", "64 / 64", "warm-up"),
        ("work", "64 / 64", "steady"),
    }


@pytest.mark.parametrize("command", [["report"], ["explain"], ["diff", "trace"]])
@pytest.mark.parametrize(
    ("window", "cause"),
    [
        ("--from 2ms --to 1ms", "later than"),
        ("--from 1ms --to 1ms", "empty"),
        ("--from 1h", "after the trace's end"),
        ("--to=-1h", "before the beginning"),
        ("--phase warm-up", "no warm-up phase"),
    ],
)
def test_an_empty_or_reversed_window_is_refused(work, command, window, cause):
    work.scenario("kernels", "once", 5_000_000)
    assert cause in work.kernlap(*command, "trace", *window.split(), status=2).stderr


def test_what_if_predicts_the_wall_time_and_refuses_what_it_does_not_know(work):
    record(work, "trace", 20_000_000)
    result = answer(work, "explain", "trace", "--what-if", "changed=0.5")
    assert 0 < result["wall_ns"] - result["predicted_ns"] <= 12 * 10_000_000 * 1.001
    assert answer(work, "explain", "trace")["predicted_ns"] is None
    assert "changed, steady" in work.kernlap("explain", "trace", "--what-if", "blur=0.5", status=2).stderr
    for bad in ("changed", "changed=-1", "changed=half", "changed=nan"):
        assert "factor" in work.kernlap("explain", "trace", "--what-if", bad, status=2).stderr


def test_a_failed_build_gives_its_error_and_its_log_which_exports_leave_out_unless_asked(work):
    work.scenario("failed-build")
    first = answer(work, "explain", "trace")["findings"][0]
    assert (first["kind"], first["phase"]) == ("failed_build", "setup")
    text = work.kernlap("explain", "trace").stdout
    assert "CL_INVALID_BUILD_OPTIONS" in text
    assert "  | error: secret_source_line" in text
    assert "No work was enqueued" not in text
    assert "1 build failed: CL_INVALID_BUILD_OPTIONS" in work.warnings()
    for name in ("out.html", "out.sqlite", "out.json", "out.pftrace"):
        for asked in ([], ["--build-logs"]):
            work.kernlap("export", "trace", "-o", name, *asked)
            has_log = b"secret_source_line" in (work.folder / name).read_bytes()
            assert has_log == (bool(asked) and name in ("out.html", "out.sqlite"))


def test_the_database_has_the_phases_iterations_and_findings_of_explain(work):
    record(work, "trace", 20_000_000)
    result = answer(work, "explain", "trace")
    assert work.query("SELECT phase, duration_ns FROM phases") == [tuple(row.values()) for row in result["phases"]]
    assert work.query("SELECT sum(total_ns) FROM account") == [(result["wall_ns"],)]
    assert work.query("SELECT count(*) FROM iterations") == [(result["iterations"][0]["count"],)]
    findings = [(finding["kind"], finding["saving_ns"]) for finding in result["findings"]]
    assert work.query("SELECT kind, saving_ns FROM findings ORDER BY rank") == findings != []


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
    assert "cannot decide" in work.kernlap("diff", "here", "there", "--fail-above", 1e6, status=2).stderr
