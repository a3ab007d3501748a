"""The vendors' extensions, drivers that are their own loader, and sensors."""

import json
import os
import sys

import pytest
from harness import ARM_ROOT, PROGRAMS, SANITIZED, SCENARIO, flowing, native


def test_usm_counts_as_memory(either):
    either.scenario("usm")
    assert either.column("bytes", "transfer") == {"MemcpyINTEL": 6000, "MemsetINTEL": 4000}
    memory = either.report("memory")
    assert [(row["name"], row["count"]) for row in memory["rows"]] == [("usm", 4)]
    assert (memory["peak_bytes"], memory["leaked_bytes"], memory["warnings"]) == (7000, 500, [])


def test_arms_memory_counts_and_other_extension_functions_are_timed(work):
    work.scenario("arm")
    assert work.column("bytes", "memory") == {"imported": 300, "svm": 200}
    assert work.report("memory")["leaked_bytes"] == 0
    assert work.column("bytes", "transfer") == {"SVMMemcpyARM": 100}
    assert work.column("timed", "api")["clCommandCopyImageKHR"] == 1


def test_a_wait_for_a_semaphore_depends_on_its_signal(work):
    work.scenario("semaphore")
    assert ("SignalSemaphoresKHR", "WaitSemaphoresKHR") in {(a.name, b.name) for a, b in work.timeline().arrows}


@pytest.mark.parametrize("driver", ["work", "pocl"])
def test_a_command_buffers_kernels_are_counted_each_time_and_not_timed(request, driver):
    work = request.getfixturevalue(driver)
    if driver == "pocl" and (SANITIZED or ARM_ROOT):
        pytest.skip("This machine's PoCL runs under neither the sanitizers nor qemu.")
    work.scenario("buffer-of-three")
    rows = {name: (row["count"], row["timed"]) for name, row in work.rows().items()}
    assert rows == {"CommandBufferKHR": (10, 10), "first": (10, 0), "second": (10, 0), "third": (10, 0)}
    assert work.rows("kernel", "--split", "size")["first [8 / auto]"]["total_ns"] is None
    kernels = "SELECT name, global_size, count(*) FROM buffer_kernels JOIN kernels ON id = kernel_id GROUP BY 1, 2"
    assert work.query(kernels) == [(name, "8", 10) for name in ("first", "second", "third")]


def test_launches_into_a_recording_count_when_it_runs(either):
    either.scenario("recording")
    rows = {name: (row["count"], row["timed"]) for name, row in either.rows().items()}
    assert rows == {"RecordingQCOM": (10, 10), "recorded": (20, 0), "direct": (1, 1)}


@pytest.mark.parametrize("driver", ["libmali.so", "libpixel.so"])
def test_a_driver_that_is_its_own_loader_is_counted_exactly(work, driver):
    step = f"loader={PROGRAMS}/{driver}"
    assert work.run(PROGRAMS / "opener", step, step).stdout == "platforms: 1\n" * 2
    assert work.counts() == work.column("timed") == {"work": 6}
    assert work.report()["processes"][0]["loader"].endswith(driver)


def test_the_new_function_of_opencl_3_1_is_timed_in_a_program_that_is_linked_with_it(work):
    assert work.run(PROGRAMS / "newer").stdout == "16\n32\n"
    assert work.column("timed", "api") == {"clGetKernelSuggestedLocalWorkSize": 2}


@native
@pytest.mark.skipif(SANITIZED, reason="Python has no sanitizer.")
def test_an_exported_extension_is_timed_and_a_look_alike_is_left_alone(work):
    script = f"""from ctypes import CDLL
other, mali = CDLL("{PROGRAMS}/liblook_alike.so"), CDLL("{PROGRAMS}/libmali.so")
print(other.clGetPlatformIDs(), other.clEnqueueNDRangeKernel(), mali.clSetPerfHintQCOM(0, 0))"""
    assert work.run(sys.executable, "-c", script).stdout == "7 8 0\n"
    assert work.counts("api") == {"clSetPerfHintQCOM": 1}
    assert "liblook_alike.so" in work.warnings()


def record_with_sensors(work, name, files):
    for path, text in files.items():
        file = work.folder / "sys/class" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        os.mkfifo(file) if text is None else file.write_text(text)
    work.trace = work.folder / name
    work.run(SCENARIO, "launches", 8, 50_000_000, 1, env={"KERNLAP_SENSORS": work.folder / "sys"})


def test_diff_names_a_clock_that_slowed_down(work):
    for name, hertz, heat in [("before", 800, 45), ("same", 790, 46), ("after", 400, 91)]:
        files = {"devfreq/ff9a0000.gpu/cur_freq": f"{hertz}000000\n", "drm/card0/gt_cur_freq_mhz": "300\n"}
        record_with_sensors(work, name, files | {"thermal/thermal_zone0/temp": f"{heat}000\n"})
    said = flowing(work.kernlap("diff", "before", "after").stdout)
    assert "The clock speed of ff9a0000.gpu differs: 800 MHz before, 400 MHz after." in said
    assert "45 C before, and 91 C after" in said
    assert "card0" not in said
    assert "clock speed" not in str(json.loads(work.kernlap("diff", "before", "same", "--format", "json").stdout))
    work.kernlap("export", "after", "-o", "after.pftrace")
    assert b"Clock MHz (ff9a0000.gpu)" in (work.folder / "after.pftrace").read_bytes()
    work.kernlap("export", "after", "-o", "after.json")
    events = json.loads((work.folder / "after.json").read_text())["traceEvents"]
    assert {event["args"]["value"] for event in events if event["name"] == "Clock MHz (ff9a0000.gpu)"} == {400}
    assert work.query("SELECT DISTINCT unit, value FROM readings ORDER BY 2") == [
        ("Celsius", 91),
        ("MHz", 300),
        ("MHz", 400),
    ]


def test_odd_sensor_files_are_named_and_disturb_nothing(work):
    odd = {"empty": "", "pipe": None, "words": "12 fast\n", "huge": "9" * 30, "negative": "-5000000\n"}
    files = {f"devfreq/{name}/cur_freq": text for name, text in odd.items()}
    record_with_sensors(work, "trace", files | {"thermal/thermal_zone0/temp": "", "thermal/thermal_zone0/type": "soc"})
    assert work.counts() == {"work": 8}
    clocks = ", ".join(f"{name} (clock)" for name in sorted(odd))
    assert f"no number, so are not in the trace: {clocks}, thermal_zone0 soc (heat)." in work.warnings()
