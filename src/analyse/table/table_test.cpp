#include "analyse/table/table.hpp"

#include <gtest/gtest.h>

namespace kernlap::analysis {
namespace {

TEST(StatisticsTable, HasExactStatisticsAndLargestTotalsFirst) {
  Occurrences many;
  for (Nanoseconds duration = 2000; duration > 0; duration -= 10) many.add(duration);
  many.add_untimed();
  Occurrences one;
  one.add(603'000);
  Occurrences unknown;
  unknown.add_untimed();
  Occurrences zero;
  zero.add(0);

  StatisticsTable builder({});
  builder.add("unknown", unknown, {});
  builder.add("zero", zero, {});
  builder.add("many", many, {});
  builder.add("one", one, {});
  const Table table = std::move(builder).finish();

  using Row = std::vector<Cell>;
  EXPECT_EQ(table.rows,
            (std::vector{Row{"one", 1, 1, 603'000, 0.75, 603'000, 603'000, 603'000, 603'000, 603'000},
                         Row{"many", 201, 200, 201'000, 0.25, 1005, 1005, 1980, 10, 2000},
                         Row{"zero", 1, 1, 0, 0.0, 0, 0, 0, 0, 0}, Row{"unknown", 1, 0, {}, {}, {}, {}, {}, {}, {}}}));
}

}  // namespace
}  // namespace kernlap::analysis
