#include "analyse/predict/what_if.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <memory>
#include <set>

#include "base/text.hpp"
#include "kernlap/error.hpp"

namespace kernlap::analysis {
namespace {

using timeline::Command;
using timeline::Index;
using timeline::kNone;
using timeline::Process;

constexpr std::array kChangeableCauses{kDevice, kHost, kBuild, kUserEvent, kLaunch, kUnknown};

Nanoseconds saved_by(double factor, Nanoseconds time) {
  return std::llround(std::clamp((1 - factor) * static_cast<double>(time), -1e18, 1e18));
}

/// The factors for one process.
struct Factors {
  std::array<double, kCauseCount> of_cause{};
  std::map<std::string, double, std::less<>> of_name;
  std::vector<double> of_label;
  /// For each layer that changes: where each thread was in it.
  std::vector<std::pair<double, std::vector<Cover>>> stays;
  std::vector<bool> is_enqueue;  ///< For each function.
};

Factors factors_for(const CommandNames& names, const Process& process, std::span<const WhatIf> what_ifs) {
  Factors factors{.of_label = std::vector<double>(process.labels.size(), 1)};
  factors.of_cause.fill(1);
  for (const auto& [name, factor] : what_ifs) {
    if (!names.contains(name)) {
      for (const Cause cause : kChangeableCauses)
        factors.of_cause[cause] *= lower_case(name) == name_of(cause) ? factor : 1;
      continue;
    }
    // A layer is often named after its kernel, and then the name means the kernel alone.
    if (std::ranges::any_of(process.commands,
                            [&](const Command& command) { return process.name_of(command) == name; })) {
      factors.of_name.emplace(name, 1).first->second *= factor;
      continue;
    }
    std::vector<bool> is_named(process.labels.size());
    for (Index label = 0; label < is_named.size(); ++label) {
      is_named[label] = process.path_of(label) == name;
      if (is_named[label]) factors.of_label[label] *= factor;
    }
    std::vector<std::vector<Interval>> stays(process.threads.size());
    for (const timeline::Span& span : process.spans) {
      if (is_named[span.label]) stays[span.thread].push_back({span.begin, span.end});
    }
    for (const timeline::Task& task : process.tasks) {
      if (task.scope != kNone && is_named[task.scope]) stays[task.thread].push_back({task.begin, task.end});
    }
    factors.stays.emplace_back(factor, std::vector<Cover>(stays.begin(), stays.end()));
  }
  for (const std::string& function : process.functions) factors.is_enqueue.push_back(function.starts_with("clEnqueue"));
  return factors;
}

}  // namespace

CommandNames names_in(const Run& run) {
  CommandNames names;
  for (const ProcessRun& part : run.processes) {
    const Process& process = part.process;
    for (const Command& command : process.commands) {
      if (!is_work(command) || !part.holds(command)) continue;
      auto known = names.find(process.name_of(command));
      if (known == names.end()) known = names.emplace(process.name_of(command), false).first;
      known->second |= command.timed();
    }
    std::vector<bool> is_used(process.labels.size());
    for (const timeline::Span& span : process.spans) is_used[span.label] = true;
    for (Index index = 0; index < process.commands.size(); ++index)
      process.for_each_scope(index, [&](Index label) { is_used[label] = true; });
    for (Index label = 0; label < is_used.size(); ++label) {
      if (is_used[label]) names.emplace(process.path_of(label), true);
    }
  }
  return names;
}

void check_what_ifs(const CommandNames& names, std::span<const WhatIf> what_ifs) {
  for (const WhatIf& what_if : what_ifs) {
    const auto known = names.find(what_if.name);
    if (known != names.end() && !known->second)
      throw Error(
          fmt::format("--what-if cannot change {}, because it has no usable timestamps.", shell_word(what_if.name)));
    const auto is_named = [&](Cause cause) { return lower_case(what_if.name) == name_of(cause); };
    if (known != names.end() || std::ranges::any_of(kChangeableCauses, is_named)) continue;
    constexpr std::size_t kShown = 8;
    std::vector<std::string> examples;
    for (const auto& [name, is_timed] : names) {
      const bool is_like = lower_case(name).find(lower_case(what_if.name)) != std::string::npos;
      examples.insert(is_like ? examples.begin() : examples.end(), name);
    }
    if (examples.size() > kShown) examples.resize(kShown), examples.emplace_back("...");
    throw Error(fmt::format(
        "--what-if has nothing called {} to change. Name a cause (device, host, build, user_event, launch or unknown), "
        "or a kernel, transfer or layer{}{}.",
        shell_word(what_if.name), examples.empty() ? "" : ": ", fmt::join(examples, ", ")));
  }
}

Change change_for(const CommandNames& names, const Account& account, std::span<const WhatIf> what_ifs) {
  const Process& process = account.process;
  const auto factors = std::make_shared<const Factors>(factors_for(names, process, what_ifs));
  const Interval window = account.run.window();
  const auto scaled = [factors, window](Cause cause, const Interval& stretch) {
    return saved_by(factors->of_cause[cause], stretch.within(window).length());
  };
  Change change;
  change.duration = [=, &process](Index index) {
    const Command& command = process.commands[index];
    double factor = factors->of_cause[kDevice];
    if (const auto named = factors->of_name.find(process.name_of(command)); named != factors->of_name.end())
      factor *= named->second;
    process.for_each_scope(index, [&](Index label) { factor *= factors->of_label[label]; });
    return saved_by(factor, window.within({command.start, command.end}).length());
  };
  change.launch = [=](Index, const Interval& delay) {
    return scaled(delay.length() > kLongestLaunch ? kUnknown : kLaunch, delay);
  };
  change.compile_at_launch = [=](Index, const Interval& delay) { return scaled(kBuild, delay); };
  change.call = [=, &account, &process](Index index) {
    const timeline::Call& call = process.calls[index];
    const Cause cause = account.compiling.has_call(index)    ? kBuild
                        : factors->is_enqueue[call.function] ? kLaunch
                                                             : kHost;
    return scaled(cause, {call.begin, call.end});
  };
  change.own_time = [=](Index thread, const Interval& whole) {
    const Interval stretch = whole.within(window);
    Nanoseconds left = stretch.length();
    for (const auto& [factor, stays] : factors->stays) left -= saved_by(factor, stays[thread].overlap(stretch));
    left = std::max<Nanoseconds>(left, 0);
    return stretch.length() - left + saved_by(factors->of_cause[kHost], left);
  };
  change.user_event = [=](const timeline::UserEvent& event) { return scaled(kUserEvent, {event.created, *event.set}); };
  return change;
}

}  // namespace kernlap::analysis
