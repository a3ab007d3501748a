// Suppressing boxes, and pooling regions.
#include <cmath>
#include <numeric>

#include "engine/ops/built_in.hpp"
#include "engine/ops/host/counted.hpp"

namespace kernlap::ops {
namespace {

/// Of boxes, scores, the most for each class and two thresholds. It gives rows of image, class and box, and their
/// count.
void infer_suppress(Layer& layer) {
  const Shape& scores = layer.shape(1);
  require(scores.size() == 3 && layer.shape(0) == Shape{scores[0], scores[2], 4},
          "its boxes of {} do not suit its scores of {}", text_of(layer.shape(0)), text_of(scores));
  for (std::size_t input = 2; input < layer.inputs.size(); ++input)
    require(!layer.has_input(input) || layer.input(input).type.count() == 1,
            "its limit and thresholds must each be one number");
  const std::int64_t most = !layer.has_input(2)       ? 0
                            : layer.input(2).constant ? list_in(layer.known(2)).front()
                                                      : scores[2];
  layer.outputs[0].type = {DataType::int64, {scores[0] * scores[1] * std::clamp<std::int64_t>(most, 0, scores[2]), 3}};
  layer.outputs[1].type = {DataType::int64};
}

float overlap(const float* a, const float* b, bool is_centred) {
  const auto span = [&](const float* box, int axis) -> std::pair<float, float> {
    if (is_centred) return {box[axis] - box[axis + 2] / 2, box[axis] + box[axis + 2] / 2};
    return std::minmax(box[axis], box[axis + 2]);
  };
  std::array areas{1.0F, 1.0F, 1.0F};
  for (const int axis : {0, 1}) {
    const auto [a_low, a_high] = span(a, axis);
    const auto [b_low, b_high] = span(b, axis);
    areas = {areas[0] * (a_high - a_low), areas[1] * (b_high - b_low),
             areas[2] * std::max(std::min(a_high, b_high) - std::max(a_low, b_low), 0.0F)};
  }
  return areas[2] > 0 ? areas[2] / (areas[0] + areas[1] - areas[2]) : 0;
}

std::vector<Tensor> fold_suppress(const Layer& layer) {
  const std::vector<float> boxes = elements<float>(layer.known(0));
  const std::vector<float> scores = elements<float>(layer.known(1));
  const std::int64_t most = layer.has_input(2) ? list_in(layer.known(2)).front() : 0;
  const float most_overlap = layer.has_input(3) ? elements<float>(layer.known(3)).front() : 0;
  const float least_score = layer.has_input(4) ? elements<float>(layer.known(4)).front() : -INFINITY;
  const bool is_centred = layer.integer("center_point_box", 0) != 0;
  const Shape& shape = layer.shape(1);
  Shape rows;
  for (std::int64_t line = 0; line < shape[0] * shape[1] && shape[2] > 0; ++line) {
    const auto score = [&](std::int64_t box) { return scores[line * shape[2] + box]; };
    const auto corners = [&](std::int64_t box) { return &boxes[(line / shape[1] * shape[2] + box) * 4]; };
    Shape order = first_axes(shape[2]);
    std::erase_if(order, [&](std::int64_t box) { return !(score(box) > least_score); });
    std::ranges::stable_sort(order, std::greater(), score);
    Shape kept;
    for (const std::int64_t box : order) {
      if (std::ssize(kept) >= most) break;
      if (std::ranges::any_of(kept, [&](std::int64_t other) {
            return overlap(corners(box), corners(other), is_centred) > most_overlap;
          }))
        continue;
      kept.push_back(box);
      rows.insert(rows.end(), {line / shape[1], line % shape[1], box});
    }
  }
  return {padded_list(layer.outputs[0], rows), Tensor::of_integers({}, {std::ssize(rows) / 3})};
}

Terms lower_suppression(const Call& call) {
  const Terms found = call.builder->add("kernlap.Suppress", call.terms, call.attributes, 2);
  return {found[0].slice(0, 0, observed_count(found[1]))};
}

void infer_regions(Layer& layer) {
  const bool aligns = layer.type == "RoiAlign";
  const Shape& shape = layer.shape(0);
  const Shape& regions = layer.shape(1);
  require(shape.size() == 4 && product(shape, 2) > 0 && regions.size() == 2 && regions[1] == (aligns ? 4 : 5) &&
              (!aligns || layer.shape(2) == Shape{regions[0]}),
          "its regions of {} do not suit an input of {}", text_of(regions), text_of(shape));
  const Shape bins = aligns ? Shape{layer.integer("output_height", 1), layer.integer("output_width", 1)}
                            : layer.integers("pooled_shape");
  require(bins.size() == 2, "'pooled_shape' needs two sizes");
  set_result(layer, {regions[0], shape[1], bins[0], bins[1]});
}

struct Bin {
  const double* plane;
  const double* region;            ///< Left, top, right and bottom.
  std::array<double, 2> position;  ///< Across and down.
  std::array<double, 2> bins;
  std::array<double, 2> size;  ///< Of the plane.

