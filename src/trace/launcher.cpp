#include "trace/launcher.hpp"

#include <array>
#include <cstdlib>

#include "trace/layout.hpp"

namespace kernlap::trace {
namespace {

struct Launcher {
  const char* rank;
  const char* sign;  ///< Another variable that must be set, where several launchers set `rank`.
  /// Those that every rank gets from the launcher itself, with the same value. No other launcher sets the first.
  std::array<const char*, 3> launch;
};

/// Where no outer process tells them apart, the first is taken: MPI's launchers run inside Slurm, and Open MPI sets
/// PMIx's variables too.
constexpr std::array<Launcher, 7> kLaunchers{{
    {"OMPI_COMM_WORLD_RANK", nullptr, {"OMPI_COMM_WORLD_SIZE", "OMPI_MCA_ess_base_jobid", "PMIX_NAMESPACE"}},
    // Hydra, which is MPICH's and Intel MPI's, names no job.
    {"PMI_RANK", "MPI_LOCALRANKID", {"PMI_SIZE"}},
    {"PMI_ID", "MPI_LOCALRANKID", {}},
    {"PMIX_RANK", nullptr, {"PMIX_NAMESPACE"}},
    {"PMI_RANK", nullptr, {"PMI_JOBID", "PMI_SIZE"}},
    {"PMI_ID", nullptr, {"PMI_JOBID", "PMI_SIZE"}},
    {"SLURM_PROCID", nullptr, {"SLURM_STEP_ID", "SLURM_JOB_ID"}},
}};

std::optional<Membership> membership_in(const Launcher& launcher, const Variables& variables) {
  const char* rank = variables(launcher.rank);
  if (rank == nullptr || (launcher.sign != nullptr && variables(launcher.sign) == nullptr)) return std::nullopt;
  Membership membership{.rank = std::strtoull(rank, nullptr, 10)};
  for (const char* name : launcher.launch) {
    if (const char* value = name != nullptr ? variables(name) : nullptr)
      membership.launch = stable_hash(value, membership.launch);
  }
  return membership;
}

std::string fingerprint_of(std::size_t launcher, std::uint64_t rank, const Variables& variables) {
  const char* name = kLaunchers[launcher].launch.front();
  const char* launch = name != nullptr ? variables(name) : nullptr;
  return '[' + std::to_string(launcher) + ' ' + std::to_string(rank) + ' ' + (launch != nullptr ? launch : "") + ']';
}

}  // namespace

std::string launcher_fingerprint(const Variables& variables) {
  std::string fingerprint;
  for (std::size_t index = 0; index < kLaunchers.size(); ++index) {
    if (const auto membership = membership_in(kLaunchers[index], variables))
      fingerprint += fingerprint_of(index, membership->rank, variables);
  }
  return fingerprint;
}

std::optional<Membership> membership_since(const Variables& own, std::string_view outer) {
  for (std::size_t index = 0; index < kLaunchers.size(); ++index) {
    const auto membership = membership_in(kLaunchers[index], own);
    if (membership && outer.find(fingerprint_of(index, membership->rank, own)) == std::string_view::npos)
      return membership;
  }
  return std::nullopt;
}

}  // namespace kernlap::trace
