// For tests: a process whose host and devices run on a scripted clock.
#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "analyse/account/dependencies.hpp"
#include "analyse/table/table.hpp"

namespace kernlap::analysis {

inline constexpr Nanoseconds kUs = 1000;
inline constexpr Nanoseconds kMs = 1000 * kUs;

/// Every call takes 2 us, a ready command starts 10 us later, and a waiting thread wakes after 3 us. Queues 0 and 1 are
/// on one device, and queue 2 on another; each has 8 compute units.
class ScriptedRun {
 public:
  using Index = timeline::Index;
  struct Options {
    Index queue = 0;
    std::vector<Index> after = {};
    Index gate = timeline::kNone;
    std::uint64_t local_size = 1;
    std::uint64_t bytes = 0;
    bool blocking = false;
    std::uint32_t arguments = 1;
  };

  ScriptedRun() {
    process.threads.resize(3);
    process.devices = {{.name = "first", .compute_units = 8, .is_gpu = true}, {.name = "second", .compute_units = 8}};
    process.queues = {{1, 0}, {2, 0}, {3, 1}};
    process.exited = true;
  }

  Index launch(const std::string& name, Nanoseconds duration) { return launch(name, duration, Options()); }
  Index launch(const std::string& name, Nanoseconds duration, const Options& options) {
    process.kernels.push_back({name});
    process.launches.push_back({static_cast<Index>(process.kernels.size() - 1), {64}, {options.local_size}});
    const Index command = enqueue("clEnqueueNDRangeKernel", trace::Work::kernel, duration, options);
    // As in a trace, like launches share an entry.
    const auto [entry, is_new] = launches_.emplace(std::pair(name, options.local_size), process.launches.size() - 1);
    process.launches[entry->second].key = entry->second;
    process.commands[command].launch = entry->second;
    return command;
  }

  Index enqueue(const std::string& function, trace::Work work, Nanoseconds duration, const Options& options) {
    const Nanoseconds begin = now;
    const Index index = call(function, 2 * kUs, options.queue);
    Nanoseconds start = std::max(begin + 10 * kUs, free_from_.at(options.queue));
    for (const Index awaited : options.after) {
      start = std::max(start, process.commands[awaited].end + 10 * kUs);
      process.waits.push_back({index, awaited});
    }
    if (options.gate != timeline::kNone) {
      start = std::max(start, process.user_events[options.gate].set.value_or(0) + 10 * kUs);
      process.waits.push_back({index, timeline::kNone, options.gate});
    }
    const Nanoseconds end = free_from_.at(options.queue) = start + duration;
    process.commands.push_back({.queued = begin,
                                .start = start,
                                .end = end,
                                .duration = duration,
                                .over_by = end,
                                .bytes = options.bytes,
                                .call = index,
                                .queue = options.queue,
                                .scope = scope_,
                                .arguments = work == trace::Work::kernel ? options.arguments : 0,
                                .work = work,
                                .timing = timeline::Timing::timed,
                                .blocking = options.blocking});
    if (options.blocking) now = process.calls.back().end = end + 3 * kUs;
    return static_cast<Index>(process.commands.size() - 1);
  }

  void read(std::uint64_t bytes, Nanoseconds duration) {
    enqueue("clEnqueueReadBuffer", trace::Work::read, duration, {.bytes = bytes, .blocking = true});
  }
  void write(std::uint64_t bytes, Nanoseconds duration) {
    enqueue("clEnqueueWriteBuffer", trace::Work::write, duration, {.bytes = bytes});
  }
  void finish(Index queue = 0) {
    call("clFinish", std::max<Nanoseconds>(free_from_.at(queue) - now, 0) + 3 * kUs, queue);
  }

  Index call(const std::string& function, Nanoseconds duration, Index queue = timeline::kNone) {
    if (function_named(process, function) == process.functions.size()) process.functions.push_back(function);
    process.calls.push_back({now, now + duration, thread, function_named(process, function), 0, queue});
    now += duration;
    return static_cast<Index>(process.calls.size() - 1);
  }

  void build(std::uint64_t source, Nanoseconds duration) {
    const timeline::Call& made = process.calls[call("clBuildProgram", duration)];
    process.builds.push_back(
        {.function = made.function, .begin = made.begin, .duration = duration, .source_hash = source << 32});
  }

  timeline::Allocation& allocate(Nanoseconds duration) {
    return process.allocations.emplace_back(timeline::Allocation{
        trace::Storage::buffer, process.calls[call("clCreateBuffer", duration)].begin, duration, {}, 1000});
  }

  /// One that thread 1 sets this long from now.
  Index user_event(Nanoseconds delay) {
    process.user_events.push_back({now, now + delay, 1});
    return static_cast<Index>(process.user_events.size() - 1);
  }

  void in_scope(const std::string& name, const std::function<void()>& body) {
    const Index outer = std::exchange(scope_, label(name, scope_));
    const Nanoseconds begin = now;
    body();
    process.spans.push_back({begin, now, thread, std::exchange(scope_, outer)});
  }

  /// A piece on each of the first threads.
  void parallel_loop(const std::string& name, const std::vector<Nanoseconds>& pieces) {
    const timeline::Task whole{now,    now + std::ranges::max(pieces), process.tasks.size() + 1, thread,
                               scope_, label(name, timeline::kNone)};
    for (Index worker = 0; worker < pieces.size(); ++worker)
      process.tasks.push_back({now, now + pieces[worker], whole.id, worker, scope_, whole.name, true});
    now = process.tasks.emplace_back(whole).end;
  }

  /// Nothing is recorded for this long.
  void pause(Nanoseconds length) {
    process.pauses.push_back({now, now + length});
    now += length;
  }

  timeline::Timeline done() {
    process.end = std::max(now, std::ranges::max(free_from_));
    timeline::Timeline timeline;
    timeline.processes.push_back(std::move(process));
    return timeline;
  }

  timeline::Process process;
  Nanoseconds now = 0;
  Index thread = 0;  ///< The one that makes the calls.

 private:
  Index label(const std::string& name, Index parent) {
    const auto [entry, is_new] = labels_.emplace(std::pair(name, parent), process.labels.size());
    if (is_new) process.labels.push_back({name, parent});
    return entry->second;
  }

  std::array<Nanoseconds, 3> free_from_{};
  Index scope_ = timeline::kNone;
  std::map<std::pair<std::string, std::uint64_t>, Index> launches_;
  std::map<std::pair<std::string, Index>, Index> labels_;
};

/// `times` iterations of `body`.
inline timeline::Timeline scripted(int times, const std::function<void(ScriptedRun&, int)>& body) {
  ScriptedRun run;
  for (int iteration = 0; iteration < times; ++iteration) body(run, iteration);
  return run.done();
}

/// The cell of the row whose first cell is `name`; unknown if there is none.
inline Cell cell_of(const Table& table, const std::string& name, std::string_view key) {
  const auto row = std::ranges::find(table.rows, Cell(name), [](const auto& cells) { return cells.front(); });
  return row != table.rows.end() ? row->at(table.column(key)) : Cell();
}

inline std::vector<std::string> texts_of(const Table& table, std::string_view key) {
  std::vector<std::string> texts;
  texts.reserve(table.rows.size());
  for (const auto& row : table.rows) texts.push_back(std::get<std::string>(row.at(table.column(key))));
  return texts;
}

}  // namespace kernlap::analysis
