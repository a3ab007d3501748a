// The part of `kernlap model` that runs the network. The command starts it twice. The first pass has no profiler in the
// process: it measures the latency and the device's peaks, and saves the outputs. The second is traced, and notes
// those figures in the trace.
//
// Its arguments are KEY=VALUE, and are not an interface for users: see cli/model.cpp.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <random>

#include "base/descriptor.hpp"
#include "base/output_file.hpp"
#include "base/progress_line.hpp"
#include "base/ranks.hpp"
#include "base/temporary_path.hpp"
#include "base/text.hpp"
#include "cli/model_runner/arguments.hpp"
#include "cli/model_runner/npy.hpp"
#include "kernlap/network.hpp"
#include "record/capture/library_interface.hpp"
#include "runtime/cl/peaks.hpp"
#include "runtime/scope/scope_stack.hpp"
#include "trace/facts.hpp"

namespace kernlap::model {
namespace {

namespace fact = trace::fact;
using Facts = std::map<std::string, std::string>;

/// Floats are standard normal. Integers are 0 or 1, which suits most indices and masks.
Tensor random_tensor(const TensorType& type, std::mt19937& random) {
  const auto drawn = [&](auto distribution) {
    std::vector<decltype(distribution(random))> values(type.count());
    for (auto& value : values) value = distribution(random);
    return values;
  };
  return type.data == DataType::float32
             ? Tensor::of_floats(type.shape, drawn(std::normal_distribution<float>()))
             : Tensor::of_integers(type.shape, drawn(std::uniform_int_distribution<std::int64_t>(0, 1)));
}

Network prepare(const Arguments& arguments, const Graph& graph, const Device& device, CompileOptions options) {
  ProgressLine line;
  options.progress = [&](std::string_view stage, std::size_t done, std::size_t count) {
    line.update(stage, static_cast<double>(done) / static_cast<double>(count));
  };
  try {
    Network network(graph, device, options);
    std::mt19937 random;
    for (const Value& input : network.inputs()) {
      if (!options.values.contains(input.name)) network.bind(input.name, random_tensor(input.type, random));
    }
    return network;
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", arguments.one("model"), error.what()));
  }
}

/// One after another. With `runs` 0, as many as take two seconds, within limits.
std::vector<Nanoseconds> time_runs(Network& network, std::size_t runs, std::string_view stage) {
  constexpr std::size_t kFewest = 5;
  constexpr std::size_t kMost = 100;
  ProgressLine line;
  std::vector<Nanoseconds> times;
  const Nanoseconds deadline = host_now() + 2'000'000'000;
  while (times.size() < (runs > 0 ? runs : host_now() < deadline ? kMost : kFewest)) {
    const Nanoseconds begin = host_now();
    network.run().done().wait();
    times.push_back(host_now() - begin);
    line.update(stage, static_cast<double>(times.size()) / static_cast<double>(runs > 0 ? runs : kMost));
  }
  return times;
}

/// Gives a warning for each that holds NaN.
std::string check_and_save_outputs(const Run& run, const Arguments& arguments) {
  std::string warnings;
  for (std::size_t index = 0; index < run.outputs().size(); ++index) {
    const Tensor output = run.read(run.outputs()[index].name);
    if (output.type().data == DataType::float32 &&
        std::ranges::any_of(output.floats(), [](float value) { return std::isnan(value); })) {
      warnings += fmt::format("The output '{}' holds NaN. An input may be out of range, such as an index for Gather.\n",
                              printable(run.outputs()[index].name));
    }
    if (!arguments.has("save-outputs")) continue;
    const std::filesystem::path folder = arguments.one("save-outputs");
    save_npy(folder / fmt::format("output_{}.npy", index), output);
  }
  return warnings;
}

Facts measure(const Arguments& arguments, Network& network, const Device& device) {
  constexpr int kMostWarmUps = 50;
  std::string warnings;
  for (const std::string& warning : network.warnings()) warnings += printable(warning) + '\n';
  warnings += check_and_save_outputs(network.run(), arguments);
  const Peaks peaks = device_peaks(device);
  const Nanoseconds warm_by = host_now() + 200'000'000;
  for (int run = 0; run < kMostWarmUps && host_now() < warm_by; ++run) network.run().done().wait();

  std::vector<Nanoseconds> times = time_runs(network, std::stoul(arguments.one("runs")), "Measuring the latency");
  return {{fact::kWarnings, warnings},
          {fact::kInferences, std::to_string(times.size())},
          {fact::kQueues, std::to_string(network.queue_count())},
          {fact::kLatencyMedian, std::to_string(median(times))},
          {fact::kLatencyMin, std::to_string(std::ranges::min(times))},
          {fact::kLatencyP99, std::to_string(percentile_99(times))},
          {fact::kPeakOperations, fmt::format("{:.0f}", peaks.operations)},
          {fact::kPeakBytes, fmt::format("{:.0f}", peaks.bytes)}};
}

void note(Facts facts, const Arguments& arguments, const Network& network, const Device& device) {
  facts[fact::kFile] = arguments.one("model");
  facts[fact::kDevice] = device.info().name;
  facts[fact::kDeviceBytes] = std::to_string(network.device_bytes());
  Scope scope = ScopeStack::untimed(fact::kModelLabel);
  for (const auto& [key, value] : facts) scope.set(key, value);
}

void run_pass(const Arguments& arguments) {
  kernlap_capture_start(&ScopeStack::current);
  const bool is_traced = arguments.one("pass") == "trace";
  Facts facts;
  std::ifstream measured(arguments.one("facts"));
  for (std::string key; is_traced && measured >> key;) measured >> std::quoted(facts[key]);

  std::optional<onnx::Model> model = onnx::load_model(arguments.one("model"));
  CompileOptions options = compile_options(arguments, *model);
  if (is_traced) options.queues = static_cast<unsigned>(std::stoul(facts.at(fact::kQueues)));
  const Device device = Device::select(arguments.one("device"));
  Network network = prepare(arguments, model->graph, device, std::move(options));
  model.reset();

  if (is_traced) {
    time_runs(network, std::stoul(facts.at(fact::kInferences)), "Profiling");
    return note(facts, arguments, network, device);
  }
  facts = measure(arguments, network, device);
  write_file(arguments.one("facts"), [&](std::ostream& out) {
    for (const auto& [key, value] : facts) out << key << ' ' << std::quoted(value) << '\n';
  });
}

}  // namespace
}  // namespace kernlap::model

int main(int argc, char** argv) {
  const kernlap::StandardDescriptorGuard guard;
  kernlap::remove_temporary_paths_on_signals();
  try {
    kernlap::model::run_pass(kernlap::model::Arguments({argv + 1, argv + argc}));
    return 0;
  } catch (const std::bad_alloc&) {
    std::cerr << "kernlap: the model is too large for this machine's memory\n";
  } catch (const std::exception& error) {
    std::cerr << "kernlap: " + kernlap::printable(error.what(), "\n") + '\n';
  }
  return 2;
}
