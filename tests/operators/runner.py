"""Runs one model after another in a single process: runner.cpp."""

import select
import tempfile
from pathlib import Path

import numpy as np
from harness import PROGRAMS
from onnx_models import OCLGRIND_REPORT

RUNNER = PROGRAMS / "operator_runner"
PATIENCE_SECONDS = 200
LEAK_OPTIONS = f"suppressions='{Path(__file__).with_name('driver_leaks.txt')}':print_suppressions=0"


class Runner:
    """On the driver of a workspace. After a failure the process is replaced, so that later models get a fair test."""

    def __init__(self, work):
        self.work = work
        self.log = work.folder / "stderr"
        self.process = None
        self.folder = None  # Has the last model's files.
        self.candidates = []  # The names of the kernels that its last convolution could choose from.

    def run(self, model, form, queues=0, candidate=0):
        """Runs the model once on its feeds, and returns its outputs in the graph's order."""
        self.folder = Path(tempfile.mkdtemp(dir=self.work.folder))
        model.save(self.folder / "m.onnx")
        for name, array in model.feeds.items():
            np.save(self.folder / f"{name}.npy", array)
        self.candidates = self.ask(f"{form} {queues} {candidate} {self.folder}").split("\t")[:-1]
        return [np.load(self.folder / f"output_{index}.npy") for index in range(len(model.graph.output))]

    def ask(self, request):
        if self.process is None:
            with self.log.open("w") as log:
                self.process = self.work.start(RUNNER, stderr=log, env={"LSAN_OPTIONS": LEAK_OPTIONS})
        try:
            print(request, file=self.process.stdin, flush=True)
            assert select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0], f"No answer to: {request}"
            answer = self.process.stdout.readline()
            self.check_log(is_well=answer != "")
        except BaseException:
            self.kill()
            raise
        return answer

    def check_log(self, is_well):
        log = self.log.read_text(errors="replace")
        if not is_well or "Sanitizer" in log or OCLGRIND_REPORT.search(log):
            raise AssertionError(f"The runner failed in {self.folder}:\n{log[:4000]}")

    def kill(self):
        with self.process:
            self.process.kill()
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """Leaks are reported only when the process ends."""
        if self.process is not None:
            try:
                self.process.stdin.close()
                self.check_log(is_well=self.process.wait(PATIENCE_SECONDS) == 0)
            finally:
                self.kill()
