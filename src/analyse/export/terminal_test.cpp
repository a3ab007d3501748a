#include "analyse/export/terminal.hpp"

#include <gtest/gtest.h>

#include <sstream>

namespace kernlap::exporter {
namespace {

TEST(Terminal, NumbersLineUpAndALongNameGetsItsOwnLine) {
  const analysis::Table table{
      {{"name", "name"}, {"total_ns", "total", analysis::Unit::nanoseconds}, {"hidden"}},
      {{"卷积", 1500, "x"}, {std::string(36, 'n'), {}, "x"}, {"_Z4blurPf", 0, "x"}, {"cut", 0, "x"}}};
  std::ostringstream out;
  Terminal(out, 40).report({"Title", table}, 3);
  EXPECT_EQ(out.str(),
            "\nTitle\n"
            "name                               total\n"
            "卷积                              1.50us\n"
            "nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn\n"
            "                                 unknown\n"
            "blur(float*)                         0ns\n"
            "... and 1 more\n");
}

TEST(Terminal, ParagraphsWrapAtSpacesAndKeepPathsWhole) {
  std::ostringstream out;
  Terminal(out, 20).paragraph("one two three four /a/very/long/path/to/a/file end", "note: ");
  EXPECT_EQ(out.str(), "note: one two three\n  four\n  /a/very/long/path/to/a/file\n  end\n");
}

}  // namespace
}  // namespace kernlap::exporter
