// The records of a trace. `fields` lists what is stored, in order, for both the writer and the reader.
// Kinds and enumerators keep their numbers for good, and a new field goes at the end of its record.
//
// Every record also has a host time. Ids count from 1 within a process, and 0 means none or unknown.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <tuple>

namespace kernlap::trace {

using Id = std::uint64_t;
using Unsigned = std::uint64_t;
using Signed = std::int64_t;
using Text = std::string_view;
using List = std::span<const std::uint64_t>;

/// An Unsigned below 2^56 that is always stored in 8 bytes, so that it can be changed in place.
struct Padded {
  Unsigned value = 0;
};

enum class Kind : std::uint8_t {
  process = 1,
  thread = 2,
  function = 3,
  loader = 4,
  device = 5,
  queue = 6,
  kernel = 7,
  entered = 8,
  call = 9,
  waits = 10,
  command = 11,
  completion = 12,
  build = 13,
  allocation = 14,
  release = 15,
  user_event = 16,
  signal = 17,
  unseen = 18,
  collection = 19,
  label = 20,
  label_fact = 21,
  span = 22,
  task = 23,
  warning = 24,
  sampling = 25,
  window = 26,
  repeats = 27,
  range_start = 28,
  module = 29,
  frame = 30,
  stack = 31,
  sample = 32,
  symbol = 33,
  kernel_needs = 34,
  capture = 35,
  untimed_call = 36,
  retired = 37,
  dropped = 38,
  total = 39,
  member = 40,
  reading = 41,
};

/// Whether such a record holds for a process's whole life, and so is needed to read any part of it.
constexpr bool is_definition(Kind kind) {
  constexpr std::uint64_t kBits = [] {
    using enum Kind;
    std::uint64_t bits = 0;
    for (const Kind definition : {process, function, loader, device, queue, kernel, build, unseen, label, label_fact,
                                  warning, sampling, window, module, frame, stack, symbol, kernel_needs})
      bits |= std::uint64_t{1} << static_cast<unsigned>(definition);
    return bits;
  }();
  return static_cast<unsigned>(kind) < 64 && (kBits >> static_cast<unsigned>(kind) & 1) != 0;
}

/// Its time is when the program was loaded, or the process forked.
struct Process {
  static constexpr Kind kKind = Kind::process;
  Unsigned pid = 0;
  Unsigned parent_pid = 0;
  Signed unix_time = 0;      ///< CLOCK_REALTIME at the record's time.
  Unsigned rank_plus_1 = 0;  ///< 0 outside a parallel launch.
  Text host;
  Text boot;  ///< Processes with the same value share a host clock.
  Text name;
  Text command_line;  ///< Arguments, each ended by a zero byte.
  auto fields() { return std::tie(pid, parent_pid, unix_time, rank_plus_1, host, boot, name, command_line); }
};

/// The records that follow in this chunk are this thread's.
struct Thread {
  static constexpr Kind kKind = Kind::thread;
  Id id = 0;
  Unsigned tid = 0;
  Text name;
  auto fields() { return std::tie(id, tid, name); }
};

struct Function {
  static constexpr Kind kKind = Kind::function;
  Id id = 0;
  Text name;
  auto fields() { return std::tie(id, name); }
};

enum class WayIn : std::uint8_t { layer = 1, interposer = 2 };

struct Loader {
  static constexpr Kind kKind = Kind::loader;
  WayIn way{};
  Text path;
  auto fields() { return std::tie(way, path); }
};

struct Device {
  static constexpr Kind kKind = Kind::device;
  Id id = 0;
  Unsigned type = 0;  ///< cl_device_type.
  Unsigned compute_units = 0;
  Unsigned timer_resolution = 0;
  Text name;
  Text platform;
  Text driver_version;
  Unsigned local_bytes = 0;
  Unsigned compute_capability = 0;  ///< NVIDIA's, as 10 times the major version plus the minor.
  auto fields() {
    return std::tie(id, type, compute_units, timer_resolution, name, platform, driver_version, local_bytes,
                    compute_capability);
  }
};

struct Queue {
  static constexpr Kind kKind = Kind::queue;
  Id id = 0;
  Id device = 0;
  Unsigned properties = 0;  ///< cl_command_queue_properties, as the program sees them.
  auto fields() { return std::tie(id, device, properties); }
};

struct Kernel {
  static constexpr Kind kKind = Kind::kernel;
  Id id = 0;
  Id build = 0;
  Text name;
  auto fields() { return std::tie(id, build, name); }
};

/// What the driver says of a kernel on a device, after its first launch there.
struct KernelNeeds {
  static constexpr Kind kKind = Kind::kernel_needs;
  Id kernel = 0;
  Id device = 0;
  Unsigned local_bytes = 0;    ///< For each work-group, with that launch's local arguments.
  Unsigned private_bytes = 0;  ///< For each work-item.
  Unsigned largest_group = 0;
  Unsigned group_multiple = 0;
  Unsigned spill_bytes = 0;  ///< These two come from Intel's queries.
  Unsigned registers = 0;
  auto fields() {
    return std::tie(kernel, device, local_bytes, private_bytes, largest_group, group_multiple, spill_bytes, registers);
  }
};

/// A call that may never return has begun. Its Call or Command record has the same time, and follows when it returns.
struct Entered {
  static constexpr Kind kKind = Kind::entered;
  Id function = 0;
  Id kernel = 0;
  Id stack = 0;
  auto fields() { return std::tie(function, kernel, stack); }
};

/// A call that enqueued nothing, at the time that it began.
struct Call {
  static constexpr Kind kKind = Kind::call;
  Id function = 0;
  Unsigned duration = 0;
  Signed status = 0;
  Id queue = 0;  ///< The queue that it flushed or finished.
  Id stack = 0;
  auto fields() { return std::tie(function, duration, status, queue, stack); }
};

/// A call that sampling passed over. It came some time after the thread's record before it, whose time it has.
struct UntimedCall {
  static constexpr Kind kKind = Kind::untimed_call;
  Id function = 0;
  Signed status = 0;
  auto fields() { return std::tie(function, status); }
};

/// Several calls like a Call, of which the first began at the record's time. They follow each other closely, with
/// nothing between them but the calls of the Repeats records beside this one.
struct Repeats {
  static constexpr Kind kKind = Kind::repeats;
  Id function = 0;
  Signed status = 0;
  Id queue = 0;
  Padded elapsed;  ///< Until the last one's end.
  Padded shortest;
  Padded longest;
  Padded total;  ///< Of their durations.
  Padded count;
  auto fields() { return std::tie(function, status, queue, elapsed, shortest, longest, total, count); }
};

/// Events that the thread's next Call or Command record, which has the same time, waited for. A long list takes
/// several.
struct Waits {
  static constexpr Kind kKind = Kind::waits;
  List events;
  auto fields() { return std::tie(events); }
};

enum class Work : std::uint8_t {
  other = 0,
  kernel = 1,
  read = 2,
  write = 3,
  copy = 4,
  fill = 5,
  map = 6,
  unmap = 7,
  migrate = 8,
  marker = 9,
  barrier = 10,
  command_buffer = 11,
};

/// A successful enqueue and the call that made it. Commands and user events share one series of ids.
struct Command {
  static constexpr Kind kKind = Kind::command;
  static constexpr Unsigned kBlocking = 1;
  static constexpr Unsigned kUnwatched = 2;  ///< It has no event, so no Completion will follow.
  static constexpr Unsigned kProgramHasEvent = 4;
  static constexpr Unsigned kUnsampled = 8;  ///< Sampling passed it over, so it is unwatched too.
  /// Its START stamp is no later than the truth, and takes no account of its wait list.
  static constexpr Unsigned kStartsAfterWaits = 16;
  Id function = 0;
  Unsigned duration = 0;
  Id id = 0;
  Id queue = 0;
  Work work{};
  Unsigned flags = 0;
  Id kernel = 0;
  List global_size;
  List local_size;
  List global_offset;
  Unsigned bytes = 0;
  Id source = 0;  ///< Allocations.
  Id target = 0;
  Unsigned offset = 0;        ///< Into the target buffer, or else the source.
  Unsigned host_address = 0;  ///< Of the host's or SVM side of a transfer.
  Id scope = 0;               ///< The label of the scope that it was enqueued in.
  Id kernel_object = 0;       ///< Under sampling: which cl_kernel it launched.
  Unsigned arguments = 0;     ///< A hash of the kernel's scalar arguments, which is never 0.
  Id stack = 0;
  auto fields() {
    return std::tie(function, duration, id, queue, work, flags, kernel, global_size, local_size, global_offset, bytes,
                    source, target, offset, host_address, scope, kernel_object, arguments, stack);
  }
};

enum Stamp : std::uint8_t { kQueued, kSubmit, kStart, kEnd, kComplete, kStampCount };

/// A command was over by the record's time.
struct Completion {
  static constexpr Kind kKind = Kind::completion;
  Id id = 0;
  Signed status = 0;
  Unsigned present = 0;  ///< Bit n is set if the driver gave stamp n.
  /// Each present stamp less the present one before it, modulo 2^64.
  std::array<Signed, kStampCount> steps{};
  auto fields() { return std::tie(id, status, present, steps[0], steps[1], steps[2], steps[3], steps[4]); }

