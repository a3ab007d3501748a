#include "analyse/live/keeper.hpp"

#include <cmath>
#include <utility>

#include "analyse/report/report.hpp"
#include "trace/folder.hpp"

namespace kernlap::live {
namespace {

namespace fs = std::filesystem;
using analysis::Subject;
using trace::DroppedPart;

/// A trace holds up to one such share more time than was asked for, or less data.
constexpr int kShares = 8;

void add_rows(trace::DroppedTotals& totals, Subject subject, const analysis::Table& table) {
  constexpr std::size_t kMostRows = 10'000;
  const std::string word = name_of(subject);
  for (const std::vector<analysis::Cell>& row : table.rows) {
    const auto number = [&](const char* key) {
      const auto* value = std::get_if<std::int64_t>(&row[table.column(key)]);
      return value != nullptr ? std::min(*value, trace::kMaxTime) : 0;
    };
    if (number("count") == 0) continue;
    std::pair key(word, std::get<std::string>(row.front()));
    if (totals.size() >= kMostRows && !totals.contains(key)) key.second = "(others)";
    const std::size_t estimated = table.column("estimated");
    totals[key].add({number("count"), number("timed"), number("total_ns"), number("min_ns"), number("max_ns"),
                     estimated < row.size() && row[estimated] == analysis::Cell(true)});
  }
}

void add_totals(trace::DroppedTotals& totals, const timeline::Source& source) {
  constexpr std::array kSubjects{Subject::kernel, Subject::transfer, Subject::layer, Subject::task, Subject::api};
  std::array<std::unique_ptr<analysis::ReportGatherer>, kSubjects.size()> reports;
  std::array<analysis::Fold*, kSubjects.size()> folds{};
  for (std::size_t i = 0; i < kSubjects.size(); ++i)
    folds.at(i) = (reports.at(i) = report_gatherer(kSubjects.at(i))).get();
  analysis::Survey(source).feed(folds);
  for (std::size_t i = 0; i < kSubjects.size(); ++i) add_rows(totals, kSubjects.at(i), reports.at(i)->finish().table);
}

}  // namespace

trace::Segmenting Keep::segmenting() const {
  constexpr std::uint64_t kMostChunks = 1024;
  constexpr Nanoseconds kShortestPeriod = 20'000'000;
  if (time != 0) return {kMostChunks, std::max(time / kShares, kShortestPeriod)};
  return {
      static_cast<std::uint32_t>(std::clamp<std::uint64_t>(bytes / kShares / 4 / trace::kChunkSize, 1, kMostChunks))};
}

std::vector<Keeper::Segment> Keeper::list_segments() {
  std::vector<Segment> segments;
  std::map<std::uint64_t, std::uint32_t> latest;
  for (const trace::Reader& reader : open_.readers) {
    const std::uint64_t identity = reader.header().identity;
    latest[identity] = reader.header().segments;
    Nanoseconds end = 0;
    for (const trace::ChunkEntry& chunk : reader.index(&cache_)) {
      end = std::max(end, chunk.summary.times.greatest);
      if (chunk.segment == 0) continue;
      // A thread may finish one more record in a segment after the next has been begun.
      const bool is_droppable = !reader.is_being_written() || chunk.segment < latest_segments_[identity];
      if (chunk.index == 1) segments.push_back({&reader, chunk.segment, 0, 0, is_droppable});
      segments.back().bytes += trace::kChunkSize;
      segments.back().end = end;
    }
  }
  latest_segments_ = std::move(latest);
  std::erase_if(cache_, [&](const auto& entry) { return !latest_segments_.contains(entry.first.first); });
  std::ranges::stable_sort(segments, {}, &Segment::end);
  return segments;
}

bool Keeper::look_at(std::span<const fs::path> files) {
  trace::DamageList told_when_reading;
  open_ = {};
  open_ = trace::open_files(files, told_when_reading);
  first_kept_.clear();
  const std::vector<Segment> segments = list_segments();
  // Time counts back from the program's last record, so that a program which hangs keeps what led up to that.
  Nanoseconds newest = 0;
  std::uint64_t bytes = open_.readers.size() * trace::kHeadSize;
  for (const Segment& segment : segments) {
    if (segment.reader->path().extension() == trace::kFileExtension) newest = std::max(newest, segment.end);
    bytes += segment.bytes;
  }
  choose_interval(bytes);
  // Dropping a share at a time spares work, and leaves room to grow until the next look.
  const bool is_full = keep_.bytes != 0 && bytes > keep_.bytes - keep_.bytes / kShares / 2;
  for (const Segment& segment : segments) {
    const bool is_surplus =
        is_full ? bytes > keep_.bytes - keep_.bytes / kShares : keep_.time != 0 && segment.end < newest - keep_.time;
    if (!is_surplus || !segment.is_droppable ||
        (segment.end == newest && segment.number == segment.reader->header().segments))
      continue;
    const bool is_last = segment.number == segment.reader->header().segments;
    const bool is_run_file = segment.reader->path().extension() == trace::kRunFileExtension;
    if (is_last && is_run_file) continue;
    first_kept_[segment.reader->header().identity] = is_last ? DroppedPart::kNoSegment : segment.number + 1;
    bytes -= segment.bytes;
  }
  last_bytes_ = bytes;
  if (first_kept_.empty()) open_ = {};
  return !first_kept_.empty();
}

void Keeper::choose_interval(std::uint64_t bytes) {
  constexpr double kShortest = 10e6;
  constexpr double kLongest = 1e9;
  const auto elapsed = static_cast<double>(host_now() - last_look_);
  last_look_ = host_now();
  const auto growth = static_cast<double>(bytes - std::min(bytes, last_bytes_) + 1);
  // The time for the trace to grow by half a share. It only doubles, because growth comes a chunk at a time.
  const double wanted = keep_.time != 0 ? static_cast<double>(keep_.time) / kShares / 2
                                        : std::min({static_cast<double>(keep_.bytes) / kShares / 2 / growth * elapsed,
                                                    2 * static_cast<double>(interval_), kLongest / 4});
  interval_ = std::llround(std::clamp(wanted, kShortest, kLongest));
}

void Keeper::drop() {
  const trace::OpenFiles open = std::exchange(open_, {});
  const fs::path path = trace::dropped_file_of(open.readers.front().path());
  trace::DroppedData data = open.dropped.contains(path) ? open.dropped.at(path) : trace::DroppedData();
  std::erase_if(data.parts, [&](const auto& entry) { return !latest_segments_.contains(entry.first); });
  std::vector<fs::path> of_processes;
  for (const trace::Reader& reader : open.readers) {
    const auto first_kept = first_kept_.find(reader.header().identity);
    if (first_kept == first_kept_.end()) continue;
    if (reader.path().extension() == trace::kFileExtension) of_processes.push_back(reader.path());
    carry_over(reader, first_kept->second, data.parts[first_kept->first]);
  }
  add_totals(data.totals,
             timeline::Source(of_processes, {.names_stacks = false, .cache = &cache_, .segment_limits = first_kept_}));
  data.write(path);
  for (const trace::Reader& reader : open.readers) {
    if (first_kept_.contains(reader.header().identity)) remove_files(reader, first_kept_.at(reader.header().identity));
  }
}

void Keeper::carry_over(const trace::Reader& reader, std::uint32_t first_kept, DroppedPart& part) {
  trace::Carry carry;
  trace::Reader::Cursor cursor(reader);
  for (const trace::ChunkEntry& chunk : reader.index(&cache_)) {
    if (chunk.index == 0 || chunk.segment >= first_kept || first_kept == DroppedPart::kNoSegment) continue;
    cursor.visit(chunk, [&](trace::Decoder& records) { carry.add(records); });
    part.until = std::max(part.until, chunk.summary.times.greatest);
    part.had_commands |= !chunk.summary.enqueues.is_empty();
  }
  part.first_segment = first_kept;
  part.records = carry.finish();
}

void Keeper::remove_files(const trace::Reader& reader, std::uint32_t first_kept) const {
  const auto remove = [&](const fs::path& file) {
    std::error_code error;
    const std::uintmax_t size = fs::file_size(file, error);
    if (fs::remove(file, error)) limit_.add(-static_cast<std::int64_t>(size));
  };
  for (const auto& [number, file] : reader.segments()) {
    if (number < first_kept) remove(trace::segment_path(reader.path().string(), number));
  }
  if (first_kept == DroppedPart::kNoSegment) remove(reader.path());
}

}  // namespace kernlap::live
