#include "trace/reader.hpp"

#include <gmock/gmock.h>

#include <fstream>

#include "base/temporary_path.hpp"
#include "trace/writer.hpp"

namespace kernlap::trace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Id kRecords = 30'000;

class WrittenFile : public testing::Test {
 protected:
  WrittenFile() {
    Writer writer(file);
    for (Id id = 1; id <= kRecords; ++id) writer.write(static_cast<Nanoseconds>(id), Release{id});
  }

  void overwrite(std::uint64_t offset, char byte) const {
    std::fstream(file.path(), std::ios::in | std::ios::out).seekp(static_cast<std::streamoff>(offset)).put(byte);
  }

  std::vector<std::string> read() {
    ids.clear();
    const Damage damage = Reader(file.path()).read([&](Decoder& chunk) {
      while (chunk.next()) {
        if (chunk.kind() != Kind::release) continue;
        ids.push_back(chunk.read<Release>().id);
        ASSERT_EQ(chunk.time(), ids.back());
      }
    });
    DamageList list;
    list.add("file", damage);
    return list.warnings();
  }

  TemporaryPath folder = make_temporary_folder();
  File file{{folder.path().string(), "test"}, 1, {}};
  std::vector<Id> ids;
};

TEST_F(WrittenFile, IsWholeWhileItIsStillBeingWritten) {
  EXPECT_THAT(read(), IsEmpty());
  EXPECT_EQ(ids.size(), kRecords);
}

TEST_F(WrittenFile, LosesOnlyTheChunkWithADamagedByte) {
  for (const std::uint64_t offset : {0, 9, 13, 5000}) {
    char original = 0;
    std::ifstream(file.path()).seekg(static_cast<std::streamoff>(chunk_offset(2) + offset)).get(original);
    overwrite(chunk_offset(2) + offset, static_cast<char>(original ^ 1));
    EXPECT_THAT(read(), ElementsAre(HasSubstr("1 damaged chunk"))) << offset;
    EXPECT_LT(ids.size(), kRecords);
    EXPECT_EQ(ids.back() - ids.front() + 1, kRecords);
    overwrite(chunk_offset(2) + offset, original);
  }
}

TEST_F(WrittenFile, HasItsLastChunkSealedAtExit) {
  file.mark_exited();
  overwrite(chunk_offset(Reader(file.path()).header().chunks) + 100, '\x7f');
  EXPECT_THAT(read(), ElementsAre(HasSubstr("damaged")));
}

TEST_F(WrittenFile, GivesWhatIsLeftWhereverItIsCut) {
  std::size_t before = kRecords;
  for (const std::uint64_t size :
       {chunk_offset(3) + 999, chunk_offset(3), chunk_offset(2) + 5, 9000UL, 4096UL, 70UL, 9UL}) {
    std::filesystem::resize_file(file.path(), size);
    EXPECT_THAT(read(), ElementsAre(HasSubstr("cut short"))) << size;
    EXPECT_LE(ids.size(), before);
    EXPECT_EQ(ids.size(), size > kHeadSize ? ids.back() : 0);
    before = ids.size();
  }
}

TEST_F(WrittenFile, OfANewerVersionIsRefusedWithTheRemedy) {
  overwrite(offsetof(FileHeader, version), kFormatVersion + 1);
  EXPECT_THAT([&] { read(); }, testing::ThrowsMessage<Error>(HasSubstr("Upgrade kernlap")));
}

TEST(DamageList, SaysEachKindOnceWithExactSums) {
  DamageList list;
  for (int file = 0; file < 300; ++file)
    list.add("a", {.lost_records = 5, .lost_commands = 2, .size_limit = 1'000'000});
  list.add("b", {.is_cut = true});
  EXPECT_THAT(list.warnings(), ElementsAre(HasSubstr("b is cut short"),
                                           HasSubstr("a and 299 other files lost 1500 records, 600 commands among")));
}

}  // namespace
}  // namespace kernlap::trace
