#include "analyse/timeline/source.hpp"

#include <algorithm>
#include <ranges>

#include "analyse/timeline/sensor_loader.hpp"
#include "analyse/timeline/warnings.hpp"
#include "trace/folder.hpp"

namespace kernlap::timeline {
namespace {

namespace fs = std::filesystem;

/// A trace of this many slices is read whole.
constexpr std::size_t kSlicesThatFit = 3;

/// About 100,000 launches, which take 45 MB to explain. Tests cut small traces too.
std::size_t records_in_a_slice() {
  const char* text = secure_getenv("KERNLAP_SLICE_RECORDS");
  const std::size_t asked = text != nullptr ? std::strtoul(text, nullptr, 10) : 0;
  return asked > 0 ? asked : 500'000;
}

Nanoseconds shifted(Nanoseconds time, Nanoseconds step) {
  Nanoseconds sum = time;
  if (time != kEarliest && time != kLatest && __builtin_add_overflow(time, step, &sum))
    sum = step > 0 ? kLatest : kEarliest;
  return sum;
}

Slice shifted(Slice slice, Nanoseconds step) {
  for (Nanoseconds* time : {&slice.begin, &slice.end, &slice.margin_begin, &slice.margin_end})
    *time = shifted(*time, step);
  return slice;
}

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
  process.slice = shifted(process.slice, step);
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
  for (UntimedCalls& calls : process.untimed_calls) shift(calls.time);
  for (Call& call : process.calls) shift(call.begin, call.end);
  for (Command& command : process.commands) {
    shift(command.over_by);
    if (command.timed()) shift(command.queued, command.submitted, command.start, command.end, command.completed);
  }
}

/// The time of the mark at which more than `records` have gone by.
Nanoseconds time_after(auto marks, std::size_t records, Nanoseconds otherwise) {
  std::size_t passed = 0;
  for (const StoredProcess::Mark& mark : marks) {
    if ((passed += mark.records) > records) return mark.time;
  }
  return otherwise;
}

}  // namespace

Source::Source(std::span<const fs::path> traces, const SourceOptions& options) : slice_records_(records_in_a_slice()) {
  Outline outline;
  std::vector<fs::path> paths;
  for (const fs::path& trace : traces) {
    std::ranges::copy(trace::process_files(trace), std::back_inserter(paths));
    std::ranges::copy(trace::manifest_warnings(trace), std::inserter(stored_warnings_, stored_warnings_.end()));
  }
  trace::OpenFiles open = trace::open_files(paths, damages_);
  outline.has_dropped = !open.dropped.empty();
  for (const auto& [path, dropped] : open.dropped) {
    for (const auto& [key, total] : dropped.totals) outline.dropped[key].add(total);
  }

  // Processes of one machine share a clock. Different machines are lined up by their calendar clocks.
  std::map<std::string, Nanoseconds> unix_offset_of_boot;
  Nanoseconds origin = kLatest;
  StackLoader stacks(options.stacks, damages_);
  for (trace::Reader& reader : open.readers) {
    const auto limit = options.segment_limits.find(reader.header().identity);
    const bool is_limited = limit != options.segment_limits.end();
    if (!is_limited && !options.segment_limits.empty()) continue;
    const StoredProcess& stored =
        files_.emplace_back(std::move(reader), options.cache, options.names_stacks ? &stacks : nullptr,
                            is_limited ? limit->second : trace::DroppedPart::kNoSegment);
    const ProcessBuilder& definitions = stored.definitions();
    const Nanoseconds offset = unix_offset_of_boot.emplace(definitions.boot(), definitions.unix_offset()).first->second;
    outline.lost_records += stored.reader().header().lost_records;
    if (!stored.has_records()) continue;
    processes_.push_back({&stored, offset});
    origin = std::min(origin, stored.start() + offset);
  }
  for (auto& [stored, shift] : processes_) {
    const Process& process = stored->definitions().process();
    shift -= origin;
    outline.end = std::max(outline.end, process.end + shift);
    outline.ranks += process.rank ? 1 : 0;
    outline.is_sampled |= process.is_sampled();
    outline.has_stacks |= !process.stacks.empty();
    if (!process.is_running) continue;
    ++outline.running;
    outline.held_bytes += std::clamp<std::int64_t>(stored->reader().held_bytes(), 0, std::int64_t{1} << 50);
  }
  std::ranges::stable_sort(processes_, {}, [](const Placed& placed) {
    return std::pair(placed.stored->definitions().process().rank, placed.stored->start() + placed.shift);
  });
  outline.processes = processes_.size();
  outline.origin = processes_.empty() ? 0 : -processes_.front().shift;
  outline_ = std::make_shared<const Outline>(std::move(outline));
  sensors_.resize(processes_.size());
  if (options.names_stacks) load_all_sensors();
}

