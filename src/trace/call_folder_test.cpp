#include "trace/call_folder.hpp"

#include <gtest/gtest.h>

#include <map>

#include "base/temporary_path.hpp"
#include "trace/reader.hpp"

namespace kernlap::trace {
namespace {

class FoldedCalls : public testing::Test {
 protected:
  /// A call of 10 ns times its function's number.
  void ask(Id function, bool in_vain = true, Nanoseconds gap = 5) {
    folder.write(writer, now += gap, {.function = function, .duration = 10 * function}, in_vain);
    now += static_cast<Nanoseconds>(10 * function);
    ++asked[function];
  }

  /// Checks that the file is whole and has every call. Gives the number of records for them.
  std::size_t records() const {
    std::map<Id, Unsigned> counts;
    std::size_t records = 0;
    const Damage damage = Reader(file.path()).read([&](Decoder& chunk) {
      while (chunk.next()) {
        records += chunk.kind() == Kind::call || chunk.kind() == Kind::repeats ? 1 : 0;
        if (chunk.kind() == Kind::call) ++counts[chunk.read<Call>().function];
        if (chunk.kind() != Kind::repeats) continue;
        const auto repeats = chunk.read<Repeats>();
        counts[repeats.function] += repeats.count.value;
        EXPECT_EQ(repeats.total.value, repeats.count.value * 10 * repeats.function);
        EXPECT_GE(repeats.elapsed.value, repeats.total.value);
      }
    });
    EXPECT_FALSE(damage.any());
    EXPECT_EQ(counts, asked);
    return records;
  }

  TemporaryPath trace = make_temporary_folder();
  File file{{trace.path().string(), "test"}, 1, {}};
  Writer writer{file};
  CallFolder folder;
  Nanoseconds now = 1;
  std::map<Id, Unsigned> asked;
};

TEST_F(FoldedCalls, ALoopOfPollsTakesAFewRecordsAndIsCountedAtEveryMoment) {
  for (int round = 0; round < 3; ++round) {
    for (Id turn = 0; turn < 30'000; ++turn) ask(1 + turn % 3);
    EXPECT_EQ(records(), 16 + 3);
  }
}

TEST_F(FoldedCalls, SetupQuestionsAndSlowPollsKeepTheirOwnRecords) {
  for (int turn = 0; turn < 1000; ++turn) ask(1, false);
  for (int turn = 0; turn < 1000; ++turn) ask(1, true, 1'000'000);
  EXPECT_EQ(records(), 2000);
}

TEST_F(FoldedCalls, CountsStayExactAcrossChunksAndOtherRecords) {
  for (Id turn = 0; turn < 200'000; ++turn) {
    ask(1 + turn % (turn % 1000 < 500 ? 2 : 11));
    if (turn % 97 == 0) writer.write(now, Release{turn});
  }
  EXPECT_LT(records(), 200'000);
  EXPECT_GT(Reader(file.path()).header().chunks, 10);
}

TEST_F(FoldedCalls, AThreadThatPollsOnAfterExitDoesNotBreakTheSeal) {
  for (int turn = 0; turn < 100; ++turn) ask(1);
  file.mark_exited();
  ask(1);
  EXPECT_EQ(records(), 17);
}

}  // namespace
}  // namespace kernlap::trace
