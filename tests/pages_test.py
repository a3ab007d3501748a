"""Pages of 16 KB and 64 KB, which some Arm kernels have, and which qemu imitates."""

import signal

import pytest
from harness import ARM_ROOT, SCENARIO

pytestmark = pytest.mark.skipif(not ARM_ROOT, reason="Only qemu can change the size of a page.")


@pytest.fixture(params=[16384, 65536])
def paged(request, work):
    work.environment["QEMU_PAGESIZE"] = request.param
    assert work.call(SCENARIO, "page-size").stdout == f"{request.param}\n"
    return work


@pytest.mark.parametrize("options", [[], ["--keep", "1h"], ["--max-size", "1GB", "--stacks"]], ids=" ".join)
def test_threads_whose_chunks_share_pages_are_counted_exactly(paged, options):
    paged.run_options = options
    paged.scenario("threads", 4, 5000)
    assert paged.column("timed") == {"shared": 20_000, "own": 20_000}


def test_a_kill_leaves_every_launch(paged):
    paged.scenario("end", signal.SIGKILL.value, status=137)
    assert paged.counts() == {"finished": 300, "stuck": 7}
