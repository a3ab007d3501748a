"""Folded stacks and pprof."""

import gzip
import shutil

import pytest
from harness import PROGRAMS, flowing, marked

IN_C = PROGRAMS / "sites_in_c"


def folded(work, *options):
    result = work.kernlap("export", "trace", "-o", "out.folded", *options)
    lines = (line.rsplit(" ", 1) for line in (work.folder / "out.folded").read_text().splitlines())
    return {tuple(path.split(";")): int(time) for path, time in lines}, flowing(result.stderr)


def test_folded_stacks_put_each_command_under_its_callers(traced):
    traced.run(IN_C)
    times = {path: time for path, time in folded(traced)[0].items() if path[-1] != "ReadBuffer"}
    line = {label: f"(sites.c:{marked(label, 'sites.c')[1]})" for label in ("helper", "blur", "sum")}
    assert times == {
        ("sites_in_c", f"main {line[name]}", f"launch {line['helper']}", name): time
        for name, time in traced.column("total_ns").items()
    }


def test_without_stacks_there_is_a_line_for_each_command_and_a_hint(work):
    work.run(IN_C)
    times, message = folded(work)
    assert times["sites_in_c", "blur"] == 30_000_000
    assert "kernlap run --stacks" in message


def test_a_name_cannot_add_a_frame_or_a_line(work):
    work.scenario("kernels", "a;b\nc 5", 700)
    assert folded(work)[0] == {("scenario", "a,b\\nc 5"): 700}


@pytest.mark.skipif(shutil.which("go") is None, reason="scripts/test installs golang-go.")
@pytest.mark.parametrize("kind", ["device", "idle"])
def test_go_tool_pprof_reads_the_same_stacks(traced, kind):
    traced.run(IN_C)
    options = ["--idle"] * (kind == "idle")
    traced.kernlap("export", "trace", "-o", "out.pprof", *options)
    assert b"nanoseconds" in gzip.decompress((traced.folder / "out.pprof").read_bytes())
    text = traced.call(
        "go", "tool", "pprof", "-top", "-lines", "-unit=ns", "-nodefraction=0", "out.pprof", env={"HOME": traced.folder}
    ).stdout
    times = folded(traced, *options)[0]
    assert f"Type: {kind}" in text
    assert f"of {sum(times.values())}ns total" in text
    if kind == "device":
        file, line = marked("helper", "sites.c")
        assert [row.split()[3] for row in text.splitlines() if row.endswith(f"launch {file}:{line}")] == ["30010000ns"]
