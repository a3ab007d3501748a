#include "analyse/report/model_report.hpp"

#include <gtest/gtest.h>

#include "analyse/report/model_totals.hpp"
#include "analyse/report/scripted_model.hpp"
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

TEST(ModelReport, ABodysLayerHasTheTimeAndWorkOfAllItsRunsInAnInference) {
  const ModelReport report = looping_model();
  EXPECT_EQ(cell_of(report.table, "loop/inner/step", "within"), Cell("loop/inner"));
  EXPECT_EQ(cell_of(report.table, "loop", "within"), Cell());
  EXPECT_EQ(cell_of(report.table, "loop/inner/step", "runs"), Cell(4.0));
  EXPECT_EQ(cell_of(report.table, "loop/inner/step", "inference_ns"), Cell(40 * kUs));
  EXPECT_EQ(cell_of(report.table, "loop/inner/step", "operations"), Cell(4000));
  EXPECT_EQ(cell_of(report.table, "loop/inner/step", "gflops"), Cell(0.1));
}

TEST(ModelReport, ABranchThatIsNeverTakenTakesNoTime) {
  const ModelReport report = looping_model();
  EXPECT_EQ(cell_of(report.table, "loop/inner/other", "inference_ns"), Cell(0));
  EXPECT_EQ(report.figure("inference_ns"), Cell(47 * kUs));
}

TEST(ModelReport, ABranchThatSomeInferencesTakeHasItsMeanTime) {
  ScriptedModel model;
  model.node("if", {{"type", "If"}, {"status", "executed"}});
  model.layer("if/then", "Relu", 0, {{"within", "if"}});
  model.run.in_scope("if/then", [&] { model.run.launch("relu", 9 * kUs); });
  model.describe(3);
  EXPECT_EQ(model.report().figure("inference_ns"), Cell(3 * kUs));
}

TEST(ModelReport, ANodeDoesNotCountItsBodysTime) {
  const ModelReport report = looping_model();
  EXPECT_EQ(cell_of(report.table, "loop", "inference_ns"), Cell(2 * kUs));
  EXPECT_EQ(cell_of(report.table, "loop/inner", "host_ns"), Cell(4 * kUs));
  EXPECT_EQ(cell_of(report.table, "loop/inner/step", "host_ns"), Cell(8 * kUs));
}

TEST(ModelReport, ThePromptsLayersAreApartFromTheTokens) {
  const ModelReport report = decoding_model();
  EXPECT_EQ(texts_of(report.table, "name"), std::vector<std::string>{"head"});
  EXPECT_EQ(report.figure("inference_ns"), Cell(10 * kUs));
  const Decoding& decoding = report.decoding.value();
  EXPECT_EQ(decoding.tokens, (std::vector<std::int64_t>{7, 0, 49151}));
  EXPECT_EQ(decoding.tokens_per_second, Cell(1500.0));
  EXPECT_EQ(decoding.prompt.value().figure("inference_ns"), Cell(80 * kUs));
  EXPECT_EQ(decoding.prompt.value().figure("length"), Cell(8));
}

}  // namespace
}  // namespace kernlap::analysis
