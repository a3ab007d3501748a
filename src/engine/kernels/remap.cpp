#include "engine/kernels/remap.hpp"

#include <cstring>

#include "engine/kernels/shapes.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kRemapSource =
#include "remap.cl.inc"
    ;

}  // namespace

Shape Remap::shape() const {
  Shape sizes(axes.size());
  std::ranges::transform(axes, sizes.begin(), &Axis::size);
  return sizes;
}

Remap whole(const Shape& shape) {
  Remap remap;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) remap.axes.push_back({shape[axis], product(shape, axis + 1)});
  return remap;
}

Remap expansion(const Shape& from, const Shape& to) {
  if (broadcast(from, to) != to) throw Error(fmt::format("{} does not broadcast to {}", text_of(from), text_of(to)));
  Remap remap = whole(from);
  remap.axes.insert(remap.axes.begin(), to.size() - from.size(), {});
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    if (remap.axes[axis].size != to[axis]) remap.axes[axis] = {to[axis], 0};
  }
  return remap;
}

Remap simplified(Remap remap) {
  std::vector<Remap::Axis> axes;
  for (Remap::Axis& axis : remap.axes) {
    if (axis.size == 1 && axis.picks.empty()) continue;
    if (!axes.empty() && axes.back().picks.empty() && axis.picks.empty() &&
        axes.back().stride == axis.size * axis.stride) {
      axes.back() = {axes.back().size * axis.size, axis.stride};
    } else {
      axes.push_back(std::move(axis));
    }
  }
  if (axes.empty()) axes.emplace_back();
  return {remap.start, std::move(axes)};
}

std::vector<std::int32_t> positions(const Remap& remap) {
  if (product(remap.shape()) == 0) return {};  // However long the other axes are.
  std::vector<std::int32_t> result{static_cast<std::int32_t>(remap.start)};
  for (const auto& [size, stride, picks] : simplified(remap).axes) {
    std::vector<std::int32_t> longer;
    longer.reserve(result.size() * size);
    for (const std::int32_t outer : result) {
      for (std::int64_t index = 0; index < size; ++index) {
        const std::int64_t pick = picks.empty() ? index : picks[index];
        longer.push_back(outer == Remap::kFill || pick == Remap::kFill
                             ? Remap::kFill
                             : static_cast<std::int32_t>(outer + pick * stride));
      }
    }
    result = std::move(longer);
  }
  return result;
}

std::size_t remapped_bytes(const Layer& layer) {
  std::size_t written = 0;
  for (const Value& output : layer.outputs) written += output ? output.type.bytes() : 0;
  return std::min(layer.input(0).type.bytes(), written) + written;
}

Tensor apply(const Remap& remap, const Tensor& source, const std::optional<Tensor>& fill) {
  const TensorType type{source.type().data, remap.shape()};
  if (graph::is_packed(type.data))
    return apply(remap, source.converted(graph::unpacked(type.data)), fill).converted(type.data);
  std::vector<std::byte> result(type.bytes());
  if (result.empty()) return graph::tensor_owning(type, {});
  const Tensor filler = fill.value_or(Tensor::of_floats({}, {0})).converted(type.data);
  Remap rows = simplified(remap);
  const Remap::Axis last = rows.axes.back();
  rows.axes.pop_back();
  const auto copy = [&]<class Bits>(Bits) {
    const auto* from = reinterpret_cast<const Bits*>(source.bytes().data());
    auto* to = reinterpret_cast<Bits*>(result.data());
    for (const std::int32_t start : positions(rows)) {
      for (std::int64_t index = 0; index < last.size; ++index) {
        const std::int64_t pick = last.picks.empty() ? index : last.picks[index];
        const bool is_filled = start == Remap::kFill || pick == Remap::kFill;
        std::memcpy(to++,
                    is_filled ? static_cast<const void*>(filler.bytes().data()) : from + start + pick * last.stride,
                    sizeof(Bits));
      }
    }
  };
  switch (filler.bytes().size()) {
    case 1: copy(std::uint8_t{}); break;
    case 2: copy(std::uint16_t{}); break;
    case 4: copy(std::uint32_t{}); break;
    default: copy(std::uint64_t{});
  }
  return graph::tensor_owning(type, std::move(result));
}

void copy_as_bits(Array& source, Array& target) {
  if (source.data != target.data) return;
  for (const DataType bits : {DataType::uint8, DataType::uint16, DataType::uint32, DataType::uint64}) {
    if (graph::traits(bits).bits == graph::traits(source.data).bits) source.data = target.data = bits;
  }
}

void launch_remap(Step& step, const Remap& remap, Array source, Array target, std::optional<Array> fill) {
  KernelCall call(step, "remap");
  std::vector<Remap::Axis> axes = simplified(remap).axes;
  // How many axes are left depends on their sizes. Most tensors have four or fewer, and then share one program.
  if (call.varies())
    axes.insert(axes.begin(), std::max<std::size_t>(remap.axes.size(), 4) - axes.size(), Remap::Axis());
  const bool all_may_pick = call.varies() && fill;
  copy_as_bits(source, target);
  call.input("x", source).output("y", target);
  std::vector<std::int32_t> picks;
  std::string locate;
  for (std::size_t number = 0; number < axes.size(); ++number) {
    const Remap::Axis& axis = axes[axes.size() - 1 - number];
    const auto named = [&](std::string_view part, std::int64_t value) {
      return call.size(fmt::format("{}{}", part, number), value);
    };
    const bool is_middle = number > 0 && number + 1 < axes.size();
    const std::string size = is_middle ? named("SIZE", axis.size) : "";
    const std::string index = is_middle ? "rest % " + size : number == 0 ? "column" : "rest";
    const std::string stride = named("STRIDE", axis.stride);
    locate += axis.picks.empty() && !all_may_pick
                  ? fmt::format(" STEP({}, {})", index, stride)
                  : fmt::format(" PICKED_STEP({}, {}, {})", index, stride,
                                named("FIRST", axis.picks.empty() ? -1 : std::ssize(picks)));
    if (is_middle) locate += fmt::format(" rest /= {};", size);
    picks.insert(picks.end(), axis.picks.begin(), axis.picks.end());
  }
  if (!picks.empty() || all_may_pick) call.input("picks", upload_indices(step, picks));
  if (fill) call.input("fill", {fill->memory, source.data});
  call.define("LOCATE", locate).define("FILL", fill ? "AT(fill, 0)" : "0").size("START", remap.start);
  call.launch_for_each(kRemapSource, product(remap.shape()) / axes.back().size, axes.back().size);
}

}  // namespace kernlap::ops
