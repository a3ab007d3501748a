#include "replay/runner/inspection.hpp"

#include "base/status.hpp"
#include "kernlap/launch.hpp"
#include "replay/runner/compiler_reports.hpp"
#include "replay/runner/ptx.hpp"
#include "replay/runner/timing.hpp"
#include "runtime/cl/peaks.hpp"

namespace kernlap::replay {
namespace {

/// Without optimisation, a function that is only `inline` has no body to call.
constexpr const char* kNoInlining = "#define inline\n#define __inline\n#define __inline__\n";

std::vector<LineCounts> count_on_nvidia(const Stage& stage, const Builder& builder, const Variant& variant,
                                        const Additions& additions) {
  const CountingPtx ptx(binary_of(builder.build(additions)));
  const Program program = builder.build_binary(ptx.text());
  const BuiltKernel built(stage.device, program, stage.launch.kernel, variant);
  stage.bind(built.kernel.get());
  stage.restore_all();
  stage.run(built.kernel.get(), variant.global_size, built.local_size, stage.launch.global_offset);

  std::vector<std::uint64_t> counters(ptx.counter_count());
  const std::size_t bytes = counters.size() * sizeof(std::uint64_t);
  const Buffer buffer = stage.device.allocate(bytes);
  const Kernel reader(program, kCounterReader);
  Argument(buffer).set(reader.get(), 0);
  stage.run(reader.get(), {counters.size()}, {}, {});
  check_status(
      clEnqueueReadBuffer(stage.queue(), buffer.get(), CL_TRUE, 0, bytes, counters.data(), 0, nullptr, nullptr),
      "read the counters");
  return ptx.lines(counters);
}

}  // namespace

void inspect(const Stage& stage, const Builder& builder, const Variant& variant, Result& result) {
  const bool is_nvidia = result.device.compute_capability != 0;
  const Program program = builder.build({.options = is_nvidia ? "-cl-nv-verbose" : ""});
  const BuiltKernel built(stage.device, program, stage.launch.kernel, variant);
  stage.bind(built.kernel.get());
  describe_kernel(stage, built, result);
  if (is_nvidia) {
    read_ptxas_log(builder.log_of(program), stage.launch.kernel, result.needs);
  } else if (result.device.is_gpu) {
    read_amd_metadata(binary_of(program), stage.launch.kernel, result);
  }
  const Peaks peaks = device_peaks(stage.device);
  result.peak_operations = peaks.operations;
  result.peak_bytes = peaks.bytes;
  if (result.device.compute_capability < kLeastCapabilityForLines || !builder.has_source()) return;
  result.lines = count_on_nvidia(stage, builder, variant, {"-nv-line-info"});
  take_executions(result.lines,
                  count_on_nvidia(stage, builder, variant, {"-nv-line-info -cl-opt-disable", kNoInlining}));
}

}  // namespace kernlap::replay
