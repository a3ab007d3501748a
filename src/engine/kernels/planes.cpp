#include "engine/kernels/planes.hpp"

#include <algorithm>

namespace kernlap::ops {
namespace {

constexpr std::string_view kPlanesSource =
#include "planes_cpu.cl.inc"
    ;

/// How many rows of results leave their lines within half of a 32 KB cache, or at least one if its lines fit a stack.
std::int64_t band_for(const Window& window) {
  constexpr std::int64_t kVectorsInCache = 256;
  constexpr std::int64_t kVectorsOnStack = 1024;
  if (window.height.reach() > kVectorsOnStack / window.width.kernel) return 0;
  return std::clamp<std::int64_t>(
      (kVectorsInCache / window.width.kernel - window.height.reach()) / window.height.stride + 1, 1, 16);
}

}  // namespace

bool suits_planes(const Window& window) { return window.input_pixels() > 0 && band_for(window) > 0; }

void launch_planes(KernelCall& call, const Window& window, std::int64_t planes, bool is_max_pool) {
  call.define("IS_MAX", is_max_pool)
      .define("BAND", band_for(window))
      .define("LINE_STEP", window.height.dilation)
      .size("PLANES", planes);
  describe_window(call, window, true);
  call.launch(kPlanesSource, planes, 1);
}

}  // namespace kernlap::ops
