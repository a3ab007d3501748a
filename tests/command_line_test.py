"""Arguments, exit statuses, bad input, and the doctor."""

import resource

import pytest
from harness import SCENARIO, flowing

ONE_LAUNCH = (SCENARIO, "launches", 1, 1000, 1)


def test_the_program_keeps_its_streams_arguments_and_status(work):
    script = 'cat; printf "[%s]" "$@"; exit 42'
    result = work.kernlap("run", "sh", "-c", script, "sh", "-o", "--", "", "[a,b]", "--help", feed="in", status=42)
    assert result.stdout == "in[-o][--][][[a,b]][--help]"


def test_the_program_inherits_no_descriptor_or_signal_setting_of_ours(work):
    command = ("sh", "-c", "ls /proc/self/fd; exec grep -E '^Sig(Blk|Ign)' /proc/self/status")
    assert work.run(*command).stdout == work.call(*command).stdout


def test_without_a_name_each_run_gets_a_new_trace(work):
    for name in ("scenario.kernlap", "scenario.2.kernlap"):
        assert f"kernlap report {name}" in work.kernlap("run", *ONE_LAUNCH).stderr
    work.trace = "scenario.kernlap"
    assert work.counts("kernel", "scenario.2.kernlap") == {"work": 2}


@pytest.mark.parametrize(
    ("program", "status", "cause"),
    [
        ("no-such", 127, "not found on PATH"),
        ("./no-such", 127, "not found"),
        ("./data", 126, "chmod"),
        ("/", 126, "directory"),
    ],
)
def test_a_program_that_cannot_run_costs_no_trace(work, program, status, cause):
    (work.folder / "data").touch()
    work.run(*ONE_LAUNCH)
    assert cause in work.run(program, status=status).stderr
    assert work.counts() == {"work": 1}


def test_a_script_saved_on_windows_is_named_as_the_cause(work):
    (work.folder / "script").write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    (work.folder / "script").chmod(0o755)
    work.run(*ONE_LAUNCH)
    assert "carriage return" in work.run("./script", status=127).stderr
    assert work.counts() == {"work": 1}


def test_only_force_replaces_a_trace_and_it_removes_nothing_else(work):
    work.run(*ONE_LAUNCH)
    (work.trace / "notes.txt").write_text("mine")
    refused = work.kernlap("run", "-o", "trace", *ONE_LAUNCH, status=2)
    assert "--force" in refused.stderr
    assert refused.stdout == ""
    work.scenario("launches", 3, 1000, 1)
    assert work.counts() == {"work": 3}
    assert (work.trace / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("target", ["own", "own/file"])
def test_force_leaves_what_is_no_trace(work, target):
    (work.folder / "own").mkdir()
    (work.folder / "own/file").write_text("mine")
    assert "not a kernlap trace" in work.kernlap("run", "--force", "-o", target, *ONE_LAUNCH, status=2).stderr
    assert [(file.name, file.read_text()) for file in (work.folder / "own").iterdir()] == [("file", "mine")]


@pytest.mark.parametrize("folder", ["/proc/trace", "/dev/null/trace"])
def test_an_unwritable_folder_is_refused_before_the_program_runs(work, folder):
    result = work.kernlap("run", "-o", folder, *ONE_LAUNCH, status=2)
    assert f"cannot write a trace to {folder}" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("command", [["report"], ["export", "-o", "out.json"]])
@pytest.mark.parametrize(
    ("path", "cause"), [("none", "does not exist"), ("text", "not a kernlap"), (".", "not a kernlap")]
)
def test_what_is_no_trace_is_refused(work, command, path, cause):
    (work.folder / "text").write_text("hello")
    assert cause in work.kernlap(*command, path, status=2).stderr
    assert not (work.folder / "out.json").exists()


def test_a_newer_format_is_refused(work):
    work.run(*ONE_LAUNCH)
    with work.files()[0].open("r+b") as file:
        file.seek(8)
        file.write(b"\x03")
    assert "version 3, which is newer" in work.kernlap("report", "trace", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Usage"),
        (["run"], "no program"),
        (["frobnicate", "trace"], "there is no command frobnicate"),
        (["run", "-o", "", "true"], "name is empty"),
        (["run", "--bogus", "true"], "--bogus"),
        (["report", "trace", "--by", "colour"], "colour"),
        (["export", "trace", "-o", "out.txt"], ".pftrace"),
        (["export", "trace", "-o", "out.json", "--from", "5"], "unit"),
    ],
)
def test_bad_usage_exits_with_2(work, arguments, cause):
    assert cause in work.kernlap(*arguments, status=2).stderr


