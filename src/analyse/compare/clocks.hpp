// How fast the machine's devices were clocked in a steady state, and how hot it got.
#pragma once

#include "analyse/account/run.hpp"

namespace kernlap::analysis {

class Clocks {
 public:
  void add(const ProcessRun& part);
  void add(const Clocks& other);

  /// A sentence for each clock whose mean speed differs by over 5%.
  static std::vector<std::string> differences(const Clocks& before, const Clocks& after);

 private:
  struct Speed {
    double time = 0;
    double weighted = 0;

    double mean() const { return weighted / time; }
  };

  std::map<std::string, Speed> speeds_;
  std::optional<std::int64_t> hottest_;
};

}  // namespace kernlap::analysis
