#include "base/text.hpp"

#include <gtest/gtest.h>

namespace kernlap {
namespace {

TEST(Text, ControlCharactersAndBadUtf8AreEscapedAndNothingElseIs) {
  EXPECT_EQ(printable("a\x1b[31m\n\xff"), "a\\x1b[31m\\n\\xff");
  EXPECT_EQ(printable("\"größe\" \\ 卷积"), "\"größe\" \\ 卷积");
  EXPECT_EQ(printable("a\nb\tc", "\n"), "a\nb\\tc");
  EXPECT_EQ(printable("cut\xe5\x8d"), "cut\\xe5\\x8d");
  EXPECT_EQ(printable("\xe5x\xc3"), "\\xe5x\\xc3");
}

TEST(Text, WidthCountsColumnsNotBytes) {
  EXPECT_EQ(display_width(""), 0);
  EXPECT_EQ(display_width("größe"), 5);
  EXPECT_EQ(display_width("卷积"), 4);
}

TEST(Text, DurationsHaveThreeDigitsEvenWhenRoundingCarries) {
  EXPECT_EQ(format_duration(0), "0ns");
  EXPECT_EQ(format_duration(999), "999ns");
  EXPECT_EQ(format_duration(1000), "1.00us");
  EXPECT_EQ(format_duration(9999), "10.0us");
  EXPECT_EQ(format_duration(999'999), "1.00ms");
  EXPECT_EQ(format_duration(7'200'000'000'000), "7200s");
}

TEST(Text, AShellWordSurvivesTheShell) {
  EXPECT_EQ(shell_word("a/b-1.txt"), "a/b-1.txt");
  EXPECT_EQ(shell_word("it's $HOME"), "'it'\\''s $HOME'");
  EXPECT_EQ(shell_word(""), "''");
}

}  // namespace
}  // namespace kernlap
