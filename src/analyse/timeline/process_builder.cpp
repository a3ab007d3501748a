#include "analyse/timeline/process_builder.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "analyse/timeline/stamps.hpp"
#include "trace/chunk_summary.hpp"
#include "trace/layout.hpp"

namespace kernlap::timeline {
namespace {

std::uint32_t route_of(const trace::Command& transfer) {
  const std::array places{transfer.source, transfer.target, transfer.offset, transfer.host_address};
  return static_cast<std::uint32_t>(trace::stable_hash({reinterpret_cast<const char*>(places.data()), sizeof places}));
}

/// Huge pages save most of the page faults in filling a long list.
template <class Item>
void reserve_huge(std::vector<Item>& list, std::size_t size) {
  constexpr std::size_t kHugePage = 2 << 20;
  list.reserve(size);
  void* start = list.data();
  std::size_t bytes = size * sizeof(Item);
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr)
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

Timing first_timing(const trace::Command& command) {
  if ((command.flags & trace::Command::kUnsampled) != 0) return Timing::unsampled;
  return (command.flags & trace::Command::kUnwatched) != 0 ? Timing::no_event : Timing::unfinished;
}

}  // namespace

using trace::Kind;

void ProcessBuilder::begin_slice(const Slice& slice, std::size_t calls, std::size_t commands) {
  process_.slice = slice;
  reserve_huge(process_.calls, calls);
  reserve_huge(process_.commands, commands);
}

[[gnu::flatten]] void ProcessBuilder::add_activity(trace::Decoder& chunk, bool is_open) {
  patterns_.clear();
  while (chunk.next()) {
    const Kind kind = chunk.kind();
    if (kind == Kind::thread) {
      add_thread(chunk.read<trace::Thread>());
    } else if (!trace::is_definition(kind)) {
      if (thread_ == kNone) select_thread(0);
      trace::is_pattern(kind) ? add_patterned(chunk, is_open) : add_other(chunk);
    }
  }
}

void ProcessBuilder::add_endings(trace::Decoder& chunk) {
  while (chunk.next()) {
    if (chunk.kind() == Kind::thread) add_thread(chunk.read<trace::Thread>());
    if (chunk.kind() == Kind::completion || chunk.kind() == Kind::signal) add_other(chunk);
  }
}

ProcessBuilder::Earlier ProcessBuilder::earlier_records() {
  const Slice& slice = process_.slice;
  const Nanoseconds since = slice.is_first() ? slice.margin_begin : slice.begin;
  Earlier earlier;
  for (const auto& [time, completion] : early_completions_) {
    if (time >= since && commands_[completion.id] == kNone) earlier.events.push_back(completion.id);
  }
  for (const StoredSignal& signal : signals_) {
    if (signal.time >= since && user_events_[signal.id] == kNone) earlier.events.push_back(signal.id);
  }
  for (const Span& span : process_.spans) {
    if (span.begin < slice.margin_begin && !range_starts_.empty()) earlier.range_starts.push_back(span.begin);
  }
  std::ranges::sort(earlier.events);
  std::ranges::sort(earlier.range_starts);
  return earlier;
}

void ProcessBuilder::add_earlier(trace::Decoder& chunk, const Earlier& earlier) {
  const auto is_wanted = [&](trace::Id id) { return std::ranges::binary_search(earlier.events, id); };
  is_earlier_ = true;
  while (chunk.next()) {
    const Nanoseconds time = chunk.time();
    if (chunk.kind() == Kind::thread) add_thread(chunk.read<trace::Thread>());
    if (time >= process_.slice.margin_begin || thread_ == kNone) continue;
    if (chunk.kind() == Kind::waits) {
      add_waits(time, chunk.read<trace::Waits>());
    } else if (chunk.kind() == Kind::command) {
      if (const auto record = chunk.read<trace::Command>(); is_wanted(record.id))
        add_command(time, static_cast<Nanoseconds>(record.duration), pattern_of(record));
    } else if (chunk.kind() == Kind::user_event) {
      if (const trace::Id id = chunk.read<trace::UserEvent>().id; is_wanted(id)) add_user_event(time, id);
    } else if (chunk.kind() == Kind::range_start && std::ranges::binary_search(earlier.range_starts, time)) {
      range_starts_.push_back({time, thread_, label(chunk.read<trace::RangeStart>().label)});
    }
  }
}

ProcessBuilder::Pattern ProcessBuilder::pattern_of(const trace::Call& record) {
  return {.call = {.function = function(record.function),
                   .status = static_cast<std::int32_t>(record.status),
                   .queue = record.queue != 0 ? queue(record.queue) : kNone},
          .stack = stack(record.stack),
          .duration = static_cast<Nanoseconds>(record.duration)};
}

ProcessBuilder::Pattern ProcessBuilder::pattern_of(const trace::Command& record) {
  Pattern pattern = pattern_of(trace::Call{record.function, record.duration, 0, record.queue, record.stack});
  pattern.starts_after_waits = (record.flags & trace::Command::kStartsAfterWaits) != 0;
  pattern.command = {
      .bytes = record.bytes,
      .id = record.id,
      .queue = queue(record.queue),
      .launch = record.work == Work::kernel ? launch_of(record) : kNone,
      .scope = scope(record.scope),
      .route = is_transfer(record.work) ? route_of(record) : static_cast<std::uint32_t>(record.kernel_object),
      .arguments = static_cast<std::uint32_t>(record.arguments),
      .work = record.work,
      .timing = first_timing(record),
      .blocking = (record.flags & trace::Command::kBlocking) != 0,
      .program_has_event = (record.flags & trace::Command::kProgramHasEvent) != 0};
  return pattern;
}

[[gnu::noinline]] ProcessBuilder::Pattern ProcessBuilder::read_pattern(trace::Decoder& record) {
  switch (record.kind()) {
    case Kind::call: return pattern_of(record.read<trace::Call>());
    case Kind::command: return pattern_of(record.read<trace::Command>());
    case Kind::entered: {
      const auto entered = record.read<trace::Entered>();
      return {.call = {.function = function(entered.function)},
              .stack = stack(entered.stack),
              .subject = kernel(entered.kernel)};
    }
    case Kind::span: {
      const auto span = record.read<trace::Span>();
      return {.duration = static_cast<Nanoseconds>(span.duration), .subject = label(span.label)};
    }
    default: {
      const auto call = record.read<trace::UntimedCall>();
      return pattern_of(trace::Call{call.function, 0, call.status});
    }
  }
}

void ProcessBuilder::add_patterned(trace::Decoder& record, bool is_open) {
  const trace::Decoder::Changes* changes = record.changes();
  if (changes == nullptr && !record.has_short_forms()) patterns_.clear();
  const Pattern& pattern =
      changes != nullptr ? patterns_[changes->pattern] : patterns_.emplace_back(read_pattern(record));
  const Kind kind = record.kind();
  const Nanoseconds time = record.time();
  const Nanoseconds duration = changes != nullptr && trace::pattern_has_duration(kind)
                                   ? static_cast<Nanoseconds>(changes->duration)
                                   : pattern.duration;
  if (!is_near(time, time + duration)) {
    // An old call that has not returned is still under way.
    if (kind == Kind::call || kind == Kind::command) note_return(time);
    if (kind != Kind::entered || !is_open) return;
  }
  if (kind == Kind::call) {
    add_call(time, duration, pattern);
  } else if (kind == Kind::entered) {
    thread_states_[thread_].entered.push_back({time, pattern.call.function, pattern.subject, pattern.stack});
  } else if (kind == Kind::command) {
    add_command(time, duration, pattern, changes);
  } else if (kind == Kind::span) {
    process_.spans.push_back({time, time + duration, thread_, pattern.subject});
  } else {
    add_untimed_call(time, pattern.call);
  }
}

void ProcessBuilder::add_other(trace::Decoder& record) {
  const Nanoseconds time = record.time();
  const auto keeps = [&](const auto& read) { return is_near(time, trace::end_of(time, read)); };
  switch (record.kind()) {
    case Kind::completion: return add_completion(time, record.read<trace::Completion>());
    case Kind::signal: {
      const auto signal = record.read<trace::Signal>();
      if (signal.id != 0) signals_.push_back({time, signal.id, thread_, static_cast<std::int32_t>(signal.status)});
      return;
    }
    case Kind::waits: return add_waits(time, record.read<trace::Waits>());
    case Kind::repeats:
      if (const auto repeats = record.read<trace::Repeats>(); keeps(repeats)) add_repeats(time, repeats);
      return;
    case Kind::task:
      if (const auto task = record.read<trace::Task>(); keeps(task)) {
        process_.tasks.push_back(
            {time, trace::end_of(time, task), task.id, thread_, scope(task.scope), label(task.name), task.piece != 0});
      }
      return;
    case Kind::capture:
      if (const auto capture = record.read<trace::Capture>(); keeps(capture)) {
        process_.captures.push_back(
            {add_collection(time, capture.duration), commands_[capture.command], std::string(capture.file)});
      }
      return;
    default:
      if (is_near(time, time)) add_instant(record);
  }
}

[[gnu::noinline]] void ProcessBuilder::add_instant(trace::Decoder& record) {
  const Nanoseconds time = record.time();
  switch (record.kind()) {
    case Kind::allocation: {
      const auto made = record.read<trace::Allocation>();
      // A parent is older than its views, which rules out cycles.
      const Index parent = made.parent != 0 && made.parent < made.id ? allocation(made.parent) : kNone;
      Allocation& entry = process_.allocations[allocation(made.id)];
      entry = {made.storage, time,   static_cast<Nanoseconds>(made.duration), entry.released,
               made.bytes,   parent, thread_states_[thread_].last_stack,      made.id};
      break;
    }
    case Kind::release: process_.allocations[allocation(record.read<trace::Release>().id)].released = time; break;
    case Kind::member: {
      const auto member = record.read<trace::Member>();
      if (commands_[member.command] == kNone) break;
      process_.members.push_back(
          {commands_[member.command],
           launch_of({.kernel = member.kernel, .global_size = member.global_size, .local_size = member.local_size}),
           scope(member.scope)});
      break;
    }
    case Kind::user_event: add_user_event(time, record.read<trace::UserEvent>().id); break;
    case Kind::collection: add_collection(time, record.read<trace::Collection>().duration); break;
    case Kind::range_start:
      range_starts_.push_back({time, thread_, label(record.read<trace::RangeStart>().label)});
      break;
    default: break;  // It may be a kind from a later release.
  }
}

[[gnu::noinline]] void ProcessBuilder::add_thread(const trace::Thread& record) {
  select_thread(record.id);
  process_.threads[thread_] = {.id = record.id, .tid = record.tid, .name = std::string(record.name)};
}

void ProcessBuilder::add_waits(Nanoseconds time, const trace::Waits& record) {
  ThreadState& thread = thread_states_[thread_];
  if (std::exchange(thread.waits_time, time) != time) thread.waits.clear();
  thread.waits.insert(thread.waits.end(), record.events.begin(), record.events.end());
}

void ProcessBuilder::add_user_event(Nanoseconds time, trace::Id id) {
  process_.user_events[user_events_.place(id, process_.user_events)] = {.created = time, .id = id};
}

void ProcessBuilder::add_completion(Nanoseconds time, const trace::Completion& completion) {
  const Index command = commands_[completion.id];
  command != kNone ? apply_completion(process_.commands[command], time, completion)
                   : void(early_completions_.emplace_back(time, completion));
}

const Collection& ProcessBuilder::add_collection(Nanoseconds time, trace::Unsigned duration) {
  const auto length = static_cast<Nanoseconds>(duration);
  if (process_.slice.holds(time))
    process_.collection_time = std::min(trace::kMaxTime, process_.collection_time + length);
  return process_.collections.emplace_back(Collection{time, time + length, thread_});
}

void ProcessBuilder::note_return(Nanoseconds time) {
  std::vector<Entered>& entered = thread_states_[thread_].entered;
  while (!entered.empty() && entered.back().time >= time) entered.pop_back();
}

Index ProcessBuilder::add_call(Nanoseconds time, Nanoseconds duration, const Pattern& pattern) {
  const auto index = static_cast<Index>(process_.calls.size());
  process_.calls.push_back(
      {time, time + duration, thread_, pattern.call.function, pattern.call.status, pattern.call.queue});
  process_.end = std::max(process_.end, time + duration);
  census_.own_calls += process_.slice.holds(time) ? 1 : 0;
  census_.has_failed_calls |= pattern.call.status != 0;
  ThreadState& thread = thread_states_[thread_];
  thread.last_stack = pattern.stack;
  if (pattern.stack != kNone) {
    process_.call_stacks.resize(index, kNone);
    process_.call_stacks.push_back(pattern.stack);
  }
  if (!is_earlier_) note_return(time);
  if (thread.waits_time == time) {
    for (const trace::Id event : thread.waits) process_.waits.push_back({.call = index, .event = event});
  }
  thread.waits.clear();
  return index;
}

void ProcessBuilder::add_untimed_call(Nanoseconds time, const Call& call) {
  std::deque<UntimedCalls>& all = process_.untimed_calls;
  if (all.empty() || all.back().time != time || all.back().function != call.function ||
      all.back().status != call.status)
    all.push_back({time, call.function, call.status});
  ++all.back().count;
}

[[gnu::noinline]] void ProcessBuilder::add_repeats(Nanoseconds time, const trace::Repeats& record) {
  if (record.count.value == 0) throw trace::Malformed();
  const auto number = [](trace::Padded padded) { return static_cast<std::int64_t>(padded.value); };
  const Index call =
      add_call(time, number(record.elapsed), pattern_of(trace::Call{record.function, 0, record.status, record.queue}));
  process_.folded_calls.push_back({call, number(record.count), std::min(number(record.total), number(record.elapsed)),
                                   number(record.shortest), number(record.longest)});
}

void ProcessBuilder::add_command(Nanoseconds time, Nanoseconds duration, const Pattern& pattern,
                                 const trace::Decoder::Changes* changes) {
  const auto index = static_cast<Index>(process_.commands.size());
  if (pattern.starts_after_waits) starting_after_waits_.push_back(index);
  Command& command = process_.commands.emplace_back(pattern.command);
  command.call = add_call(time, duration, pattern);
  census_.is_in_order &= time >= std::exchange(last_enqueue_, time);
  command.is_own = process_.slice.holds(time);
  if (changes != nullptr) command.id = changes->id;
  if (changes != nullptr && changes->has_arguments) command.arguments = static_cast<std::uint32_t>(changes->arguments);
  commands_[command.id] = index;
}

Index ProcessBuilder::launch_of(const trace::Command& record) {
  launch_key_.assign({record.kernel, record.global_size.size(), record.local_size.size()});
  for (const trace::List sizes : {record.global_size, record.local_size, record.global_offset}) {
    launch_key_.insert(launch_key_.end(), sizes.begin(), sizes.end());
  }
  const auto [entry, is_new] = launches_.try_emplace(launch_key_, static_cast<Index>(process_.launches.size()));
  if (is_new) {
    const auto copy = [](trace::List list) { return std::vector(list.begin(), list.end()); };
    const std::string_view key(reinterpret_cast<const char*>(launch_key_.data()),
                               launch_key_.size() * sizeof(trace::Id));
    process_.launches.push_back({kernel(record.kernel), copy(record.global_size), copy(record.local_size),
                                 copy(record.global_offset), trace::stable_hash(key)});
  }
  return entry->second;
}

Index ProcessBuilder::queue(trace::Id id) {
  const std::size_t known = process_.queues.size();
  const Index index = queues_.place(id, process_.queues);
  if (index == known) process_.queues[index] = {.id = id, .device = kNone};
  return index;
}

void ProcessBuilder::select_thread(trace::Id id) {
  thread_ = threads_.place(id, process_.threads);
  thread_states_.resize(process_.threads.size());
}

Index ProcessBuilder::allocation(trace::Id id) {
  const Index index = allocations_.place(id, process_.allocations);
  process_.allocations[index].id = id;
  return index;
}

void ProcessBuilder::join_events() {
  for (const auto& [time, completion] : early_completions_) {
    if (const Index command = commands_[completion.id]; command != kNone)
      apply_completion(process_.commands[command], time, completion);
  }
  for (const StoredSignal& signal : signals_) {
    if (user_events_[signal.id] == kNone && !process_.slice.holds(signal.time)) continue;
    if (user_events_[signal.id] == kNone) add_user_event(signal.time, signal.id);  // Its own record is lost.
    UserEvent& event = process_.user_events[user_events_[signal.id]];
    if (!event.set || signal.time < *event.set)
      event = {event.created, signal.time, signal.thread, signal.status, event.id};
  }
  for (Wait& wait : process_.waits) wait = {wait.call, commands_[wait.event], user_events_[wait.event], wait.event};
}

void ProcessBuilder::find_unreturned_calls() {
  // The return of a call that lasted through a whole pause is not recorded.
  Nanoseconds last_resumed = 0;
  for (const Pause& pause : process_.pauses) last_resumed = pause.end < process_.end ? pause.end : last_resumed;
  for (std::size_t i = 0; i < process_.threads.size(); ++i) {
    std::vector<Entered>& entered = thread_states_[i].entered;
    std::erase_if(entered, [&](const Entered& call) { return call.time < last_resumed; });
    if (entered.empty()) continue;
    Thread& thread = process_.threads[i];
    thread.unreturned_since = entered.back().time;
    thread.unreturned_function = entered.back().function;
    thread.unreturned_kernel = entered.back().kernel;
    thread.unreturned_stack = entered.back().stack;
  }
}

Process ProcessBuilder::finish() && {
  if (process_.has_stacks()) process_.call_stacks.resize(process_.calls.size(), kNone);
  resolve_started_ranges(process_, std::move(range_starts_));
  process_.census = census_;
  join_events();
  find_unreturned_calls();
  for (std::string& name : process_.functions) {
    if (name.empty()) name = kLostName;
  }
  for (Queue& lost : process_.queues) {
    if (lost.device != kNone) continue;
    lost.device = static_cast<Index>(process_.devices.size());
    process_.devices.emplace_back();
  }
  align_clocks(process_);
  start_after_waits(process_, starting_after_waits_);
  end_unsampled_at_waits(process_);
  return std::move(process_);
}

}  // namespace kernlap::timeline
