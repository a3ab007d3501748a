// The default boxes of an SSD detector, as OpenVINO's PriorBox-8 makes them.
#include <cmath>

#include "engine/kernels/shapes.hpp"
#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

struct Extent {
  double height;
  double width;
};

/// From an image or feature map, or from two integers.
Extent extent_of(const Layer& layer, std::size_t input) {
  const bool is_pair = !is_real(layer.input(input).type.data) && layer.shape(input) == Shape{2};
  const Shape given = is_pair ? list_in(layer.known(input)) : layer.shape(input);
  const std::span sizes(given);
  require(sizes.size() >= 2 && std::ranges::min(sizes.last(2)) > 0, "input {} gives no height and width", input);
  require_modest(sizes, "its sizes");
  return {static_cast<double>(sizes[sizes.size() - 2]), static_cast<double>(sizes.back())};
}

/// Empty if it is missing.
std::vector<float> numbers_in(const Layer& layer, const char* name) {
  const auto found = layer.attributes.find(name);
  const auto* integers = found != layer.attributes.end() ? std::get_if<Shape>(&found->second) : nullptr;
  return integers != nullptr ? std::vector<float>(integers->begin(), integers->end())
                             : layer.reals(name, std::vector<float>());
}

std::vector<float> positive_list(const Layer& layer, const char* name) {
  std::vector<float> values = numbers_in(layer, name);
  for (const float value : values)
    require(value > 0 && std::isfinite(value), "{} in '{}' is not positive", value, name);
  return values;
}

/// Those other than 1.
std::vector<double> aspect_ratios(const Layer& layer) {
  std::vector<double> ratios{1};
  for (const double ratio : positive_list(layer, "aspect_ratio")) {
    if (std::ranges::any_of(ratios, [&](double known) { return std::abs(known - ratio) < 1e-6; })) continue;
    ratios.push_back(ratio);
    if (layer.integer("flip", 0) != 0) ratios.push_back(1 / ratio);
  }
  ratios.erase(ratios.begin());
  return ratios;
}

struct Box : Extent {
  double down = 0;  ///< From the cell's centre.
  double along = 0;
  bool is_clipped = false;
};

constexpr std::size_t kMostValues = 1 << 26;

/// For each 'fixed_size' and ratio, a grid of 'density' x 'density' boxes. OpenVINO places them by whole pixels.
std::vector<Box> dense_boxes(const Layer& layer) {
  const std::vector<float> sizes = positive_list(layer, "fixed_size");
  const std::vector<float> densities = numbers_in(layer, "density");
  if (sizes.empty()) {
    require(std::ranges::all_of(densities, [](float density) { return density < 2; }),
            "its 'density' needs a 'fixed_size'");
    return {};
  }
  require(densities.size() == sizes.size(), "it has {} of 'density' for {} of 'fixed_size'", densities.size(),
          sizes.size());
  const std::vector<float> fixed_ratios = positive_list(layer, "fixed_ratio");
  std::vector<double> ratios(fixed_ratios.begin(), fixed_ratios.end());
  if (ratios.empty()) {
    ratios = aspect_ratios(layer);
    ratios.insert(ratios.begin(), 1);
  }
  std::vector<Box> boxes;
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    const double size = sizes[index];
    require(densities[index] >= 1 && densities[index] <= 64, "a 'density' must be from 1 to 64, not {}",
            densities[index]);
    const int density = static_cast<int>(densities[index]);
    const double shift = std::floor(size / density);
    const double first = shift / 2 - std::floor(size / 2);
    for (const double ratio : ratios) {
      require(boxes.size() < kMostValues / 64, "it has too many boxes for each cell");
      const Extent extent = fixed_ratios.empty() && ratio == 1
                                ? Extent{std::floor(size), std::floor(size)}
                                : Extent{size / std::sqrt(ratio), size * std::sqrt(ratio)};
      for (int row = 0; row < density; ++row) {
        for (int column = 0; column < density; ++column)
          boxes.push_back({extent, first + row * shift, first + column * shift, true});
      }
    }
  }
  return boxes;
}

