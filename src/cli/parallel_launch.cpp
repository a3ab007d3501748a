#include "cli/parallel_launch.hpp"

#include <cstdlib>

#include "trace/layout.hpp"

namespace kernlap::cli {

std::optional<trace::Membership> parallel_membership() {
  // MPI's first: under Slurm, ranks inherit the variables of the step that runs their launcher's daemon.
  const char* rank = nullptr;
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PMI_ID", "SLURM_PROCID"}) {
    if (rank == nullptr) rank = secure_getenv(name);
  }
  if (rank == nullptr) return std::nullopt;

  // Only a hash is kept. MPICH names no job, so its launches are told apart by a rank that turns up a second time.
  trace::Membership membership{.rank = std::strtoull(rank, nullptr, 10)};
  for (const char* name :
       {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_COMM_WORLD_SIZE", "PMI_JOBID", "PMI_SIZE", "SLURM_JOB_ID"}) {
    if (const char* value = secure_getenv(name)) membership.launch = trace::stable_hash(value, membership.launch);
  }
  // mpirun's own node may be outside the step that the other nodes are in, so this counts only when srun launched us.
  const char* step = secure_getenv("SLURM_STEP_ID");
  const char* task = secure_getenv("SLURM_PROCID");
  const bool by_mpirun =
      secure_getenv("OMPI_COMM_WORLD_RANK") != nullptr || secure_getenv("MPI_LOCALRANKID") != nullptr;
  if (step != nullptr && task != nullptr && !by_mpirun) membership.launch = trace::stable_hash(step, membership.launch);
  return membership;
}

}  // namespace kernlap::cli
