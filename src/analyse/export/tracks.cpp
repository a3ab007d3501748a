#include "analyse/export/tracks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <queue>
#include <set>

namespace kernlap::exporter {
namespace {

using timeline::Call;
using timeline::Command;
using timeline::Index;
using timeline::kNone;
using timeline::Process;

/// Above any id that Linux gives out.
constexpr std::uint32_t kFirstMadeUpId = 1U << 23;

/// What lasts from one slice of a process to the next.
struct Places {
  std::uint32_t pid = 0;
  std::map<std::string, std::uint32_t> lane_ids;
  std::map<trace::Id, std::vector<Nanoseconds>> lane_ends;  ///< By queue.

  Track lane(std::string name) {
    const auto next = static_cast<std::uint32_t>(2 * kFirstMadeUpId + lane_ids.size());
    return {pid, lane_ids.emplace(name, next).first->second, false, std::move(name)};
  }
};

class ProcessLayout {
 public:
  ProcessLayout(const Process& process, Places& places, std::uint64_t first_arrow, const Window& window,
                TrackSink& sink)
      : process_(process), places_(places), first_arrow_(first_arrow), window_(window), sink_(sink) {
    for (std::size_t i = 0; i < process.waits.size(); ++i) {
      const timeline::Wait& wait = process.waits[i];
      const Index waiter = command_made_by(wait.call);
      if (wait.command == kNone || waiter == kNone) continue;
      const Command& from = process.commands[wait.command];
      const Command& to = process.commands[waiter];
      if (!shows(from) || !shows(to) || extent(from).first >= extent(to).first) continue;
      arrows_out_.emplace(wait.command, first_arrow + process.commands.size() + i);
      arrows_in_.emplace(waiter, first_arrow + process.commands.size() + i);
    }
  }

  void lay_out_threads() {
    // By tid, because a thread that calls OpenCL again from its destructors is recorded as a new one.
    std::map<std::uint64_t, std::vector<Stay>> stays_of;
    const auto gather = [&](const auto& items, Slice (ProcessLayout::*slice)(Index) const) {
      for (Index i = 0; i < items.size(); ++i) {
        if (shows(items[i]))
          stays_of[process_.threads[items[i].thread].tid].push_back(
              {items[i].begin, items[i].end, items[i].thread, i, slice});
      }
    };
    gather(process_.spans, &ProcessLayout::span_slice);
    gather(process_.tasks, &ProcessLayout::task_slice);
    gather(process_.captures, &ProcessLayout::capture_slice);
    gather(process_.calls, &ProcessLayout::call_slice);
    for (auto& [tid, stays] : stays_of) {
      std::ranges::stable_sort(stays, {}, [](const Stay& stay) { return std::pair(stay.begin, -stay.end); });
      const timeline::Thread& thread = process_.threads[stays.back().thread];
      // A main thread's tid is its pid.
      sink_.track(
          {places_.pid, tid == process_.pid ? places_.pid : static_cast<std::uint32_t>(tid), true, thread.name});
      std::vector<Stay> crossing = lay_out_nested(stays);
      if (thread.unreturned_function != kNone && thread.unreturned_since >= stays.back().end) {
        sink_.slice({.name = process_.functions[thread.unreturned_function],
                     .category = "unreturned",
                     .begin = thread.unreturned_since,
                     .end = thread.unreturned_since,
                     .instant = true});
      }
      for (int lane = 2; !crossing.empty(); ++lane) {
        sink_.track(places_.lane(fmt::format("{} {}, lane {}", thread.name, tid, lane)));
        crossing = lay_out_nested(crossing);
      }
    }
  }

  void lay_out_queues() {
    std::vector<std::vector<Index>> commands_of(process_.queues.size());
    for (Index i = 0; i < process_.commands.size(); ++i) {
      if (shows(process_.commands[i])) commands_of[process_.commands[i].queue].push_back(i);
    }
    for (std::size_t queue = 0; queue < commands_of.size(); ++queue) {
      std::vector<Index>& commands = commands_of[queue];
      std::ranges::stable_sort(commands, {}, [&](Index i) { return extent(process_.commands[i]); });
      const auto untimed =
          std::ranges::stable_partition(commands, [&](Index i) { return process_.commands[i].timed(); });
      const auto lanes = into_lanes({commands.begin(), untimed.begin()}, places_.lane_ends[process_.queues[queue].id]);
      for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
        lay_out_lane(process_.queues[queue], lane == 0 ? "" : fmt::format(", lane {}", lane + 1), lanes[lane]);
      }
      if (!untimed.empty()) lay_out_lane(process_.queues[queue], ", untimed", untimed);
    }
  }

