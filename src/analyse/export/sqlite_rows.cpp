#include "analyse/export/sqlite_rows.hpp"

#include "analyse/report/names.hpp"
#include "analyse/timeline/sensor_loader.hpp"

namespace kernlap::exporter {
namespace {

using timeline::Index;
using timeline::kNone;
using timeline::Process;
using RowId = std::optional<std::int64_t>;

/// Turns the positions in one of a process's lists into ids that are unique in the file.
class RowIds {
 public:
  /// Calls `insert(position)` for those of `count` that are new.
  void add(std::size_t count, std::int64_t& last_id, const std::function<void(Index)>& insert) {
    const std::size_t known = ids_.size();
    while (ids_.size() < count) ids_.push_back(++last_id);
    for (std::size_t position = known; position < count; ++position) insert(static_cast<Index>(position));
  }
  RowId operator[](Index index) const { return index != kNone ? RowId(ids_[index]) : std::nullopt; }

 private:
  std::vector<std::int64_t> ids_;
};

/// The last id in each table.
struct LastIds {
  std::int64_t thread = 0, device = 0, queue = 0, build = 0, kernel = 0, scope = 0, frame = 0, stack = 0, call = 0,
               command = 0, user_event = 0, allocation = 0;
};

/// One process, slice after slice.
class ProcessRows {
 public:
  ProcessRows(Database& database, LastIds& last, Index number) : database_(database), last_(last), id_(number + 1) {}

  void add(const analysis::ProcessRun& part) {
    const Process& process = *(process_ = &part.process);
    first_command_ = last_.command + 1;
    first_user_event_ = last_.user_event + 1;
    first_allocation_ = last_.allocation + 1;
    last_.command += std::ssize(process.commands);
    last_.user_event += std::ssize(process.user_events);
    last_.allocation += std::ssize(process.allocations);
    add_places(process);
    add_programs(process);
    add_scopes(process);
    add_stacks(process);
    add_calls(process);
    add_commands(process);
    calls_ = std::vector<std::int64_t>();
    add_allocations(process);
    add_loop(part);
    add_readings(part);
    collection_time_ = analysis::add_saturating(collection_time_, process.collection_time);
    if (process.slice.is_last()) add_last_rows(process);
  }

 private:
  /// In a stream, one slice may refer to another's rows. So their ids are made from those in the trace.
  template <class List>
  RowId id_in(const List& list, Index index, std::int64_t first) const {
    if (index == kNone) return {};
    return process_->slice.is_streamed ? streamed_id(list[index].id) : first + index;
  }
  std::int64_t streamed_id(trace::Id id) const { return id_ << 40 | static_cast<std::int64_t>(id % (1ULL << 40)); }
  RowId command_id(Index index) const { return id_in(process_->commands, index, first_command_); }
  RowId user_event_id(Index index) const { return id_in(process_->user_events, index, first_user_event_); }
  RowId allocation_id(Index index) const { return id_in(process_->allocations, index, first_allocation_); }
  RowId thread_id(Index index) const {
    return index != kNone ? RowId(threads_.at(process_->threads[index].id)) : std::nullopt;
  }

  void add_places(const Process& process) {
    for (const timeline::Thread& thread : process.threads) {
      std::optional<std::string_view> unreturned;
      if (thread.unreturned_function != kNone) unreturned = process.functions[thread.unreturned_function];
      std::int64_t& id = threads_[thread.id];
      if (id == 0) id = ++last_.thread;
      database_.insert("threads", id, id_, thread.tid, thread.name, unreturned);
    }
    devices_.add(process.devices.size(), last_.device, [](Index) {});
    clock_errors_.resize(std::max(clock_errors_.size(), process.devices.size()));
    for (Index i = 0; i < process.devices.size(); ++i) {
      const timeline::Device& device = process.devices[i];
      database_.insert("devices", devices_[i], id_, device.name, device.platform, device.driver_version, device.is_gpu,
                       null_unless(device.compute_units > 0, device.compute_units),
                       clock_errors_[i] = std::max(clock_errors_[i], device.clock.error_bound));
    }
    queues_.add(process.queues.size(), last_.queue, [&](Index i) {
      const timeline::Queue& queue = process.queues[i];
      database_.insert("queues", queues_[i], id_, devices_[queue.device], queue.id, queue.out_of_order);
    });
  }

  void add_programs(const Process& process) {
    builds_.add(process.builds.size(), last_.build, [&](Index i) {
      const timeline::Build& build = process.builds[i];
      const bool known = build.duration.has_value();
      std::optional<std::string_view> function;
      if (known) function = process.functions[build.function];
      database_.insert("builds", builds_[i], id_, function,
                       null_unless(known, fmt::format("{:016x}", build.source_hash)), null_unless(known, build.options),
                       null_unless(known, build.status), null_unless(known, build.begin), build.duration);
    });
    kernels_.add(process.kernels.size(), last_.kernel, [&](Index i) {
      database_.insert("kernels", kernels_[i], id_, builds_[process.kernels[i].build], process.kernels[i].name);
    });
  }

