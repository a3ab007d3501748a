"""Python frames, in each version, against the interpreter's own account of them."""

import json
import os
import shutil
import sys
from itertools import groupby
from pathlib import Path

import pytest
from harness import BUILD, PROGRAMS, SANITIZED, marked, place

SCRIPT = marked("rest", "sites.py")[0]
VERSIONS = ["3.10", "3.11", "3.12", "3.13", "3.14"]


@pytest.fixture
def run_python(traced):
    """A sanitized recorder needs its runtime, which Python is not linked with."""
    libraries = traced.call("ldd", BUILD / "lib/kernlap/libkernlap_capture.so").stdout.split()
    runtime = next((path for path in libraries if "/libasan" in path or "/libtsan" in path), None)
    variables = {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0", "PYTHONUTF8": 1}
    return lambda *command: traced.run(*command, env=variables)


@pytest.fixture(params=["system", *([] if SANITIZED else VERSIONS)])
def python(request):
    if request.param == "system":
        return sys.executable
    program = BUILD / f"pythons/{request.param}/bin/python"
    if not program.exists() and shutil.which("micromamba") is None:
        pytest.skip("scripts/test installs each version if there is a micromamba.")
    return program


def test_every_frame_has_its_file_line_and_function(traced, run_python, python):
    expected = dict(map(json.loads, run_python(python, SCRIPT, "places").stdout.splitlines()))
    assert len(expected) == 10
    found = {
        name: [[file, line, function.rsplit(".")[-1]] for file, line, function in stack if (file or "").endswith(".py")]
        for name, [stack] in traced.stacks().items()
    }
    assert found == expected
    assert {name: list(place(row)) for name, row in traced.rows().items()} == {
        name: frames[0][:2] for name, frames in expected.items()
    }


def test_python_and_native_frames_are_merged_in_order(traced, run_python, python):
    run_python(python, SCRIPT, "places")
    names = traced.query(
        "SELECT coalesce(module, function) FROM named_commands JOIN call_stacks USING (call_id)"
        " JOIN stack_frames USING (stack_id) JOIN frames ON frames.id = frame_id"
        " WHERE named_commands.name = 'through_c' ORDER BY depth"
    )
    kinds = [
        "libffi" if "libffi" in name else name.rsplit(".")[-1]
        for (name,) in names
        if "libffi" in name or "/" not in name
    ]
    distinct = [kind for kind, _ in groupby(kinds)]
    assert distinct == ["libffi", "launch", "<lambda>", "libffi", "through_c", "places", "<module>"]


def test_a_deep_recursion_keeps_its_inner_frames(traced, run_python, python):
    run_python(python, SCRIPT, "deep")
    [stack] = traced.stacks()["deep"]
    functions = [function for file, _, function in stack if file == SCRIPT]
    assert (functions[0], set(functions[1:])) == ("launch", {"descend"})
    assert (None, None, None) in stack[len(functions) :]


@pytest.mark.parametrize(
    ("scenario", "label", "function"), [("busy", "decode", "decode_frame"), ("sleeping", "rest", "rest")]
)
def test_the_function_that_the_device_waits_for_is_named_first(traced, run_python, python, scenario, label, function):
    run_python(python, SCRIPT, scenario)
    [finding] = (
        finding for finding in traced.findings() if finding["kind"] == "host_bound" and finding["phase"] == "steady"
    )
    assert (place(finding["sites"][0]), finding["sites"][0]["function"]) == (marked(label, "sites.py"), function)


def test_an_unknown_version_gives_native_frames_and_a_warning(traced):
    traced.run(
        PROGRAMS / "sites_in_c",
        env={"LD_PRELOAD": PROGRAMS / "libfuture_python.so", "ASAN_OPTIONS": "verify_asan_link_order=0"},
    )
    assert "native frames only, because kernlap cannot read those of Python 3.99.1." in traced.warnings()
    assert place(traced.rows()["blur"]) == marked("helper", "sites.c")


def test_a_site_is_past_installed_packages(traced, run_python):
    package = traced.folder / "venv/site-packages/engine.py"
    package.parent.mkdir(parents=True)
    package.write_text(Path(SCRIPT).read_text().split('\n{"places"')[0])
    (traced.folder / "app.py").write_text(
        f"import sys\nsys.path.append({str(package.parent)!r})\nimport engine\nengine.descend(3)\n"
    )
    run_python(sys.executable, "app.py")
    assert place(traced.rows()["deep"]) == (os.path.realpath(traced.folder / "app.py"), 4)
    assert traced.rows("kernel", "--own-code", "engine.py")["deep"]["function"] == "launch"


def test_diff_pairs_sites_whose_lines_have_moved(traced, run_python):
    start = Path(SCRIPT).read_text().split('\n{"places"')[0] + "\n"
    launch = "cl.clEnqueueTask(queue, make_kernel({!r}), 0, None, None)\n".format
    for name, kernels in {"before": ["a", "b", "a", "gone"], "after": ["new", "a", "b", "a"]}.items():
        (traced.folder / "app.py").write_text(start + "".join(map(launch, kernels)) + "cl.clFinish(queue)\n")
        traced.trace = traced.folder / name
        run_python(sys.executable, "app.py")
    rows = json.loads(traced.kernlap("diff", "before", "after", "--by", "site", "--format", "json").stdout)["rows"]
    first = start.count("\n") + 1
    found = {(row["line"] - first, row["before_name"], row["before_count"], row["after_count"]) for row in rows}
    moved = {(line + 1, f"<module> (app.py:{first + line})", 1, 1) for line in range(3)}
    assert found == {(0, None, 0, 1), (3, None, 1, 0), *moved}
