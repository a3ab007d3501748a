#include "trace/folder.hpp"

#include <gmock/gmock.h>

#include <fstream>

#include "base/temporary_path.hpp"
#include "kernlap/error.hpp"
#include "trace/writer.hpp"

namespace kernlap::trace {
namespace {

class Folder : public testing::Test {
 protected:
  /// A whole run, with one process. False if it was refused.
  bool run(const std::optional<Membership>& membership, bool replace) const {
    const std::optional<Claim> claim = Claim::try_take(path, membership, replace);
    if (claim) add_process(claim->destination());
    return claim.has_value();
  }
  static void add_process(const Destination& destination) { const File file(destination, 1, {}); }

  TemporaryPath parent = make_temporary_folder();
  std::filesystem::path path = parent.path() / "trace";
};

TEST_F(Folder, RanksOfOneLaunchJoinAndAnotherLaunchIsRefused) {
  ASSERT_TRUE(run(Membership{7, 1}, false));
  EXPECT_TRUE(run(Membership{7, 11}, false));
  EXPECT_FALSE(run(Membership{8, 2}, false));
  EXPECT_FALSE(run(Membership{7, 1}, false));
  EXPECT_FALSE(run(std::nullopt, false));
  EXPECT_EQ(process_files(path).size(), 2);
}

TEST_F(Folder, OnlyTheFirstRankOfAForcedLaunchRemovesFiles) {
  for (int launch = 0; launch < 2; ++launch) {
    for (const std::uint64_t rank : {1, 0, 2}) ASSERT_TRUE(run(Membership{7, rank}, true));
    EXPECT_EQ(process_files(path).size(), 3);
  }
}

TEST_F(Folder, ProcessesWithOnePidGetAFileEach) {
  const Claim claim = Claim::take(path, std::nullopt, false);
  add_process(claim.destination());
  add_process(claim.destination());
  EXPECT_EQ(process_files(path).size(), 2);
}

TEST_F(Folder, ForceSparesOthersFilesEvenWithOurExtensionAndRemovesOurDamagedOnes) {
  run(std::nullopt, false);
  std::ofstream(process_files(path).front()) << "overwritten";
  std::ofstream(path / "notes.klt") << "mine";
  ASSERT_TRUE(Claim::try_take(path, std::nullopt, true));
  EXPECT_EQ(process_files(path), std::vector{path / "notes.klt"});
}

TEST_F(Folder, ForceSparesATraceUntilItsRunAndItsLastProcessHaveEnded) {
  std::optional<Claim> claim = Claim::take(path, Membership{7, 0}, false);
  EXPECT_FALSE(run(Membership{8, 1}, true));
  std::optional<File> straggler(std::in_place, claim->destination(), 1, Process{});
  claim.reset();
  EXPECT_THAT([&] { Claim::take(path, std::nullopt, true); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("still writing")));
  EXPECT_EQ(process_files(path).size(), 1);
  straggler.reset();
  EXPECT_TRUE(run(std::nullopt, true));
}

TEST_F(Folder, ALateProcessStaysOutOfTheTraceThatReplacedItsOwn) {
  const Destination first = Claim::take(path, std::nullopt, false).destination();
  add_process(first);
  EXPECT_EQ(process_files(path).size(), 1);
  const Claim second = Claim::take(path, std::nullopt, true);
  add_process(first);
  EXPECT_EQ(process_files(path).size(), 0);
}

}  // namespace
}  // namespace kernlap::trace
