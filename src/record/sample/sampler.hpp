#pragma once

#include <atomic>
#include <optional>
#include <thread>

#include "base/descriptor.hpp"
#include "record/sample/mapped_code.hpp"

namespace kernlap::sample {

/// Samples the stacks of the programs that its maker starts, on a thread of its own. Native stacks come from perf
/// events. Python's are read from the process's memory, by the clock, so those show sleeping too.
class Sampler {
 public:
  /// Writes samples from `since` until `until`, which are host times. `python_threads` is the file in which the
  /// recorder lists those. The table and the writer are the sampler's until it is stopped.
  Sampler(trace::Writer& writer, unwind::StackTable& table, const std::string& python_threads, Nanoseconds since,
          Nanoseconds until);
  ~Sampler() { stop(); }

  /// Says what could not be sampled, or nothing.
  std::string stop();

 private:
  void run();
  void take_native_samples();
  void take_python_samples(Nanoseconds duration);

  trace::Writer& writer_;
  unwind::StackTable& table_;
  Nanoseconds since_;
  Nanoseconds until_;
  std::optional<CpuEvents> events_;
  MappedCode code_{table_};
  Descriptor list_;
  std::vector<unwind::PythonThread> python_threads_;
  std::string problem_;
  std::uint64_t samples_ = 0;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace kernlap::sample
