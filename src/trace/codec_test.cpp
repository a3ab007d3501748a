#include <gmock/gmock.h>

#include "trace/decoder.hpp"

namespace kernlap::trace {
namespace {

using testing::ElementsAre;

std::vector<std::byte> bytes(std::initializer_list<int> values) {
  std::vector<std::byte> result(values.size());
  std::ranges::transform(values, result.begin(), [](int value) { return static_cast<std::byte>(value); });
  return result;
}

template <class Record>
std::vector<std::byte> encoded(Nanoseconds time, Record record) {
  std::vector<std::byte> result(Encoder::size_bound(record));
  result.resize(Encoder::encode(result.data(), time, record));
  return result;
}

TEST(Codec, ACallHasTheDocumentedBytes) {
  EXPECT_EQ(encoded(100, Call{.function = 5, .duration = 300, .status = -30}),
            bytes({9, 6, 0, 0xc8, 1, 5, 0xac, 2, 59}));
}

TEST(Codec, ExtremeValuesComeBack) {
  const std::array<Unsigned, 3> sizes{~Unsigned{0}, 1, 0};
  const auto data = encoded(7, Command{.id = 1, .work = Work::fill, .global_offset = sizes});
  Decoder decoder(data);
  ASSERT_TRUE(decoder.next());
  const auto command = decoder.read<Command>();
  EXPECT_EQ(decoder.time(), 7);
  EXPECT_EQ(command.work, Work::fill);
  EXPECT_THAT(command.global_offset, ElementsAre(~Unsigned{0}, 1, 0));
  EXPECT_FALSE(decoder.next());
}

TEST(Codec, StampsComeBackWhateverTheirOrderAndWhicheverAreMissing) {
  Completion written;
  written.add(kQueued, ~Unsigned{1});
  written.add(kStart, 5);
  written.add(kEnd, 3);
  const auto data = encoded(0, written);
  Decoder decoder(data);
  ASSERT_TRUE(decoder.next());
  const auto read = decoder.read<Completion>();
  EXPECT_THAT((std::array{read.get(kQueued), read.get(kStart), read.get(kEnd)}), ElementsAre(~Unsigned{1}, 5, 3));
  EXPECT_FALSE(read.has(kSubmit) || read.has(kComplete));
}

TEST(Codec, KindsAndFieldsFromALaterReleaseAreSkippedAndKeepTheTime) {
  const auto data = bytes({200, 3, 0, 20, 1, 2, /* Release */ 15, 4, 0, 2, 9, 77, 78});
  Decoder decoder(data);
  ASSERT_TRUE(decoder.next() && decoder.next());
  EXPECT_EQ(decoder.time(), 11);
  EXPECT_EQ(decoder.read<Release>().id, 9);
}

TEST(Codec, TextLongerThanItsRecordIsMalformed) {
  const auto data = bytes({18, 3, 0, 0, 9, 'x'});
  Decoder decoder(data);
  ASSERT_TRUE(decoder.next());
  EXPECT_THROW(decoder.read<Unseen>(), Malformed);
}

}  // namespace
}  // namespace kernlap::trace
