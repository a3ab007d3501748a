#include "replay/runner/compare.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cfloat>
#include <cmath>
#include <random>

namespace kernlap::replay {
namespace {

template <class Value>
Comparison compared(const std::vector<Value>& captured, const std::vector<Value>& replayed, ElementType type,
                    double tolerance = -1, std::vector<Value> before = {}) {
  const auto bytes = [](const std::vector<Value>& values) {
    return std::string_view(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value));
  };
  before.resize(captured.size());
  return compare({bytes(before), bytes(captured), bytes(replayed)}, type, tolerance);
}

constexpr ElementType kFloat32{ElementType::Kind::floating, 4};

TEST(Compare, ASumThatCancelsIsJudgedAgainstItsNeighbours) {
  EXPECT_EQ(compared<float>({100, -90, 1e-6F}, {100.001F, -90, 3e-5F}, kFloat32).mismatch.count, 0);
  EXPECT_EQ(compared<float>({100, -90, 1e-6F}, {100, -90, 0.1F}, kFloat32).mismatch.index, 2);
}

TEST(Compare, NeitherMarksNorWhatTheKernelLeftAloneExcuseAnError) {
  EXPECT_EQ(compared<float>({1e30F, 1e30F, 1e30F, 1}, {1e30F, 1e30F, 1e30F, 1.01F}, kFloat32).mismatch.count, 1);
  EXPECT_EQ(compared<float>({1e30F, 0}, {1e30F, 5}, kFloat32).mismatch.count, 1);
  EXPECT_EQ(compared<float>({1e20F, 2e20F, 3e20F, 1}, {1e20F, 2e20F, 3e20F, 2}, kFloat32, -1, {1e20F, 2e20F, 3e20F})
                .mismatch.count,
            1);
}

TEST(Compare, AnIndexThatIsKeptInAFloatMustBeTheSame) {
  EXPECT_EQ(compared<float>({5, 6, std::bit_cast<float>(41)}, {5, 6, std::bit_cast<float>(7)}, kFloat32).mismatch.count,
            1);
  EXPECT_EQ(compared<float>({1e-40F}, {0}, kFloat32).mismatch.count, 0);
}

TEST(Compare, NotANumberEqualsOnlyItself) {
  EXPECT_EQ(compared<float>({NAN, INFINITY, 0}, {-NAN, INFINITY, -0.0F}, kFloat32, 0).mismatch.count, 0);
  const Mismatch found = compared<float>({NAN, 1, INFINITY}, {1, NAN, 1e38F}, kFloat32, 1e9).mismatch;
  EXPECT_EQ(found.count, 3);
  EXPECT_EQ(found.largest_error, DBL_MAX);
}

TEST(Compare, IntegersAreExactWhateverTheTolerance) {
  const Mismatch found =
      compared<std::int64_t>({5, INT64_MIN}, {5, INT64_MIN + 1}, {ElementType::Kind::signed_integer, 8}, 1).mismatch;
  EXPECT_EQ(std::tuple(found.count, found.index, found.replayed, found.largest_error),
            std::tuple(1, 1, "-9223372036854775807", 1));
}

TEST(Compare, HalvesHaveAToleranceOfTheirOwnAndPaddingIsIgnored) {
  constexpr ElementType kHalf3{ElementType::Kind::floating, 2, true};
  EXPECT_EQ(
      compared<std::uint16_t>({0x3c00, 0x3c00, 0x3c00, 1}, {0x3c01, 0x3c00, 0x3c00, 0x7000}, kHalf3).mismatch.count, 0);
  EXPECT_EQ(compared<std::uint16_t>({0x3c00, 0x3c00}, {0x3c00, 0xc000}, kHalf3).mismatch.replayed, "-2");
}

TEST(Compare, BytesAreFloatsOnlyIfTheyLookLikeThem) {
  std::mt19937 random;
  std::vector<float> floats(1000);
  std::vector<std::uint32_t> pixels(1000);
  for (float& value : floats) value = std::normal_distribution<float>()(random);
  for (std::uint32_t& value : pixels) value = static_cast<std::uint32_t>(random());
  std::vector<float> rounded = floats;
  std::vector<std::uint32_t> brighter = pixels;
  rounded[7] = std::nextafter(rounded[7], 9.0F);
  brighter[7] ^= 1;
  EXPECT_TRUE(compared(floats, rounded, {}).has_guessed_type);
  EXPECT_EQ(compared(floats, rounded, {}).mismatch.count, 0);
  EXPECT_EQ(compared(pixels, brighter, {}).mismatch.index, 28);

  for (std::uint32_t& value : pixels) value = 0x30303030 + (value & 0x0f0f0f0f);
  brighter = pixels;
  brighter[7] |= 0xff;
  EXPECT_EQ(compared(pixels, brighter, {}).mismatch.replayed, "255");
}

}  // namespace
}  // namespace kernlap::replay
