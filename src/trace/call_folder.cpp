#include "trace/call_folder.hpp"

#include <algorithm>

namespace kernlap::trace {
namespace {

// Folded calls lose their own times, so a streak must be long first: 16 polls in vain, or 1,024 other questions, which
// is more than a program asks in setting up.
constexpr unsigned kLongStreak = 1024;
constexpr unsigned kWeightInVain = 64;
// Calls that are further apart write under 100 kB a second, and the thread does something else between them.
constexpr Nanoseconds kLongestGap = 200'000;

}  // namespace

void CallFolder::write(Writer& writer, Nanoseconds time, const Call& call, bool in_vain) {
  // A call that began before the last one ended had that one inside it, in a callback.
  if (writer.position() != position_ || time < last_end_ || time - last_end_ > kLongestGap) {
    streak_ = 0;
    tallies_used_ = 0;
  }
  if (tallies_used_ > 0 && !writer.extend_to(end_of(time, call))) tallies_used_ = 0;
  if (streak_ < kLongStreak) {
    streak_ += in_vain ? kWeightInVain : 1;
    writer.write(time, Call(call));
  } else {
    fold(writer, time, call);
  }
  position_ = writer.position();
  last_end_ = time + static_cast<Nanoseconds>(call.duration);
}

void CallFolder::fold(Writer& writer, Nanoseconds time, const Call& call) {
  for (Tally& tally : std::span(tallies_).first(tallies_used_)) {
    const Repeats& known = tally.record;
    if (known.function == call.function && known.status == call.status && known.queue == call.queue)
      return tally.add(time, call.duration);
  }
  const Padded duration{call.duration};
  Repeats record{call.function, call.status, call.queue, duration, duration, duration, duration, {1}};
  writer.write(time, record);
  // A chunk that has been left is sealed and unmapped.
  if (writer.position().chunks_opened != position_.chunks_opened || tallies_used_ == tallies_.size()) tallies_used_ = 0;
  if (writer.end() != nullptr) tallies_[tallies_used_++] = {record, time, writer.end()};
}

void CallFolder::Tally::add(Nanoseconds time, Unsigned duration) {
  record.elapsed.value = static_cast<Unsigned>(time - begin) + duration;
  record.shortest.value = std::min(record.shortest.value, duration);
  record.longest.value = std::max(record.longest.value, duration);
  record.total.value += duration;
  ++record.count.value;
  const std::array last_fields{record.elapsed, record.shortest, record.longest, record.total, record.count};
  for (std::size_t i = 0; i < last_fields.size(); ++i)
    Encoder::overwrite(end_in_chunk - (last_fields.size() - i) * Encoder::kPaddedSize, last_fields[i]);
}

}  // namespace kernlap::trace
