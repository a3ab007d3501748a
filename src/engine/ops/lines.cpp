#include "engine/ops/lines.hpp"

#include "engine/ops/shapes.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kLinesSource =
#include "lines.cl.inc"
    ;

}  // namespace

void launch_lines(KernelCall& call, std::string_view task, const Shape& shape, std::size_t begin, std::size_t end) {
  constexpr std::int64_t kEnoughItems = 65536;
  constexpr std::int64_t kLeastPerLane = 4;
  const std::int64_t length = product(shape, begin, end);
  const std::int64_t inner = product(shape, end);
  const std::int64_t lines = product(shape, 0, begin) * inner;
  const std::int64_t group = call.is_for_gpu() ? largest_group(call.step()) : 1;
  // Neighbouring work-items should read neighbouring elements: those of one line, or else those of the next lines.
  std::int64_t lanes = 1;
  while (lanes < group && lanes * kLeastPerLane < length && (inner == 1 || lines * lanes < kEnoughItems)) lanes *= 2;

  call.define("TASK", task).define("LANES", lanes);
  call.size("OUTER", lines / inner);
  call.size("LENGTH", length);
  call.size("INNER", inner);
  call.launch(kLinesSource, divide_up(lines * lanes, group), group);
}

}  // namespace kernlap::ops