  void add_scopes(const Process& process) {
    scopes_.add(process.labels.size(), last_.scope, [&](Index i) {
      const timeline::Label& label = process.labels[i];
      database_.insert("scopes", scopes_[i], id_, scopes_[label.parent], label.name, process.path_of(i));
      for (const auto& [key, value] : label.facts) database_.insert("scope_facts", scopes_[i], key, value);
    });
    for (const timeline::Span& span : process.spans) {
      if (process.slice.holds(span.begin))
        database_.insert("spans", scopes_[span.label], thread_id(span.thread), span.begin, span.end,
                         span.end - span.begin);
    }
    for (const timeline::Task& task : process.tasks) {
      if (!process.slice.holds(task.begin)) continue;
      database_.insert("tasks", thread_id(task.thread), scopes_[task.scope], process.labels[task.name].name, task.id,
                       task.is_piece, task.begin, task.end, task.end - task.begin);
    }
  }

  void add_stacks(const Process& process) {
    frames_.add(process.frames.size(), last_.frame, [&](Index i) {
      const std::vector<analysis::Cell> cells = analysis::cells_of(process.frames[i]);
      database_.insert("frames", frames_[i], id_, process.frames[i].text(), cells[0], cells[1], cells[2], cells[3]);
    });
    stacks_.add(process.stacks.size(), last_.stack, [&](Index i) {
      database_.insert("stacks", stacks_[i], frames_[process.stacks[i].site]);
      for (int depth = 0; const Index frame : process.stacks[i].frames)
        database_.insert("stack_frames", stacks_[i], depth++, frames_[frame]);
    });
    for (const timeline::Sample& sample : process.samples) {
      if (process.slice.holds(sample.time))
        database_.insert("samples", id_, sample.tid, stacks_[sample.stack], sample.is_of_python, sample.time,
                         sample.duration);
    }
  }

  void add_calls(const Process& process) {
    calls_.assign(process.calls.size(), 0);
    for (Index i = 0; i < process.calls.size(); ++i) {
      const timeline::Call& call = process.calls[i];
      if (!process.slice.holds(call.begin)) continue;
      const timeline::FoldedCalls* fold = process.folded(i);
      database_.insert("calls", calls_[i] = ++last_.call, thread_id(call.thread), queues_[call.queue],
                       process.functions[call.function], call.status, call.begin, call.end,
                       fold != nullptr ? fold->total : call.end - call.begin);
      if (fold != nullptr) database_.insert("folded_calls", calls_[i], fold->count, fold->shortest, fold->longest);
      if (const RowId stack = stacks_[process.stack_of(i)]) database_.insert("call_stacks", calls_[i], stack);
    }
    for (const timeline::UntimedCalls& calls : process.untimed_calls) {
      if (process.slice.holds(calls.time))
        database_.insert("untimed_calls", id_, process.functions[calls.function], calls.status, calls.time,
                         calls.count);
    }
    for (Index i = 0; i < process.user_events.size(); ++i) {
      const timeline::UserEvent& event = process.user_events[i];
      if (!process.slice.holds(event.created)) continue;
      database_.insert("user_events", user_event_id(i), id_, event.created, event.set, thread_id(event.set_by_thread),
                       null_unless(event.set.has_value(), event.status));
    }
    for (const timeline::Wait& wait : process.waits) {
      if (calls_[wait.call] == 0) continue;
      // It is either, or neither: see RowWriter::finish.
      const bool is_far = process.slice.is_streamed && wait.command == kNone && wait.user_event == kNone;
      database_.insert("waits", calls_[wait.call], is_far ? streamed_id(wait.event) : command_id(wait.command),
                       is_far ? streamed_id(wait.event) : user_event_id(wait.user_event));
    }
  }

