"""Real launchers, around `kernlap run` and inside it, whatever a batch system has left in the environment."""

import pytest
from harness import KERNLAP, SCENARIO

LAUNCHERS = {
    "Open MPI": ["mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe", "--mca", "plm_rsh_agent", "false"],
    "MPICH": ["mpiexec.mpich", "-launcher", "fork"],
}
INHERITED = {
    "nothing": {},
    "a step": {"PMIX_RANK": 0, "PMIX_NAMESPACE": "slurm.pmix.7.0", "SLURM_PROCID": 0, "SLURM_STEP_ID": 0},
}
PROGRAM = (SCENARIO, "launches", 5, 1000, 1)


@pytest.fixture(params=LAUNCHERS)
def mpiexec(request):
    return [*LAUNCHERS[request.param], "-n", 3]


def ranks(work):
    return [process["rank"] for process in work.report()["processes"] if process["name"] == "scenario"]


@pytest.mark.parametrize("inherited", INHERITED)
def test_each_forced_launch_leaves_its_own_ranks_and_no_others(work, mpiexec, inherited):
    for _ in range(2):
        work.call(*mpiexec, KERNLAP, "run", "-q", "--force", "-o", "trace", *PROGRAM, env=INHERITED[inherited])
        assert ranks(work) == [0, 1, 2]
        assert work.counts() == {"work": 15}


@pytest.mark.parametrize("inherited", INHERITED)
def test_a_launcher_inside_the_run_gives_the_ranks(work, mpiexec, inherited):
    work.run(*mpiexec, *PROGRAM, env=INHERITED[inherited])
    assert ranks(work) == [0, 1, 2]


def test_a_rank_never_joins_the_remains_of_an_earlier_launch(work, mpiexec):
    only = 'test "${PMI_RANK-$OMPI_COMM_WORLD_RANK}" != "$0" || exec "$@"'
    for rank in (0, 1):
        work.call(*mpiexec, "sh", "-c", only, rank, KERNLAP, "run", "-q", "--force", "-o", "trace", *PROGRAM)
        assert ranks(work) == [rank]