 private:
  /// Something on a thread's track.
  struct Stay {
    Nanoseconds begin;
    Nanoseconds end;
    Index thread;
    Index index;
    Slice (ProcessLayout::*slice)(Index) const;
  };

  /// Gives back those that begin inside another and end after it, as NVTX's ranges may.
  std::vector<Stay> lay_out_nested(std::span<const Stay> stays) {
    std::vector<Stay> crossing;
    std::vector<Nanoseconds> open_until;
    for (const Stay& stay : stays) {
      while (!open_until.empty() && open_until.back() <= stay.begin) open_until.pop_back();
      if (!open_until.empty() && open_until.back() < stay.end) {
        crossing.push_back(stay);
      } else {
        open_until.push_back(stay.end);
        if (process_.slice.holds(stay.begin)) sink_.slice((this->*stay.slice)(stay.index));
      }
    }
    return crossing;
  }

  /// A command without times is shown as an instant, where its enqueue returned.
  std::pair<Nanoseconds, Nanoseconds> extent(const Command& command) const {
    const Nanoseconds enqueued = process_.calls[command.call].end;
    return command.timed() ? std::pair(command.start, command.end) : std::pair(enqueued, enqueued);
  }
  bool shows(const auto& stay) const { return stay.end >= window_.from && stay.begin <= window_.to; }
  bool shows(const Command& command) const {
    return command.is_own && extent(command).second >= window_.from && extent(command).first <= window_.to;
  }

  Index command_made_by(Index call) const {
    const auto found = std::ranges::lower_bound(process_.commands, call, {}, &Command::call);
    return found != process_.commands.end() && found->call == call
               ? static_cast<Index>(found - process_.commands.begin())
               : kNone;
  }

  /// Slices on one track must nest, so commands that overlap go into different lanes: each into the first that is free.
  std::vector<std::vector<Index>> into_lanes(std::span<const Index> commands, std::vector<Nanoseconds>& ends) const {
    using Busy = std::pair<Nanoseconds, std::size_t>;
    std::priority_queue<Busy, std::vector<Busy>, std::greater<>> busy;
    std::set<std::size_t> idle;
    std::vector<std::vector<Index>> lanes(ends.size());
    for (std::size_t lane = 0; lane < ends.size(); ++lane) busy.emplace(ends[lane], lane);
    for (const Index index : commands) {
      const Command& command = process_.commands[index];
      for (; !busy.empty() && busy.top().first <= command.start; busy.pop()) idle.insert(busy.top().second);
      const std::size_t lane = idle.empty() ? lanes.size() : idle.extract(idle.begin()).value();
      lanes.resize(std::max(lanes.size(), lane + 1));
      lanes[lane].push_back(index);
      ends.resize(lanes.size());
      ends[lane] = command.end;
      busy.emplace(command.end, lane);
    }
    return lanes;
  }

  void lay_out_lane(const timeline::Queue& queue, const std::string& suffix, std::span<const Index> commands) {
    if (commands.empty()) return;
    sink_.track(places_.lane(fmt::format("Queue {}{} ({})", queue.id, suffix, process_.devices[queue.device].name)));
    for (const Index command : commands) sink_.slice(command_slice(command));
  }

  Slice span_slice(Index index) const {
    const timeline::Span& span = process_.spans[index];
    const timeline::Label& label = process_.labels[span.label];
    Slice slice{.name = label.name, .category = "scope", .begin = span.begin, .end = span.end};
    // A scope that gains a key at each stay would otherwise cost their number squared.
    constexpr std::size_t kMostRepeatedFacts = 32;
    const bool is_first = !has_shown_facts_[span.label];
    has_shown_facts_[span.label] = true;
    if (is_first || label.facts.size() <= kMostRepeatedFacts) {
      slice.arguments = {label.facts.begin(), label.facts.end()};
    } else {
      slice.arguments.emplace_back("data",
                                   fmt::format("{} keys: see the first slice of this scope", label.facts.size()));
    }
    return slice;
  }

  Slice capture_slice(Index index) const {
    const timeline::Capture& capture = process_.captures[index];
    return {.name = "kernlap --capture", .category = "capture", .begin = capture.begin, .end = capture.end};
  }

  Slice task_slice(Index index) const {
    const timeline::Task& task = process_.tasks[index];
    Slice slice{.name = process_.labels[task.name].name,
                .category = task.is_piece ? "task piece" : "task",
                .begin = task.begin,
                .end = task.end};
    if (task.scope != kNone) slice.arguments.emplace_back("layer", process_.path_of(task.scope));
    return slice;
  }

