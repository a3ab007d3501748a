#pragma once

#include <map>

#include "analyse/timeline/stack_records.hpp"
#include "analyse/timeline/started_ranges.hpp"
#include "analyse/timeline/timeline.hpp"
#include "trace/decoder.hpp"

namespace kernlap::timeline {

/// Joins one process's records. A thread's records come in order; different threads' come in any.
class ProcessBuilder {
 public:
  /// Makes room at once. Each command is a call too.
  void reserve(std::size_t calls, std::size_t commands);

  /// Adds the records of a chunk. Throws trace::Malformed, keeping those before the bad one.
  void add(trace::Decoder& chunk);

  /// Which machine's clock the process used, and what to add to that clock to get Unix time.
  const std::string& boot() const { return boot_; }
  Nanoseconds unix_offset() const { return unix_offset_; }

  /// Those that the process refers to by their positions.
  StackRecords take_stacks() { return std::move(stacks_); }

  /// The process, with device stamps on its host's clock.
  Process finish() &&;

 private:
  struct ThreadState {
    Nanoseconds waits_time = 0;
    std::vector<trace::Id> waits;
    /// Time, function, kernel and stack. There may be several, because callbacks make calls within calls.
    std::vector<std::tuple<Nanoseconds, Index, Index, Index>> entered;
    Index last_stack = kNone;  ///< A build or an allocation follows the record of its call.
  };

  void add_definition(trace::Decoder& record);
  void add_activity(trace::Decoder& record);
  void add_annotation(trace::Decoder& record);
  const Collection& add_collection(Nanoseconds time, trace::Unsigned duration);
  Index add_call(Nanoseconds time, const trace::Call& record);
  void add_repeats(Nanoseconds time, const trace::Repeats& record);
  void add_command(Nanoseconds time, const trace::Command& record);
  Index launch_of(const trace::Command& record);
  Index function(trace::Id id) { return functions_.place(id, process_.functions); }
  Index label(trace::Id id) { return labels_.place(id, process_.labels); }
  Index scope(trace::Id id) { return id != 0 ? label(id) : kNone; }
  Index kernel(trace::Id id) { return id != 0 ? kernels_.place(id, process_.kernels) : kNone; }
  Index queue(trace::Id id);
  void select_thread(trace::Id id);
  void find_pauses();

  Process process_;
  std::string boot_;
  Nanoseconds unix_offset_ = 0;
  bool any_record_ = false;
  Index thread_ = kNone;
  std::vector<ThreadState> thread_states_;
  IdTable threads_, functions_, devices_, queues_, builds_, kernels_, allocations_, commands_, user_events_, labels_;
  StackRecords stacks_;
  std::map<std::vector<std::uint64_t>, Index> launches_;
  std::vector<std::uint64_t> launch_key_;
  std::deque<std::pair<Index, trace::Id>> waits_;
  std::deque<std::pair<Nanoseconds, trace::Completion>> early_completions_;
  std::vector<std::pair<Nanoseconds, trace::Window>> windows_;
  std::vector<RangeStart> range_starts_;
  std::vector<Index> starting_after_waits_;  ///< Commands.
};

}  // namespace kernlap::timeline
