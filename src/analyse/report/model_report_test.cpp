#include "analyse/report/model_report.hpp"

#include <gtest/gtest.h>

#include "trace/facts.hpp"

namespace kernlap::analysis {
namespace {

TEST(ModelReport, ALayerWhoseTypeWasLostStillHasANamedRow) {
  namespace fact = trace::fact;
  timeline::Timeline timeline;
  timeline.processes.emplace_back().labels = {
      {.name = fact::kModelLabel, .facts = {{fact::kInferences, "1"}}},
      {.name = "stem", .facts = {{fact::kStatus, "executed"}, {fact::kEngine, "opencl"}}}};
  EXPECT_EQ(by_type(model_report(timeline).value()).table.rows.at(0).front(), Cell(timeline::kLostName));
}

}  // namespace
}  // namespace kernlap::analysis
