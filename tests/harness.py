"""Runs the built kernlap as a user would, on the fake driver unless a test chooses another."""

import json
import os
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("KERNLAP_BUILD", Path(__file__).parent.parent / "build")).resolve()
SANITIZED = bool(os.environ.get("KERNLAP_SANITIZE"))
THREAD_SANITIZED = os.environ.get("KERNLAP_SANITIZE") == "thread"
# The libraries of a build for Arm, whose programs then run under qemu.
ARM_ROOT = os.environ.get("KERNLAP_ARM_ROOT")
KERNLAP = BUILD / "bin/kernlap"
PROGRAMS = BUILD / "tests"
SCENARIO = PROGRAMS / "scenario"
LAUNCHES = Path(__file__).resolve().parent / "replay/launches.py"
PLAIN_LOADER = PROGRAMS / "plain_loader"
# For a machine whose default loader is the CUDA toolkit's.
OCL_ICD_FOLDER = next(Path(ARM_ROOT or "/", "usr/lib").glob("*/libOpenCL.so.1")).parent

ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "LD_LIBRARY_PATH": OCL_ICD_FOLDER,
    "OCL_ICD_VENDORS": PROGRAMS / "libfake_driver.so",
    "KERNLAP_SENSORS": "/none",
}


def emulated(command):
    """The command with qemu before each of the build's programs, because the kernel may not know to start it."""
    words = []
    for word in command:
        if isinstance(word, Path) and word.is_file() and word.suffix != ".so" and os.access(word, os.X_OK):
            words += ["qemu-aarch64-static", "-cpu", "cortex-a72", "-L", ARM_ROOT]
        words.append(word)
    return words


# qemu follows no exec, so a program cannot start another by itself, or be a shell. It also lacks process_vm_readv.
native = pytest.mark.skipif(bool(ARM_ROOT), reason="qemu cannot run it.")


@dataclass
class Slice:
    name: str
    category: str
    begin: int
    end: int
    track: str
    arguments: dict


@dataclass
class Timeline:
    slices: list[Slice]
    arrows: list[tuple[Slice, Slice]]

    def named(self, name):
        return [item for item in self.slices if item.name == name]


class Workspace:
    """A folder to run commands in. `run` records into its trace, which the other methods read."""

    def __init__(self, folder, **environment):
        self.folder = folder
        self.trace = folder / "trace"
        self.environment = ENVIRONMENT | environment
        self.run_options = []

    def start(self, *command, env=None, **options):
        variables = {name: str(value) for name, value in (self.environment | (env or {})).items() if value is not None}
        command = emulated(command) if ARM_ROOT else command
        words = [word if isinstance(word, bytes) else str(word) for word in command]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(words, env=variables, cwd=self.folder, text=True, **pipes | options)

    def call(self, *command, status=0, feed="", **options):
        with self.start(*command, **options) as process:
            try:
                out, err = process.communicate(feed, timeout=200)
            finally:
                process.kill()
        assert "Sanitizer" not in err, err
        assert process.returncode == status, err
        return subprocess.CompletedProcess(command, status, out, err)

    def kernlap(self, *arguments, **options):
        return self.call(KERNLAP, *arguments, **options)

    def run(self, *command, **options):
        return self.kernlap("run", "--force", "-o", self.trace, *self.run_options, "--", *command, **options)

    def scenario(self, *arguments, fake="", **options):
        return self.run(SCENARIO, *arguments, env={"KERNLAP_FAKE": fake}, **options)

    def report(self, by="kernel", *options):
        return json.loads(self.kernlap("report", self.trace, "--by", by, "--format", "json", *options).stdout)

    def rows(self, by="kernel", *options):
        rows = self.report(by, *options)["rows"]
        named = {row["name"]: row for row in rows}
        assert len(named) == len(rows)
        return named

    def column(self, key, by="kernel", *options):
        return {name: row[key] for name, row in self.rows(by, *options).items()}

    def counts(self, by="kernel", *options):
        return self.column("count", by, *options)

    def findings(self, *options):
        return json.loads(self.kernlap("explain", self.trace, "--format", "json", *options).stdout)["findings"]

    def replay(self, *arguments, **options):
        return json.loads(self.kernlap("replay", self.trace, "--format", "json", *arguments, **options).stdout)

    def stacks(self):
        """For each command's name, its stacks. Each is a list of (file, line, function), the innermost first."""
        stacks = {}
        for name, command, *frame in self.query(
            "SELECT named_commands.name, named_commands.id, file, line, function FROM named_commands"
            " JOIN call_stacks USING (call_id) JOIN stack_frames USING (stack_id) JOIN frames ON frames.id = frame_id"
            " ORDER BY named_commands.id, depth"
        ):
            stacks.setdefault(name, {}).setdefault(command, []).append(tuple(frame))
        return {name: list(commands.values()) for name, commands in stacks.items()}

    def warnings(self):
        return "\n".join(self.report()["warnings"])

    def query(self, statement):
        self.kernlap("export", self.trace, "-o", "trace.sqlite")
        with closing(sqlite3.connect(self.folder / "trace.sqlite")) as database:
            return database.execute(statement).fetchall()

    def files(self):
        return sorted(self.trace.glob("*.klt"))

    def timeline(self, *options):
        self.kernlap("export", self.trace, "-o", "timeline.json", *options)
        slices, tracks, starts, ends = [], {}, {}, {}
        for event in json.loads((self.folder / "timeline.json").read_text())["traceEvents"]:
            track = event["pid"], event.get("tid")
            if event["ph"] == "M":
                tracks[track] = event["args"]["name"]
            elif event["ph"] == "X":
                begin = round(event["ts"] * 1000)
                end = begin + round(event["dur"] * 1000)
                slices.append(Slice(event["name"], event["cat"], begin, end, tracks[track], event["args"]))
            elif event["ph"] != "C":
                (starts if event["ph"] == "s" else ends)[event["id"]] = slices[-1]
        assert starts.keys() == ends.keys()
        return Timeline(slices, [(starts[arrow], ends[arrow]) for arrow in starts])


def marked(label, file):
    """The path and number of the line in tests/stacks/ whose comment is "at: LABEL"."""
    path = Path(__file__).resolve().parent / "stacks" / file
    [number] = (n for n, line in enumerate(path.read_text().splitlines(), 1) if line.endswith(f" at: {label}"))
    return str(path), number


def place(row):
    return row["file"], row["line"]


def flowing(text):
    """Text without the line breaks that fitted it to a terminal."""
    return " ".join(text.split())