  /// Stamps must be added in ascending order of `stamp`.
  void add(Stamp stamp, Unsigned value) {
    steps[stamp] = static_cast<Signed>(value - get(stamp));
    present |= 1U << stamp;
  }
  bool has(Stamp stamp) const { return (present >> stamp & 1) != 0; }
  Unsigned get(Stamp stamp) const {
    Unsigned value = 0;
    for (std::size_t i = 0; i <= stamp; ++i) value += static_cast<Unsigned>(steps[i]);
    return value;
  }
};

/// A build, compile or link, at the time that its call began.
struct Build {
  static constexpr Kind kKind = Kind::build;
  static constexpr Unsigned kWithCallback = 1;  ///< The driver was free to go on after the call returned.
  Id id = 0;
  Id function = 0;
  Unsigned duration = 0;
  Signed status = 0;
  Unsigned flags = 0;
  Unsigned source_hash = 0;
  Text options;
  Text log;  ///< Only of a failure.
  auto fields() { return std::tie(id, function, duration, status, flags, source_hash, options, log); }
};

enum class Storage : std::uint8_t {
  other = 0,
  buffer = 1,
  sub_buffer = 2,
  image = 3,
  pipe = 4,
  svm = 5,
  usm = 6,
  imported = 7
};

struct Allocation {
  static constexpr Kind kKind = Kind::allocation;
  Id id = 0;
  Storage storage{};
  Unsigned duration = 0;
  Unsigned bytes = 0;
  Unsigned flags = 0;  ///< cl_mem_flags.
  Id parent = 0;       ///< The allocation whose bytes this one is a view of.
  auto fields() { return std::tie(id, storage, duration, bytes, flags, parent); }
};

/// The program dropped its last reference to an allocation.
struct Release {
  static constexpr Kind kKind = Kind::release;
  Id id = 0;
  auto fields() { return std::tie(id); }
};

struct UserEvent {
  static constexpr Kind kKind = Kind::user_event;
  Id id = 0;
  auto fields() { return std::tie(id); }
};

/// A user event was set by the call that began at this time.
struct Signal {
  static constexpr Kind kKind = Kind::signal;
  Id id = 0;
  Signed status = 0;
  auto fields() { return std::tie(id, status); }
};

/// The program obtained an entry point that enqueues work which is not recorded.
struct Unseen {
  static constexpr Kind kKind = Kind::unseen;
  Text name;
  auto fields() { return std::tie(name); }
};

/// The thread spent this long reading stamps for kernlap.
struct Collection {
  static constexpr Kind kKind = Kind::collection;
  Unsigned duration = 0;
  auto fields() { return std::tie(duration); }
};

/// The thread spent this long capturing a launch. One such record comes before the launch, and one after.
struct Capture {
  static constexpr Kind kKind = Kind::capture;
  Unsigned duration = 0;
  Id command = 0;  ///< Only the second has these.
  Text file;       ///< In the captures folder, unless a warning says why not.
  auto fields() { return std::tie(duration, command, file); }
};

/// A name under a parent, which is older: a scope's path. A task's name is a label without a parent.
struct Label {
  static constexpr Kind kKind = Kind::label;
  Id id = 0;
  Id parent = 0;
  Text name;
  auto fields() { return std::tie(id, parent, name); }
};

struct LabelFact {
  static constexpr Kind kKind = Kind::label_fact;
  Id label = 0;
  Text key;
  Text value;
  auto fields() { return std::tie(label, key, value); }
};

/// The thread was in a scope for this long.
struct Span {
  static constexpr Kind kKind = Kind::span;
  Id label = 0;
  Unsigned duration = 0;
  auto fields() { return std::tie(label, duration); }
};

/// The thread began a range that is ended by its id, on any thread and in any order. If it is ended, its Span has the
/// same time.
struct RangeStart {
  static constexpr Kind kKind = Kind::range_start;
  Id label = 0;
  auto fields() { return std::tie(label); }
};

/// CPU work on this thread: a whole task or parallel loop, or one piece of such a loop, which has the loop's id.
struct Task {
  static constexpr Kind kKind = Kind::task;
  /// The ids of annotations' tasks are above this, and those of the library's schedulers below.
  static constexpr Id kFirstAnnotated = Id{1} << 40;
  Id id = 0;
  Unsigned duration = 0;
  Id scope = 0;
  Id name = 0;
  Unsigned piece = 0;  ///< From 1; 0 for the whole.
  auto fields() { return std::tie(id, duration, scope, name, piece); }
};

/// Something that only the recording could know, and that every report should say.
struct Warning {
  static constexpr Kind kKind = Kind::warning;
  Text text;
  auto fields() { return std::tie(text); }
};

/// Each command had one chance in this many of being timed.
struct Sampling {
  static constexpr Kind kKind = Kind::sampling;
  Unsigned one_in = 0;
  auto fields() { return std::tie(one_in); }
};

/// Until the next such record, the process's activity was recorded only if it began within these host times. The
/// first one also holds for all earlier time.
struct Window {
  static constexpr Kind kKind = Kind::window;
  Signed since = 0;
  Signed until = 0;
  auto fields() { return std::tie(since, until); }
};

/// An executable or a shared library.
struct Module {
  static constexpr Kind kKind = Kind::module;
  Id id = 0;
  Text path;
  Text identity;  ///< Its build id in hexadecimal, or without one, "code-" and a hash of its machine code.
  auto fields() { return std::tie(id, path, identity); }
};

/// A place in a module, or else in a Python function. With neither, it stands for frames that could not be found.
struct Frame {
  static constexpr Kind kKind = Kind::frame;
  Id id = 0;
  Id module = 0;
  Unsigned address = 0;  ///< As in the module's file. For a caller, that of the last byte of its call instruction.
  Text function;
  Text file;
  Unsigned line = 0;
  auto fields() { return std::tie(id, module, address, function, file, line); }
};

struct Stack {
  static constexpr Kind kKind = Kind::stack;
  Id id = 0;
  List frames;  ///< The innermost first.
  auto fields() { return std::tie(id, frames); }
};

/// Where a thread was at the record's time, as seen from outside its process. Only a run's own file has these.
struct Sample {
  static constexpr Kind kKind = Kind::sample;
  static constexpr Unsigned kOfPython = 1;  ///< It has Python frames only, and was taken even if the thread slept.
  Unsigned pid = 0;
  Unsigned tid = 0;
  Id stack = 0;
  Unsigned duration = 0;  ///< The time that it stands for.
  Unsigned flags = 0;
  auto fields() { return std::tie(pid, tid, stack, duration, flags); }
};

/// The name of an address, or empty if it has none. Code that was inlined has one for each function, the innermost
/// first. Only a run's own file has these.
struct Symbol {
  static constexpr Kind kKind = Kind::symbol;
  Id module = 0;
  Unsigned address = 0;
  Text function;
  Text file;
  Unsigned line = 0;
  auto fields() { return std::tie(module, address, function, file, line); }
};

/// A kernel in a command buffer. It follows each command that runs the buffer, and has that command's time.
struct Member {
  static constexpr Kind kKind = Kind::member;
  Id command = 0;
  Id kernel = 0;
  Id scope = 0;  ///< In which it was put into the buffer.
  List global_size;
  List local_size;
  auto fields() { return std::tie(command, kernel, scope, global_size, local_size); }
};

enum class Quantity : std::uint8_t { megahertz = 1, celsius = 2 };

/// Of a clock or a thermometer. It holds until the sensor's next. Only a run's own file has these.
struct Reading {
  static constexpr Kind kKind = Kind::reading;
  Text sensor;
  Quantity quantity{};
  Signed value = 0;
  auto fields() { return std::tie(sensor, quantity, value); }
};

/// No later record refers to this queue, kernel or build.
struct Retired {
  static constexpr Kind kKind = Kind::retired;
  Kind kind{};
  Id id = 0;
  auto fields() { return std::tie(kind, id); }
};

/// What a file held before the record's time is gone. The records up to the next of these come from there. Only the
/// file of what --keep dropped has these.
struct Dropped {
  static constexpr Kind kKind = Kind::dropped;
  Unsigned identity = 0;       ///< The file's.
  Unsigned first_segment = 0;  ///< That is left.
  Unsigned had_commands = 0;
  auto fields() { return std::tie(identity, first_segment, had_commands); }
};

/// The sum of one row of a report, over all that --keep dropped.
struct Total {
  static constexpr Kind kKind = Kind::total;
  Text subject;  ///< As `report --by` names it.
  Text name;
  Unsigned count = 0;
  Unsigned timed = 0;
  Unsigned total = 0;
  Unsigned shortest = 0;
  Unsigned longest = 0;
  Unsigned is_estimate = 0;
  auto fields() { return std::tie(subject, name, count, timed, total, shortest, longest, is_estimate); }
};

}  // namespace kernlap::trace
