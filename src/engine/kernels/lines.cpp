#include "engine/kernels/lines.hpp"

#include "engine/kernels/shapes.hpp"

namespace kernlap::ops {
namespace {

constexpr std::string_view kLinesSource =
#include "lines.cl.inc"
    ;

}  // namespace

void launch_lines(KernelCall& call, std::string_view task, Array source, Array target, const Shape& shape,
                  std::size_t begin, std::size_t end) {
  constexpr std::int64_t kEnoughItems = 65536;
  constexpr std::int64_t kLeastPerLane = 4;
  const Shape sizes{product(shape, 0, begin), product(shape, begin, end), product(shape, end)};
  const std::int64_t group = call.is_for_gpu() ? largest_group(call.step()) : 1;
  // Neighbouring work-items should read neighbouring elements: those of one line, or else those of the next lines.
  const Shape first = call.step().as_first_planned(fmt::format("lines to {}", end), sizes);
  std::int64_t lanes = 1;
  while (lanes < group && lanes * kLeastPerLane < first[1] &&
         (first[2] == 1 || first[0] * first[2] * lanes < kEnoughItems))
    lanes *= 2;

  const graph::DataTraits& element = graph::traits(source.data);
  const bool has_reals = is_real(source.data);
  call.input("x", source).output("y", target).define("TASK", task).define("LANES", lanes);
  call.define("Number", number_type(source.data)).define("Total", has_reals ? "Number" : "ulong");
  call.define("LOWEST", has_reals ? "-INFINITY" : fmt::format("(Number){:#x}ul", std::uint64_t(element.lowest())));
  call.define("HIGHEST", has_reals ? "INFINITY" : fmt::format("(Number){:#x}ul", std::uint64_t(element.highest())));
  call.size("OUTER", sizes[0]);
  call.size("LENGTH", sizes[1], begin > 0 ? Variation::any : Variation::batch);
  end >= shape.size() ? void(call.define("INNER", 1)) : void(call.size("INNER", sizes[2]));
  call.launch(kLinesSource, divide_up(sizes[0] * sizes[2] * lanes, group), group);
}

}  // namespace kernlap::ops
