#include "analyse/timeline/stored_process.hpp"

#include <algorithm>
#include <utility>

namespace kernlap::timeline {

using trace::ChunkEntry;

StoredProcess::StoredProcess(trace::Reader reader, trace::IndexCache* cache, StackLoader* stacks,
                             std::uint32_t segment_limit)
    : reader_(std::move(reader)),
      chunks_(reader_.index(cache)),
      counted_(chunks_.begin(), std::ranges::lower_bound(chunks_, segment_limit, {}, &ChunkEntry::segment)) {
  trace::Reader::Cursor cursor(reader_);
  trace::Extremes<Nanoseconds> life;
  for (const ChunkEntry& chunk : chunks_) {
    if (chunk.is_damaged) damaged_.insert(&chunk);
    if (chunk.summary.definitions > 0)
      visit(cursor, chunk, [&](trace::Decoder& records) { definitions_.add_definitions(records); });
    definition_count_ += chunk.summary.definitions;
    if (chunk.segment >= segment_limit) continue;
    records_ += chunk.summary.records;
    life.add(chunk.summary.times);
  }
  Process& process = definitions_.process();
  process.identity = reader_.header().identity;
  process.exited = reader_.header().ending == trace::Ending::exited;
  process.is_snapshot = reader_.header().ending == trace::Ending::copied;
  process.is_running = reader_.is_being_written() && !process.exited;
  start_ = life.is_empty() ? 0 : life.least;
  process.end = life.greatest;
  process.begin = reader_.dropped() != nullptr ? std::clamp(reader_.dropped()->until, start_, process.end) : start_;
  const StackRecords stored = definitions_.close_definitions();
  if (stacks != nullptr) stacks->complete(process, stored, reader_.path());
  if (stacks == nullptr) process.stacks.resize(stored.stacks.size());
  samples_ = std::exchange(process.samples, {});
  frames_ = std::make_shared<const std::vector<Frame>>(process.frames);
}

trace::Damage StoredProcess::damage() const {
  trace::Damage damage = reader_.losses();
  const std::lock_guard lock(mutex_);
  damage.damaged_chunks = damaged_.size();
  return damage;
}

void StoredProcess::visit(trace::Reader::Cursor& cursor, const ChunkEntry& chunk,
                          const std::function<void(trace::Decoder&)>& visit) const {
  if (cursor.visit(chunk, visit)) return;
  const std::lock_guard lock(mutex_);
  damaged_.insert(&chunk);
}

std::vector<StoredProcess::Mark> StoredProcess::marks(Nanoseconds from, Nanoseconds to) const {
  constexpr std::ptrdiff_t kChunksAround = 16;
  constexpr Nanoseconds kMarksOfAChunk = 8;
  auto first = std::ranges::find_if(counted_, [&](const auto& chunk) { return chunk.summary.times.greatest >= from; });
  auto last = counted_.end();
  while (last != first && last[-1].summary.opened > to) --last;
  first -= std::min(kChunksAround, first - counted_.begin());
  last += std::min(kChunksAround, counted_.end() - last);
  std::vector<Mark> marks;
  for (const ChunkEntry& chunk : std::span(first, last)) {
    const trace::ChunkSummary& summary = chunk.summary;
    const Nanoseconds step = (summary.times.greatest - summary.opened) / kMarksOfAChunk;
    for (Nanoseconds left = 0; left < kMarksOfAChunk && summary.records > 0; ++left)
      marks.push_back({summary.times.greatest - left * step, (summary.records + left) / std::size_t{kMarksOfAChunk}});
  }
  std::ranges::sort(marks, {}, &Mark::time);
  return marks;
}

std::vector<std::pair<Slice, std::size_t>> StoredProcess::cut(Nanoseconds from, Nanoseconds to,
                                                              std::size_t records) const {
  // Enough for an iteration of a thousand launches.
  constexpr std::size_t kMargin = 16'000;
  constexpr std::size_t kFewDefinitions = 1000;
  if (definition_count_ > kFewDefinitions)
    records = std::max(records, 4 * definition_count_);  // Each slice copies them.
  const std::vector<Mark> all = marks(from, to);
  std::vector<std::size_t> before{0};  // How many records come before each mark's.
  for (const Mark& mark : all) before.push_back(before.back() + mark.records);
  const auto position_of = [&](std::size_t count) {
    return static_cast<std::size_t>(std::ranges::lower_bound(before, count) - before.begin());
  };
  const auto marks_before = [&](Nanoseconds time) {
    return static_cast<std::size_t>(std::ranges::lower_bound(all, time, {}, &Mark::time) - all.begin());
  };
  const std::size_t first = marks_before(from);
  const std::size_t last = std::max(first, marks_before(to));
  const std::size_t count = before[last] - before[first];
  const std::size_t parts = std::max<std::size_t>((count + records / 2) / records, 1);

  std::vector<std::pair<Slice, std::size_t>> slices;
  Nanoseconds begin = kEarliest;
  for (std::size_t part = 1, start = first; part <= parts; ++part) {
    const std::size_t stop = part == parts ? last : position_of(before[first] + count / parts * part);
    if (part < parts && (stop <= start || all[stop - 1].time <= begin)) continue;
    Slice slice{begin, part == parts ? kLatest : all[stop - 1].time};
    const std::size_t low = position_of(before[start] - std::min(kMargin, before[start]));
    const std::size_t high = position_of(before[stop] + kMargin);
    if (low > 1) slice.margin_begin = all[low - 2].time;
    if (high < all.size()) slice.margin_end = all[high].time + 1;
    // The marks may not reach to the process's ends.
    if (before.back() < records_ && low <= 1 && !all.empty() && from > all.front().time)
      slice.margin_begin = all.front().time;
    if (before.back() < records_ && high >= all.size() && !all.empty() && to <= all.back().time)
      slice.margin_end = all.back().time + 1;
    slices.emplace_back(with_neighbours(slice), before[stop] - before[start]);
    begin = slice.end;
    start = stop;
  }
  return slices;
}

Slice StoredProcess::with_neighbours(Slice slice) const {
  slice.follows_commands = reader_.dropped() != nullptr && reader_.dropped()->had_commands;
  for (const ChunkEntry& chunk : counted_) {
    const trace::Extremes<Nanoseconds>& enqueues = chunk.summary.enqueues;
    slice.follows_commands |= enqueues.least < slice.margin_begin;
    slice.precedes_commands |= !enqueues.is_empty() && enqueues.greatest >= slice.margin_end;
  }
  return slice;
}

Process StoredProcess::load(const Slice& slice) const {
  const auto is_near = [&](const ChunkEntry& chunk) {
    return &chunk < counted_.data() + counted_.size() && chunk.summary.records > 0 &&
           (chunk.summary.times.meets(slice.margin_begin, slice.margin_end - 1) || (chunk.is_open && slice.has_end()));
  };
  trace::Id last_issued = 0;
  std::size_t records = 0;
  std::size_t commands = 0;
  for (const ChunkEntry& chunk : counted_) {
    const trace::Extremes<trace::Id>& ids = chunk.summary.issued;
    if (chunk.summary.times.least < slice.margin_end) last_issued = std::max(last_issued, ids.greatest);
    if (!is_near(chunk)) continue;
    records += chunk.summary.records;
    commands += ids.is_empty() ? 0 : std::min<trace::Id>(ids.greatest - ids.least, chunk.summary.records) + 1;
  }
  ProcessBuilder builder(definitions_);
  builder.begin_slice(slice, records - std::min(records, commands), commands);
  trace::Reader::Cursor cursor(reader_);
  for (const ChunkEntry& chunk : chunks_) {
    const trace::ChunkSummary& summary = chunk.summary;
    if (is_near(chunk)) {
      visit(cursor, chunk, [&](trace::Decoder& decoder) { builder.add_activity(decoder, chunk.is_open); });
    } else if (summary.times.greatest >= slice.margin_begin && summary.settled.meets(1, last_issued)) {
      visit(cursor, chunk, [&](trace::Decoder& decoder) { builder.add_endings(decoder); });
    }
  }
  add_earlier_records(builder, cursor, slice);

  const bool lost_records = damage().any();
  Process process = std::move(builder).finish();
  process.lost_records = lost_records;
  if (lost_records || !slice.has_end()) {  // The record of a return may be among those that are not here.
    for (Thread& thread : process.threads) thread = {.id = thread.id, .tid = thread.tid, .name = thread.name};
  }
  process.samples.assign(std::ranges::lower_bound(samples_, slice.margin_begin, {}, &Sample::time),
                         std::ranges::lower_bound(samples_, slice.margin_end, {}, &Sample::time));
  process.lasting_frames = frames_;
  return process;
}

void StoredProcess::add_earlier_records(ProcessBuilder& builder, trace::Reader::Cursor& cursor,
                                        const Slice& slice) const {
  if (slice.margin_begin == kEarliest) return;
  const ProcessBuilder::Earlier earlier = builder.earlier_records();
  const auto holds_any = [](const auto& extremes, const auto& sorted) {
    const auto found = std::ranges::lower_bound(sorted, extremes.least);
    return found != sorted.end() && *found <= extremes.greatest;
  };
  for (const ChunkEntry& chunk : counted_) {
    if (chunk.summary.times.least < slice.margin_begin &&
        (holds_any(chunk.summary.issued, earlier.events) || holds_any(chunk.summary.times, earlier.range_starts)))
      visit(cursor, chunk, [&](trace::Decoder& decoder) { builder.add_earlier(decoder, earlier); });
  }
}

}  // namespace kernlap::timeline
