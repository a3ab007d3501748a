// Operators that rearrange, repeat or mask a tensor by position.
#include "engine/ops/built_in.hpp"

namespace kernlap::ops {
namespace {

std::int64_t block_size(const Call& call) {
  const std::int64_t block = call.integer("blocksize");
  require(call[0].rank() == 4 && block > 0 && block < 1 << 15,
          "it needs an input of 4 dimensions, and a positive blocksize");
  return block;
}

Terms lower_depth_to_space(const Call& call) {
  const std::int64_t block = block_size(call);
  const Shape& old = call[0].shape();
  const std::int64_t channels = old[1] / (block * block);
  const Term blocks =
      choice_of(call, "mode", {"DCR", "CRD"}) == "DCR"
          ? call[0].reshape({old[0], block, block, channels, old[2], old[3]}).transpose({0, 3, 4, 1, 5, 2})
          : call[0].reshape({old[0], channels, block, block, old[2], old[3]}).transpose({0, 1, 4, 2, 5, 3});
  return {blocks.reshape({old[0], channels, old[2] * block, old[3] * block})};
}

Terms lower_space_to_depth(const Call& call) {
  const std::int64_t block = block_size(call);
  const Shape& old = call[0].shape();
  const Term blocks =
      call[0].reshape({old[0], old[1], old[2] / block, block, old[3] / block, block}).transpose({0, 3, 5, 1, 2, 4});
  return {blocks.reshape({old[0], old[1] * block * block, old[2] / block, old[3] / block})};
}

Terms lower_tile(const Call& call) {
  const Shape repeats = list_in(call[1].known());
  require(std::ssize(repeats) == call[0].rank(), "it needs {} repeats, not {}", call[0].rank(), repeats.size());
  require_modest(repeats, "repeats");
  Shape spaced;
  Shape repeated;
  Shape result;
  for (const std::int64_t size : call[0].shape()) {
    spaced.insert(spaced.end(), {1, size});
    repeated.insert(repeated.end(), {repeats[result.size()], size});
    result.push_back(repeats[result.size()] * size);
  }
  return {call[0].reshape(spaced).expand(repeated).reshape(result)};
}

Terms lower_centre_crop(const Call& call) {
  const Shape sizes = list_in(call[1].known());
  const Shape axes = call.integers("axes", first_axes(call[0].rank()));
  require(sizes.size() == axes.size(), "it needs {} sizes, not {}", axes.size(), sizes.size());
  require_modest(sizes, "shape");
  Term result = call[0];
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const std::int64_t more = sizes[index] - result.size(axes[index]);
    result = result.pad(axes[index], more / 2, more - more / 2);
  }
  return {result};
}

/// For each element of a matrix like `x`'s, how far it is above the diagonal.
Term diagonals(const Call& call, const Term& x) {
  return call.counting(x.size(-1)) - call.counting(x.size(-2)).unsqueeze(1);
}

Terms lower_triangle(const Call& call) {
  const Term first = call.optional(1) ? call[1].reshape({}) : call[0].list({0});
  return {diagonals(call, call[0])
              .op(call.flag("upper", true) ? "GreaterOrEqual" : "LessOrEqual", {first})
              .where(call[0], call[0].like(0))};
}

Terms lower_eye(const Call& call) {
  require(call[0].rank() == 2, "its input must be a matrix");
  return {diagonals(call, call[0])
              .op("Equal", {call[0].list({call.integer("k", 0)})})
              .cast(type_attribute(call, "dtype", call[0].data()))};
}

Terms lower_affine_grid(const Call& call) {
  Shape shape = list_in(call[1].known());
  require(shape.size() == 4 || shape.size() == 5, "its size needs 4 or 5 numbers");
  shape.erase(shape.begin() + 1);
  const Shape sizes(shape.begin() + 1, shape.end());
  const std::int64_t rank = std::ssize(sizes);
  const Term theta = call[0].precise();
  Terms coordinates{call.filled({theta.data(), sizes}, 1).reshape({-1, 1})};
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    const auto size = static_cast<double>(sizes[axis]);
    const double step = call.flag("align_corners") ? 2 / std::max(size - 1, 1.0) : 2 / size;
    const Term line = call.counting(sizes[axis]).cast(theta.data()) * theta.like(step) +
                      theta.like(call.flag("align_corners") ? -1 : step / 2 - 1);
    coordinates.insert(coordinates.begin(), line.along(axis, rank).expand(sizes).reshape({-1, 1}));
  }
  shape.push_back(rank);
  return {concat(coordinates, 1).matmul(theta.move_axis(-1, -2)).cast(call[0].data()).reshape(shape)};
}

}  // namespace

void add_rearrangements(Definitions& all) {
  all.push_back(composed("AffineGrid", "align_corners", lower_affine_grid));
  all.push_back(composed("CenterCropPad", "axes", lower_centre_crop));
  all.push_back(composed("DepthToSpace", "blocksize mode", lower_depth_to_space));
  all.push_back({"EyeLike", "dtype k", {.unsupported = unsupported_type("dtype")}, {}, lower_eye});
  all.push_back(composed("SpaceToDepth", "blocksize", lower_space_to_depth));
  all.push_back(composed("Tile", "", lower_tile));
  all.push_back(composed("Trilu", "upper", lower_triangle));
}

}  // namespace kernlap::ops