@pytest.mark.parametrize("command", ["doctor", "--version"])
def test_a_full_standard_output_is_named(work, command):
    with open("/dev/full", "w") as full:
        assert "standard output: No space left" in work.kernlap(command, stdout=full, status=2).stderr


def test_a_failed_export_leaves_the_earlier_file(work):
    work.run(*ONE_LAUNCH)
    (work.folder / "out.json").write_text("earlier")
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))}
    assert "cannot write out.json" in work.kernlap("export", "trace", "-o", "out.json", status=2, **limit).stderr
    assert (work.folder / "out.json").read_text() == "earlier"
    assert sorted(file.name for file in work.folder.iterdir()) == ["out.json", "trace"]


@pytest.mark.parametrize(
    ("fake", "status", "verdict"),
    [
        ("devices=2", 0, "Device 1: Fake device 1 (GPU, 4 compute units, driver 1.0) ok: All 200 launches"),
        ("rusticl", 1, "cannot be trusted"),
        ("rate=0.024", 1, "the host's rate"),
        ("devices=0", 1, "no OpenCL driver"),
    ],
)
def test_the_doctor_judges_each_device(either, fake, status, verdict):
    result = either.kernlap("doctor", env={"KERNLAP_FAKE": fake}, status=status)
    assert f"{either.environment['LD_LIBRARY_PATH']}/libOpenCL.so.1" in result.stdout
    assert verdict in flowing(result.stdout + result.stderr)


@pytest.mark.parametrize(
    ("typed", "usual"),
    [
        ("report trace --format JSON --by Kernel", "report trace --format json --by kernel"),
        ("Report trace --by kernels --split Size,Devices", "report trace --by kernel --split size,device"),
        ("report trace --by processes --format text", "report trace --by process --format table"),
        ("explain trace --format Table", "explain trace --format text"),
    ],
)
def test_words_are_taken_as_people_type_them(work, typed, usual):
    work.kernlap("run", "-o", "trace", "--annotations", "NVTX,OpenMP", "--max-size", "1 gb", *ONE_LAUNCH)
    assert work.kernlap(*typed.split()).stdout == work.kernlap(*usual.split()).stdout


@pytest.mark.parametrize(("name", "start"), [("X.HTML", b"<!"), ("x.htm", b"<!"), ("X.Json", b"{"), ("X.DB", b"SQL")])
def test_an_extension_names_its_format_in_any_case(work, name, start):
    work.run(*ONE_LAUNCH)
    work.kernlap("export", "trace", "-o", name, "--from", "0")
    assert (work.folder / name).read_bytes().startswith(start)


@pytest.mark.parametrize("time", ["90S", "90 sec", "1.5min", "1m30s", "90000Ms", "9e7µs", "90 seconds", "0.025h"])
def test_a_time_has_its_usual_spellings(work, time):
    assert work.kernlap("run", "--duration", time, "printenv", "KERNLAP_DURATION").stdout == "90000000000\n"


@pytest.mark.parametrize("time", ["", "5", "s", "1m30", "-1s", "nan s", "1,5s", "1e30h", "2 days", "0s"])
def test_what_is_no_time_is_refused(work, time):
    assert "--duration" in work.kernlap("run", "--duration", time, "true", status=2).stderr
