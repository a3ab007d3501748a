#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/output_file.hpp"
#include "base/progress_line.hpp"
#include "base/ranks.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/replay_process.hpp"
#include "kernlap/error.hpp"
#include "replay/study/candidates.hpp"
#include "replay/study/outputs.hpp"
#include "trace/folder.hpp"

namespace kernlap::cli {
namespace {

using replay::Study;
using replay::Trial;
using replay::Variant;

/// More than these get only a row each.
constexpr std::size_t kMostExplained = 5;

std::string titles_of(std::span<const Study> studies) {
  std::vector<std::string> titles;
  std::ranges::transform(studies, std::back_inserter(titles), &Study::title);
  return fmt::format("{}", fmt::join(titles, ", "));
}

/// In the order of their launches.
std::vector<Study> chosen_captures(const ReplayOptions& options) {
  trace::process_files(options.trace);
  const captured::Shelf shelf(options.trace);
  std::vector<Study> all;
  for (const std::string& name : shelf.names()) all.push_back({name, shelf.read(name)});
  if (all.empty()) {
    throw Error(
        fmt::format("{} has no captures. Record with `kernlap run --capture KERNEL`, or `--capture all`. If you did, "
                    "`kernlap report` says why none was made.",
                    shell_word(options.trace.string())));
  }
  std::ranges::stable_sort(all, {}, [](const Study& study) { return study.launch.unix_time_ns; });
  if (!options.kernel) return all;
  std::vector<Study> chosen;
  std::ranges::copy_if(all, std::back_inserter(chosen), [&](const Study& study) {
    return options.kernel->names(study.launch.kernel) &&
           (options.kernel->number == 0 || options.kernel->number == study.launch.number);
  });
  if (chosen.empty()) throw Error(fmt::format("--kernel matches no capture. The trace has {}.", titles_of(all)));
  return chosen;
}

void add_original_time(Study& study, const timeline::Timeline& timeline) {
  for (const timeline::Process& process : timeline.processes) {
    const auto capture = std::ranges::find(process.captures, study.file, &timeline::Capture::file);
    if (capture == process.captures.end() || capture->command == timeline::kNone) continue;
    const timeline::Command& own = process.commands[capture->command];
    std::vector<Nanoseconds> times;
    for (const timeline::Command& command : process.commands) {
      if (&command != &own && command.timed() && command.launch == own.launch && command.arguments == own.arguments &&
          &process.device_of(command) == &process.device_of(own))
        times.push_back(command.duration);
    }
    if (own.timed()) study.original = own.duration;
    if (!times.empty()) study.typical = at_rank(times, (times.size() - 1) / 2);
  }
}

/// `sizes` with a length for each of the launch's axes.
replay::Sizes fitted_to(const Study& study, replay::Sizes sizes, std::string_view option) {
  const std::size_t axes = study.launch.global_size.size();
  while (sizes.size() > axes && sizes.back() == 1) sizes.pop_back();
  if (sizes.size() > axes) {
    throw Error(fmt::format("{} has {} lengths, and {} was launched with {}.", option, sizes.size(), study.title(),
                            counted(axes, "dimension")));
  }
  sizes.resize(axes, 1);
  return sizes;
}

class Replayer {
 public:
  explicit Replayer(const ReplayOptions& options) : options_(options) {}

  void try_variants(Study& study) {
    const Variant asked = asked_of(study);
    if (options_.sweep) return sweep(study, asked);
    const bool is_changed = asked != Variant::as_captured(study.launch);
    study.trials = {{asked, run(study, is_changed ? replay::Task::race : replay::Task::time, {asked}).front()}};
  }

  void find_limits(Study& study, bool is_explained) {
    const Variant& variant = study.trial().variant;
    if (is_explained || options_.check)
      study.sources = load_sources(captured::Shelf(options_.trace), study.launch, variant);
    if (options_.check) {
      study.checking = run(study, replay::Task::check, {variant}).front();
      study.has_checked_races = ReplayProcess::can_check_races(study.launch);
    }
    if (!is_explained || study.trial().result.has_failed()) return;
    study.inspection = run(study, replay::Task::inspect, {variant}).front();
    study.counting = run(study, replay::Task::count, {variant}).front();
    if (study.counting->has_failed() || study.has_measured_lines()) return;
    Variant unoptimised = variant;
    unoptimised.options += " -cl-opt-disable -Dinline= -D__inline= -D__inline__=";
    take_executions(study.counting->lines, run(study, replay::Task::count, {unoptimised}).front().lines);
  }

 private:
  Variant asked_of(const Study& study) const {
    Variant variant = Variant::as_captured(study.launch);
    if (!options_.source.empty()) variant.source = std::filesystem::absolute(options_.source).string();
    variant.options = options_.options;
    if (!variant.options.empty() && variant.source.empty() && !study.launch.program.has_source())
      throw Error(
          fmt::format("--options needs source, and {} was captured as a binary or IL. Add --source.", study.title()));
    if (!options_.global_size.empty()) variant.global_size = fitted_to(study, options_.global_size, "--global");
    variant.insists_on_local = !options_.local_size.empty();
    if (variant.insists_on_local) variant.local_size = fitted_to(study, options_.local_size, "--local");
    return variant;
  }

