// Winograd's F(m x m, 3 x 3). A convolution is a product of polynomials, so it can be done by evaluating both at m + 2
// points, multiplying, and interpolating. In two dimensions that leaves (m + 2)^2 matrix products over the channels,
// with 2.25 times fewer multiplications for m = 2, and 4 times fewer for m = 4.
#include "engine/kernels/winograd.hpp"

#include <cmath>

#include "engine/kernels/epilogue.hpp"
#include "engine/kernels/shapes.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kWinogradSource =
#include "winograd.cl.inc"
    ;

using Matrix = std::vector<std::vector<double>>;

/// The coefficients, lowest first, of the product of x - p over `points`, without the one at `skipped`.
std::vector<double> polynomial_through(const std::vector<double>& points, std::size_t skipped) {
  std::vector<double> coefficients(points.size() + 1);
  coefficients.front() = 1;
  for (std::size_t index = 0; index < points.size(); ++index) {
    for (std::size_t power = coefficients.size(); index != skipped && power-- > 0;)
      coefficients[power] = (power > 0 ? coefficients[power - 1] : 0) - points[index] * coefficients[power];
  }
  return coefficients;
}

struct Transforms {
  /// The last point is infinity. These lose less precision than the usual 1 and 2.
  explicit Transforms(std::int64_t tile) : output(tile) {
    const std::vector<double> points =
        tile == 2 ? std::vector<double>{0, 1, -1} : std::vector<double>{0, 0.625, -0.625, 1.5, -1.5};
    for (const double point : points) {
      double scale = 1;
      for (const double other : points) scale *= other != point ? point - other : 1;
      input.push_back(polynomial_through(points, input.size()));
      weights.push_back({1 / scale, point / scale, point * point / scale});
      for (std::size_t power = 0; power < output.size(); ++power) output[power].push_back(std::pow(point, power));
    }
    input.push_back(polynomial_through(points, points.size()));
    weights.push_back({0, 0, 1});
    for (std::vector<double>& row : output) row.push_back(&row == &output.back() ? 1 : 0);
  }

  Matrix input;
  Matrix weights;
  Matrix output;
};

/// As points x filters x channels.
Tensor transformed_weights(const Tensor& weights, const Matrix& matrix) {
  const std::size_t span = matrix.size();
  const std::size_t kernels = weights.type().count() / 9;
  std::vector<float> result(span * span * kernels);
  const float* kernel = weights.floats().data();
  for (std::size_t index = 0; index < kernels; ++index, kernel += 9) {
    for (std::size_t i = 0; i < span; ++i) {
      std::array<double, 3> line{};
      for (std::size_t tap = 0; tap < 9; ++tap) line.at(tap % 3) += matrix[i][tap / 3] * kernel[tap];
      for (std::size_t j = 0; j < span; ++j)
        result[(i * span + j) * kernels + index] =
            static_cast<float>(matrix[j][0] * line[0] + matrix[j][1] * line[1] + matrix[j][2] * line[2]);
    }
  }
  return Tensor::of_floats({std::ssize(result)}, result);
}

class Winograd {
 public:
  Winograd(const Product& convolution, std::int64_t tile, std::vector<Layer> chain)
      : convolution_(convolution), tile_(tile), chain_(std::move(chain)), transforms_(tile) {
    const std::int64_t tiles = round_up(convolution.images * down() * across(), 4);
    products_ = {.groups = (tile + 2) * (tile + 2),
                 .channels = convolution.channels,
                 .filters = convolution.filters,
                 .window = {.width = {.input = tiles, .output = tiles}},
                 .has_batched_pixels = true};
    products_.weights = {convolution.filters * convolution.channels, convolution.channels, 1};
  }

  const Product& products() const { return products_; }
  std::int64_t transformed_values(std::int64_t channels) const {
    return products_.groups * channels * products_.pixels();
  }

  void launch(Step& step, const Tiles& tiles) {
    const auto transform = [this](const Tensor& weights) {
      if (!weights_) weights_ = transformed_weights(weights, transforms_.weights);
      return *weights_;
    };
    const Array inputs = scratch_array(step, DataType::float32, transformed_values(products_.channels));
    const Array sums = scratch_array(step, DataType::float32, transformed_values(products_.filters));
    KernelCall first(step, "winograd_input");
    first.input("x", input_array(step, 0)).output("y", inputs);
    launch_transform(first.define("IS_INPUT", 1), transforms_.input, products_.channels);
    launch_product(step,
                   {"winograd_product", products_, inputs, {step.layer().input(1), transform, "Winograd's"}, sums, {}},
                   tiles);
    KernelCall last(step, "winograd_output");
    last.input("x", sums).output("y", result_array(step));
    add_epilogue(last, chain_, step.layer().outputs.front(), {2, convolution_.window.output_pixels()});
    launch_transform(last.define("IS_INPUT", 0), transforms_.output, products_.filters);
  }

 private:
  std::int64_t down() const { return divide_up(convolution_.window.height.output, tile_); }
  std::int64_t across() const { return divide_up(convolution_.window.width.output, tile_); }

  void launch_transform(KernelCall& call, const Matrix& matrix, std::int64_t channels) const {
    std::string entries;
    for (const std::vector<double>& row : matrix) entries += fmt::format("{:a}f, ", fmt::join(row, "f, "));
    call.define("TRANSFORM", entries).define("TILE", tile_).define("CHANNELS", channels);
    call.size("IMAGES", convolution_.images);
    call.size("DOWN", down(), Variation::any);
    call.size("ACROSS", across(), Variation::any);
    describe_window(call, convolution_.window, true);
    call.launch_for_each(kWinogradSource, channels, products_.pixels());
  }

  const Product convolution_;
  const std::int64_t tile_;
  const std::vector<Layer> chain_;
  const Transforms transforms_;
  Product products_;
  std::optional<Tensor> weights_;
};

}  // namespace

std::vector<Estimate> winograd_candidates(const Step& step, const Product& convolution, const Product& first,
                                          const std::vector<Layer>& chain) {
  constexpr std::int64_t kFewestChannels = 16;
  constexpr std::int64_t kMostValues = 1 << 26;
  const auto suits = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1 && axis.spread == 1;
  };
  if (step.form() != KernelForm::gpu || step.layer().input(0).type.data != DataType::float32 ||
      step.layer().result().type.data != DataType::float32 || !step.layer().input(1).constant ||
      convolution.groups != 1 || convolution.weights.reversed || !suits(convolution.window.height) ||
      !suits(convolution.window.width) || std::min(convolution.channels, convolution.filters) < kFewestChannels) {
    return {};
  }
  std::vector<Estimate> candidates;
  for (const std::int64_t tile : {4, 2}) {
    const auto method = std::make_shared<Winograd>(convolution, tile, chain);
    const Winograd judged(first, tile, {});
    const std::int64_t moved = judged.transformed_values(first.channels + first.filters);
    if (moved > kMostValues) continue;
    for (const auto& [tiles, cycles] : ranked_tiles(step, judged.products(), tile == 4 ? 4 : 2)) {
      candidates.push_back({{fmt::format("winograd {}, {}", tile, tiles.text()),
                             [method, tiles = tiles](Step& own) { method->launch(own, tiles); }},
                            cycles + 2 * cycles_to_move(step, moved / 2)});
    }
  }
  return candidates;
}

}  // namespace kernlap::ops
