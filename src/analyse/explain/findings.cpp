#include "analyse/explain/findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"

namespace kernlap::analysis {

void Evidence::add(Nanoseconds more, const Interval& stretch, std::string_view name, const timeline::Frame* site) {
  if (more <= 0) return;
  time += more;
  ++count;
  sites.add(site, more);
  if (more > longest.length()) longest = {stretch.begin, stretch.begin + more};
  if (name.empty()) return;
  auto entry = by_name.find(name);
  (entry != by_name.end() ? entry->second : by_name[std::string(name)]) += more;
}

std::string Evidence::largest() const {
  constexpr std::size_t kShown = 3;
  std::vector<std::pair<std::string_view, Nanoseconds>> entries(by_name.begin(), by_name.end());
  std::ranges::stable_sort(entries, std::greater(), [](const auto& entry) { return entry.second; });
  std::vector<std::string> parts;
  for (const auto& [name, part] : std::span(entries).first(std::min(kShown, entries.size())))
    parts.push_back(fmt::format("{} ({})", name, format_duration(part)));
  return fmt::format("{}{}", fmt::join(parts, ", "),
                     entries.size() > kShown ? fmt::format(" and {} more", entries.size() - kShown) : "");
}

std::string Evidence::how_often() const {
  if (count <= 1) return fmt::format("once, for {}, at {}", format_duration(time), format_duration(longest.begin));
  const std::string usual = fmt::format("{} times, for {} in all", count, format_duration(time));
  if (longest.length() < time / 4 || longest.length() < 3 * (time / count)) return usual;
  return fmt::format("{}, of which {} was one stretch at {}", usual, format_duration(longest.length()),
                     format_duration(longest.begin));
}

bool Yardstick::matters(Nanoseconds time, Phase phase) const {
  constexpr Nanoseconds kLeastSaving = 1'000'000;
  return time >= std::max(kLeastSaving, (phase == kSteady ? steady : wall) / 20);
}

bool Findings::matters(Nanoseconds time, Phase phase) const {
  return Yardstick{run.wall(), run.length_of(kSteady)}.matters(run.timeline.is_streamed() ? 5 * time : time, phase);
}

void Findings::propose(Finding finding, const Fix& fix) {
  if (!matters(finding.at_stake.value_or(0), finding.phase)) return;
  Nanoseconds saving = 0;
  for (std::size_t index = 0; index < processes.size(); ++index) saving += processes[index].replay.saving(fix(index));
  finding.saving = std::min(saving, *finding.at_stake);
  if (matters(*finding.saving, finding.phase)) state(std::move(finding));
}

void Findings::state(Finding finding) {
  constexpr std::size_t kMostSites = 5;
  std::vector<timeline::Frame> sites;
  for (timeline::Frame& site : finding.sites) {
    if (sites.size() < kMostSites && !site.is_unknown() && std::ranges::count(sites, site) == 0)
      sites.push_back(std::move(site));
  }
  finding.sites = std::move(sites);
  found_.push_back(std::move(finding));
}

}  // namespace kernlap::analysis