void Source::load_all_sensors() {
  std::set<fs::path> folders;
  // Both are by the path that all of a run's files have in common.
  std::map<fs::path, fs::path> run_files;
  std::map<fs::path, std::shared_ptr<const std::vector<Sensor>>> loaded;
  for (std::size_t number = 0; number < processes_.size(); ++number) {
    const fs::path file = fs::absolute(processes_[number].stored->reader().path());
    if (folders.insert(file.parent_path()).second) {
      for (const fs::path& found : trace::run_files(file.parent_path()))
        run_files[trace::dropped_file_of(found)] = found;
    }
    const auto run = run_files.find(trace::dropped_file_of(file));
    if (run == run_files.end()) continue;
    auto& sensors = loaded[run->first];
    if (!sensors)
      sensors = std::make_shared<const std::vector<Sensor>>(load_sensors(run->second, processes_[number].shift));
    sensors_[number] = sensors;
  }
}

bool Source::is_small() const { return whole().records <= kSlicesThatFit * slice_records_; }

Batch Source::whole() const {
  Batch batch;
  for (const Placed& placed : processes_) {
    batch.slices.emplace_back(batch.slices.size(), placed.stored->whole());
    batch.records += placed.stored->records();
  }
  return batch;
}

std::vector<Batch> Source::cut(Nanoseconds from, Nanoseconds to, std::size_t records) const {
  std::vector<Batch> batches;
  for (std::size_t number = 0; number < processes_.size(); ++number) {
    const auto& [stored, shift] = processes_[number];
    const Process& process = stored->definitions().process();
    if (process.end + shift < from || process.begin + shift > to) continue;
    for (const auto& [slice, count] : stored->cut(shifted(from, -shift), shifted(to, -shift), records))
      batches.push_back({{{number, shifted(slice, shift)}}, count, std::max(slice.begin, process.begin) + shift});
  }
  return batches;
}

Batch Source::excerpt(Nanoseconds from, Nanoseconds to) const {
  Batch all;
  for (const Batch& batch : cut(from, to, SIZE_MAX / 4)) {
    all.slices.push_back(batch.slices.front());
    all.records += batch.records;
  }
  return all;
}

std::vector<Batch> Source::plan(Nanoseconds from, Nanoseconds to) const {
  std::vector<Batch> batches = cut(from, to, slice_records_);
  std::size_t records = 0;
  for (const Batch& batch : batches) records += batch.records;
  if (records <= kSlicesThatFit * slice_records_ || batches.size() == 1) return {excerpt(from, to)};
  for (Batch& batch : batches) batch.slices.front().second.is_streamed = true;
  std::ranges::stable_sort(batches, {}, &Batch::settled);
  return batches;
}

std::vector<StoredProcess::Mark> Source::marks(Nanoseconds from, Nanoseconds to) const {
  std::vector<StoredProcess::Mark> all;
  for (const auto& [stored, shift] : processes_) {
    for (const StoredProcess::Mark& mark : stored->marks(shifted(from, -shift), shifted(to, -shift))) {
      if (mark.time + shift >= from && mark.time + shift <= to) all.push_back({mark.time + shift, mark.records});
    }
  }
  std::ranges::sort(all, {}, &StoredProcess::Mark::time);
  return all;
}

Nanoseconds Source::end_after(Nanoseconds from, Nanoseconds to, std::size_t records) const {
  return time_after(marks(from, to), records, to);
}

Nanoseconds Source::begin_before(Nanoseconds from, Nanoseconds to, std::size_t records) const {
  const std::vector<StoredProcess::Mark> all = marks(from, to);
  return time_after(all | std::views::reverse, records, from);
}

Timeline Source::load(const Batch& batch) const {
  Timeline timeline{.outline = outline_, .settled = batch.settled};
  timeline.processes.reserve(batch.slices.size());
  for (const auto& [number, slice] : batch.slices) {
    const auto& [stored, shift] = processes_[number];
    Process& process = timeline.processes.emplace_back(stored->load(shifted(slice, -shift)));
    process.number = static_cast<Index>(number);
    process.sensors = sensors_[number];
    shift_times(process, shift);
  }
  return timeline;
}

std::vector<std::string> Source::warnings() const {
  trace::DamageList damages = damages_;
  for (const StoredProcess& stored : files_) damages.add(stored.reader().name(), stored.damage());
  std::vector<std::string> warnings = damages.warnings();
  warnings.insert(warnings.end(), stored_warnings_.begin(), stored_warnings_.end());
  return warnings;
}

Timeline Source::load_alone(const Batch& batch) const {
  Timeline timeline = load(batch);
  Warnings tally;
  tally.add(timeline);
  timeline.warnings = tally.after(warnings(), *outline_);
  return timeline;
}

const Timeline& Source::all() const {
  const std::lock_guard lock(all_mutex_);
  if (!all_) all_ = load_alone(whole());
  return *all_;
}

}  // namespace kernlap::timeline
