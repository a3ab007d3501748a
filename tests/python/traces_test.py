"""Frames hold what the command prints."""

import html
import json

import kernlap
import pandas as pd
import pytest
from harness import SCENARIO


def rows_in(frame):
    return [{key: None if pd.isna(value) else value for key, value in row.items()} for row in frame.to_dict("records")]


@pytest.fixture
def trace(work):
    work.scenario("every-command")
    return kernlap.load(work.trace)


@pytest.mark.parametrize("by", ["kernel", "transfer", "api", "memory"])
def test_a_report_has_the_rows_of_the_json(work, trace, by):
    expected, frame = work.report(by), trace.report(by=by)
    assert expected["rows"]
    assert rows_in(frame) == expected.pop("rows")
    assert frame.attrs == expected


def test_options_mean_what_the_flags_do(work, trace):
    middle = int(trace.commands().query("kind == 'kernel'").start_ns.max())
    frame = trace.report(split=["size", "device"], start=middle)
    assert rows_in(frame) == work.report("kernel", "--split=size,device", f"--from={middle}ns")["rows"]
    assert frame["count"].sum() < trace.report()["count"].sum()


def test_a_report_without_rows_still_has_its_columns(trace):
    assert trace.report(by="task").empty
    assert {"name", "count", "total_ns"} <= set(trace.report(by="task"))


def test_commands_are_those_of_the_database_with_no_object_for_each(work, trace):
    keys = ["name", "kind", "start_ns", "end_ns", "duration_ns", "bytes", "global_size", "device", "untimed_because"]
    frame = trace.commands()
    expected = work.query(f"SELECT {', '.join(keys)} FROM named_commands ORDER BY id")
    assert [tuple(row.values()) for row in rows_in(frame[keys])] == expected
    assert {dtype.name for dtype in frame.dtypes} == {"category", "Int64"}


def test_a_time_that_was_not_measured_is_missing(work):
    work.run_options = ["--sample", 1000000]
    work.scenario("every-command")
    with pytest.warns(UserWarning, match="sampl|timed"):
        commands = kernlap.load(work.trace).commands()
    assert commands.duration_ns.isna().all()
    assert commands.untimed_because.notna().all()


def test_an_explanation_and_a_comparison_are_the_commands(work, trace):
    name = trace.report().name[0]
    expected = json.loads(work.kernlap("explain", work.trace, "--what-if", f"{name}=0.5", "--format=json").stdout)
    explanation = trace.explain({name: 0.5})
    assert explanation.account.total_ns.sum() == explanation.wall_ns == expected["wall_ns"]
    assert (rows_in(explanation["account"]), explanation.predicted_ns) == (
        expected["account"],
        expected["predicted_ns"],
    )
    assert list(explanation.findings.kind) == [finding["kind"] for finding in expected["findings"]]

    work.kernlap("run", "-o", "after", "--", SCENARIO, "every-command")
    expected = json.loads(work.kernlap("diff", work.trace, "after", "--per=run", "--format=json").stdout)
    frame = kernlap.diff(trace, work.folder / "after", per="run")
    assert (rows_in(frame), frame.attrs["total"]) == (expected["rows"], expected["total"])


def test_a_notebook_shows_the_page_apart_from_its_own(trace, tmp_path):
    trace.export(tmp_path / "page.html")
    opening, source, ending = trace._repr_html_().rpartition("srcdoc=")[0], *trace._repr_html_().split('"')[-2:]
    assert 'sandbox="allow-scripts"' in opening
    assert (html.unescape(source), ending) == ((tmp_path / "page.html").read_text(), "></iframe>")


def test_bad_input_raises_our_error_with_the_cause(trace, tmp_path):
    (tmp_path / "text").write_text("no trace")
    for call, cause in [
        (lambda: kernlap.load(tmp_path / "absent"), "absent"),
        (lambda: kernlap.load(tmp_path / "text"), "not a .*trace"),
        (lambda: kernlap.load(7), "must be a path, not int"),
        (lambda: trace.report(by="colour"), "'by' is 'colour', and must be one of: kernel, layer"),
        (lambda: trace.report(start="5"), "needs a unit"),
        (lambda: trace.report(by="site"), "--stacks"),
        (lambda: trace.explain({"x": -1}), "a factor from 0"),
        (lambda: trace.export(tmp_path / "x.doc"), "cannot tell a format"),
        (lambda: kernlap.diff([trace, trace], trace), "listed twice"),
        (lambda: kernlap.diff([], trace), "on each side"),
    ]:
        with pytest.raises(kernlap.Error, match=cause):
            call()


def test_a_trace_that_is_cut_short_warns(work, trace):
    file = max(work.trace.iterdir(), key=lambda path: path.stat().st_size)
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.warns(UserWarning, match="cut short|damage"):
        kernlap.load(work.trace)


def test_importing_and_analysing_change_nothing_in_the_process(python, trace):
    printed = python("""
        import os, sys
        before = dict(os.environ)
        import kernlap
        print(os.environ == before, "numpy" in sys.modules)
        kernlap.load("trace").report()
        print(os.environ == before, any(name in open("/proc/self/maps").read() for name in ("OpenCL", "_capture")))
        with kernlap.scope("block"):
            import ctypes
            print(os.environ == before, hasattr(ctypes.CDLL(None), "clFinish"))
    """)
    assert printed.split() == ["True", "False"] * 3