  std::vector<replay::Result> run(const Study& study, replay::Task task, std::vector<Variant> variants) {
    // A first launch may include compiling, and another device or a poor candidate may be much slower.
    const double seconds = options_.timeout > 0 ? static_cast<double>(options_.timeout) * 1e-9
                                                : 30 + 20e-9 * static_cast<double>(study.original.value_or(0));
    const bool keeps_own_time = task == replay::Task::count || task == replay::Task::check;
    return process_.run({.task = task,
                         .trace = std::filesystem::absolute(options_.trace).string(),
                         .capture = study.file,
                         .device = options_.device,
                         .tolerance = options_.tolerance,
                         .time_limit = keeps_own_time ? 300 : static_cast<unsigned>(std::min(std::ceil(seconds), 1e6)),
                         .variants = std::move(variants)},
                        study.launch);
  }

  void sweep(Study& study, Variant asked) {
    const std::vector<std::string> choices = replay::option_choices(asked.options);
    // The launch as captured tells the device's limits.
    const Variant original = Variant::as_captured(study.launch);
    const replay::Result first = run(study, replay::Task::time, {original}).front();
    std::vector<replay::Sizes> locals{asked.local_size};
    if (!asked.insists_on_local && !first.requires_local_size && !first.device.name.empty()) {
      std::ranges::copy_if(replay::local_size_choices(asked.global_size, first.device, first.needs),
                           std::back_inserter(locals),
                           [&](const replay::Sizes& local) { return local != asked.local_size; });
    }
    std::vector<Variant> variants;
    for (const std::string& choice : choices) {
      for (const replay::Sizes& local : locals)
        variants.push_back({asked.source, choice, asked.global_size, local, asked.insists_on_local});
    }
    const std::vector<replay::Result> results = run(study, replay::Task::time, variants);
    for (std::size_t index = 0; index < variants.size(); ++index)
      study.trials.push_back({variants[index], results[index]});
    std::ranges::stable_sort(study.trials, {}, [](const Trial& it) {
      return std::tuple(!it.is_sound(), it.result.has_failed(), it.median());
    });
    study.is_sweep = true;
    // The fastest of many was partly lucky, so the verdict comes from new measurements.
    Trial& best = study.trials.front();
    if (best.is_sound() && best.variant != original)
      best.result = run(study, replay::Task::race, {best.variant}).front();
  }

  const ReplayOptions& options_;
  ReplayProcess process_;
};

void check_request(const ReplayOptions& options, std::span<const Study> studies) {
  const bool is_experiment =
      options.sweep || !options.source.empty() || !options.local_size.empty() || !options.global_size.empty();
  const bool has_one_name =
      std::ranges::all_of(studies, [&](const Study& it) { return it.launch.kernel == studies[0].launch.kernel; });
  if (is_experiment && !has_one_name)
    throw Error(
        fmt::format("--source, --local, --global and --sweep are for one kernel. Choose it with --kernel, from {}.",
                    titles_of(studies)));
  if (!options.sweep && replay::option_choices(options.options).size() > 1)
    throw Error("--options lists several values for a macro. Add --sweep to try them.");
  const std::string extension = lower_case(options.page.extension().string());
  if (!options.page.empty() && extension != ".html" && extension != ".htm")
    throw Error("-o writes a page, so its name must end in .html.");
}

int status_after(const ReplayOptions& options, const Study& study) {
  const bool is_edited = !options.source.empty() || !options.options.empty();
  if (is_edited && study.trial().result.failure == replay::Result::Failure::build) return 2;
  if (!study.trial().is_sound() || (study.checking && !study.checking->faults.empty())) return 1;
  return study.checking && study.checking->has_failed() ? 2 : 0;
}

}  // namespace

int replay_captures(const ReplayOptions& options) {
  std::vector<Study> studies = chosen_captures(options);
  check_request(options, studies);
  {
    const timeline::Source source = open_traces({&options.trace, 1});
    for (Study& study : studies) add_original_time(study, source.all());
  }
  const bool is_text = options.format == Format::table;
  const bool is_printed_in_full = is_text && (studies.size() <= kMostExplained || options.kernel);
  exporter::Terminal out = standard_output();
  Replayer replayer(options);
  int status = 0;
  {
    ProgressLine progress;
    for (Study& study : studies) {
      if (!is_printed_in_full)
        progress.update(printable(study.title().substr(0, 40)),
                        static_cast<double>(&study - studies.data()) / static_cast<double>(studies.size()));
      replayer.try_variants(study);
      if (is_printed_in_full) print_trials(out, study);
      flush_output();
      replayer.find_limits(study, is_printed_in_full || !is_text || !options.page.empty());
      if (is_printed_in_full) print_limits(out, study);
      status = std::max(status, status_after(options, study));
    }
  }
  if (!is_text) replay::write_json(std::cout, studies);
  if (is_text && studies.size() > 1) print_summary(out, studies);
  if (options.page.empty()) return status;
  write_file(options.page, [&](std::ostream& file) { replay::write_page(file, studies); });
  standard_error().paragraph(
      fmt::format("Wrote {}, which holds the kernels' source.", shell_word(options.page.string())));
  return status;
}

}  // namespace kernlap::cli
