// Values that change over a run, for a timeline viewer to draw as graphs.
#pragma once

#include "analyse/account/run.hpp"
#include "analyse/report/ledger.hpp"

namespace kernlap::exporter {

struct Counter {
  std::string name;
  std::vector<std::pair<Nanoseconds, std::int64_t>> values;  ///< Each holds until the next.
};

/// The clocks and temperatures that were read in `window`.
std::vector<Counter> sensor_counters(const timeline::Process& process, const analysis::Interval& window);

/// How busy each device was, the memory that the program held, clocks and temperatures. For one process, slice after
/// slice.
class Counters {
 public:
  std::vector<Counter> of(const analysis::ProcessRun& part);

 private:
  Counter allocated_bytes(const analysis::ProcessRun& part);

  analysis::Ledger ledger_;
  std::int64_t bytes_ = 0;
  bool knows_bytes_ = false;  ///< It has seen the process from its start.
};

}  // namespace kernlap::exporter
