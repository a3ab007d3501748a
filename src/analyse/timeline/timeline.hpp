// A run as the analyses see it: records joined, and every time on one clock, in nanoseconds since the trace began.
//
// Things refer to each other by their position in their process's lists.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analyse/timeline/frame.hpp"
#include "analyse/timeline/slice.hpp"
#include "base/occupancy.hpp"
#include "trace/records.hpp"

namespace kernlap::timeline {

using Index = std::uint32_t;
inline constexpr Index kNone = std::numeric_limits<Index>::max();
using trace::Work;

/// The name of whatever a damaged or incomplete trace uses but does not define.
inline constexpr const char* kLostName = "(name lost)";

struct Thread {
  trace::Id id = 0;
  std::uint64_t tid = 0;
  std::string name;
  Index unreturned_function = kNone;  ///< The call that it was in when the trace ended.
  Index unreturned_kernel = kNone;
  Index unreturned_stack = kNone;
  Nanoseconds unreturned_since = 0;
};

/// How a device's clock was put on the host's.
struct Clock {
  std::optional<Nanoseconds> error_bound;  ///< Empty if the device has no usable stamps.
  double rate = 1;  ///< Device time per host time, where that is not within 1% of 1. Durations are corrected for it.
  std::size_t jumps = 0;
  std::size_t moved = 0;  ///< Commands moved, next to a jump, so that an in-order queue's commands do not overlap.
};

struct Device {
  std::string name = kLostName;
  std::string platform;
  std::string driver_version;
  std::uint64_t compute_units = 0;
  bool is_gpu = false;
  Nanoseconds tick = 1;  ///< The resolution of its timestamps.
  Clock clock;
  std::uint64_t local_bytes = 0;
  std::uint64_t compute_capability = 0;
};

struct Queue {
  trace::Id id = 0;
  Index device = 0;
  bool out_of_order = false;
};

struct Build {
  Index function = 0;
  Nanoseconds begin = 0;
  std::optional<Nanoseconds> duration;  ///< Empty if its record was lost.
  std::int32_t status = 0;
  bool with_callback = false;
  std::uint64_t source_hash = 0;
  std::string options;
  std::string log;  ///< Of a failure. It may quote source code.
  Index stack = kNone;
};

struct Kernel {
  std::string name = kLostName;
  Index build = kNone;
  std::map<Index, KernelNeeds> needs;  ///< On each device that it was launched on.
};

/// A kernel with the sizes of a launch. Sizes that the program left out are empty.
struct Launch {
  Index kernel = kNone;  ///< None for a native kernel.
  std::vector<std::uint64_t> global_size;
  std::vector<std::uint64_t> local_size;
  std::vector<std::uint64_t> global_offset;
  std::uint64_t key = 0;  ///< The same in every slice of its process, unlike its position.
};

struct Call {
  Nanoseconds begin = 0;
  Nanoseconds end = 0;
  Index thread = 0;
  Index function = 0;
  std::int32_t status = 0;
  Index queue = kNone;  ///< What it enqueued on, flushed or finished.
};

/// Calls of one function in a polling loop, which share one Call. That lasts from the first one's beginning to the last
/// one's end.
struct FoldedCalls {
  Index call = 0;
  std::int64_t count = 0;
  Nanoseconds total = 0;
  Nanoseconds shortest = 0;
  Nanoseconds longest = 0;
};

/// Calls of one function, one after another, that sampling passed over. They came soon after `time`.
struct UntimedCalls {
  Nanoseconds time = 0;
  Index function = 0;
  std::int32_t status = 0;
  std::int64_t count = 0;
};

/// Whether a command has device times, and if not, why not.
enum class Timing : std::uint8_t {
  timed,
  unfinished,
  failed,
  no_event,
  unsampled,
  missing,
  zero,
  constant,
  misordered,
  impossible,
  no_start,
};

struct Command {
  // With Timing::timed, these are on the host's clock. Otherwise they mean nothing.
  Nanoseconds queued = 0;
  std::optional<Nanoseconds> submitted;
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  Nanoseconds duration = 0;  ///< By the device's clock, which is finer than the fit to the host's.
  std::optional<Nanoseconds> completed;

  Nanoseconds over_by = 0;  ///< When the host knew it to be over.
  std::uint64_t bytes = 0;
  trace::Id id = 0;
  Index call = 0;
  Index queue = 0;
  Index launch = kNone;
  Index scope = kNone;      ///< A label.
  std::uint32_t route = 0;  ///< The same for transfers between the same places, or sampled launches of one cl_kernel.
  std::uint32_t arguments = 0;  ///< A hash of a kernel's scalar arguments; 0 if that was not recorded.
  Work work{};
  Timing timing = Timing::unfinished;
  bool blocking = false;
  bool program_has_event = false;
  bool is_own = true;  ///< It counts in this slice, and no other.

