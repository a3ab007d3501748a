#include "replay/runner/compiler_reports.hpp"

#include <gtest/gtest.h>

#include "base/mapped_file.hpp"

namespace kernlap::replay {
namespace {

TEST(CompilerReports, EachKernelGetsItsOwnPartOfPtxasLog) {
  constexpr std::string_view kLog = R"(ptxas info    : Compiling entry function 'blur2' for 'sm_90a'
ptxas         .     1248 bytes stack frame, 96 bytes spill stores, 104 bytes spill loads
ptxas info    : Used 255 registers, used 1 barriers, 260 bytes smem
ptxas info    : Compiling entry function 'blur' for 'sm_90a'
ptxas         .     0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 29 registers, used 0 barriers
)";
  const auto of = [&](std::string_view kernel) {
    KernelNeeds needs;
    read_ptxas_log(kLog, kernel, needs);
    return std::pair<int, int>(needs.registers, needs.spill_bytes);
  };
  EXPECT_EQ(of("blur2"), std::pair(255, 96));
  EXPECT_EQ(of("blur"), std::pair(29, 0));
  EXPECT_EQ(of("other"), std::pair(0, 0));
}

TEST(CompilerReports, AnAmdCodeObjectTellsRegistersSpillsAndLocalMemory) {
  const MappedFile object(KERNLAP_AMD_OBJECT);
  Result heavy;
  read_amd_metadata(object.text(), "heavy", heavy);
  EXPECT_EQ(heavy.amd_target, "gfx906");
  EXPECT_EQ(heavy.needs.local_bytes, 1200);
  EXPECT_EQ(heavy.needs.registers, 24);
  EXPECT_GE(heavy.needs.spill_bytes, 4 * (64 - 24));
  EXPECT_EQ(occupancy(amd_unit(heavy.amd_target, heavy.amd_wave).value(), heavy.needs, 256).groups, 10);

  Result light;
  read_amd_metadata(object.text(), "light", light);
  EXPECT_GT(light.needs.registers, 0);
  EXPECT_FALSE(light.needs.spills());

  Result cut;
  read_amd_metadata(object.text().substr(0, object.text().find("amdhsa.kernels") + 30), "heavy", cut);
  EXPECT_EQ(cut.amd_target, "");
}

}  // namespace
}  // namespace kernlap::replay
