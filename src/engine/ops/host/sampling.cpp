// GridSample, and DeformConv, which samples with it.
#include <cmath>

#include "engine/kernels/window.hpp"
#include "engine/ops/built_in.hpp"
#include "engine/ops/cubic.hpp"

namespace kernlap::ops {
namespace {

void infer_grid_sample(Layer& layer) {
  const Shape& shape = layer.shape(0);
  const Shape& grid = layer.shape(1);
  require(shape.size() > 2 && grid.size() == shape.size() && grid[0] == shape[0] &&
              grid.back() == std::ssize(shape) - 2 && product(shape, 2) > 0,
          "its grid of {} does not suit an input of {}", text_of(grid), text_of(shape));
  Shape result(grid.begin(), grid.end() - 1);
  result.insert(result.begin() + 1, shape[1]);
  set_result(layer, result);
}

/// The positions along one axis that a sample reads, with their weights.
class Sampler {
 public:
  using Taps = std::vector<std::pair<std::int64_t, double>>;

  explicit Sampler(const Layer& layer)
      : mode_(choice_of(layer, "mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})),
        padding_(choice_of(layer, "padding_mode", {"zeros", "border", "reflection"})),
        aligns_corners_(layer.integer("align_corners", 0) != 0),
        takes_pixels_(layer.has("kernlap.in_pixels")) {}

  Taps taps(double coordinate, double size) const {
    const double given = takes_pixels_     ? coordinate
                         : aligns_corners_ ? (coordinate + 1) / 2 * (size - 1)
                                           : ((coordinate + 1) * size - 1) / 2;
    const int reach = mode_ == "nearest" ? 0 : mode_.ends_with("cubic") ? 2 : 1;
    const double centre = reach == 2 ? given : brought_inside(given, size);
    Taps result;
    for (int offset = std::min(1 - reach, 0); offset <= reach; ++offset) {
      const double position = reach == 0 ? std::nearbyint(centre) : std::floor(centre) + offset;
      const double distance = std::fabs(position - centre);
      const double inside = brought_inside(position, size);
      if (inside >= 0 && inside < size)
        result.emplace_back(inside, reach == 0 ? 1 : reach == 1 ? 1 - distance : cubic_weight(distance, -0.75));
    }
    return result;
  }

 private:
  double brought_inside(double position, double size) const {
    if (padding_ == "zeros") return position;
    const double margin = aligns_corners_ ? 0 : 0.5;
    const double span = size - 1 + 2 * margin;
    if (padding_ == "reflection" && span > 0)
      position = span - std::fabs(std::fmod(std::fabs(position + margin), 2 * span) - span) - margin;
    return std::clamp(position, 0.0, size - 1);
  }

  const std::string mode_;
  const std::string padding_;
  const bool aligns_corners_;
  const bool takes_pixels_;
};

std::vector<Tensor> fold_grid_sample(const Layer& layer) {
  const TensorType& type = layer.outputs.front().type;
  const Shape& shape = layer.shape(0);
  const std::int64_t rank = std::ssize(shape) - 2;
  const std::int64_t samples = product(type.shape, 2);
  const std::int64_t pixels = product(shape, 2);
  const Sampler sampler(layer);
  const std::vector<double> x = elements<double>(layer.known(0));
  const std::vector<double> grid = elements<double>(layer.known(1));
  std::vector<double> result(type.count());
  for (std::int64_t point = 0; point < shape[0] * samples; ++point) {
    Sampler::Taps taps{{0, 1}};
    for (std::int64_t axis = 0; axis < rank; ++axis) {
      const Sampler::Taps along =
          sampler.taps(grid[(point + 1) * rank - 1 - axis], static_cast<double>(shape[2 + axis]));
      for (const auto& [outer, weight] : std::exchange(taps, {})) {
        for (const auto& [position, own] : along) taps.emplace_back(outer * shape[2 + axis] + position, weight * own);
      }
    }
    for (std::int64_t plane = point / samples * shape[1]; plane < (point / samples + 1) * shape[1]; ++plane) {
      for (const auto& [position, weight] : taps)
        result[plane * samples + point % samples] += weight * x[plane * pixels + position];
    }
  }
  return {tensor_from(type, result)};
}

/// Samples each tap of each window as a channel of its own, which leaves a pointwise convolution.
Terms lower_deformable(const Call& call) {
  const Term& x = call[0];
  const Term& weights = call[1];
  require(weights.rank() == x.rank() && x.rank() > 2, "its weights of {} do not suit an input of {}",
          text_of(weights.shape()), text_of(x.shape()));
  const Shape kernel(weights.shape().begin() + 2, weights.shape().end());
  const WindowAxes axes = sliding_axes(call, kernel);
  const std::int64_t groups = call.integer("offset_group", 1);
  require(groups > 0 && x.size(1) % groups == 0, "its {} channels do not make {} offset groups", x.size(1), groups);
  const std::int64_t rank = std::ssize(axes);
  const std::int64_t taps = product(kernel);
  const Shape shape = windowed_shape(x.size(0), weights.size(0), axes);
  const Shape sizes(shape.begin() + 2, shape.end());
  const Term offsets = call[2].precise().reshape({x.size(0) * groups, taps, rank, -1});
  Terms undeformed;
  for (const WindowAxis& axis : axes) {
    const std::int64_t index = std::ssize(undeformed);
    const Term tap =
        (call.counting(axis.kernel) * x.list({axis.dilation})).along(index, rank).expand(kernel).reshape({taps, 1, 1});
    const Term first = (call.counting(axis.output) * x.list({axis.stride}) - x.list({axis.pad_before}))
                           .along(index, rank)
                           .expand(sizes)
                           .reshape({-1});
    undeformed.push_back((tap + first).cast(offsets.data()));
  }
  Shape grid(rank + 2, 1);
  std::tie(grid[0], grid[1], grid.back()) = std::tuple(offsets.size(0), std::int64_t{-1}, rank);
  Shape grouped = x.shape();
  std::tie(grouped[0], grouped[1]) = std::pair(offsets.size(0), x.size(1) / groups);
  const Term points = (offsets + concat(undeformed, 1)).slice(2, -1, INT64_MIN, -1).move_axis(2, 3).reshape(grid);
  Term sampled =
      x.reshape(grouped).op("GridSample", {points}, {{"kernlap.in_pixels", 1}}).reshape({grouped[0], grouped[1], -1});
  if (call.optional(4)) sampled = sampled * call[4].reshape({grouped[0], 1, -1});
  return {sampled.reshape({x.size(0), x.size(1) * taps, -1})
              .op("Conv", {weights.reshape({weights.size(0), -1, 1}), call.optional(3)},
                  {{"group", call.integer("group", 1)}})
              .reshape(shape)};
}

}  // namespace

void add_sampling(Definitions& all) {
  all.push_back({"GridSample", "align_corners mode padding_mode", {infer_grid_sample, fold_grid_sample}});
  all.push_back(composed("DeformConv", "dilations group kernel_shape offset_group pads strides", lower_deformable));
}

}  // namespace kernlap::ops