  bool timed() const { return timing == Timing::timed; }
};

/// A kernel in a command buffer, for one time that the buffer ran. No driver gives it times of its own.
struct Member {
  Index command = 0;
  Index launch = 0;
  Index scope = kNone;
};

/// A clock or a thermometer of the machine.
struct Sensor {
  std::string name;
  trace::Quantity quantity{};
  std::vector<std::pair<Nanoseconds, std::int64_t>> readings;  ///< In order. Each holds until the next.
};

struct UserEvent {
  Nanoseconds created = 0;
  std::optional<Nanoseconds> set;
  Index set_by_thread = kNone;
  std::int32_t status = 0;
  trace::Id id = 0;
};

/// A call, or the command that it enqueued, waited for a command or a user event. Both are none for an unknown event.
struct Wait {
  Index call = 0;
  Index command = kNone;
  Index user_event = kNone;
  trace::Id event = 0;  ///< It may be in another slice.
};

struct Allocation {
  trace::Storage storage{};
  std::optional<Nanoseconds> created;  ///< Empty if its record was lost, or is in another slice.
  Nanoseconds duration = 0;
  std::optional<Nanoseconds> released;
  std::uint64_t bytes = 0;
  Index parent = kNone;
  Index stack = kNone;
  trace::Id id = 0;
};

/// A scope's path, or a task's name.
struct Label {
  std::string name = kLostName;
  Index parent = kNone;
  std::map<std::string, std::string> facts;
};

/// One stay of a thread in a scope.
struct Span {
  Nanoseconds begin = 0;
  Nanoseconds end = 0;
  Index thread = 0;
  Index label = 0;
};

/// A command counts in a scope that is not on its own scope's path, because that range was open too.
struct Overlap {
  Index command = 0;
  Index label = 0;
};

struct Task {
  Nanoseconds begin = 0;
  Nanoseconds end = 0;
  trace::Id id = 0;  ///< In the order of starting. A loop's pieces share it.
  Index thread = 0;
  Index scope = kNone;
  Index name = 0;
  bool is_piece = false;
};

/// A stretch in which a thread worked for kernlap, which is mostly reading stamps.
struct Collection {
  Nanoseconds begin = 0;
  Nanoseconds end = 0;
  Index thread = 0;
};

/// A stretch in which a thread captured a launch. It is among the collections too.
struct Capture : Collection {
  Index command = kNone;  ///< Only the stretch after the launch has these.
  std::string file;
};

/// A stretch in which the process's activity was not recorded.
struct Pause {
  Nanoseconds begin = 0;
  Nanoseconds end = 0;
};

struct Stack {
  /// The innermost first, with a frame for each inlined function. Those of kernlap and of the loader are left out, and
  /// so are the interpreter's where there are Python frames.
  std::vector<Index> frames;
  Index site = kNone;  ///< The frame that stands for it: see choose_site.
  bool site_is_own = false;
};

/// Where a thread was, as seen from outside.
struct Sample {
  Nanoseconds time = 0;
  Nanoseconds duration = 0;  ///< The time that it stands for.
  std::uint64_t tid = 0;
  Index stack = 0;
  bool is_of_python = false;  ///< Those are taken by the clock, and the others only while the thread runs.
};

struct Loader {
  std::string path;
  trace::WayIn way{};
};

/// Noted while a process's records were read, to spare the analyses walks over all of them.
struct Census {
  std::int64_t own_calls = 0;  ///< Those that begin in the slice.
  bool has_failed_calls = false;
  bool is_in_order = true;  ///< Each command's call began after that of the one before.
};

struct Process {
  Index number = kNone;        ///< Among the trace's. None for one that comes from no file.
  std::uint64_t identity = 0;  ///< Of its file.
  Slice slice;
  std::optional<Census> census;
  std::uint64_t pid = 0;
  std::optional<std::uint64_t> rank;
  std::string name = kLostName;
  std::string host;
  std::string command_line;
  std::string title;  ///< Its name, or for an interpreter, that of its script.
  bool exited = false;
  bool is_running = false;
  bool is_snapshot = false;         ///< It was running when its file was copied.
  bool lost_records = false;        ///< For want of room, or through damage.
  std::uint64_t sample_one_in = 1;  ///< Above 1, only some commands were timed.
  Nanoseconds begin = 0;            ///< Its first and last record, in whichever slice.
  Nanoseconds end = 0;
  Nanoseconds collection_time = 0;  ///< In this slice.

