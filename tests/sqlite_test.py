"""The SQLite export, and the queries and schema in docs/exports.md."""

import re
import resource
import sqlite3
from pathlib import Path

import pytest
from harness import PROGRAMS, flowing

MANUAL = (Path(__file__).parent.parent / "docs/exports.md").read_text()
KERNELS, LAYERS, CALLS, GAPS, WAITS = re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL)


def exported(work, *traces):
    work.kernlap("export", *(traces or [work.trace]), "-o", "out.sqlite")
    database = sqlite3.connect(work.folder / "out.sqlite")
    assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert database.execute("PRAGMA foreign_key_check").fetchall() == []
    return lambda query: database.execute(query).fetchall()


def reported(work, by, *keys):
    return {tuple(row[key] for key in keys) for row in work.report(by)["rows"]}


def test_the_manuals_queries_give_the_figures_of_report(work):
    work.run(PROGRAMS / "layers")
    query = exported(work)
    assert set(query(KERNELS)) == reported(work, "kernel", "name", "count", "total_ns")
    assert set(query(CALLS)) == reported(work, "api", "name", "count", "total_ns")
    assert dict(query(LAYERS)) == {"block": 20, "block/conv": 2200}
    assert set(query(LAYERS)) < reported(work, "layer", "name", "self_ns")
    *gaps, first = [gap for _, _, gap in query(GAPS)]
    assert (len(gaps), first) == (7, None)
    assert min(gaps) >= 0


def test_scopes_keep_their_facts_spans_and_tasks(work):
    work.run(PROGRAMS / "layers")
    query = exported(work)
    in_scopes = "JOIN scopes ON scopes.id = scope_id"
    assert query(f"SELECT path, key, value FROM scope_facts {in_scopes}") == [("block/conv", "stride", "2")]
    spans = query(f"SELECT path, count(*), sum(duration_ns) FROM spans {in_scopes} GROUP BY path")
    assert {*spans, ("(no scope)", 0, None)} == reported(work, "layer", "name", "calls", "host_ns")
    tasks = query(f"SELECT path || '/' || tasks.name, sum(duration_ns) FROM tasks {in_scopes} WHERE NOT is_piece")
    assert set(tasks) == reported(work, "task", "name", "total_ns")


def test_the_manual_names_every_table_and_column(work):
    work.run("true")
    query = exported(work)
    assert query("PRAGMA user_version") == [(1,)]
    assert query("SELECT * FROM kernel_times") == []
    for (table,) in query("SELECT name FROM sqlite_schema WHERE type = 'table'"):
        [columns] = re.findall(rf"^\| `{table}` \|.*\|(.*)\|$", MANUAL, re.MULTILINE)
        assert re.findall(r"`(\w+)`", columns) == [row[1] for row in query(f"PRAGMA table_info({table})")]


def test_references_stay_within_their_process(work):
    work.scenario("every-command", "svm")
    work.trace.rename(work.folder / "first")
    work.scenario("diamond")
    query = exported(work, "first", work.trace)
    assert set(query(WAITS)) >= {("b", "a", 1), ("c", "a", 1), ("d", "b", 1), ("d", "c", 1)}
    assert query("SELECT DISTINCT process_id FROM named_commands WHERE name IN ('a', 'b', 'c', 'd')") == [(2,)]


def test_transfers_builds_and_allocations_are_those_of_report(work):
    work.scenario("every-command", "svm")
    query = exported(work)
    transfers = query("SELECT name, count(*), sum(duration_ns) FROM named_commands GROUP BY name")
    assert set(transfers) > reported(work, "transfer", "name", "count", "total_ns")
    assert query("SELECT sum(duration_ns) FROM builds") == [(sum(work.column("total_ns", "build").values()),)]
    allocations = query("SELECT kind, count(*), sum(duration_ns) FROM allocations GROUP BY kind")
    assert set(allocations) == reported(work, "memory", "name", "count", "total_ns")


def test_an_unknown_time_is_null_and_a_true_zero_is_zero(work):
    work.scenario("kernels", "instant", 0, "brief", 1)
    assert exported(work)(KERNELS) == [("brief", 1, 1), ("instant", 1, 0)]
    work.scenario("kernels", "work", 1000, fake="stamps=zero")
    query = exported(work)
    assert query(KERNELS) == [("work", 1, None)]
    assert query("SELECT coalesce(queued_ns, submitted_ns, start_ns, end_ns, completed_ns) FROM commands") == [(None,)]
    assert "zero" in query("SELECT untimed_because FROM commands")[0][0]
    assert [text for (text,) in query("SELECT text FROM warnings")] == work.report()["warnings"]


def test_names_stay_text(work):
    plain = ["'); DROP TABLE kernels; --", 'say "a,b"', "two\nlines", "größe 卷积"]
    work.scenario("kernels", *[word for name in [*plain, "\x1b[2J", b"bad\xff"] for word in (name, 10)])
    assert {name for name, _, _ in exported(work)(KERNELS)} == {*plain, "\\x1b[2J", "bad\\xff"}


@pytest.mark.parametrize("output", ["out.sqlite", "out.html"])
def test_a_failed_export_leaves_the_earlier_file(work, output):
    work.scenario("launches", 10, 1000, 1)
    (work.folder / output).write_text("earlier")
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))}
    assert f"cannot write {output}" in work.kernlap("export", "trace", "-o", output, status=2, **limit).stderr
    assert (work.folder / output).read_text() == "earlier"
    assert sorted(file.name for file in work.folder.iterdir()) == [output, "trace"]
    assert "No such file" in work.kernlap("export", "trace", "-o", f"missing/{output}", status=2).stderr


def test_a_window_is_refused(work):
    result = work.kernlap("export", "trace", "-o", "out.sqlite", "--to", "1s", status=2)
    assert "holds the whole trace" in flowing(result.stderr)
