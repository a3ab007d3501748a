#include "analyse/timeline/load.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "analyse/timeline/process_builder.hpp"
#include "analyse/timeline/warnings.hpp"
#include "trace/folder.hpp"
#include "trace/reader.hpp"

namespace kernlap::timeline {
namespace {

namespace fs = std::filesystem;

void shift_times(Process& process, Nanoseconds step) {
  const auto move = [step]<class Time>(Time& time) {
    if constexpr (std::is_same_v<Time, Nanoseconds>) {
      time += step;
    } else if (time) {
      *time += step;
    }
  };
  const auto shift = [&](auto&... times) { (move(times), ...); };
  shift(process.begin, process.end);
  for (Thread& thread : process.threads) shift(thread.unreturned_since);
  for (Build& build : process.builds) shift(build.begin);
  for (UserEvent& event : process.user_events) shift(event.created, event.set);
  for (Allocation& allocation : process.allocations) shift(allocation.created, allocation.released);
  for (Pause& pause : process.pauses) shift(pause.begin, pause.end);
  for (Span& span : process.spans) shift(span.begin, span.end);
  for (Task& task : process.tasks) shift(task.begin, task.end);
  for (Collection& collection : process.collections) shift(collection.begin, collection.end);
  for (Capture& capture : process.captures) shift(capture.begin, capture.end);
  for (Sample& sample : process.samples) shift(sample.time);
  for (Call& call : process.calls) shift(call.begin, call.end);
  for (Command& command : process.commands) {
    shift(command.over_by);
    if (command.timed()) shift(command.queued, command.submitted, command.start, command.end, command.completed);
  }
}

/// Processes of one machine share a clock. Different machines are lined up by their calendar clocks.
void start_at_zero(std::vector<Process>& processes, const std::vector<Nanoseconds>& unix_offsets) {
  Nanoseconds origin = std::numeric_limits<Nanoseconds>::max();
  for (std::size_t i = 0; i < processes.size(); ++i) origin = std::min(origin, processes[i].begin + unix_offsets[i]);
  for (std::size_t i = 0; i < processes.size(); ++i) shift_times(processes[i], unix_offsets[i] - origin);
}

void make_room(const trace::Reader& reader, ProcessBuilder& builder) {
  std::size_t calls = 0;
  std::size_t commands = 0;
  reader.read([&](trace::Decoder& chunk, std::size_t) {
    while (chunk.next()) {
      calls += chunk.kind() == trace::Kind::call || chunk.kind() == trace::Kind::repeats ? 1 : 0;
      commands += chunk.kind() == trace::Kind::command ? 1 : 0;
    }
  });
  builder.reserve(calls + commands, commands);
}

/// One bad file does not hide the others. Without any others, its fault is the error.
void drop_unreadable(std::vector<fs::path>& files, trace::DamageList& damages) {
  std::optional<Error> first_error;
  std::erase_if(files, [&](const fs::path& file) {
    try {
      const trace::Reader reader(file);
      return false;
    } catch (const Error& error) {
      if (file.extension() != trace::kFileExtension) throw;
      damages.add_unreadable(error.what());
      if (!first_error) first_error = error;
      return true;
    }
  });
  if (files.empty() && first_error) throw Error(*first_error);
}

}  // namespace

Timeline load(std::span<const fs::path> traces, const Progress& progress, const StackOptions& stacks) {
  std::vector<fs::path> files;
  for (const fs::path& trace : traces) std::ranges::copy(trace::process_files(trace), std::back_inserter(files));
  trace::DamageList damages;
  drop_unreadable(files, damages);
  double total_size = 1;
  for (const fs::path& file : files)
    total_size += fs::is_regular_file(file) ? static_cast<double>(fs::file_size(file)) : 0;

  Timeline timeline;
  std::set<std::uint64_t> identities;
  std::map<std::string, Nanoseconds> unix_offset_of_boot;
  std::vector<Nanoseconds> unix_offsets;
  StackLoader stack_loader(stacks, damages);
  double size_read = 0;
  for (const fs::path& file : files) {
    const trace::Reader reader(file);
    if (reader.header().identity != 0 && !identities.insert(reader.header().identity).second) continue;
    ProcessBuilder builder;
    make_room(reader, builder);
    const trace::Damage damage = reader.read([&](trace::Decoder& chunk, std::size_t size) {
      size_read += static_cast<double>(size);
      if (progress) progress(size_read / total_size);
      builder.add(chunk);
    });
    damages.add(reader.name(), damage);
    const Nanoseconds unix_offset = unix_offset_of_boot.emplace(builder.boot(), builder.unix_offset()).first->second;
    const StackRecords stored_stacks = builder.take_stacks();
    Process process = std::move(builder).finish();
    if (process.calls.empty() && process.threads.empty()) continue;
    stack_loader.complete(process, stored_stacks, file);
    process.exited = reader.header().exited != 0;
    process.lost_records = damage.any();
    if (process.lost_records) {  // The record of a return may be among them.
      for (Thread& thread : process.threads) thread = {.tid = thread.tid, .name = thread.name};
    }
    timeline.processes.push_back(std::move(process));
    unix_offsets.push_back(unix_offset);
  }
  start_at_zero(timeline.processes, unix_offsets);
  std::ranges::stable_sort(timeline.processes, {}, [](const Process& p) { return std::pair(p.rank, p.begin); });
  timeline.warnings = damages.warnings();
  std::set<std::string> from_runs;
  for (const fs::path& trace : traces)
    std::ranges::copy(trace::manifest_warnings(trace), std::inserter(from_runs, from_runs.end()));
  timeline.warnings.insert(timeline.warnings.end(), from_runs.begin(), from_runs.end());
  add_warnings(timeline);
  return timeline;
}

}  // namespace kernlap::timeline
