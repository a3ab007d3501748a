// Findings that take a view of a whole process, for one that comes in several slices.
#pragma once

#include "analyse/explain/findings.hpp"

namespace kernlap::analysis {

/// It keeps a few hundred of the process's periods, each the median of as many as that takes.
class DriftTrend {
 public:
  void add(const ProcessRun& part);
  std::optional<Finding> finding() const;

 private:
  std::vector<Nanoseconds> periods_;
  std::vector<Nanoseconds> moments_;  ///< At which the first began, and each ended.
  std::vector<Nanoseconds> pending_;
  std::int64_t stride_ = 1;
  std::int64_t in_last_ = 0;
  bool is_on_gpu_ = true;
  bool has_pauses_ = false;
};

struct Leaks {
  std::map<std::string_view, std::int64_t> counts;  ///< By the noun for the objects.
  std::optional<double> bytes;
  SiteTimes sites;

  std::optional<Finding> finding() const;
};

class LeakTrend {
 public:
  void add(const ProcessRun& part);
  void add_to(Leaks& leaks) const;

 private:
  /// For each kind of object, how many more were made than released: in each slice's steady state, and in all.
  std::map<std::string_view, std::vector<std::int64_t>> in_loop_;
  std::map<std::string_view, std::int64_t> in_all_;
  bool has_iterations_ = false;
  bool is_complete_ = false;
};

}  // namespace kernlap::analysis