  void add_stack(Slice& slice, Index call) const {
    const Index stack = process_.stack_of(call);
    if (stack == kNone) return;
    slice.arguments.emplace_back("site", process_.site_of(stack)->text());
    slice.stack = &process_.stacks[stack];
    slice.frames = process_.frames;
  }

  Slice call_slice(Index index) const {
    const Call& call = process_.calls[index];
    Slice slice{.name = process_.functions[call.function], .category = "api", .begin = call.begin, .end = call.end};
    if (call.status != 0) slice.arguments.emplace_back("error", call.status);
    if (const timeline::FoldedCalls* fold = process_.folded(index))
      slice.arguments.insert(slice.arguments.end(), {{"calls", fold->count}, {"total_ns", fold->total}});
    add_stack(slice, index);
    const Index command = call.queue != kNone ? command_made_by(index) : kNone;
    if (command != kNone && shows(process_.commands[command])) slice.arrows_out.push_back(first_arrow_ + command);
    return slice;
  }

  Slice command_slice(Index index) const {
    const Command& command = process_.commands[index];
    Slice slice{.name = process_.name_of(command),
                .category = timeline::is_transfer(command.work) ? "transfer" : timeline::name_of(command.work),
                .begin = extent(command).first,
                .end = extent(command).second,
                .instant = !command.timed()};
    auto& arguments = slice.arguments;
    if (command.timed()) {
      arguments.emplace_back("duration_ns", command.duration);
      arguments.emplace_back("queued_to_start_ns", command.start - command.queued);
      if (command.submitted) arguments.emplace_back("submit_to_start_ns", command.start - *command.submitted);
      if (command.completed) arguments.emplace_back("end_to_complete_ns", *command.completed - command.end);
    } else {
      arguments.emplace_back("untimed_because", std::string(timeline::reason_for(command.timing)));
    }
    if (command.scope != kNone) arguments.emplace_back("layer", process_.path_of(command.scope));
    if (command.bytes != 0) arguments.emplace_back("bytes", static_cast<std::int64_t>(command.bytes));
    if (command.launch != kNone) {
      const timeline::Launch& launch = process_.launches[command.launch];
      const auto add_sizes = [&](std::string_view name, const std::vector<std::uint64_t>& sizes) {
        if (!sizes.empty()) arguments.emplace_back(name, timeline::format_sizes(sizes));
      };
      add_sizes("global_size", launch.global_size);
      add_sizes("local_size", launch.local_size);
      add_sizes("global_offset", launch.global_offset);
    }
    add_stack(slice, command.call);
    if (shows(process_.calls[command.call])) slice.arrows_in.push_back(first_arrow_ + index);
    for (auto [i, end] = arrows_in_.equal_range(index); i != end; ++i) slice.arrows_in.push_back(i->second);
    for (auto [i, end] = arrows_out_.equal_range(index); i != end; ++i) slice.arrows_out.push_back(i->second);
    return slice;
  }

  const Process& process_;
  Places& places_;
  std::uint64_t first_arrow_;
  const Window& window_;
  TrackSink& sink_;
  mutable std::vector<bool> has_shown_facts_ = std::vector<bool>(process_.labels.size());
  std::multimap<Index, std::uint64_t> arrows_out_;
  std::multimap<Index, std::uint64_t> arrows_in_;
};

}  // namespace

void lay_out_tracks(const analysis::Survey& survey, const Window& window, TrackSink& sink) {
  std::set<std::uint32_t> pids{0};
  std::map<Index, Places> all_places;
  std::uint64_t first_arrow = 1;
  survey.for_each([&](const analysis::Run& run) {
    for (const analysis::ProcessRun& part : run.processes) {
      const Process& process = part.process;
      Places& places = all_places[part.number];
      if (places.pid == 0) {
        // A pid recurs after exec, and on other hosts.
        places.pid = static_cast<std::uint32_t>(process.pid);
        for (auto spare = kFirstMadeUpId + static_cast<std::uint32_t>(pids.size()); !pids.insert(places.pid).second;)
          places.pid = spare++;
      }
      sink.process(places.pid, process.rank || places.pid != process.pid ? process.label() : process.name);
      ProcessLayout layout(process, places, first_arrow, window, sink);
      layout.lay_out_threads();
      layout.lay_out_queues();
      sink.end_process(part);
      first_arrow += process.commands.size() + process.waits.size();
    }
  });
}

}  // namespace kernlap::exporter