/// The boxes of one cell, in pixels.
std::vector<Box> boxes_of_cell(const Layer& layer, const Extent& image) {
  const std::vector<float> smallest = positive_list(layer, "min_size");
  const std::vector<float> largest = positive_list(layer, "max_size");
  std::vector<Box> boxes = dense_boxes(layer);
  require(!smallest.empty() || !boxes.empty(), "it needs a 'min_size' or a 'fixed_size'");
  require(smallest.empty() || boxes.empty(), "it has both a 'min_size' and a 'fixed_size'");
  require(largest.empty() || largest.size() == smallest.size(), "it has {} of 'max_size' for {} of 'min_size'",
          largest.size(), smallest.size());
  const bool scales_all = layer.integer("scale_all_sizes", 1) != 0;
  const bool square_first = layer.integer("min_max_aspect_ratios_order", 1) != 0;
  const double unit = scales_all ? 1 : image.height;
  const std::vector<double> ratios = aspect_ratios(layer);

  for (std::size_t index = 0; index < smallest.size(); ++index) {
    const double size = smallest[index] * unit;
    const auto add_large_square = [&] {
      if (largest.empty()) return;
      require(largest[index] > smallest[index], "the 'max_size' {} is not above its 'min_size' {}", largest[index],
              smallest[index]);
      const double side = std::sqrt(size * largest[index]);
      boxes.push_back({{side, side}});
    };
    boxes.push_back({{size, size}});
    if (square_first) add_large_square();
    if (scales_all || index + 1 == smallest.size()) {
      const double base = scales_all ? size : smallest.front() * unit;
      for (const double ratio : ratios) boxes.push_back({{base / std::sqrt(ratio), base * std::sqrt(ratio)}});
    }
    if (!square_first) add_large_square();
  }
  return boxes;
}

void infer_prior_box(Layer& layer) {
  const Extent grid = extent_of(layer, 0);
  const Extent image = extent_of(layer, 1);
  const std::vector<Box> boxes = boxes_of_cell(layer, image);
  std::vector<float> variances = positive_list(layer, "variance");
  require(variances.size() <= 1 || variances.size() == 4, "it takes 0, 1 or 4 of 'variance', not {}", variances.size());
  if (variances.empty()) variances = {0.1F};

  double step = layer.real("step", 0);
  if (layer.integer("scale_all_sizes", 1) == 0) step = step == -1 ? image.height / grid.height : step * image.height;
  require(step >= 0, "its 'step' is negative");
  const double offset = step == 0 ? 0.5 : layer.real("offset", 0.5F);
  const Extent pitch = step == 0 ? Extent{image.height / grid.height, image.width / grid.width} : Extent{step, step};
  const bool clips = layer.integer("clip", 0) != 0;

  const Shape cells{static_cast<std::int64_t>(grid.height), static_cast<std::int64_t>(grid.width)};
  const std::size_t count = TensorType{DataType::float32, {2, cells[0], cells[1], std::ssize(boxes), 4}}.count();
  require(count <= kMostValues, "it would make {} values, and the limit is {}", count, kMostValues);
  std::vector<float> values;
  values.reserve(count);
  for (std::int64_t cell = 0; cell < product(cells); ++cell) {
    const auto [row, column] = std::div(cell, cells[1]);
    for (const Box& box : boxes) {
      for (const double side : {-0.5, 0.5}) {
        for (double fraction :
             {((static_cast<double>(column) + offset) * pitch.width + box.along + side * box.width) / image.width,
              ((static_cast<double>(row) + offset) * pitch.height + box.down + side * box.height) / image.height}) {
          if (box.is_clipped) fraction = side < 0 ? std::max(fraction, 0.0) : std::min(fraction, 1.0);
          values.push_back(static_cast<float>(clips ? std::clamp(fraction, 0.0, 1.0) : fraction));
        }
      }
    }
  }
  while (values.size() < count) values.push_back(variances[values.size() % variances.size()]);
  layer.outputs.front().constant = Tensor::of_floats({2, static_cast<std::int64_t>(count / 2)}, std::move(values));
}

}  // namespace

void add_prior_box(Definitions& all) {
  all.push_back({"PriorBox",
                 "aspect_ratio clip density fixed_ratio fixed_size flip max_size min_max_aspect_ratios_order min_size "
                 "offset scale_all_sizes step variance",
                 {infer_prior_box}});
}

}  // namespace kernlap::ops
