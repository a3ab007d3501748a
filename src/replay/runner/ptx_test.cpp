#include "replay/runner/ptx.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <numeric>

namespace kernlap::replay {
namespace {

using testing::HasSubstr;

constexpr std::string_view kPtx = R"(.address_size 64
.entry k(
	.param .u64 .ptr .global .align 4 k_param_0
)
{
	.reg .pred 	%p<2>;
	.loc	1 2 0
	setp.ne.s32 	%p1, %r1, 0;
	@%p1 bra 	$L__BB0_2;
	.loc	2 7 0, function_name $L__info_string0, inlined_at 1 3 0
	@!%p2 ld.global.v4.f32 	{%f1, %f2, %f3, %f4}, [%rd2+-16];
	{ // callseq 0, 0
	call.uni (retval0),
	helper,
	(
	param0
	);
	} // callseq 0
$L__BB0_2:
	.loc	1 4 0
	mul.f64 	%fd2, %fd1, %fd1;
	st.local.f32 	[%rd3], %f1;
	ret;
}
	.file	1 "/a {folder}//source.cl"
	.file	2 "common.h"
)";

TEST(CountingPtx, EachBlockBranchAndAccessCountsForItsOwnLine) {
  const CountingPtx ptx(kPtx);
  // Each counter of the first set holds its own number: 1 and 2 are the first block's, 3 is its branch's, and so on.
  std::vector<std::uint64_t> counters(ptx.counter_count());
  std::iota(counters.begin(), counters.begin() + 11, 0);
  const std::vector<LineCounts> lines = ptx.lines(counters);
  const auto summary = [](const LineCounts& it) {
    return fmt::format("{}:{} runs {} instructions {} splits {} requests {} sectors {} of {} private {} float64 {}",
                       it.file, it.line, it.executions, it.instructions, it.splits, it.requests, it.least_sectors,
                       it.sectors, it.private_accesses, it.float64);
  };
  ASSERT_EQ(lines.size(), 3);
  EXPECT_EQ(summary(lines[0]),
            "source.cl:2 runs 2 instructions 2 splits 3 requests 0 sectors 0 of 0 private 0 float64 0");
  EXPECT_EQ(summary(lines[1]),
            "source.cl:4 runs 10 instructions 27 splits 0 requests 0 sectors 0 of 0 private 9 float64 9");
  EXPECT_EQ(summary(lines[2]),
            "common.h:7 runs 5 instructions 8 splits 0 requests 6 sectors 8 of 7 private 0 float64 0");
}

TEST(CountingPtx, AGuardedAccessCountsOnlyWhereItRunsAndStatementsStayWhole) {
  const std::string text = CountingPtx(kPtx).text();
  EXPECT_THAT(text, HasSubstr("@%p2 bra $kernlap_6;"));
  EXPECT_THAT(text, HasSubstr("mov.u64 %kl_at, %rd2; add.s64 %kl_at, %kl_at, -16;"));
  EXPECT_THAT(text, HasSubstr("mad.lo.u32 %kl_n, %kl_n, 16, 31;"));
  EXPECT_THAT(text, HasSubstr("\t{ // callseq 0, 0\n\tcall.uni (retval0),\n\thelper,\n\t(\n\tparam0\n\t);\n"));
}

}  // namespace
}  // namespace kernlap::replay
