#pragma once

#include <map>

#include "analyse/timeline/stack_records.hpp"
#include "analyse/timeline/started_ranges.hpp"
#include "analyse/timeline/timeline.hpp"
#include "trace/decoder.hpp"

namespace kernlap::timeline {

/// Joins one process's records: first all its definitions, and then, in a copy for each slice, its activity. A thread's
/// records come in order; different threads' come in any. The functions that take a chunk throw trace::Malformed,
/// keeping the records before the bad one.
class ProcessBuilder {
 public:
  Process& process() { return process_; }
  const Process& process() const { return process_; }

  void add_definitions(trace::Decoder& chunk);
  /// Gives the stacks, which the process refers to by their positions. Set its `begin` and `end` first.
  StackRecords close_definitions();
  /// Which machine's clock the process used, and what to add to that clock to get Unix time.
  const std::string& boot() const { return boot_; }
  Nanoseconds unix_offset() const { return unix_offset_; }

  /// Makes room at once. Each command is a call too.
  void begin_slice(const Slice& slice, std::size_t calls, std::size_t commands);
  /// Takes what reaches into the slice's margins. `is_open` is as in trace::ChunkEntry.
  void add_activity(trace::Decoder& chunk, bool is_open);
  /// Takes only completions and signals.
  void add_endings(trace::Decoder& chunk);

  /// What began before the margin, and was still going on in the slice. Both are sorted.
  struct Earlier {
    std::vector<trace::Id> events;
    std::vector<Nanoseconds> range_starts;
  };
  Earlier earlier_records();
  void add_earlier(trace::Decoder& chunk, const Earlier& earlier);

  /// The process, with device stamps on its host's clock.
  Process finish() &&;

 private:
  struct Entered {
    Nanoseconds time;
    Index function;
    Index kernel;
    Index stack;
  };
  struct ThreadState {
    Nanoseconds waits_time = 0;
    std::vector<trace::Id> waits;
    std::vector<Entered> entered;  ///< There may be several, because callbacks make calls within calls.
    Index last_stack = kNone;      ///< An allocation follows the record of its call.
  };
  struct StoredSignal {
    Nanoseconds time;
    trace::Id id;
    Index thread;
    std::int32_t status;
  };
  /// A record with its ids looked up, for its short forms to share.
  struct Pattern {
    Call call = {};
    Index stack = kNone;
    Nanoseconds duration = 0;
    Index subject = kNone;  ///< A span's label, or an entered call's kernel.
    bool starts_after_waits = false;
    Command command = {};
  };

  bool is_near(Nanoseconds begin, Nanoseconds end) const {
    return begin < process_.slice.margin_end && end >= process_.slice.margin_begin;
  }
  void add_definition(trace::Decoder& record);
  Pattern pattern_of(const trace::Call& record);
  Pattern pattern_of(const trace::Command& record);
  Pattern read_pattern(trace::Decoder& record);
  void add_patterned(trace::Decoder& record, bool is_open);
  void add_other(trace::Decoder& record);
  void add_instant(trace::Decoder& record);
  void add_thread(const trace::Thread& record);
  void add_waits(Nanoseconds time, const trace::Waits& record);
  void add_user_event(Nanoseconds time, trace::Id id);
  void add_completion(Nanoseconds time, const trace::Completion& completion);
  const Collection& add_collection(Nanoseconds time, trace::Unsigned duration);
  void note_return(Nanoseconds time);
  Index add_call(Nanoseconds time, Nanoseconds duration, const Pattern& pattern);
  void add_untimed_call(Nanoseconds time, const Call& call);
  void add_repeats(Nanoseconds time, const trace::Repeats& record);
  void add_command(Nanoseconds time, Nanoseconds duration, const Pattern& pattern,
                   const trace::Decoder::Changes* changes = nullptr);
  Index allocation(trace::Id id);
  Index stack(trace::Id id) { return id != 0 ? stack_ids_[id] : kNone; }
  Index launch_of(const trace::Command& record);
  Index function(trace::Id id) { return functions_.place(id, process_.functions); }
  Index label(trace::Id id) { return labels_.place(id, process_.labels); }
  Index scope(trace::Id id) { return id != 0 ? label(id) : kNone; }
  Index kernel(trace::Id id) { return id != 0 ? kernels_.place(id, process_.kernels) : kNone; }
  Index queue(trace::Id id);
  void select_thread(trace::Id id);
  void find_pauses();
  void join_events();
  void find_unreturned_calls();

  Process process_;
  std::string boot_;
  Nanoseconds unix_offset_ = 0;
  bool is_earlier_ = false;   ///< Its threads' records no longer come in order.
  Index last_stack_ = kNone;  ///< A build follows the record of its call.
  Census census_;
  Nanoseconds last_enqueue_ = 0;
  Index thread_ = kNone;
  std::vector<ThreadState> thread_states_;
  IdTable threads_, functions_, devices_, queues_, builds_, kernels_, allocations_, commands_, user_events_, labels_;
  StackRecords stacks_;
  IdTable stack_ids_;
  std::vector<Pattern> patterns_;
  std::map<std::vector<std::uint64_t>, Index> launches_;
  std::vector<std::uint64_t> launch_key_;
  std::deque<StoredSignal> signals_;
  std::deque<std::pair<Nanoseconds, trace::Completion>> early_completions_;
  std::vector<std::pair<Nanoseconds, trace::Window>> windows_;
  std::vector<RangeStart> range_starts_;
  std::vector<Index> starting_after_waits_;  ///< Commands.
};

}  // namespace kernlap::timeline
