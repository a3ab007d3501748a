#include "analyse/explain/checked_test.hpp"

namespace kernlap::analysis {
namespace {

Explanation with_needs(const KernelNeeds& needs, std::uint64_t local_size, std::uint64_t items = 1 << 20,
                       bool is_gpu = true) {
  Timeline timeline = scripted(8, [&](ScriptedRun& run, int) {
    run.launch("work", 10 * kMs, {.local_size = local_size});
    run.finish();
  });
  timeline::Process& process = timeline.processes.front();
  process.devices.front().compute_capability = 90;
  process.devices.front().is_gpu = is_gpu;
  for (timeline::Kernel& kernel : process.kernels) kernel.needs[0] = needs;
  for (timeline::Launch& launch : process.launches) launch.global_size = {items};
  return checked(timeline);
}

TEST(KernelFindings, AGroupThatLeavesLanesIdleIsAPoorLocalSize) {
  const KernelNeeds needs{.group_multiple = 32};
  EXPECT_THAT(kinds(with_needs(needs, 8)), ElementsAre("poor_local_size"));
  EXPECT_THAT(evidence(with_needs(needs, 8)), HasSubstr("75% of the lanes"));
  EXPECT_THAT(kinds(with_needs(needs, 64)), IsEmpty());
  EXPECT_THAT(kinds(with_needs(needs, 8, 64)), IsEmpty());
  EXPECT_THAT(kinds(with_needs(needs, 8, 1 << 20, false)), IsEmpty());
}

TEST(KernelFindings, SpillsAndFewResidentGroupsPredictNoSaving) {
  const Explanation spilling = with_needs({.private_bytes = 2048}, 64);
  EXPECT_THAT(kinds(spilling), ElementsAre("spills"));
  EXPECT_EQ(of_finding(spilling, "spills", "saving_ns"), Cell());
  EXPECT_THAT(kinds(with_needs({.private_bytes = 40}, 64)), IsEmpty());

  const KernelNeeds crowded{.local_bytes = 48 << 10};
  EXPECT_THAT(kinds(with_needs(crowded, 64)), ElementsAre("few_resident_groups"));
  EXPECT_THAT(evidence(with_needs(crowded, 64)), HasSubstr("4 groups, or 256 work-items"));
  EXPECT_THAT(kinds(with_needs(crowded, 512)), IsEmpty());
}

}  // namespace
}  // namespace kernlap::analysis
