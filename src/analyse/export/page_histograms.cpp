#include "analyse/export/page_histograms.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analyse/export/page_json.hpp"

namespace kernlap::exporter::page {
namespace {

using DurationsByName = std::map<std::string, std::vector<Nanoseconds>, std::less<>>;

void gather_durations(const timeline::Process& process, analysis::Subject subject, DurationsByName& durations) {
  const auto add = [&](std::string_view name, Nanoseconds duration) {
    auto found = durations.find(name);
    if (found == durations.end()) found = durations.try_emplace(std::string(name)).first;
    found->second.push_back(duration);
  };
  if (subject == analysis::Subject::kernel || subject == analysis::Subject::transfer) {
    for (const timeline::Command& command : process.commands) {
      const bool is_kernel = timeline::is_launch(command.work);
      const bool wanted = subject == analysis::Subject::kernel ? is_kernel : timeline::is_transfer(command.work);
      if (wanted && command.timed()) add(process.name_of(command), command.duration);
    }
  } else if (subject == analysis::Subject::api) {
    for (timeline::Index index = 0; index < process.calls.size(); ++index) {
      const timeline::Call& call = process.calls[index];
      if (process.folded(index) == nullptr) add(process.functions[call.function], call.end - call.begin);
    }
  } else if (subject == analysis::Subject::task) {
    for (const timeline::Task& task : process.tasks) {
      if (!task.is_piece) add(process.path_of(task.scope, process.labels[task.name].name), task.end - task.begin);
    }
  }
}

}  // namespace

std::string histogram(std::span<const Nanoseconds> durations) {
  if (durations.empty()) return "null";
  constexpr std::size_t kBins = 24;
  const auto scale = [](Nanoseconds time) { return std::log1p(static_cast<double>(std::max<Nanoseconds>(time, 0))); };
  const auto [least, greatest] = std::ranges::minmax(durations);
  const double low = scale(least);
  const double range = scale(greatest) - low;
  std::array<std::size_t, kBins> counts{};
  for (const Nanoseconds duration : durations) {
    const double place = range > 0 ? (scale(duration) - low) / range : 0.5;
    ++counts[std::min(static_cast<std::size_t>(place * kBins), kBins - 1)];
  }
  return object(
      {{"min", cell(least)}, {"max", cell(greatest)}, {"counts", fmt::format("[{}]", fmt::join(counts, ","))}});
}

std::string histograms(const timeline::Timeline& timeline, analysis::Subject subject) {
  DurationsByName durations;
  for (const timeline::Process& process : timeline.processes) gather_durations(process, subject, durations);
  return array(durations,
               [](const auto& entry) { return fmt::format("[{},{}]", string(entry.first), histogram(entry.second)); });
}

}  // namespace kernlap::exporter::page
