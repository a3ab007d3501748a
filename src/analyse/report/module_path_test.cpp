#include "analyse/report/module_path.hpp"

#include <gtest/gtest.h>

namespace kernlap::analysis {
namespace {

TEST(ModulePath, ExportersSpellingsGiveTheSameParts) {
  const ModulePath path{"encoder", "layer.3", "query"};
  EXPECT_EQ(split_module_path("/encoder/layer.3/query"), path);
  EXPECT_EQ(split_module_path("encoder.layer.3.query"), path);
  EXPECT_EQ(split_module_path("encoder/layer/3/query"), path);
  EXPECT_EQ(split_module_path("/encoder/layer/layer.3/query"), path);
  EXPECT_EQ(split_module_path("//"), ModulePath());
}

TEST(ModulePath, OnlyANumberAfterASeparatorMakesSiblings) {
  EXPECT_EQ(without_numbers({"layer.10", "layer_2", "conv1", "layer1.0", "7"}),
            (ModulePath{"layer", "layer", "conv1", "layer1", ""}));
}

TEST(ModulePath, APatternHasAStarOnlyWhereSiblingsDiffer) {
  ModulePath pattern{"stage.2", "layer.1", "fc1"};
  widen_pattern(pattern, {"stage.2", "layer.10", "fc1_1"});
  widen_pattern(pattern, {"stage.2", "layer.2", "fc1_2"});
  EXPECT_EQ(path_text(pattern), "stage.2/layer.*/fc1*");
}

}  // namespace
}  // namespace kernlap::analysis
