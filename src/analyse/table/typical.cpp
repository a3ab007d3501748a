#include "analyse/table/typical.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_set>
#include <vector>

#include "base/ranks.hpp"

namespace kernlap::analysis {
namespace {

constexpr std::size_t kMostParts = 8;
constexpr double kHeavy = 2.5;  ///< Times the median.
// More than this is no scheduler's time slice, and no other program's turn on the GPU.
constexpr double kLongestCpuHiccup = 30e6;
constexpr double kLongestGpuHiccup = 5e6;

bool is_evenly_spaced(std::span<const std::size_t> positions) {
  if (positions.size() < 3) return false;
  std::size_t even = 0;
  for (std::size_t i = 2; i < positions.size(); ++i)
    even += positions[i] - positions[i - 1] == positions[i - 1] - positions[i - 2] ? 1 : 0;
  return 2 * even > positions.size() - 2 && positions[1] - positions[0] > 1;
}

/// Those of the heavy times that nothing in the program explains: they are few, keep no rhythm, and come from launches
/// with the same arguments as light ones.
std::vector<std::size_t> hiccups_among(std::vector<std::size_t> heavy, std::span<const Nanoseconds> times, double usual,
                                       bool on_gpu, std::span<const std::uint32_t> settings) {
  if (heavy.empty() || times.size() < 4) return {};
  std::unordered_set<std::uint32_t> of_light;
  for (std::size_t i = 0; i < settings.size(); ++i) {
    if (static_cast<double>(times[i]) <= kHeavy * usual) of_light.insert(settings[i]);
  }
  // Arguments that change at every launch explain nothing.
  if (!settings.empty() && 2 * of_light.size() <= times.size())
    std::erase_if(heavy, [&](std::size_t i) { return !of_light.contains(settings[i]); });
  const std::size_t few = on_gpu ? 1 + times.size() / 500 : (times.size() < 16 ? 1 : 2) + times.size() / 50;
  if (is_evenly_spaced(heavy)) return {};
  if (heavy.size() > few) heavy.resize(heavy.front() == 0 ? 1 : 0);
  // The first may be of any length, because a driver may compile the kernel in it.
  const double longest = usual + (on_gpu ? kLongestGpuHiccup : kLongestCpuHiccup);
  std::erase_if(heavy, [&](std::size_t i) { return i > 0 && static_cast<double>(times[i]) > longest; });
  return heavy;
}

/// From the spread of up to eight parts. It is a median's, so that one disturbed part does not hide a change in the
/// rest. Neighbours drift together, so only half of the parts count as independent.
std::optional<double> error_from(std::vector<double> ratios, double overall) {
  if (ratios.size() < 3 || std::ranges::min(ratios) <= 0) return std::nullopt;
  for (double& ratio : ratios) ratio = std::abs(std::log(ratio / overall));
  return 1.4826 * at_rank(ratios, ratios.size() / 2) / std::sqrt(static_cast<double>(ratios.size()) / 2);
}

}  // namespace

Typical typical_of(std::span<const Nanoseconds> times, bool on_gpu, std::span<const std::uint32_t> settings) {
  std::vector<Nanoseconds> values(times.begin(), times.end());
  const double usual = std::max(static_cast<double>(median(values)), 1.0);
  std::vector<std::size_t> heavy;
  values.clear();
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (static_cast<double>(times[i]) <= kHeavy * usual) continue;
    heavy.push_back(i);
    values.push_back(times[i]);
  }
  const double usual_heavy = heavy.empty() ? usual : static_cast<double>(median(values));
  const std::vector<std::size_t> hiccups = hiccups_among(std::move(heavy), times, usual, on_gpu, settings);

  // A part is compared with what its own mix of light and heavy times should take, so that a rhythm is no noise.
  const std::size_t parts = std::min(times.size(), kMostParts);
  std::vector<double> ratios(parts);
  double measured = 0;
  double kept = 0;
  double expected = 0;
  for (std::size_t part = 0; part < parts; ++part) {
    double part_kept = 0;
    double part_expected = 0;
    for (std::size_t i = part * times.size() / parts; i < (part + 1) * times.size() / parts; ++i) {
      auto time = static_cast<double>(times[i]);
      measured += time;
      if (std::ranges::binary_search(hiccups, i)) time = usual;
      part_kept += time;
      part_expected += time > kHeavy * usual ? usual_heavy : usual;
    }
    ratios[part] = part_kept / part_expected;
    kept += part_kept;
    expected += part_expected;
  }
  return {kept / static_cast<double>(times.size()), error_from(std::move(ratios), kept / expected),
          measured > 0 ? 1 - kept / measured : 0};
}

void Series::Block::add(const Block& more) {
  *this = {count + more.count, kept + more.kept, measured + more.measured, error + more.error};
}

Series::Block Series::reduced(bool on_gpu) const {
  if (times_.empty()) return {};
  const Typical typical = typical_of(times_, on_gpu, settings_);
  const auto count = static_cast<double>(times_.size());
  return {count, typical.mean * count, std::accumulate(times_.begin(), times_.end(), 0.0),
          typical.mean * count * typical.error.value_or(0)};
}

void Series::add(Nanoseconds time, bool on_gpu, bool is_streamed, std::optional<std::uint32_t> setting) {
  constexpr std::size_t kTimesInABlock = 1024;
  constexpr std::size_t kMostBlocks = 64;
  ++count_;
  times_.push_back(time);
  if (setting) settings_.push_back(*setting);
  if (!is_streamed || times_.size() < kTimesInABlock) return;
  if (blocks_.size() == kMostBlocks && blocks_.back().count >= block_size_) {
    for (std::size_t i = 0; i < kMostBlocks / 2; ++i) (blocks_[i] = blocks_[2 * i]).add(blocks_[2 * i + 1]);
    blocks_.resize(kMostBlocks / 2);
    block_size_ = blocks_.front().count;
  }
  if (blocks_.empty() || blocks_.back().count >= block_size_) blocks_.emplace_back();
  blocks_.back().add(reduced(on_gpu));
  times_.clear();
  settings_.clear();
}

Typical Series::typical(bool on_gpu) const {
  if (blocks_.empty()) return typical_of(times_, on_gpu, settings_);
  std::vector<Block> parts(std::min(blocks_.size(), kMostParts));
  for (std::size_t i = 0; i < blocks_.size(); ++i) parts[i * parts.size() / blocks_.size()].add(blocks_[i]);
  parts.back().add(reduced(on_gpu));
  Block all;
  std::vector<double> means;
  for (const Block& part : parts) {
    all.add(part);
    means.push_back(part.kept / part.count);
  }
  if (all.kept <= 0) return {};
  const double mean = all.kept / all.count;
  return {mean, error_from(std::move(means), mean).value_or(all.error / all.kept), 1 - all.kept / all.measured};
}

}  // namespace kernlap::analysis
