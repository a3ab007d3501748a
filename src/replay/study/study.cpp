#include "replay/study/study.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/ranks.hpp"

namespace kernlap::replay {
namespace {

/// Two builds of one kernel differ by this much, through where their code lies.
constexpr double kLeastChange = 1.02;

std::optional<Nanoseconds> median_of(std::vector<Nanoseconds> times) {
  if (times.empty()) return {};
  return median(times);
}

/// How many of `count` sorted values to leave off each end, for the rest to hold their true median 95 times in 100.
std::size_t outside_interval(std::size_t count) {
  double chance = std::pow(0.5, static_cast<double>(count));  // That exactly `below` of them are below it.
  double tail = chance;
  for (std::size_t below = 1;; ++below) {
    chance *= static_cast<double>(count - below + 1) / static_cast<double>(below);
    if ((tail += chance) > 0.025) return below - 1;
  }
}

}  // namespace

std::optional<Nanoseconds> Trial::median() const { return median_of(result.times); }

std::optional<Nanoseconds> Trial::rival_median() const { return median_of(result.rival_times); }

std::optional<Verdict> Trial::verdict() const {
  if (result.has_failed() || result.rival_times.empty() || std::ranges::min(result.rival_times) <= 0 ||
      std::ranges::min(result.times) <= 0)
    return {};
  std::vector<double> ratios;
  ratios.reserve(result.times.size());
  for (std::size_t pair = 0; pair < result.times.size(); ++pair)
    ratios.push_back(static_cast<double>(result.times[pair]) / static_cast<double>(result.rival_times[pair]));
  std::ranges::sort(ratios);
  const std::size_t last = ratios.size() - 1;
  const std::size_t outside = outside_interval(ratios.size());
  Verdict verdict{"unclear", std::sqrt(ratios[last / 2] * ratios[(last + 1) / 2]), ratios[outside],
                  ratios[last - outside]};
  if (verdict.highest < 1 / kLeastChange) {
    verdict.word = "faster";
  } else if (verdict.lowest > kLeastChange) {
    verdict.word = "slower";
  } else if (verdict.lowest > 0.95 && verdict.highest < 1.05) {
    verdict.word = "same";
  }
  return verdict;
}

std::string Study::title() const { return fmt::format("{}:{}", launch.kernel, launch.number); }

bool Study::has_outputs() const {
  return std::ranges::none_of(launch.memories, [](const captured::Memory& memory) { return memory.after.empty(); });
}

bool Study::changes_nothing() const {
  return std::ranges::all_of(launch.memories,
                             [](const captured::Memory& memory) { return memory.after == memory.before; });
}

const KernelNeeds& Study::needs() const {
  return inspection && inspection->needs.largest_group != 0 ? inspection->needs : trial().result.needs;
}

std::optional<Occupancy> Study::occupancy() const {
  const Result& result = trial().result;
  if (!inspection || needs().registers == 0 || result.local_size.empty()) return {};
  const std::optional<ComputeUnit> unit = inspection->amd_target.empty()
                                              ? nvidia_unit(result.device.compute_capability)
                                              : amd_unit(inspection->amd_target, inspection->amd_wave);
  if (!unit) return {};
  return kernlap::occupancy(*unit, needs(), static_cast<std::uint64_t>(product_of(result.local_size)));
}

const Result* Study::counts() const { return counting && !counting->has_failed() ? &*counting : nullptr; }

const Result* Study::line_source() const { return has_measured_lines() ? &*inspection : counts(); }

double Study::active_share(const LineCounts& line) const {
  // The lanes that a group's size leaves empty are not the line's doing.
  const Sizes& local = line_source()->local_size;
  double fullest = product_of(local) / std::ceil(product_of(local) / 32);
  if (local.empty()) {
    for (const LineCounts& other : line_source()->lines)
      fullest = std::max(fullest, other.item_instructions / other.instructions);
  }
  return line.instructions > 0 ? std::min(line.item_instructions / line.instructions / fullest, 1.0) : 1;
}

std::string_view Study::text_of(const std::string& file_name, std::uint64_t line) const {
  for (const SourceUnit& unit : sources) {
    const auto found = std::ranges::find(unit.files, file_name, &SourceFile::name);
    if (found == unit.files.end()) continue;
    const std::vector<std::string_view> lines = lines_of(found->text);
    return line >= 1 && line <= lines.size() ? lines[line - 1] : "";
  }
  return {};
}

}  // namespace kernlap::replay
