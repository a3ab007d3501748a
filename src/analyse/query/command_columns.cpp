#include "analyse/query/command_columns.hpp"

#include <unordered_map>
#include <utility>

namespace kernlap::query {
namespace {

using timeline::Command;
using timeline::kNone;
using timeline::Process;

/// Each batch asks for the same columns, in the same order.
class ColumnWriter {
 public:
  void begin_batch(const timeline::Timeline& timeline) {
    timeline_ = &timeline;
    next_ = 0;
  }

  template <class ValueOf>
  void add_numbers(const char* key, ValueOf value_of) {
    if (next_ == columns_.size()) columns_.push_back({key});
    std::vector<std::int64_t>& values = columns_[next_++].values;
    for (const Process& process : timeline_->processes) {
      for (const Command& command : process.commands) {
        if (command.is_own) values.push_back(value_of(process, command));
      }
    }
  }

  void add_times(const char* key, Nanoseconds Command::* time) {
    add_numbers(key, [&](const Process&, const Command& command) {
      return command.timed() ? command.*time : CommandColumn::kUnknown;
    });
  }

  /// Within a process, commands that have the same number have the same text. An empty text is none.
  template <class NumberOf, class TextOf>
  void add_texts(const char* key, NumberOf number_of, TextOf text_of) {
    Texts& own = texts_[key];
    auto& texts = own.texts;
    auto& positions = own.positions;
    std::unordered_map<std::uint64_t, std::int64_t> by_number;
    const Process* last = nullptr;
    add_numbers(key, [&](const Process& process, const Command& command) {
      if (std::exchange(last, &process) != &process) by_number.clear();
      const auto [known, is_new] = by_number.try_emplace(number_of(process, command));
      if (!is_new) return known->second;
      const auto [entry, is_new_text] = positions.emplace(text_of(process, command), texts.size());
      if (is_new_text) texts.push_back(entry->first);
      return known->second = entry->second;
    });
  }

  std::vector<CommandColumn> finish() && {
    for (CommandColumn& column : columns_) {
      if (texts_.contains(column.key)) column.texts = std::move(texts_[column.key].texts);
    }
    return std::move(columns_);
  }

 private:
  struct Texts {
    std::vector<std::string> texts;
    std::unordered_map<std::string, std::int64_t> positions{{"", -1}};
  };

  const timeline::Timeline* timeline_ = nullptr;
  std::vector<CommandColumn> columns_;
  std::size_t next_ = 0;
  std::map<std::string, Texts> texts_;
};

template <auto kMember>
std::uint64_t member(const Process& /*process*/, const Command& command) {
  return static_cast<std::uint64_t>(command.*kMember);
}

void add_columns(ColumnWriter& writer) {
  using P = const Process&;
  using C = const Command&;
  writer.add_texts(
      "name", [](P p, C c) { return std::uint64_t{c.launch} << 32 | p.calls[c.call].function; },
      [](P p, C c) { return p.name_of(c); });
  writer.add_texts("kind", member<&Command::work>, [](P, C c) { return timeline::name_of(c.work); });
  writer.add_texts("layer", member<&Command::scope>,
                   [](P p, C c) { return c.scope != kNone ? p.path_of(c.scope) : ""; });
  writer.add_numbers("enqueued_ns", [](P p, C c) { return p.calls[c.call].begin; });
  writer.add_times("start_ns", &Command::start);
  writer.add_times("end_ns", &Command::end);
  writer.add_times("duration_ns", &Command::duration);
  writer.add_numbers("bytes",
                     [](P, C c) { return c.bytes > 0 ? static_cast<std::int64_t>(c.bytes) : CommandColumn::kUnknown; });
  for (const auto& [key, sizes] :
       {std::pair("global_size", &timeline::Launch::global_size), {"local_size", &timeline::Launch::local_size}}) {
    writer.add_texts(key, member<&Command::launch>, [sizes = sizes](P p, C c) {
      return c.launch != kNone ? timeline::format_sizes(p.launches[c.launch].*sizes) : "";
    });
  }
  writer.add_texts("device", member<&Command::queue>, [](P p, C c) { return p.device_of(c).name; });
  writer.add_numbers("queue", [](P p, C c) { return static_cast<std::int64_t>(p.queues[c.queue].id); });
  writer.add_numbers("thread",
                     [](P p, C c) { return static_cast<std::int64_t>(p.threads[p.calls[c.call].thread].tid); });
  writer.add_texts("process", [](P, C) { return 0; }, [](P p, C) { return p.label(); });
  writer.add_texts("untimed_because", member<&Command::timing>,
                   [](P, C c) { return c.timed() ? "" : timeline::reason_for(c.timing); });
}

}  // namespace

std::vector<CommandColumn> command_columns(const timeline::Source& source) {
  ColumnWriter writer;
  analysis::Survey(source).for_each([&](const analysis::Run& run) {
    writer.begin_batch(run.timeline);
    add_columns(writer);
  });
  return std::move(writer).finish();
}

}  // namespace kernlap::query
