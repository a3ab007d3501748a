"""A quick, seeded run of each fuzzer. KERNLAP_SEED chooses other mutations."""

import os

import pytest
from fuzz_seeds import write_seeds
from harness import PROGRAMS, THREAD_SANITIZED


@pytest.mark.skipif(THREAD_SANITIZED, reason="The parsers have one thread.")
@pytest.mark.parametrize(("kind", "count"), [("trace", 2000), ("onnx", 4000), ("npy", 10_000), ("capture", 10_000)])
def test_mutated_input_ends_in_a_result_or_a_message(work, kind, count):
    seeds = write_seeds(kind, work, work.folder / "seeds")
    assert len(seeds) >= 10
    work.call(PROGRAMS / f"{kind}_fuzzer", count, os.environ.get("KERNLAP_SEED", "1"), *seeds)
