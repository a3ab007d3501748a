#include "replay/study/facts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cfloat>

#include "analyse/timeline/timeline.hpp"
#include "base/text.hpp"

namespace kernlap::replay {
namespace {

using analysis::Cell;
using analysis::Unit;

/// An empty kernel takes 2 to 3 us on an H100.
constexpr Nanoseconds kMostlyOverhead = 6'000;

/// "1.05M".
std::string short_number(double number) {
  if (number < 999.5) return fmt::format("{:.3g}", number);
  std::string text = format_bytes(number);
  text.pop_back();
  return text;
}

std::string local_size_text(const Sizes& local) {
  return local.empty() ? "the driver's choice" : timeline::format_sizes(local);
}

std::string describe(const Mismatch& it, std::string_view expected_as) {
  return fmt::format("argument {}{} differs in {} of {} {} elements. The first is at index {}: {}, and {} {}. {}",
                     it.argument, it.argument_name.empty() ? "" : " (" + it.argument_name + ")", it.count, it.elements,
                     it.type, it.index, it.replayed, it.captured, expected_as,
                     it.largest_error == DBL_MAX ? "Some are infinite or not a number on one side."
                                                 : fmt::format("The largest error is {:.3g}.", it.largest_error));
}

std::string agreement_of(const Study& study, const Trial& trial) {
  const Comparison& comparison = trial.result.comparison;
  if (!study.has_outputs()) return "Cannot tell, because the program ended before this launch did.";
  if (study.changes_nothing()) return fmt::format("It matches, but this launch {}", kChangesNothing);
  if (comparison.is_exact) return "It matches the program's bit for bit.";
  return fmt::format("It matches the program's within the tolerance. The largest relative error is {:.2g}.{}{}",
                     comparison.largest_relative_error,
                     comparison.has_guessed_type
                         ? " Memory behind a char or structure pointer was read as float32, which it looks like."
                         : "",
                     trial.result.between_repeats.is_exact ? "" : " Its own repeats differ slightly too.");
}

std::string time_of(const Study& study) {
  const Trial& trial = study.trial();
  if (!trial.median()) return "Cannot tell, because the driver gave no timestamps.";
  const auto [least, most] = std::ranges::minmax(trial.result.times);
  std::string text =
      fmt::format("{}, the median of {} from {} to {}.", format_duration(*trial.median()),
                  counted(trial.result.times.size(), "repeat"), format_duration(least), format_duration(most));
  if (!study.original) return text;
  const bool is_elsewhere = trial.result.device.name != study.launch.device;
  text += fmt::format(" In the program it took {}{}", format_duration(*study.original),
                      is_elsewhere ? " on " + study.launch.device : "");
  text += study.typical
              ? fmt::format(", and others with its sizes and values a median of {}.", format_duration(*study.typical))
              : ".";
  const auto [shorter, longer] = std::minmax({trial.rival_median().value_or(*trial.median()), *study.original});
  if (!is_elsewhere && 2 * longer > 3 * shorter)
    text += " Alone, a kernel meets other caches, clock speeds and neighbours, and has no first-launch costs.";
  return text;
}

std::string verdict_of(const Trial& trial, const Verdict& verdict) {
  const std::string rival = format_duration(*trial.rival_median());
  const std::string_view caveat = trial.is_sound() ? "" : " It does not count, since the output is wrong.";
  if (verdict.word == "faster") {
    return fmt::format("{:.2f} times faster than as captured, which took {} (95% interval: {:.2f} to {:.2f}).{}",
                       1 / verdict.ratio, rival, 1 / verdict.highest, 1 / verdict.lowest, caveat);
  }
  return fmt::format("{}: {:.2f} times the {} that it took as captured (95% interval: {:.2f} to {:.2f}).{}",
                     verdict.word == "slower" ? "Slower"
                     : verdict.word == "same" ? "The same"
                                              : "Unclear",
                     verdict.ratio, rival, verdict.lowest, verdict.highest, caveat);
}

std::string name_of_candidate(const Trial& trial) {
  return local_size_text(trial.local_size()) + (trial.variant.options.empty() ? "" : " " + trial.variant.options);
}

std::string best_of(const Study& study) {
  const Trial& best = study.trial();
  if (best.variant == Variant::as_captured(study.launch)) return name_of_candidate(best) + ", as captured";
  if (best.verdict() && best.verdict()->word == "faster") return name_of_candidate(best);
  return fmt::format("None is surely faster than the launch as captured. The rest is about {}.",
                     name_of_candidate(best));
}

std::string needs_of(const Study& study) {
  const KernelNeeds& needs = study.needs();
  const auto bytes = [](std::uint64_t count) { return format_bytes(static_cast<double>(count)); };
  std::vector<std::string> parts;
  if (needs.registers > 0)
    parts.push_back(fmt::format("{} and {} of spills for each work-item", counted(needs.registers, "register"),
                                bytes(needs.spill_bytes)));
  // PoCL gives one constant for every kernel.
  if (needs.private_bytes > 0 && study.trial().result.device.is_gpu)
    parts.push_back(bytes(needs.private_bytes) + " of private memory for each work-item");
  // NVIDIA's driver counts one byte for none.
  parts.push_back(needs.local_bytes > 1 ? bytes(needs.local_bytes) + " of local memory for each work-group"
                                        : "no local memory");
  std::string text = fmt::format("{}.", fmt::join(parts, ", "));
  if (const std::optional<Occupancy> held = study.occupancy()) {
    text += fmt::format(" A compute unit can hold {}, which is an occupancy of {:.0f}%{}.",
                        counted(held->groups, "work-group"), 100 * held->share,
                        held->limit.empty() ? "" : fmt::format(", limited by {}", held->limit));
  }
  return text;
}

std::string coverage_of(const Study& study, const Result& simulated) {
  return simulated.items_simulated >= study.items()
             ? "all of its work-items"
             : fmt::format("{} of its {} work-items", short_number(simulated.items_simulated),
                           short_number(study.items()));
}

std::string roofline_of(const Result& counts, const Result& peaks, Nanoseconds time) {
  if (time < kMostlyOverhead) return "Cannot tell, because starting and ending a kernel take much of so short a time.";
  const double seconds = static_cast<double>(time) * 1e-9;
  const double arithmetic = counts.operations / seconds / peaks.peak_operations;
  const double memory = counts.bytes / seconds / peaks.peak_bytes;
  return fmt::format(
      "{}FLOP/s is {:.1f}% of the device's float32 peak, and {}/s is {:.0f}% of its copying speed. {}",
      short_number(counts.operations / seconds), 100 * arithmetic, format_bytes(counts.bytes / seconds), 100 * memory,
      arithmetic >= 0.5 ? "Arithmetic limits it."
      : memory > 1.2    ? "So caches serve many of its accesses, and these figures cannot tell what limits it."
      : memory >= 0.6   ? "Memory limits it, unless it reads the same bytes again from a cache."
                        : "Neither of those limits it.");
}

std::string check_of(const Study& study) {
  const Result& checking = *study.checking;
  if (checking.has_failed()) return fmt::format("Cannot tell, because {}.", checking.error);
  const std::string_view caveat =
      study.has_checked_races ? "" : " It did not look for races, which would need more memory than this machine has.";
  if (!checking.faults.empty())
    return fmt::format("Oclgrind found {}.{}", counted(checking.faults.size(), "fault"), caveat);
  return fmt::format("Oclgrind found no {}bad access in {}.{}", study.has_checked_races ? "race and no " : "",
                     coverage_of(study, checking), caveat);
}

}  // namespace

std::string fault_of(const Trial& trial) {
  const Result& result = trial.result;
  if (result.has_failed()) return fmt::format("Failed: {}.", result.error);
  const bool is_unsteady = result.between_repeats.mismatch.count > 0;
  if (!trial.differs() && !is_unsteady) return {};
  return fmt::format("Mismatch: {}{}",
                     trial.differs() ? describe(result.comparison.mismatch, "in the program")
                                     : describe(result.between_repeats.mismatch, "in the first repeat"),
                     is_unsteady ? " Its own repeats differ, so it has a race, reads what it never set, or depends on "
                                   "the order of atomics. --check looks for races."
                                 : "");
}

std::vector<Fact> facts_of_trial(const Study& study) {
  const Trial& trial = study.trial();
  const Result& result = trial.result;
  std::vector<Fact> facts;
  if (!result.device.name.empty())
    facts.push_back({"Device", fmt::format("{} ({})", result.device.name, result.device.platform)});
  facts.push_back({"Sizes", fmt::format("global {}, local {}", timeline::format_sizes(trial.variant.global_size),
                                        local_size_text(trial.local_size()))});
  if (study.is_sweep && trial.is_sound()) facts.push_back({"Best", best_of(study)});
  facts.push_back({"Output", trial.is_sound() ? agreement_of(study, trial) : fault_of(trial)});
  if (!result.has_failed()) facts.push_back({"Time", time_of(study)});
  if (const std::optional<Verdict> verdict = trial.verdict()) facts.push_back({"Verdict", verdict_of(trial, *verdict)});
  return facts;
}

std::vector<Fact> facts_of_limits(const Study& study) {
  std::vector<Fact> facts;
  if (study.checking) facts.push_back({"Check", check_of(study)});
  if (!study.inspection) return facts;
  facts.push_back({"Needs", needs_of(study)});
  if (const Result* counts = study.counts()) {
    const std::string_view about = counts->items_simulated < study.items() ? "about " : "";
    facts.push_back({"Work", fmt::format("{0}{1} floating-point operations, and {0}{2} loaded from and stored to "
                                         "global memory. Oclgrind counted {3}.",
                                         about, short_number(counts->operations), format_bytes(counts->bytes),
                                         coverage_of(study, *counts))});
    if (study.inspection->peak_bytes > 0 && study.trial().median() > 0)
      facts.push_back({"Roofline", roofline_of(*counts, *study.inspection, *study.trial().median())});
  } else if (study.counting) {
    facts.push_back({"Work", fmt::format("Cannot count its operations and bytes, because {}.", study.counting->error)});
  }
  if (study.inspection->has_failed())
    facts.push_back(
        {"Note",
         fmt::format("Inspecting it on the device stopped early, because {}.{}", study.inspection->error,
                     study.has_measured_lines() ? " So a loop that is unrolled seems to run less often." : "")});
  return facts;
}

analysis::Table table_of(std::span<const Study> studies) {
  const bool is_sweep = studies.size() == 1 && studies[0].is_sweep;
  analysis::Table table{{{"name", is_sweep ? "local size and options" : "launch"},
                         {"output", "output", Unit::count},
                         {"median_ns", "median", Unit::nanoseconds},
                         {"original_ns", is_sweep ? "" : "in the program", Unit::nanoseconds},
                         {"note"}}};
  const auto cell_of = [](std::optional<Nanoseconds> time) { return time ? Cell(*time) : Cell(); };
  for (const Study& study : studies) {
    for (const Trial& trial : std::span(study.trials).first(is_sweep ? study.trials.size() : 1)) {
      const char* output = trial.result.has_failed()          ? "failed"
                           : !trial.is_sound()                ? "differs"
                           : !study.has_outputs()             ? "unknown"
                           : trial.result.comparison.is_exact ? "bit for bit"
                                                              : "matches";
      table.rows.push_back({is_sweep ? name_of_candidate(trial) : study.title(), std::string(output),
                            cell_of(trial.median()), cell_of(study.original),
                            is_sweep && !trial.result.has_failed() ? "" : fault_of(trial)});
    }
  }
  return table;
}

std::string caption_of_lines(const Study& study) {
  return fmt::format(
      "{}: how often each work-item runs it, how many of 32 neighbours run it together, and the 32-byte sectors that "
      "they touch in one access.",
      study.has_measured_lines() ? "For each line, counted on the device"
                                 : "For each line, estimated from Oclgrind's run");
}

std::array<std::string, 3> cells_of(const Study& study, const LineCounts& line) {
  return {short_number(line.executions / study.items()), fmt::format("{:.0f}%", 100 * study.active_share(line)),
          line.requests > 0 ? fmt::format("{:.3g}", line.sectors / line.requests) : ""};
}

const Study* first_mismatch(std::span<const Study> studies) {
  const auto found = std::ranges::find_if(
      studies, [](const Study& study) { return !study.trial().result.has_failed() && !study.trial().is_sound(); });
  return found != studies.end() ? &*found : nullptr;
}

}  // namespace kernlap::replay
