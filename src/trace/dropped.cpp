#include "trace/dropped.hpp"

#include <fmt/format.h>

#include <fstream>
#include <set>
#include <sstream>

#include "base/output_file.hpp"
#include "base/text.hpp"
#include "trace/layout.hpp"

namespace kernlap::trace {
namespace {

std::int64_t bounded(Unsigned number) { return static_cast<std::int64_t>(std::min<Unsigned>(number, kMaxTime)); }

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// What a record is about, where a later record about the same thing replaces it, or its retirement ends it.
using Topic = std::tuple<Kind, Id, std::string>;

std::optional<Topic> topic_of(Decoder record) {
  switch (const Kind kind = record.kind()) {
    case Kind::queue: return Topic{kind, record.read<Queue>().id, {}};
    case Kind::kernel: return Topic{kind, record.read<Kernel>().id, {}};
    case Kind::build: return Topic{kind, record.read<Build>().id, {}};
    case Kind::window: return Topic{kind, 0, {}};
    case Kind::warning:
    case Kind::unseen: return Topic{kind, 0, as_text(record.stored_fields())};
    case Kind::label_fact: {
      const auto fact = record.read<LabelFact>();
      return Topic{kind, fact.label, fact.key};
    }
    default: return {};
  }
}

/// Which of some lasting records are still needed.
class Needs {
 public:
  explicit Needs(const RecordList& records) {
    std::map<Id, Id> parents;
    std::set<Id> released;
    for (Decoder record(records.bytes()); record.next();) {
      if (const std::optional<Topic> topic = topic_of(record))
        latest_[*topic] = std::max(latest_[*topic], std::pair(record.time(), record.stored_fields().data()));
      if (record.kind() == Kind::retired) {
        const auto retired = record.read<Retired>();
        retired_.emplace(retired.kind, retired.id);
      } else if (record.kind() == Kind::allocation) {
        const auto allocation = record.read<Allocation>();
        parents[allocation.id] = allocation.parent;
      } else if (record.kind() == Kind::release) {
        released.insert(record.read<Release>().id);
      }
    }
    // A view keeps its parent alive.
    for (const auto& [first, parent] : parents) {
      if (released.contains(first)) continue;
      for (Id id = first; parents.contains(id) && live_.insert(id).second;) id = parents[id];
    }
  }

  bool has(Decoder record) const {
    if (const std::optional<Topic> topic = topic_of(record)) {
      return latest_.at(*topic).second == record.stored_fields().data() &&
             !retired_.contains({record.kind(), std::get<Id>(*topic)});
    }
    switch (record.kind()) {
      case Kind::retired: return false;
      case Kind::kernel_needs: return !retired_.contains({Kind::kernel, record.read<KernelNeeds>().kernel});
      case Kind::allocation: return live_.contains(record.read<Allocation>().id);
      case Kind::release: return live_.contains(record.read<Release>().id);
      default: return true;
    }
  }

 private:
  std::map<Topic, std::pair<Nanoseconds, const std::byte*>> latest_;
  std::set<std::pair<Kind, Id>> retired_;
  std::set<Id> live_;
};

}  // namespace

void RecordList::add(const Decoder& record) {
  const std::span<const std::byte> fields = record.stored_fields();
  std::array<std::byte, kRecordPrefixSize + kMaxNumberSize> start{static_cast<std::byte>(record.kind())};
  std::byte* const end = put_number(&start[kRecordPrefixSize], zigzag(record.time() - time_));
  const std::size_t length = static_cast<std::size_t>(end - &start[kRecordPrefixSize]) + fields.size();
  if (length > UINT16_MAX) throw Malformed();
  std::memcpy(&start[1], &length, sizeof(std::uint16_t));
  bytes_.insert(bytes_.end(), start.data(), end);
  bytes_.insert(bytes_.end(), fields.begin(), fields.end());
  time_ = record.time();
}

void DroppedTotal::add(const DroppedTotal& more) {
  if (more.timed > 0) shortest = timed > 0 ? std::min(shortest, more.shortest) : more.shortest;
  longest = std::max(longest, more.longest);
  count = std::min(count + more.count, kMaxTime);
  timed = std::min(timed + more.timed, kMaxTime);
  total = std::min(total + more.total, kMaxTime);
  is_estimate |= more.is_estimate;
}

DroppedData DroppedData::read(const std::filesystem::path& path) try {
  std::ifstream file(path, std::ios::binary);
  if (!file && (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG)) return {};
  if (!file) throw Error(fmt::format("cannot read {}: {}.", shell_word(path.string()), describe_errno(errno)));
  std::ostringstream contents;
  contents << file.rdbuf();
  const std::string text = std::move(contents).str();
  std::uint64_t hash = 0;
  if (text.size() < sizeof hash) throw Malformed();
  std::memcpy(&hash, text.data(), sizeof hash);
  const std::string_view records = std::string_view(text).substr(sizeof hash);
  if (hash != stable_hash(records)) throw Malformed();

  DroppedData data;
  DroppedPart* part = nullptr;
  for (Decoder record(std::as_bytes(std::span(records))); record.next();) {
    if (record.kind() == Kind::dropped) {
      const auto dropped = record.read<Dropped>();
      part = &(data.parts[dropped.identity] = {static_cast<std::uint32_t>(dropped.first_segment), record.time(),
                                               dropped.had_commands != 0});
    } else if (record.kind() == Kind::total) {
      const auto sum = record.read<Total>();
      data.totals[{std::string(sum.subject), std::string(sum.name)}] = {bounded(sum.count),   bounded(sum.timed),
                                                                        bounded(sum.total),   bounded(sum.shortest),
                                                                        bounded(sum.longest), sum.is_estimate != 0};
    } else if (part != nullptr) {
      part->records.add(record);
    }
  }
  return data;
} catch (const Malformed&) {
  throw Error(fmt::format("{} is damaged, so names and totals from before the kept stretch are lost.",
                          shell_word(path.string())));
}

void DroppedData::write(const std::filesystem::path& path) const {
  RecordList all;
  for (const auto& [key, sum] : totals) {
    const auto stored = [](std::int64_t number) { return static_cast<Unsigned>(number); };
    all.add(0, Total{key.first, key.second, stored(sum.count), stored(sum.timed), stored(sum.total),
                     stored(sum.shortest), stored(sum.longest), sum.is_estimate});
  }
  for (const auto& [identity, part] : parts) {
    all.add(part.until, Dropped{identity, part.first_segment, part.had_commands});
    for (Decoder record(part.records.bytes()); record.next();) all.add(record);
  }
  const std::uint64_t hash = stable_hash(as_text(all.bytes()));
  write_file(path,
             [&](std::ostream& out) { out << as_text(std::as_bytes(std::span(&hash, 1))) << as_text(all.bytes()); });
}

void Carry::add(Decoder& chunk) {
  while (chunk.next()) {
    const Kind kind = chunk.kind();
    if (is_definition(kind) || kind == Kind::retired || kind == Kind::allocation || kind == Kind::release)
      lasting_.add(chunk);
  }
}

RecordList Carry::finish() const {
  const Needs needs(lasting_);
  RecordList kept;
  for (Decoder record(lasting_.bytes()); record.next();) {
    if (needs.has(record)) kept.add(record);
  }
  return kept;
}

}  // namespace kernlap::trace
