#include "trace/launcher.hpp"

#include <gtest/gtest.h>

#include <map>

namespace kernlap::trace {
namespace {

using Environment = std::map<std::string, std::string>;

Variables variables_of(const Environment& environment) {
  return [&](const char* name) { return environment.contains(name) ? environment.at(name).c_str() : nullptr; };
}

/// Of a process that a launcher gave `added`, on top of the launcher's own `outer`.
std::optional<Membership> launched(const Environment& outer, Environment added) {
  added.insert(outer.begin(), outer.end());
  return membership_since(variables_of(added), launcher_fingerprint(variables_of(outer)));
}

const Environment kSlurmStep{{"SLURM_JOB_ID", "5"}, {"SLURM_STEP_ID", "0"}, {"SLURM_PROCID", "1"}};
const Environment kPmix{{"PMIX_NAMESPACE", "slurm.5.0"}, {"PMIX_RANK", "2"}};
const Environment kHydra{{"PMI_SIZE", "9"}, {"PMI_RANK", "3"}, {"MPI_LOCALRANKID", "0"}};
const Environment kOpenMpi{{"OMPI_COMM_WORLD_SIZE", "9"}, {"OMPI_COMM_WORLD_RANK", "4"}};

TEST(Launchers, TheInnermostGivesTheRankInAnyNesting) {
  const std::array launchers{&kSlurmStep, &kPmix, &kHydra, &kOpenMpi};
  for (const Environment* outer : launchers) {
    for (std::size_t inner = 0; inner < launchers.size(); ++inner) {
      const std::optional<Membership> membership = launched(*outer, *launchers[inner]);
      EXPECT_EQ(membership.value_or(Membership()).rank, outer == launchers[inner] ? 0 : inner + 1);
    }
  }
}

TEST(Launchers, RanksAgreeOnTheirLaunchWhateverTheirNodesInherited) {
  for (const Environment* launcher : {&kHydra, &kOpenMpi})
    EXPECT_EQ(launched(kSlurmStep, *launcher).value().launch, launched({}, *launcher).value().launch);
}

TEST(Launchers, TwoStepsOfOneJobAreTwoLaunches) {
  EXPECT_NE(launched(kSlurmStep, {{"SLURM_STEP_ID", "1"}}).value().launch, launched({}, kSlurmStep).value().launch);
}

}  // namespace
}  // namespace kernlap::trace