  std::vector<std::string> functions;
  std::vector<Loader> loaders;
  std::vector<std::string> unseen;
  std::vector<std::string> warnings;  ///< Those stored in its file. Timeline::warnings has them too.
  std::vector<Thread> threads;
  std::vector<Device> devices;
  std::vector<Queue> queues;
  std::vector<Build> builds;
  std::vector<Kernel> kernels;
  std::vector<Launch> launches;
  std::vector<UserEvent> user_events;
  std::vector<Allocation> allocations;
  std::vector<Label> labels;
  std::vector<Capture> captures;
  std::vector<Pause> pauses;                           ///< In order, and within `begin` and `end`.
  std::shared_ptr<const std::vector<Sensor>> sensors;  ///< Of its whole run, or null.
  // These are empty without --stacks.
  std::vector<Frame> frames;  ///< No two are equal.
  /// The same frames, which outlast the slice. site_of points into them.
  std::shared_ptr<const std::vector<Frame>> lasting_frames;
  std::vector<Stack> stacks;
  std::vector<Index> call_stacks;  ///< For each call.
  std::vector<Sample> samples;     ///< In order.
  // Deques, because these run to millions, and a growing vector needs up to three times its size.
  std::deque<Span> spans;
  std::deque<Task> tasks;
  std::deque<Member> members;
  std::deque<Collection> collections;
  std::deque<UntimedCalls> untimed_calls;
  std::vector<FoldedCalls> folded_calls;  ///< In the order of their calls.
  std::deque<Overlap> overlaps;           ///< In the order of their commands.
  std::deque<Wait> waits;                 ///< In the order of their calls.
  // Every analysis walks these, which is several times faster in one block. They are counted before they are read.
  std::vector<Call> calls;
  std::vector<Command> commands;  ///< In the order of their calls.

  // A deque may throw when moved, so a vector of processes would rather copy them.
  Process() = default;
  Process(Process&&) noexcept = default;
  explicit Process(const Process&) = default;
  Process& operator=(Process&&) = default;

  bool is_sampled() const { return sample_one_in > 1; }
  bool has_stacks() const { return !call_stacks.empty(); }
  Index stack_of(Index call) const { return has_stacks() ? call_stacks[call] : kNone; }
  /// Null if the process has no stacks, and otherwise an unknown frame for kNone.
  const Frame* site_of(Index stack) const;
  const Frame* site_of(const Command& command) const {
    return has_stacks() ? site_of(call_stacks[command.call]) : nullptr;
  }
  /// Null for a call that stands for itself alone.
  const FoldedCalls* folded(Index call) const;
  /// Calls `visit(label)` for every scope that a command counts in, its own first.
  template <class Visit>
  void for_each_scope(Index command, Visit visit) const {
    for (Index label = commands[command].scope; label != kNone; label = labels[label].parent) visit(label);
    for (const Overlap& overlap : std::ranges::equal_range(overlaps, command, {}, &Overlap::command))
      visit(overlap.label);
  }
  /// A kernel's name, or else what follows "clEnqueue" in the name of the function: "ReadBuffer".
  std::string_view name_of(const Command& command) const;
  /// As an untimed kernel, on its buffer's queue.
  Command command_of(const Member& member) const;
  const Device& device_of(const Command& command) const { return devices[queues[command.queue].device]; }
  /// Of its kernel on its device; null if the trace lacks them.
  const KernelNeeds* needs_of(const Command& command) const;
  /// "block1/conv", and then "/" and `leaf` if that is given.
  std::string path_of(Index label, std::string_view leaf = {}) const;
  /// "python3 4711", or "python3 4711 (rank 2 on node7)".
  std::string label() const;
};

/// A whole trace, or one batch of it.
struct Timeline {
  std::vector<Process> processes;
  std::vector<std::string> warnings;       ///< In a stream, only the last batch has them.
  std::shared_ptr<const Outline> outline;  ///< Null for one that comes from no file.
  Nanoseconds settled = kEarliest;         ///< Neither this batch nor any later one begins before this.

  bool is_streamed() const { return !processes.empty() && processes.front().slice.is_streamed; }
  // These are about the whole trace.
  std::size_t process_count() const { return outline ? outline->processes : processes.size(); }
  Nanoseconds end() const;
  /// Whether any process timed only some of its commands.
  bool is_sampled() const;
  bool has_stacks() const;
};

bool is_transfer(Work work);
/// A kernel or a command buffer.
inline bool is_launch(Work work) { return work == Work::kernel || work == Work::command_buffer; }
std::string_view name_of(Work work);
/// The reason that a command has no times, to follow "because".
std::string_view reason_for(Timing timing);
/// "64x8"; empty for no sizes.
std::string format_sizes(std::span<const std::uint64_t> sizes);

}  // namespace kernlap::timeline
