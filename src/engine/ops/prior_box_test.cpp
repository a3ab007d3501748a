#include "library/fixture.hpp"

namespace kernlap {
namespace {

using Floats = std::vector<float>;

/// For a 10x10 image.
Tensor prior_boxes(Attributes attributes, const Shape& grid = {1, 8, 2, 2}) {
  Layer layer{.attributes = std::move(attributes),
              .inputs = {{"grid", {DataType::float32, grid}}, {"image", {DataType::float32, {1, 3, 10, 10}}}},
              .outputs = {{"boxes"}}};
  Registry::built_in().find("PriorBox")->infer(layer);
  return layer.outputs.front().constant.value_or(Tensor());
}

void expect_floats(std::span<const float> actual, const Floats& expected) {
  EXPECT_THAT(Floats(actual.begin(), actual.end()), testing::Pointwise(testing::FloatNear(1e-6F), expected));
}

/// The other three cells of a 2x2 grid are half an image along, down, and both.
void expect_cells(const Tensor& boxes, const Floats& first) {
  Floats expected;
  for (const auto& [x, y] : {std::pair(0.0F, 0.0F), {0.5F, 0.0F}, {0.0F, 0.5F}, {0.5F, 0.5F}}) {
    for (const float value : first) expected.push_back(value + (expected.size() % 2 == 0 ? x : y));
  }
  EXPECT_THAT(boxes.shape(), ElementsAre(2, expected.size()));
  expected.resize(2 * expected.size(), 0.1F);
  expect_floats(boxes.floats(), expected);
}

TEST(PriorBox, GivesOpenVinosKnownAnswers) {
  expect_cells(prior_boxes({{"min_size", Floats{2}},
                            {"max_size", Floats{5}},
                            {"aspect_ratio", Floats{1.5}},
                            {"min_max_aspect_ratios_order", 0}}),
               {0.15F, 0.15F, 0.35F, 0.35F, 0.127526F, 0.168350F, 0.372474F, 0.331650F, 0.091886F, 0.091886F, 0.408114F,
                0.408114F});
  expect_cells(prior_boxes({{"min_size", Floats{2}}, {"aspect_ratio", Floats{1.5}}, {"scale_all_sizes", 0}}),
               {-0.75F, -0.75F, 1.25F, 1.25F, -0.974745F, -0.566497F, 1.474745F, 1.066497F});
}

TEST(PriorBox, FlipsRatiosOnceAndPutsTheLargeSquareFirst) {
  expect_cells(
      prior_boxes(
          {{"min_size", Floats{2}}, {"max_size", Floats{8}}, {"aspect_ratio", Floats{1, 4, 0.25}}, {"flip", 1}}),
      {0.15F, 0.15F, 0.35F, 0.35F, 0.05F, 0.05F, 0.45F, 0.45F, 0.05F, 0.2F, 0.45F, 0.3F, 0.2F, 0.05F, 0.3F, 0.45F});
}

TEST(PriorBox, UnscaledRatioBoxesComeOnceFromTheFirstSize) {
  expect_cells(
      prior_boxes(
          {{"min_size", Floats{0.2F, 0.4F}}, {"aspect_ratio", Floats{4}}, {"scale_all_sizes", 0}, {"step", -1}}),
      {0.15F, 0.15F, 0.35F, 0.35F, 0.05F, 0.05F, 0.45F, 0.45F, 0.05F, 0.2F, 0.45F, 0.3F});
}

TEST(PriorBox, StepsClipsAndCyclesVariances) {
  const Attributes attributes{
      {"min_size", Floats{4}}, {"step", 8}, {"offset", 0.125}, {"clip", 1}, {"variance", Floats{1, 2, 3, 4}}};
  expect_floats(prior_boxes(attributes, {1, 2}).floats(), {0, 0, 0.3F, 0.3F, 0.7F, 0, 1, 0.3F, 1, 2, 3, 4, 1, 2, 3, 4});
  expect_floats(prior_boxes({{"min_size", Floats{4}}, {"offset", 0.125}, {"variance", Floats{2}}}, {1, 1}).floats(),
                {0.3F, 0.3F, 0.7F, 0.7F, 2, 2, 2, 2});
}

TEST(PriorBox, RefusesSizesThatMakeNoBox) {
  const auto with = [](const Attributes& attributes) { return [attributes] { prior_boxes(attributes); }; };
  EXPECT_THAT(with({}), throws("needs a 'min_size'"));
  EXPECT_THAT(with({{"min_size", Floats{0}}}), throws("0 in 'min_size' is not positive"));
  EXPECT_THAT(with({{"min_size", Floats{2}}, {"max_size", Floats{-1}}}), throws("-1 in 'max_size' is not positive"));
  EXPECT_THAT(with({{"min_size", Floats{2}}, {"variance", Floats{0}}}), throws("0 in 'variance' is not positive"));
  EXPECT_THAT(with({{"min_size", Floats{2}}, {"max_size", Floats{2}}}),
              throws("'max_size' 2 is not above its 'min_size' 2"));
  EXPECT_THAT(with({{"min_size", Floats{1, 2}}, {"max_size", Floats{3}}}),
              throws("1 of 'max_size' for 2 of 'min_size'"));
  EXPECT_THAT(with({{"min_size", Floats{2}}, {"variance", Floats{1, 2}}}), throws("0, 1 or 4 of 'variance'"));
}

TEST(PriorBox, AFixedSizeGivesAGridOfClippedBoxesForEachRatio) {
  const Tensor boxes =
      prior_boxes({{"fixed_size", Floats{6}}, {"density", Shape{2}}, {"fixed_ratio", Floats{4}}}, {1, 1});
  // 12 wide and 3 high, around 3.5 and 6.5.
  expect_floats(boxes.floats().first(16),
                {0, 0.2F, 0.95F, 0.5F, 0.05F, 0.2F, 1, 0.5F, 0, 0.5F, 0.95F, 0.8F, 0.05F, 0.5F, 1, 0.8F});
  EXPECT_THAT(boxes.shape(), ElementsAre(2, 16));
  EXPECT_THAT(
      prior_boxes({{"fixed_size", Floats{4, 6}}, {"density", Floats{1, 3}}, {"aspect_ratio", Floats{2}}, {"flip", 1}},
                  {1, 1})
          .shape(),
      ElementsAre(2, 4 * 3 * (1 + 9)));
}

TEST(PriorBox, DensitiesMustGoWithFixedSizesUnlessTheyAddNoBox) {
  EXPECT_THAT([] { prior_boxes({{"fixed_size", Floats{4}}}); }, throws("0 of 'density' for 1 of 'fixed_size'"));
  EXPECT_THAT([] { prior_boxes({{"min_size", Floats{2}}, {"density", Shape{2}}}); },
              throws("'density' needs a 'fixed_size'"));
  expect_cells(
      prior_boxes(
          {{"min_size", Floats{2}}, {"fixed_size", Shape{}}, {"density", Floats{1}}, {"fixed_ratio", Floats{2}}}),
      {0.15F, 0.15F, 0.35F, 0.35F});
}

}  // namespace
}  // namespace kernlap