  double at(double x, double y) const { return plane[static_cast<std::int64_t>(y * size[0] + x)]; }
};

/// `image_of` gives a region's image, and `pool` a bin's value.
Tensor pool_regions(const Layer& layer, const std::function<double(std::int64_t)>& image_of,
                    const std::function<double(const Bin&)>& pool) {
  const auto real = [](std::int64_t value) { return static_cast<double>(value); };
  const TensorType& type = layer.outputs.front().type;
  const Shape& shape = layer.shape(0);
  const std::vector<double> x = elements<double>(layer.known(0));
  const std::vector<double> regions = elements<double>(layer.known(1));
  require(std::ranges::all_of(regions, [](double value) { return std::fabs(value) < 1e9; }), "a region is not finite");
  std::vector<double> result;
  for (std::int64_t plane = 0; plane < product(type.shape, 0, 2); ++plane) {
    const auto [region, channel] = std::div(plane, shape[1]);
    const double image = image_of(region);
    require(image >= 0 && image < real(shape[0]), "the image {} is outside a batch of {}", image, shape[0]);
    for (std::int64_t bin = 0; bin < product(type.shape, 2); ++bin) {
      result.push_back(pool({&x[(static_cast<std::int64_t>(image) * shape[1] + channel) * product(shape, 2)],
                             &regions[(region + 1) * layer.shape(1)[1] - 4],
                             {real(bin % type.shape[3]), real(bin / type.shape[3])},
                             {real(type.shape[3]), real(type.shape[2])},
                             {real(shape[3]), real(shape[2])}}));
    }
  }
  return tensor_from(type, result);
}

std::vector<Tensor> fold_roi_align(const Layer& layer) {
  constexpr double kMostSamples = 4096;
  const bool takes_largest = choice_of(layer, "mode", {"avg", "max"}) == "max";
  const bool is_shifted = layer.opset >= 16 && choice_of(layer, "coordinate_transformation_mode",
                                                         {"half_pixel", "output_half_pixel"}) == "half_pixel";
  const double scale = layer.real("spatial_scale", 1);
  const auto ratio = static_cast<double>(layer.integer("sampling_ratio", 0));
  const std::vector<double> images = elements<double>(layer.known(2));
  const auto pool = [&](const Bin& bin) {
    std::array<std::vector<double>, 2> samples;
    for (const int axis : {0, 1}) {
      const double extent = (bin.region[axis + 2] - bin.region[axis]) * scale;
      const double width = (is_shifted ? extent : std::max(extent, 1.0)) / bin.bins[axis];
      const double count = ratio > 0 ? ratio : std::ceil(width);
      require(count <= kMostSamples, "a bin has over {} samples along one axis", kMostSamples);
      for (int sample = 0; sample < count; ++sample)
        samples[axis].push_back(bin.region[axis] * scale - (is_shifted ? 0.5 : 0) +
                                (bin.position[axis] + (sample + 0.5) / count) * width);
    }
    std::vector<double> terms;
    for (double y : samples[1]) {
      for (double x : samples[0]) {
        const bool is_inside = x >= -1 && x <= bin.size[0] && y >= -1 && y <= bin.size[1];
        const double across = is_inside ? std::clamp(x, 0.0, bin.size[0] - 1) : 0;
        const double down = is_inside ? std::clamp(y, 0.0, bin.size[1] - 1) : 0;
        for (const int corner : {0, 1, 2, 3}) {
          const double column = std::floor(across) + (corner & 1);
          const double row = std::floor(down) + (corner >> 1);
          const double weight = is_inside ? (1 - std::fabs(column - across)) * (1 - std::fabs(row - down)) : 0;
          terms.push_back(weight * bin.at(std::min(column, bin.size[0] - 1), std::min(row, bin.size[1] - 1)));
        }
      }
    }
    if (terms.empty()) return 0.0;
    return takes_largest ? std::ranges::max(terms)
                         : 4 * std::reduce(terms.begin(), terms.end()) / static_cast<double>(terms.size());
  };
  return {pool_regions(layer, [&](std::int64_t region) { return images[region]; }, pool)};
}

std::vector<Tensor> fold_roi_max(const Layer& layer) {
  const double scale = layer.real("spatial_scale", 1);
  require(std::isfinite(scale), "its spatial_scale is not finite");
  const std::vector<double> regions = elements<double>(layer.known(1));
  const auto pool = [&](const Bin& bin) {
    const auto edge = [&](int axis, bool is_end) {
      const double first = std::round(bin.region[axis] * scale);
      const double cut = (bin.position[axis] + (is_end ? 1 : 0)) *
                         std::max(std::round(bin.region[axis + 2] * scale) - first + 1, 1.0) / bin.bins[axis];
      return static_cast<int>(std::clamp(first + (is_end ? std::ceil(cut) : std::floor(cut)), 0.0, bin.size[axis]));
    };
    std::optional<double> most;
    for (int y = edge(1, false), bottom = edge(1, true), left = edge(0, false), right = edge(0, true); y < bottom;
         ++y) {
      for (int x = left; x < right; ++x) most = std::max(most.value_or(-INFINITY), bin.at(x, y));
    }
    return most.value_or(0);
  };
  return {pool_regions(layer, [&](std::int64_t region) { return regions[region * 5]; }, pool)};
}

}  // namespace

void add_detection(Definitions& all) {
  all.push_back({"kernlap.Suppress", "", {infer_suppress, fold_suppress}});
  all.push_back(composed("NonMaxSuppression", "center_point_box", lower_suppression));
  all.push_back({"RoiAlign",
                 "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale",
                 {infer_regions, fold_roi_align}});
  all.push_back({"MaxRoiPool", "pooled_shape spatial_scale", {infer_regions, fold_roi_max}});
}

}  // namespace kernlap::ops
