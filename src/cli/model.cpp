#include <fmt/format.h>

#include <csignal>
#include <iostream>

#include "analyse/export/csv.hpp"
#include "analyse/export/json.hpp"
#include "analyse/export/model_text.hpp"
#include "base/mapped_file.hpp"
#include "base/output_file.hpp"
#include "base/temporary_path.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/launch/child_process.hpp"
#include "trace/environment.hpp"
#include "trace/folder.hpp"

namespace kernlap::cli {
namespace {

namespace fs = std::filesystem;

bool saves_by_name(const ModelOptions& options) {
  std::error_code absent;
  return lower_case(options.outputs.extension().string()) == ".npz" && !fs::is_directory(options.outputs, absent);
}

/// For src/cli/model_runner/main.cpp.
std::vector<std::string> runner_command(const ModelOptions& options, const fs::path& scratch) {
  const fs::path runner = library_folder() / "kernlap_model_runner";
  if (!fs::exists(runner))
    throw Error(fmt::format("{} is missing. Build kernlap with KERNLAP_BUILD_ONNX on.", runner.string()));
  std::vector<std::string> words{runner.string(),
                                 "model=" + options.model.string(),
                                 "facts=" + (scratch / "facts").string(),
                                 "device=" + options.device,
                                 fmt::format("runs={}", options.runs),
                                 fmt::format("queues={}", options.queues)};
  for (const std::string& input : options.inputs) words.push_back("input=" + input);
  for (const std::string& shape : options.shapes) words.push_back("shape=" + shape);
  for (const std::string& node : options.on_host) words.push_back("on-host=" + node);
  if (!options.outputs.empty()) words.push_back("save-outputs=" + scratch.string());
  if (saves_by_name(options)) words.emplace_back("by-name=");
  if (options.precision == "float16") words.emplace_back("float16=");
  if (options.stored_types) words.emplace_back("stored-types=");
  if (options.decode > 0) words.push_back(fmt::format("decode={}", options.decode));
  if (!options.kernels.empty()) words.push_back("kernels=" + options.kernels);
  if (options.tune) words.emplace_back("tune=");
  if (options.no_fuse) words.emplace_back("no-fuse=");
  return words;
}

/// Gives the exit status. The runner has said what went wrong, unless a signal ended it.
int run_pass(std::vector<std::string> command, const std::string& pass, const Environment& environment) {
  command.push_back("pass=" + pass);
  const Outcome outcome = run_child(command, environment);
  if (outcome.was_interrupted) throw Interrupted();
  if (outcome.signal == 0 || outcome.signal == SIGINT || outcome.signal == SIGTERM) return outcome.exit_status;
  throw Error(
      fmt::format("running the network ended with {}. Check the driver with `kernlap doctor`, and the free memory.",
                  describe_signal(outcome.signal)));
}

std::string output_name(std::size_t index) { return fmt::format("output_{}.npy", index); }

void refuse_to_replace_inputs_with(const fs::path& output, const ModelOptions& options) {
  refuse_to_replace_input(output, options.model);
  for (const std::string& input : options.inputs) {
    // Only the model can tell which '=' ends the input's name.
    refuse_to_replace_input(output, input);
    for (std::size_t at = input.find('='); at != std::string::npos; at = input.find('=', at + 1))
      refuse_to_replace_input(output, input.substr(at + 1));
  }
}

/// As when one model's saved output is the next one's input.
void refuse_to_replace_inputs(const ModelOptions& options) {
  if (options.outputs.empty()) return;
  if (saves_by_name(options)) return refuse_to_replace_inputs_with(options.outputs, options);
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(options.outputs, absent)) {
    std::size_t index = 0;
    const std::string name = entry.path().filename().string();
    if (std::sscanf(name.c_str(), "output_%zu", &index) == 1 && name == output_name(index))
      refuse_to_replace_inputs_with(entry.path(), options);
  }
}

void deliver_file(const fs::path& from, const fs::path& to) {
  const MappedFile contents(from);
  write_file(to, [&](std::ostream& out) { out << contents.text(); });
}

/// The runner leaves them in `scratch`, because `folder` may lie in the trace's, which must be empty when it is
/// claimed.
void deliver_outputs(const fs::path& scratch, const fs::path& folder) {
  std::error_code ignored;  // Writing says what is wrong.
  fs::create_directories(folder, ignored);
  std::size_t index = 0;
  for (; fs::exists(scratch / output_name(index)); ++index)
    deliver_file(scratch / output_name(index), folder / output_name(index));
  if (fs::exists(folder / output_name(index), ignored))
    print_error(fmt::format("{} and any later outputs are not from this model.",
                            shell_word((folder / output_name(index)).string())));
}

void print_layers(const fs::path& folder, const ModelOptions& options) {
  const Format format = options.format;
  const timeline::Source source = open_traces({&folder, 1});
  const timeline::Timeline& timeline = source.all();
  const std::optional<analysis::ModelReport> report = analysis::model_report(timeline);
  if (!report)
    throw Error(fmt::format("the trace in {} is incomplete. Check that its disk has room.", folder.string()));
  analysis::Overview overview = analysis::overview(timeline);
  overview.warnings.insert(overview.warnings.begin(), report->warnings.begin(), report->warnings.end());
  if (secure_getenv(trace::kFolderVariable) != nullptr)
    overview.warnings.emplace_back("The latency was measured under an outer `kernlap run`, and so with profiling on.");

  const analysis::ModelRows by = options.by.value_or(analysis::ModelRows::layer);
  if (format == Format::json) return exporter::write_json(std::cout, overview, *report, by);
  exporter::Terminal out = format == Format::table ? standard_output() : standard_error();
  if (format == Format::csv) {
    exporter::write_csv(std::cout, analysis::rows_of_all_phases(*report, by));
  } else if (by == analysis::ModelRows::layer) {
    exporter::print_model(out, *report, !options.by);
  } else {
    exporter::print_model_totals(out, *report, by);
  }
  out.warnings(overview.warnings);
}

}  // namespace

int model(const ModelOptions& options) {
  const TemporaryPath temporary = make_temporary_folder();
  refuse_to_replace_inputs(options);
  const fs::path folder = options.trace.empty() ? temporary.path() / "trace" : options.trace;
  std::error_code ignored;
  if (!options.force && fs::exists(folder, ignored) && !fs::is_empty(folder, ignored))
    trace::Claim::take(folder, {}, false);

  const std::vector<std::string> command = runner_command(options, temporary.path());
  if (const int status = run_pass(command, "measure", {}); status != 0) return status;
  // Only now, so that a bad model replaces no trace.
  const trace::Claim claim = trace::Claim::take(folder, {}, options.force);
  if (saves_by_name(options)) {
    deliver_file(temporary.path() / "outputs.npz", options.outputs);
  } else if (!options.outputs.empty()) {
    deliver_outputs(temporary.path(), options.outputs);
  }
  if (const int status = run_pass(command, "trace", capture_environment(claim.destination(), command.front()));
      status != 0)
    return status;
  print_layers(folder, options);
  return 0;
}

}  // namespace kernlap::cli
