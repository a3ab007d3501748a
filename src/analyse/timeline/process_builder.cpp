#include "analyse/timeline/process_builder.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "analyse/timeline/stamps.hpp"
#include "base/text.hpp"
#include "trace/layout.hpp"

namespace kernlap::timeline {
namespace {

using trace::Kind;

constexpr std::uint64_t kOutOfOrderProperty = 1;
constexpr std::uint64_t kCpuType = 2;
constexpr std::uint64_t kGpuType = 4;
constexpr std::uint64_t kLongestTick = 1'000'000'000;

std::string shell_command(std::string_view arguments) {
  std::string line;
  while (!arguments.empty()) {
    const std::string_view argument = arguments.substr(0, arguments.find('\0'));
    line += (line.empty() ? "" : " ") + shell_word(argument);
    arguments.remove_prefix(std::min(argument.size() + 1, arguments.size()));
  }
  return line;
}

std::string title_of(std::string_view name, std::string_view arguments) {
  const std::string_view stem = name.substr(0, name.find_first_of("0123456789"));
  constexpr std::array<std::string_view, 8> kInterpreters{"python", "pypy", "julia", "node",
                                                          "ruby",   "perl", "java",  "lua"};
  if (std::ranges::count(kInterpreters, stem) == 0) return std::string(name);
  std::string_view previous;
  for (std::size_t end = arguments.find('\0'); end != std::string_view::npos; end = arguments.find('\0')) {
    arguments.remove_prefix(end + 1);
    const std::string_view word = arguments.substr(0, arguments.find('\0'));
    if (word == "-c" || word == "-e" || word.empty()) break;
    const bool is_value = previous == "-X" || previous == "-W" || previous == "-cp" || previous == "-classpath";
    if (!word.starts_with('-') && !is_value) return std::string(word.substr(word.rfind('/') + 1));
    previous = word;
  }
  return std::string(name);
}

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

/// Every analysis walks from a scope to its root, so those that are too deep become siblings.
void limit_nesting(Process& process) {
  constexpr std::size_t kDeepest = 300;
  std::vector<Label>& labels = process.labels;
  std::vector<std::size_t> depths(labels.size());
  std::vector<Index> unknown;
  bool any_moved = false;
  for (Index first = 0; first < labels.size(); ++first) {
    for (Index at = first; at != kNone && depths[at] == 0; at = labels[at].parent) unknown.push_back(at);
    for (; !unknown.empty(); unknown.pop_back()) {
      Index& parent = labels[unknown.back()].parent;
      if (parent != kNone && depths[parent] == kDeepest) {
        parent = labels[parent].parent;
        any_moved = true;
      }
      depths[unknown.back()] = parent != kNone ? depths[parent] + 1 : 1;
    }
  }
  if (any_moved)
    process.warnings.push_back("Scopes nest over " + std::to_string(kDeepest) +
                               " deep. The deeper ones are shown at that depth.");
}

Timing first_timing(const trace::Command& command) {
  if ((command.flags & trace::Command::kUnsampled) != 0) return Timing::unsampled;
  return (command.flags & trace::Command::kUnwatched) != 0 ? Timing::no_event : Timing::unfinished;
}

}  // namespace

void ProcessBuilder::reserve(std::size_t calls, std::size_t commands) {
  reserve_huge(process_.calls, calls);
  reserve_huge(process_.commands, commands);
}

void ProcessBuilder::add(trace::Decoder& chunk) {
  while (chunk.next()) {
    process_.begin = any_record_ ? std::min(process_.begin, chunk.time()) : chunk.time();
    process_.end = std::max(process_.end, chunk.time());
    any_record_ = true;
    if (chunk.kind() <= Kind::kernel || chunk.kind() == Kind::kernel_needs) {
      add_definition(chunk);
    } else {
      if (thread_ == kNone) select_thread(0);
      add_activity(chunk);
    }
  }
}

void ProcessBuilder::add_definition(trace::Decoder& record) {
  switch (record.kind()) {
    case Kind::process: {
      const auto process = record.read<trace::Process>();
      if (process.unix_time < 0 || process.unix_time >= 2 * trace::kMaxTime) throw trace::Malformed();
      process_.pid = process.pid;
      if (process.rank_plus_1 != 0) process_.rank = process.rank_plus_1 - 1;
      process_.name = process.name;
      process_.host = process.host;
      process_.command_line = shell_command(process.command_line);
      process_.title = title_of(process.name, process.command_line);
      boot_ = std::string(process.host) + '/' + std::string(process.boot);
      unix_offset_ = process.unix_time - record.time();
      break;
    }
    case Kind::thread: {
      const auto thread = record.read<trace::Thread>();
      select_thread(thread.id);
      process_.threads[thread_] = {.tid = thread.tid, .name = std::string(thread.name)};
      break;
    }
    case Kind::function: {
      const auto definition = record.read<trace::Function>();
      process_.functions[function(definition.id)] = definition.name;
      break;
    }
    case Kind::loader: {
      const auto loader = record.read<trace::Loader>();
      process_.loaders.push_back({std::string(loader.path), loader.way});
      break;
    }
    case Kind::device: {
      const auto device = record.read<trace::Device>();
      process_.devices[devices_.place(device.id, process_.devices)] = {
          std::string(device.name),
          std::string(device.platform),
          std::string(device.driver_version),
          device.compute_units,
          (device.type & (kCpuType | kGpuType)) == kGpuType,
          static_cast<Nanoseconds>(std::clamp<std::uint64_t>(device.timer_resolution, 1, kLongestTick)),
          {},
          device.local_bytes,
          device.compute_capability};
      break;
    }
    case Kind::queue: {
      const auto definition = record.read<trace::Queue>();
      process_.queues[queue(definition.id)] = {definition.id, devices_.place(definition.device, process_.devices),
                                               (definition.properties & kOutOfOrderProperty) != 0};
      break;
    }
    case Kind::kernel: {
      const auto definition = record.read<trace::Kernel>();
      Kernel& entry = process_.kernels[kernels_.place(definition.id, process_.kernels)];
      entry.name = definition.name;
      entry.build = definition.build != 0 ? builds_.place(definition.build, process_.builds) : kNone;
      break;
    }
    case Kind::kernel_needs: {
      const auto needs = record.read<trace::KernelNeeds>();
      const Index device = devices_.place(needs.device, process_.devices);
      process_.kernels[kernels_.place(needs.kernel, process_.kernels)].needs[device] = {
          needs.local_bytes,    needs.private_bytes, needs.largest_group,
          needs.group_multiple, needs.spill_bytes,   needs.registers};
      break;
    }
    default: break;
  }
}

void ProcessBuilder::add_activity(trace::Decoder& record) {
  const Nanoseconds time = record.time();
  ThreadState& thread = thread_states_[thread_];
  const auto allocation = [&](trace::Id id) { return allocations_.place(id, process_.allocations); };
  const auto user_event = [&](trace::Id id) { return user_events_.place(id, process_.user_events); };
  switch (record.kind()) {
    case Kind::entered: {
      const auto entered = record.read<trace::Entered>();
      thread.entered.emplace_back(time, function(entered.function), kernel(entered.kernel),
                                  stacks_.stack(entered.stack));
      break;
    }
    case Kind::call: add_call(time, record.read<trace::Call>()); break;
    case Kind::repeats: add_repeats(time, record.read<trace::Repeats>()); break;
    case Kind::command: add_command(time, record.read<trace::Command>()); break;
    case Kind::waits: {
      if (std::exchange(thread.waits_time, time) != time) thread.waits.clear();
      const trace::List events = record.read<trace::Waits>().events;
      thread.waits.insert(thread.waits.end(), events.begin(), events.end());
      break;
    }
    case Kind::completion: {
      const auto completion = record.read<trace::Completion>();
      if (const Index command = commands_[completion.id]; command != kNone) {
        apply_completion(process_.commands[command], time, completion);
      } else {
        early_completions_.emplace_back(time, completion);
      }
      break;
    }
    case Kind::build: {
      const auto build = record.read<trace::Build>();
      process_.builds[builds_.place(build.id, process_.builds)] = {
          .function = function(build.function),
          .begin = time,
          .duration = static_cast<Nanoseconds>(build.duration),
          .status = static_cast<std::int32_t>(build.status),
          .with_callback = (build.flags & trace::Build::kWithCallback) != 0,
          .source_hash = build.source_hash,
          .options = std::string(build.options),
          .log = std::string(build.log),
          .stack = thread.last_stack};
      break;
    }
    case Kind::allocation: {
      const auto made = record.read<trace::Allocation>();
      // A parent is older than its views, which rules out cycles.
      const Index parent = made.parent != 0 && made.parent < made.id ? allocation(made.parent) : kNone;
      Allocation& entry = process_.allocations[allocation(made.id)];
      entry = {made.storage,     time, static_cast<Nanoseconds>(made.duration), entry.released, made.bytes, parent,
               thread.last_stack};
      break;
    }
    case Kind::release: process_.allocations[allocation(record.read<trace::Release>().id)].released = time; break;
    case Kind::user_event: process_.user_events[user_event(record.read<trace::UserEvent>().id)].created = time; break;
    case Kind::signal: {
      const auto signal = record.read<trace::Signal>();
      if (signal.id == 0) break;
      UserEvent& event = process_.user_events[user_event(signal.id)];
      if (!event.set || time < *event.set)
        event = {event.created, time, thread_, static_cast<std::int32_t>(signal.status)};
      break;
    }
    case Kind::unseen: process_.unseen.emplace_back(record.read<trace::Unseen>().name); break;
    case Kind::collection: add_collection(time, record.read<trace::Collection>().duration); break;
    case Kind::capture: {
      const auto capture = record.read<trace::Capture>();
      process_.captures.push_back(
          {add_collection(time, capture.duration), commands_[capture.command], std::string(capture.file)});
      process_.end = std::max(process_.end, process_.captures.back().end);
      break;
    }
    default: add_annotation(record);
  }
}

const Collection& ProcessBuilder::add_collection(Nanoseconds time, trace::Unsigned duration) {
  const auto length = static_cast<Nanoseconds>(duration);
  process_.collection_time = std::min(trace::kMaxTime, process_.collection_time + length);
  return process_.collections.emplace_back(Collection{time, time + length, thread_});
}

void ProcessBuilder::add_annotation(trace::Decoder& record) {
  const Nanoseconds time = record.time();
  const auto end_after = [&](trace::Unsigned duration) {
    const Nanoseconds end = time + static_cast<Nanoseconds>(duration);
    process_.end = std::max(process_.end, end);
    return end;
  };
  switch (record.kind()) {
    case Kind::label: {
      const auto definition = record.read<trace::Label>();
      // A parent is older than its children, which rules out cycles.
      const Index parent = definition.parent < definition.id ? scope(definition.parent) : kNone;
      Label& entry = process_.labels[label(definition.id)];
      entry.name = definition.name;
      entry.parent = parent;
      break;
    }
    case Kind::label_fact: {
      const auto fact = record.read<trace::LabelFact>();
      process_.labels[label(fact.label)].facts[std::string(fact.key)] = fact.value;
      break;
    }
    case Kind::span: {
      const auto span = record.read<trace::Span>();
      process_.spans.push_back({time, end_after(span.duration), thread_, label(span.label)});
      break;
    }
    case Kind::range_start:
      range_starts_.push_back({time, thread_, label(record.read<trace::RangeStart>().label)});
      break;
    case Kind::task: {
      const auto task = record.read<trace::Task>();
      process_.tasks.push_back(
          {time, end_after(task.duration), task.id, thread_, scope(task.scope), label(task.name), task.piece != 0});
      break;
    }
    case Kind::warning: process_.warnings.emplace_back(record.read<trace::Warning>().text); break;
    case Kind::sampling:
      process_.sample_one_in = std::max<std::uint64_t>(record.read<trace::Sampling>().one_in, 1);
      break;
    case Kind::window: windows_.emplace_back(time, record.read<trace::Window>()); break;
    default: stacks_.add(record);  // It ignores a kind from a later release.
  }
}

Index ProcessBuilder::add_call(Nanoseconds time, const trace::Call& record) {
  const auto index = static_cast<Index>(process_.calls.size());
  const Call& call = process_.calls.emplace_back(Call{.begin = time,
                                                      .end = time + static_cast<Nanoseconds>(record.duration),
                                                      .thread = thread_,
                                                      .function = function(record.function),
                                                      .status = static_cast<std::int32_t>(record.status),
                                                      .queue = record.queue != 0 ? queue(record.queue) : kNone});
  process_.end = std::max(process_.end, call.end);
  ThreadState& thread = thread_states_[thread_];
  thread.last_stack = stacks_.stack(record.stack);
  if (record.stack != 0) {
    process_.call_stacks.resize(index, kNone);
    process_.call_stacks.push_back(thread.last_stack);
  }
  while (!thread.entered.empty() && std::get<0>(thread.entered.back()) >= time) thread.entered.pop_back();
  if (thread.waits_time == time) {
    for (const trace::Id event : thread.waits) waits_.emplace_back(index, event);
  }
  thread.waits.clear();
  return index;
}

void ProcessBuilder::add_repeats(Nanoseconds time, const trace::Repeats& record) {
  if (record.count.value == 0) throw trace::Malformed();
  const auto number = [](trace::Padded padded) { return static_cast<std::int64_t>(padded.value); };
  const Index call = add_call(time, {record.function, record.elapsed.value, record.status, record.queue});
  process_.folded_calls.push_back({call, number(record.count), std::min(number(record.total), number(record.elapsed)),
                                   number(record.shortest), number(record.longest)});
}

void ProcessBuilder::add_command(Nanoseconds time, const trace::Command& record) {
  if ((record.flags & trace::Command::kStartsAfterWaits) != 0)
    starting_after_waits_.push_back(static_cast<Index>(process_.commands.size()));
  commands_[record.id] = static_cast<Index>(process_.commands.size());
  process_.commands.push_back(
      {.bytes = record.bytes,
       .call = add_call(
           time,
           {.function = record.function, .duration = record.duration, .queue = record.queue, .stack = record.stack}),
       .queue = queue(record.queue),
       .launch = record.work == Work::kernel ? launch_of(record) : kNone,
       .scope = scope(record.scope),
       .route = is_transfer(record.work) ? route_of(record) : static_cast<std::uint32_t>(record.kernel_object),
       .arguments = static_cast<std::uint32_t>(record.arguments),
       .work = record.work,
       .timing = first_timing(record),
       .blocking = (record.flags & trace::Command::kBlocking) != 0,
       .program_has_event = (record.flags & trace::Command::kProgramHasEvent) != 0});
}

Index ProcessBuilder::launch_of(const trace::Command& record) {
  launch_key_.assign({record.kernel, record.global_size.size(), record.local_size.size()});
  for (const trace::List sizes : {record.global_size, record.local_size, record.global_offset}) {
    launch_key_.insert(launch_key_.end(), sizes.begin(), sizes.end());
  }
  const auto [entry, is_new] = launches_.try_emplace(launch_key_, static_cast<Index>(process_.launches.size()));
  if (is_new) {
    const auto copy = [](trace::List list) { return std::vector(list.begin(), list.end()); };
    process_.launches.push_back(
        {kernel(record.kernel), copy(record.global_size), copy(record.local_size), copy(record.global_offset)});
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

void ProcessBuilder::find_pauses() {
  std::ranges::stable_sort(windows_, {}, [](const auto& entry) { return entry.first; });
  std::vector<Pause>& pauses = process_.pauses;
  const auto add_pause = [&](Nanoseconds begin, Nanoseconds end) {
    if (begin > end) return;
    if (pauses.empty() || pauses.back().end < begin) pauses.push_back({begin, end});
    pauses.back().end = std::max(pauses.back().end, end);
  };
  for (std::size_t i = 0; i < windows_.size(); ++i) {
    const Nanoseconds begin = i > 0 ? windows_[i].first : process_.begin;
    const Nanoseconds end = i + 1 < windows_.size() ? windows_[i + 1].first : process_.end;
    const trace::Window& window = windows_[i].second;
    if (window.since > begin) add_pause(begin, std::min(window.since, end));
    add_pause(std::max(window.until, begin), end);
  }
}

Process ProcessBuilder::finish() && {
  if (process_.has_stacks()) process_.call_stacks.resize(process_.calls.size(), kNone);
  limit_nesting(process_);
  resolve_started_ranges(process_, std::move(range_starts_));
  find_pauses();
  // The return of a call that lasted through a whole pause is not recorded.
  Nanoseconds last_resumed = 0;
  for (const Pause& pause : process_.pauses) last_resumed = pause.end < process_.end ? pause.end : last_resumed;
  for (ThreadState& thread : thread_states_)
    std::erase_if(thread.entered, [&](const auto& entered) { return std::get<0>(entered) < last_resumed; });
  for (const auto& [time, completion] : early_completions_) {
    if (const Index command = commands_[completion.id]; command != kNone) {
      apply_completion(process_.commands[command], time, completion);
    }
  }
  for (const auto& [call, event] : waits_) process_.waits.push_back({call, commands_[event], user_events_[event]});
  for (std::size_t i = 0; i < process_.threads.size(); ++i) {
    if (thread_states_[i].entered.empty()) continue;
    Thread& thread = process_.threads[i];
    std::tie(thread.unreturned_since, thread.unreturned_function, thread.unreturned_kernel, thread.unreturned_stack) =
        thread_states_[i].entered.back();
  }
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
  return std::move(process_);
}

}  // namespace kernlap::timeline
