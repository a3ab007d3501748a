#include "cli/model_runner/measure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/progress_line.hpp"
#include "base/ranks.hpp"
#include "base/text.hpp"
#include "engine/graph/elements.hpp"
#include "engine/network/unit_check.hpp"
#include "engine/units/instructions.hpp"
#include "runtime/cl/peaks.hpp"
#include "runtime/scope/scope_stack.hpp"
#include "trace/facts.hpp"

namespace kernlap::model {

namespace fact = trace::fact;

std::vector<Nanoseconds> time_runs(const std::function<void()>& run, std::size_t runs, std::string_view stage) {
  constexpr std::size_t kFewest = 5;
  constexpr std::size_t kMost = 100;
  ProgressLine line;
  std::vector<Nanoseconds> times;
  const Nanoseconds deadline = host_now() + 2'000'000'000;
  while (times.size() < (runs > 0 ? runs : host_now() < deadline ? kMost : kFewest)) {
    const Nanoseconds begin = host_now();
    run();
    times.push_back(host_now() - begin);
    line.update(stage, static_cast<double>(times.size()) / static_cast<double>(runs > 0 ? runs : kMost));
  }
  return times;
}

Facts measured_facts(const std::vector<Nanoseconds>& times, const Network& network, const Device& device,
                     const std::string& warnings) {
  std::string lines;
  for (const std::string& warning : network.warnings()) lines += printable(warning) + '\n';
  const Peaks peaks = device_peaks(device);
  std::vector<Nanoseconds> sorted = times;
  Facts facts{{fact::kWarnings, lines + warnings},
              {fact::kInferences, std::to_string(times.size())},
              {fact::kQueues, std::to_string(network.queue_count())},
              {fact::kDeviceBytes, std::to_string(network.device_bytes())},
              {fact::kLatencyMedian, std::to_string(median(sorted))},
              {fact::kLatencyMin, std::to_string(std::ranges::min(times))},
              {fact::kLatencyP99, std::to_string(percentile_99(sorted))},
              {fact::kPeakOperations, fmt::format("{:.0f}", peaks.operations)},
              {fact::kPeakBytes, fmt::format("{:.0f}", peaks.bytes)}};
  for (const ops::UnitWork work : {ops::UnitWork::halves, ops::UnitWork::bytes, ops::UnitWork::attention}) {
    const ops::MatrixUnits units = ops::offered_units(device, work);
    if (!network::have_passed(device, units, work)) continue;
    const auto [source, operations] = ops::peak_kernel(units, work);
    const double rounds = group_rounds_per_second(device, source, ops::build_program, ops::PeakKernel::kGroupSize);
    facts.insert(facts.end(),
                 {fact::kUnitPeakPrefix + ops::units_name(units, work), fmt::format("{:.0f}", operations * rounds)});
  }
  return facts;
}

Facts deviation_facts(const std::vector<Tensor>& outputs, const std::vector<Tensor>& exact) {
  double largest = 0;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const std::vector<double> values = graph::elements<double>(outputs[index]);
    const std::vector<double> reference = graph::elements<double>(exact[index]);
    double error = outputs[index].shape() == exact[index].shape() ? 0 : NAN;
    double size = 0;
    for (std::size_t at = 0; at < values.size() && !std::isnan(error); ++at) {
      if (!std::isfinite(reference[at])) continue;
      error += std::pow(values[at] - reference[at], 2);
      size += std::pow(reference[at], 2);
    }
    const double deviation = error == 0 ? 0 : std::sqrt(error / size);
    if (std::isnan(deviation) || deviation > largest) largest = deviation;
  }
  return {{fact::kPrecision, "float16"}, {fact::kDeviation, fmt::format("{}", largest)}};
}

void note_facts(const Facts& facts, const Arguments& arguments, const Device& device) {
  Scope scope = ScopeStack::untimed(fact::kModelLabel);
  scope.set(fact::kFile, arguments.one("model")).set(fact::kDevice, device.info().name);
  for (const auto& [key, value] : facts) scope.set(key, value);
}

}  // namespace kernlap::model