  void add_commands(const Process& process) {
    const timeline::Launch no_launch;
    const auto sizes = [](const auto& list) { return null_unless(!list.empty(), timeline::format_sizes(list)); };
    for (Index i = 0; i < process.commands.size(); ++i) {
      const timeline::Command& command = process.commands[i];
      if (!command.is_own) continue;
      const timeline::Launch& launch = command.launch != kNone ? process.launches[command.launch] : no_launch;
      const auto time = [&](std::optional<Nanoseconds> value) { return command.timed() ? value : std::nullopt; };
      database_.insert("commands", command_id(i), calls_[command.call], queues_[command.queue], kernels_[launch.kernel],
                       scopes_[command.scope], timeline::name_of(command.work), command.blocking,
                       null_unless(command.bytes > 0, command.bytes), sizes(launch.global_size),
                       sizes(launch.local_size), sizes(launch.global_offset), time(command.queued),
                       time(command.submitted), time(command.start), time(command.end), time(command.completed),
                       time(command.duration), null_unless(!command.timed(), timeline::reason_for(command.timing)));
    }
    for (const timeline::Member& member : process.members) {
      if (!process.commands[member.command].is_own) continue;
      const timeline::Launch& launch = process.launches[member.launch];
      database_.insert("buffer_kernels", command_id(member.command), kernels_[launch.kernel], scopes_[member.scope],
                       sizes(launch.global_size), sizes(launch.local_size));
    }
    for (const timeline::Overlap& overlap : process.overlaps) {
      if (process.commands[overlap.command].is_own)
        database_.insert("overlapping_scopes", command_id(overlap.command), scopes_[overlap.label]);
    }
  }

  void add_readings(const analysis::ProcessRun& part) {
    if (!part.process.sensors) return;
    for (const timeline::Sensor& sensor : *part.process.sensors) {
      const std::string_view unit = sensor.quantity == trace::Quantity::megahertz ? "MHz" : "Celsius";
      for (const auto& [time, value] : readings_within(sensor, part.window().begin, part.window().end))
        database_.insert("readings", id_, sensor.name, unit, time, value);
    }
  }

  void add_allocations(const Process& process) {
    for (Index i = 0; i < process.allocations.size(); ++i) {
      const timeline::Allocation& allocation = process.allocations[i];
      const bool known = allocation.created.has_value();
      if (!process.slice.is_streamed || (known && process.slice.holds(*allocation.created))) {
        database_.insert("allocations", allocation_id(i), id_, allocation_id(allocation.parent),
                         null_unless(known, analysis::name_of(allocation.storage)),
                         null_unless(known, allocation.bytes), allocation.created,
                         null_unless(known, allocation.duration), allocation.released);
      } else if (allocation.released) {
        database_.run("UPDATE allocations SET released_ns = ? WHERE id = ?", allocation.released, allocation_id(i));
      }
    }
  }

  void add_loop(const analysis::ProcessRun& part) {
    for (std::size_t phase = 0; phase < phases_.size(); ++phase) {
      const analysis::Interval time = part.phase(static_cast<analysis::Phase>(phase));
      if (time.length() > 0) phases_.at(phase) = {phases_.at(phase).value_or(time).begin, time.end};
    }
    for (const analysis::Interval& time : part.iterations())
      database_.insert("iterations", id_, ++iterations_, time.begin, time.end, time.length());
  }

  void add_last_rows(const Process& process) {
    database_.insert("processes", id_, process.pid, process.name, process.host, process.rank, process.command_line,
                     process.exited, process.begin, process.end, collection_time_);
    Nanoseconds end = process.begin;
    for (std::size_t phase = 0; phase < phases_.size(); ++phase) {
      const analysis::Interval time = phases_.at(phase).value_or(analysis::Interval{end, end});
      database_.insert("phases", id_, name_of(static_cast<analysis::Phase>(phase)), time.begin, end = time.end,
                       time.length());
    }
  }

  Database& database_;
  LastIds& last_;
  const std::int64_t id_;
  std::map<trace::Id, std::int64_t> threads_;
  RowIds devices_, queues_, builds_, kernels_, scopes_, frames_, stacks_;
  std::vector<std::optional<Nanoseconds>> clock_errors_;
  std::array<std::optional<analysis::Interval>, analysis::kPhaseCount> phases_;
  std::int64_t iterations_ = 0;
  Nanoseconds collection_time_ = 0;

  // Of the slice in hand.
  const Process* process_ = nullptr;
  std::vector<std::int64_t> calls_;  ///< 0 for another slice's.
  std::int64_t first_command_ = 0, first_user_event_ = 0, first_allocation_ = 0;
};

class RowWriter : public analysis::Gatherer<void> {
 public:
  explicit RowWriter(Database& database) : database_(database) {}

  void finish() override {
    database_.execute(
        "UPDATE waits SET command_id = (SELECT id FROM commands WHERE id = command_id), user_event_id = (SELECT id "
        "FROM "
        "user_events WHERE id = user_event_id) WHERE command_id = user_event_id");
  }

 private:
  void add_process(const analysis::ProcessRun& part) override {
    processes_.try_emplace(part.number, database_, last_, part.number).first->second.add(part);
    if (part.process.slice.is_last()) processes_.erase(part.number);
  }

  Database& database_;
  LastIds last_;
  std::map<Index, ProcessRows> processes_;
};

}  // namespace

std::unique_ptr<analysis::Gatherer<void>> row_writer(Database& database) {
  return std::make_unique<RowWriter>(database);
}

}  // namespace kernlap::exporter
