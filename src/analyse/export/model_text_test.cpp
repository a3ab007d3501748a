#include "analyse/export/model_text.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "analyse/export/json.hpp"
#include "analyse/export/layer_text.hpp"
#include "analyse/report/scripted_model.hpp"
#include "base/text.hpp"

namespace kernlap::exporter {
namespace {

using analysis::Cell;
using analysis::cell_of;
using analysis::kUs;
using analysis::ScriptedModel;
using analysis::texts_of;
using Names = std::vector<std::string>;

std::string printed(const analysis::ModelReport& report, bool folds = true, std::size_t width = 80) {
  std::ostringstream out;
  Terminal terminal(out, width);
  print_model(terminal, report, folds);
  return out.str();
}

/// Six blocks, as PyTorch's newer exporter names them. Only the first makes a mask.
analysis::ModelReport transformer(const std::string& module) {
  ScriptedModel model;
  int number = 0;
  for (int block = 0; block < 6; ++block) {
    const auto add = [&](const char* part, const char* type) {
      const std::string name = fmt::format("node_{}_{}", type, ++number);
      model.layer(name, type, 10 * kUs,
                  {{"module", module.empty() ? "" : fmt::format("{}.{}.{}", module, block, part)}});
      return name;
    };
    if (block == 0) add("attn", "Where");
    add("attn.q", "MatMul");
    add("attn", "Attention");
    const std::string norm = add("norm", "LayerNormalization");
    for (const char* type : {"Pow", "Add", "Add"})
      model.node(fmt::format("node_{}", ++number), {{"type", type}, {"status", "fused"}, {"fused_into", norm}});
    model.node(fmt::format("node_{}", ++number), {{"type", "Shape"}, {"status", "optimised out"}});
  }
  model.describe(1);
  return model.report();
}

TEST(ModelText, ARepeatedModuleIsShownOnceWithItsSummedTime) {
  const LayerText text = summarise_layers(transformer("h"));
  const analysis::Table& table = text.report.table;
  EXPECT_EQ(texts_of(table, "name"),
            (Names{"h.0/attn/node_Where_1", "h.* x6", "attn/q/MatMul", "attn/Attention", "norm/LayerNormalization"}));
  EXPECT_EQ(cell_of(table, "h.* x6", "inference_ns"), Cell(180 * kUs));
  EXPECT_EQ(cell_of(table, "attn/Attention", "inference_ns"), Cell(60 * kUs));
  EXPECT_EQ(texts_of(table, "note").back(), "LayerNormalization as kernel: 8 -> 8; fused: 2 Add, Pow");
  EXPECT_EQ(text.remarks.front(), "Optimised out: 6 Shape");
}

TEST(ModelText, RepeatsFoldWithoutModulesToo) {
  EXPECT_EQ(texts_of(summarise_layers(transformer("")).report.table, "name"),
            (Names{"node_Where_1", "(block) x6", "node_MatMul_2", "node_Attention_3", "node_LayerNormalization_4"}));
}

TEST(ModelText, AListHasEveryNode) {
  const analysis::ModelReport report = transformer("h");
  EXPECT_EQ(list_layers(report).report.table.rows.size(), report.table.rows.size());
}

TEST(ModelText, ALongTableLeavesOutItsSmallestLayersAndSaysSo) {
  ScriptedModel model;
  for (int index = 1; index <= 200; ++index)
    model.layer(fmt::format("n{}", index), "Relu", index * kUs, {{"inputs", std::to_string(index)}});
  model.describe(1);
  const LayerText text = summarise_layers(model.report());
  EXPECT_EQ(texts_of(text.report.table, "name").front(), "n171");
  EXPECT_EQ(text.remarks.front(), "Not shown: 170 small layers that take 14.5ms (72.3%): 170 Relu");
}

TEST(ModelText, ABodyStandsUnderItsNodeWhoseTimeIncludesIt) {
  const analysis::Table table = summarise_layers(analysis::looping_model()).report.table;
  EXPECT_EQ(texts_of(table, "name"), (Names{"loop", "inner", "step", "other", "last"}));
  EXPECT_EQ(cell_of(table, "loop", "inference_ns"), Cell(42 * kUs));
  EXPECT_EQ(cell_of(table, "inner", "inference_ns"), Cell(40 * kUs));
  EXPECT_NE(printed(analysis::looping_model()).find("\n      MatMul as gemm, run 4 times: 8 -> 8\n"),
            std::string::npos);
}

TEST(ModelText, TheBodiesOfRepeatedNodesFoldWithThem) {
  ScriptedModel model;
  for (int block = 0; block < 8; ++block) {
    const std::string scan = fmt::format("/rnn.{}/Scan", block);
    model.node(scan, {{"type", "Scan"}, {"status", "executed"}, {"inputs", "8"}, {"outputs", "8"}});
    model.layer(scan + "/cell", "Gemm", 10 * kUs, {{"within", scan}});
  }
  model.describe(1);
  const analysis::Table table = summarise_layers(model.report()).report.table;
  EXPECT_EQ(texts_of(table, "name"), (Names{"rnn.*/Scan x8", "rnn.*/cell x8"}));
  EXPECT_EQ(cell_of(table, "rnn.*/Scan x8", "inference_ns"), Cell(80 * kUs));
}

TEST(ModelText, LinesFitTheTerminalAndNamesStayText) {
  const analysis::ModelReport report = transformer("\x1b[2J.卷积." + std::string(70, 'a') + ".layers");
  for (const std::size_t width : {40, 60, 80}) {
    std::istringstream lines(printed(report, true, width) + printed(report, false, width));
    for (std::string line; std::getline(lines, line);) {
      EXPECT_LE(display_width(line), width) << line;
      EXPECT_EQ(line.find('\x1b'), std::string::npos);
    }
  }
}

TEST(ModelText, DecodingShowsThePromptFirstAndTheTokensLast) {
  const std::string text = printed(analysis::decoding_model());
  std::size_t position = 0;
  for (const char* part : {"Operators, for the prompt", "8 tokens", "median 2.50us", "Operators, for each token",
                           "Layers, for each token", "7 0 49151", "1500 tokens per second"}) {
    position = text.find(part, position);
    ASSERT_NE(position, std::string::npos) << part << " in\n" << text;
  }
}

TEST(ModelJson, HasThePromptAndTheTokensOnlyWhenDecoding) {
  const auto json_of = [](const analysis::ModelReport& report) {
    std::ostringstream out;
    write_json(out, {}, report, analysis::ModelRows::type);
    return nlohmann::json::parse(out.str());
  };
  const nlohmann::json decoded = json_of(analysis::decoding_model());
  EXPECT_EQ(decoded["tokens"], nlohmann::json({7, 0, 49151}));
  EXPECT_EQ(decoded["tokens_per_second"], 1500);
  EXPECT_EQ(decoded["prompt"]["length"], 8);
  EXPECT_EQ(decoded["prompt"]["latency_ns"]["median"], 2500);
  EXPECT_EQ(decoded["prompt"]["inference_ns"], 80 * kUs);
  EXPECT_EQ(decoded["prompt"]["rows"][0]["name"], "MatMul");
  for (const char* key : {"tokens", "tokens_per_second", "prompt"})
    EXPECT_FALSE(json_of(analysis::looping_model()).contains(key));
}

}  // namespace
}  // namespace kernlap::exporter
