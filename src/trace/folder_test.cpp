#include "trace/folder.hpp"

#include <gtest/gtest.h>

#include <fstream>

#include "base/temporary_folder.hpp"
#include "trace/writer.hpp"

namespace kernlap::trace {
namespace {

class Folder : public testing::Test {
 protected:
  void add_process() const { const File file(path.string(), "test", 1, {}); }

  TemporaryFolder parent;
  std::filesystem::path path = parent.path() / "trace";
};

TEST_F(Folder, RanksOfOneLaunchJoinAndAnotherLaunchIsRefused) {
  ASSERT_TRUE(claim_folder(path, Membership{7, 1}, false));
  add_process();
  EXPECT_TRUE(claim_folder(path, Membership{7, 11}, false));
  EXPECT_FALSE(claim_folder(path, Membership{8, 2}, false));
  EXPECT_FALSE(claim_folder(path, Membership{7, 1}, false));
  EXPECT_FALSE(claim_folder(path, std::nullopt, false));
  EXPECT_EQ(process_files(path).size(), 1);
}

TEST_F(Folder, OnlyTheFirstRankOfAForcedLaunchRemovesFiles) {
  for (int launch = 0; launch < 2; ++launch) {
    for (const std::uint64_t rank : {1, 0, 2}) {
      ASSERT_TRUE(claim_folder(path, Membership{7, rank}, true));
      add_process();
    }
    EXPECT_EQ(process_files(path).size(), 3);
  }
}

TEST_F(Folder, ProcessesWithOnePidGetAFileEach) {
  claim_folder(path, std::nullopt, false);
  add_process();
  add_process();
  EXPECT_EQ(process_files(path).size(), 2);
}

TEST_F(Folder, ForceSparesOthersFilesEvenWithOurExtension) {
  claim_folder(path, std::nullopt, false);
  add_process();
  std::ofstream(path / "notes.klt") << "mine";
  ASSERT_TRUE(claim_folder(path, std::nullopt, true));
  EXPECT_EQ(process_files(path), std::vector{path / "notes.klt"});
}

}  // namespace
}  // namespace kernlap::trace
