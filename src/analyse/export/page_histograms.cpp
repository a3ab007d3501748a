#include "analyse/export/page_histograms.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analyse/export/page_json.hpp"

namespace kernlap::exporter::page {

std::string histogram(const analysis::Durations& durations) {
  if (durations.empty()) return "null";
  constexpr std::size_t kBins = 24;
  const auto scale = [](Nanoseconds time) { return std::log1p(static_cast<double>(std::max<Nanoseconds>(time, 0))); };
  const Nanoseconds least = durations.shortest();
  const Nanoseconds greatest = durations.longest();
  const double low = scale(least);
  const double range = scale(greatest) - low;
  std::array<std::int64_t, kBins> counts{};
  durations.for_each([&](Nanoseconds duration, std::int64_t count) {
    const double place = range > 0 ? (scale(duration) - low) / range : 0.5;
    counts[std::min(static_cast<std::size_t>(place * kBins), kBins - 1)] += count;
  });
  return object(
      {{"min", cell(least)}, {"max", cell(greatest)}, {"counts", fmt::format("[{}]", fmt::join(counts, ","))}});
}

void Histograms::add_process(const analysis::ProcessRun& part) {
  const timeline::Process& process = part.process;
  const auto add = [&](std::string_view name, Nanoseconds duration) {
    auto found = durations_.find(name);
    if (found == durations_.end()) found = durations_.try_emplace(std::string(name)).first;
    found->second.add(duration, process.slice.is_streamed);
  };
  if (subject_ == analysis::Subject::kernel || subject_ == analysis::Subject::transfer) {
    for (const timeline::Command& command : process.commands) {
      const bool is_kernel = timeline::is_launch(command.work);
      const bool wanted = subject_ == analysis::Subject::kernel ? is_kernel : timeline::is_transfer(command.work);
      if (wanted && command.timed() && part.holds(command)) add(process.name_of(command), command.duration);
    }
  } else if (subject_ == analysis::Subject::api) {
    for (timeline::Index index = 0; index < process.calls.size(); ++index) {
      const timeline::Call& call = process.calls[index];
      if (process.folded(index) == nullptr && part.holds(call.begin))
        add(process.functions[call.function], call.end - call.begin);
    }
  } else if (subject_ == analysis::Subject::task) {
    for (const timeline::Task& task : process.tasks) {
      if (!task.is_piece && part.holds(task.begin))
        add(process.path_of(task.scope, process.labels[task.name].name), task.end - task.begin);
    }
  }
}

std::string Histograms::finish() {
  return array(durations_,
               [](const auto& entry) { return fmt::format("[{},{}]", string(entry.first), histogram(entry.second)); });
}

}  // namespace kernlap::exporter::page
