#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "analyse/timeline/frame.hpp"
#include "base/clock.hpp"

namespace kernlap::analysis {

/// How some time is shared among sites. The frames must outlive it.
class SiteTimes {
 public:
  /// Does nothing for null, which is the site of everything in a trace without stacks.
  void add(const timeline::Frame* site, Nanoseconds time) {
    if (site != nullptr) times_[site] += static_cast<double>(time);
  }
  bool empty() const { return times_.empty(); }

  /// The most time first. Equal sites of different processes are one.
  std::vector<timeline::Frame> ranked() const {
    std::map<timeline::Frame, double> sums;
    for (const auto& [site, time] : times_) sums[*site] += time;
    std::vector<timeline::Frame> sites;
    sites.reserve(sums.size());
    for (const auto& [site, time] : sums) sites.push_back(site);
    std::ranges::stable_sort(sites, std::greater(), [&](const timeline::Frame& site) { return sums.at(site); });
    return sites;
  }

 private:
  std::map<const timeline::Frame*, double> times_;
};

}  // namespace kernlap::analysis
