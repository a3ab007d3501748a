#include "analyse/report/model_totals.hpp"

#include <gtest/gtest.h>

#include "analyse/report/scripted_model.hpp"

namespace kernlap::analysis {
namespace {

TEST(ModelTotals, NumberedSiblingsShareARowThatIncludesTheModulesInside) {
  ScriptedModel model;
  model.layer("embed", "Gather", 1 * kUs);
  for (const std::string block : {"/encoder/layer.0", "/encoder/layer.1"}) {
    model.layer(block + "/attention/Softmax", "Softmax", 2 * kUs);
    model.layer(block + "/mlp/up/MatMul", "MatMul", 5 * kUs, {{"operations", "100"}});
    model.layer(block + "/Add", "Add", 3 * kUs);
  }
  model.describe(1);
  const Table table = by_module(model.report()).table;
  EXPECT_EQ(texts_of(table, "name"), (std::vector<std::string>{"encoder/layer.*", "encoder/layer.*/mlp/up",
                                                               "encoder/layer.*/attention", kNoModule}));
  EXPECT_EQ(cell_of(table, "encoder/layer.*", "copies"), Cell(2));
  EXPECT_EQ(cell_of(table, "encoder/layer.*", "inference_ns"), Cell(20 * kUs));
  EXPECT_EQ(cell_of(table, "encoder/layer.*", "self_ns"), Cell(6 * kUs));
  EXPECT_EQ(cell_of(table, "encoder/layer.*", "operations"), Cell(200));
  EXPECT_EQ(cell_of(table, "encoder/layer.*/mlp/up", "parent"), Cell("encoder/layer.*"));
}

TEST(ModelTotals, AModuleFactGoesBeforeTheName) {
  ScriptedModel model;
  model.layer("node_linear_3", "Gemm", kUs, {{"module", "h.0.attn"}});
  model.layer("/elsewhere/Gemm", "Gemm", kUs, {{"module", "h.1/attn"}});
  model.describe(1);
  EXPECT_EQ(texts_of(by_module(model.report()).table, "name"), std::vector<std::string>{"h.*/attn"});
}

TEST(ModelTotals, OperatorsCountABodysTimeOnce) {
  const Table table = by_type(looping_model()).table;
  EXPECT_EQ(cell_of(table, "MatMul", "inference_ns"), Cell(45 * kUs));
  EXPECT_EQ(cell_of(table, "Loop", "inference_ns"), Cell(2 * kUs));
  EXPECT_EQ(cell_of(table, "If", "inference_ns"), Cell(0));
}

TEST(ModelTotals, RowsHaveAPhaseOnlyWhenDecoding) {
  EXPECT_EQ(texts_of(rows_of_all_phases(decoding_model(), ModelRows::type), "phase"),
            (std::vector<std::string>{"token", "prompt"}));
  const Table table = rows_of_all_phases(looping_model(), ModelRows::layer);
  EXPECT_EQ(table.column("phase"), table.columns.size());
}

}  // namespace
}  // namespace kernlap::analysis
