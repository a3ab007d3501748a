// The part of `kernlap model` that runs the network. The command starts it twice. The first pass has no profiler in the
// process: it measures the latency and the device's peaks, and saves the outputs. The second is traced, and notes
// those figures in the trace.
//
// Its arguments are KEY=VALUE, and are not an interface for users: see cli/model.cpp.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iomanip>
#include <iostream>

#include "base/descriptor.hpp"
#include "base/output_file.hpp"
#include "base/progress_line.hpp"
#include "base/temporary_path.hpp"
#include "base/text.hpp"
#include "cli/model_runner/decode.hpp"
#include "cli/model_runner/inputs.hpp"
#include "cli/model_runner/npy.hpp"
#include "engine/graph/elements.hpp"
#include "record/capture/library_interface.hpp"
#include "runtime/scope/scope_stack.hpp"
#include "trace/facts.hpp"

namespace kernlap::model {
namespace {

/// Gives a warning for each that holds NaN.
std::string check_and_save_outputs(const Run& run, const Arguments& arguments) {
  std::string warnings;
  Arrays by_name;
  for (std::size_t index = 0; const Run::Output& output : run.outputs()) {
    Tensor values = run.read(output.name);
    if (graph::is_real(output.type.data) &&
        std::ranges::any_of(graph::elements<float>(values), [](float value) { return std::isnan(value); }))
      warnings += fmt::format("The output '{}' holds NaN.\n", printable(output.name));
    if (!arguments.has("save-outputs")) continue;
    if (!arguments.has("stored-types")) values = values.converted(graph::widened(output.type.data));
    if (arguments.has("by-name")) {
      by_name[output.name] = values;
    } else {
      save_npy(fmt::format("{}/output_{}.npy", arguments.one("save-outputs"), index++), values);
    }
  }
  if (!by_name.empty()) save_npz(arguments.one("save-outputs") + "/outputs.npz", by_name);
  return warnings;
}

/// Always the same values. Gives those inputs' names.
std::vector<std::string> bind_random_inputs(Network& network, const CompileOptions& options) {
  std::mt19937 random;
  std::vector<std::string> unset;
  for (const Value& input : network.inputs()) {
    if (!options.values.contains(input.name))
      network.bind(unset.emplace_back(input.name), random_tensor(input.type, random));
  }
  return unset;
}

std::vector<Tensor> outputs_of(Network network, const CompileOptions& options) {
  bind_random_inputs(network, options);
  const Run run = network.run();
  std::vector<Tensor> outputs;
  for (const Run::Output& output : run.outputs()) outputs.push_back(run.read(output.name));
  return outputs;
}

/// Gives the facts of the first pass.
Facts infer(Pass& pass, const Device& device) {
  constexpr int kMostWarmUps = 50;
  Network network(std::exchange(pass.graph, {}), device, pass.options, Registry::built_in(), Types::stored);
  const std::vector<std::string> unset = bind_random_inputs(network, pass.options);
  const auto run_once = [&] { network.run().done().wait(); };
  if (pass.is_traced) {
    time_runs(run_once, std::stoul(pass.facts.at(trace::fact::kInferences)), "Profiling");
    note_facts(pass.facts, pass.arguments, device);
    return {};
  }

  std::optional first = network.run();
  first->done().wait_for(std::chrono::nanoseconds::max());
  if (const std::string error = first->done().error(); !error.empty() && !unset.empty())
    throw Error(
        fmt::format("{}. The values of '{}' were random: give yours with --input", error, fmt::join(unset, "', '")));
  first->done().wait();
  const std::string warnings = check_and_save_outputs(*std::exchange(first, std::nullopt), pass.arguments);
  const Nanoseconds warm_by = host_now() + 200'000'000;
  for (int run = 0; run < kMostWarmUps && host_now() < warm_by; ++run) run_once();
  Facts facts = measured_facts(time_runs(run_once, std::stoul(pass.arguments.one("runs")), "Measuring the latency"),
                               network, device, warnings);
  if (!pass.exact) return facts;
  pass.options.tune = false;
  pass.options.queues = 1;
  const Network exact(*pass.exact, device, pass.options, Registry::built_in(), Types::stored);
  facts.merge(deviation_facts(outputs_of(network, pass.options), outputs_of(exact, pass.options)));
  return facts;
}

void run_pass(const Arguments& arguments) {
  kernlap_capture_start(&ScopeStack::current);
  Pass pass{arguments, arguments.one("pass") == "trace", {}, {}, compile_options(arguments)};
  std::ifstream measured(arguments.one("facts"));
  for (std::string key; pass.is_traced && measured >> key;) measured >> std::quoted(pass.facts[key]);

  onnx::Model model = onnx::load_model(arguments.one("model"), true);
  read_inputs(arguments, model, pass.options);
  if (arguments.has("float16") && !pass.is_traced) pass.exact = model.graph;
  pass.graph = with_precision(std::move(model.graph), arguments.has("float16") ? DataType::float16 : DataType::float32);
  if (pass.is_traced) pass.options.queues = static_cast<unsigned>(std::stoul(pass.facts.at(trace::fact::kQueues)));
  const Device device = Device::select(arguments.one("device"));
  pass.options.progress = [line = std::make_shared<ProgressLine>()](std::string_view stage, std::size_t done,
                                                                    std::size_t count) {
    line->update(stage, static_cast<double>(done) / static_cast<double>(count));
  };
  Facts facts;
  try {
    facts = arguments.has("decode") ? decode(pass, device) : infer(pass, device);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", arguments.one("model"), error.what()));
  }
  if (pass.is_traced) return;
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
